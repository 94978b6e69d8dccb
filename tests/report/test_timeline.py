from datetime import UTC, datetime, timedelta

import pytest

from onetake.report.timeline import FAILURES, MOST_BARS, Span, lane_of, parse_time

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def span(started, ended, status="completed"):
    times = (None if s is None else NOON + timedelta(seconds=s) for s in (started, ended))
    return Span("p", "a", 1, 1, 1, status, "", *times, imported=False)


def test_overlapping_attempts_lie_on_different_tracks_and_a_running_one_reaches_the_end():
    lane = lane_of("p", [span(0, 50), span(25, None, "running"), span(50, 100), span(None, None)])
    assert [(m.x, m.width, m.y > 0) for m in lane.marks] == [
        (0, 50, False),
        (25, 75, True),
        (50, 50, False),
    ]
    assert (lane.start, lane.seconds, lane.untimed) == (NOON, 100, 1)


def test_an_instant_or_a_clock_that_ran_backwards_still_leaves_a_mark_inside_the_lane():
    for spans in ([span(5, 5)], [span(0, 1), span(9, 3)]):
        marks = lane_of("p", spans).marks
        assert len(marks) == len(spans)
        assert all(0 <= mark.x < mark.x + mark.width <= 100 for mark in marks)


def test_many_attempts_become_a_histogram_in_which_one_crash_still_shows():
    spans = [span(n, n + 1) for n in range(10 * MOST_BARS)] + [span(1500, 1501, "abandoned")]
    *columns, flag = lane_of("p", spans).marks
    assert sum(int(mark.label.split()[0]) for mark in columns) == len(spans) - 1
    assert (flag.status, flag.x, flag.label) == ("abandoned", 50, "1 abandoned")
    assert flag.height >= 4


@pytest.mark.parametrize("status", [*FAILURES, "running", "elsewhere"])
@pytest.mark.parametrize("quarters", [4, 3, 1])
def test_each_status_has_its_share_of_a_histogram(status, quarters):
    spans = [span(n // 4, n // 4, status if n % 4 < quarters else "completed") for n in range(400)]
    marks = lane_of("p", spans).marks
    own = sum(mark.height for mark in marks if mark.status == status)
    assert own / sum(mark.height for mark in marks) == pytest.approx(quarters / 4, abs=0.02)
    assert min(mark.y for mark in marks) >= 0


def test_times_are_brought_to_utc_and_one_that_makes_no_sense_is_no_time():
    assert parse_time("2026-01-01T14:00:00+02:00").hour == parse_time("2026-01-01 12:00").hour == 12
    assert [parse_time(text) for text in (None, "noon", "0001-01-01T00:00+05:00")] == [None] * 3
