import gc
import io
import sys

import pandas as pd
import pytest

from onetake import InputError, Registry
from onetake.ledger import views
from tests.support.processes import cli

ROWS = [
    {"id": "a", "topic": "sums", "about": {"level": 1}, "serial": 2**60 + 1},
    {"id": "b", "topic": "words"},
    {"id": "c", "topic": "sums"},
]


def test_a_summary_can_be_recomputed_from_the_frame(location):
    with Registry(location, items=[*ROWS, {"id": "d"}]) as registry:
        registry.reserve("p", item="a").abort("later")
        for item, score in [("a", 1), ("a", 0), ("b", 0.25), ("c", 9)]:
            registry.reserve("p", item=item, repeat=2).complete(score)
        registry.replay("p", item="b").complete(0.75)
        registry.reserve("other", item="d").complete(5)
        registry.retire("c", "faulty")
        frame, summary = registry.to_frame("p"), registry.summary("p")
        assert (len(frame), len(registry.to_frame())) == (6, 7)
    done = frame[(frame.status == "completed") & ~frame.retired]
    first = done[done.canonical].score
    assert first.mean() == summary.first.mean == 0.625
    assert first.sum() / frame.attrs["pool_size"] == pytest.approx(summary.first.pool_mean)
    assert done[done.trial.notna()].groupby("item").score.mean().mean() == summary.trials.mean
    assert done.groupby("item").score.last().mean() == summary.latest.mean
    assert list((frame.ended - frame.started).dt.total_seconds()) == pytest.approx(
        list(frame.duration), abs=2e-6
    )
    assert list(frame["data.topic"][2:4]) == ["sums", "words"]
    assert list(frame["data.about.level"].isna()) == [False] * 3 + [True] * 3
    assert frame["data.serial"][0] == 2**60 + 1


def test_each_verdict_is_on_its_attempts_row_and_a_gap_is_nan(registry, monkeypatch):
    def judge(answer):
        if answer.item.id == "b":
            raise ValueError("no verdict")
        return {"score": answer.result["usage"]["cost"] * 10, "clear": True}

    for name in ("p", "q"):
        for cost, item in enumerate("abc", start=1):
            registry.reserve(name, item=item).complete(result={"usage": {"cost": cost}})
    for name in ("q", "p"):
        registry.score(lambda answer: 0, name, scorer="faulty")
        registry.score(judge, name, scorer="judge")
    registry.retire(scorer="faulty", reason="always 0")
    monkeypatch.setattr(views, "PAGE_ROWS", 1)
    frame = registry.to_frame()
    assert list(frame.columns[18:]) == [
        *("duration", "usage.cost", "judge", "judge.clear", "judge.duration")
    ]
    assert list(frame["judge"].fillna(-1)) == [10, -1, 30] * 2
    assert frame.score.isna().all()
    assert frame.result[0] == {"usage": {"cost": 1}}
    assert list(registry.to_frame("q")["judge.clear"].fillna(-1)) == [1, -1, 1]


def test_a_metric_whose_name_is_taken_keeps_a_column_of_its_own(location):
    result = {"number": 11, "duration": 12, "judge": 13, "data": {"topic": 14}, "trial": 15}
    with Registry(location, items=ROWS) as registry:
        registry.reserve("p", item="a").complete(1, result | {"result": {"trial": 16}})
        registry.score(lambda answer: 17, "p", scorer="judge")
        registry.score(lambda answer: 18, "p", scorer="status")
        row = registry.to_frame().iloc[0]
    expected = {
        "number": 1,
        "trial": 1,
        "status": "completed",
        "data.topic": "sums",
        "judge": 17,
        "result.number": 11,
        "result.duration": 12,
        "result.judge": 13,
        "scorer.status": 18,
        "result.data.topic": 14,
        "result.result.trial": 15,
        "result.trial": 16,
    }
    assert {name: row[name] for name in expected} == expected


def test_a_frame_with_no_rows_or_no_ended_attempt_has_its_types(registry):
    assert registry.to_frame().query("canonical and not retired").score.count() == 0
    with registry.reserve("p") as attempt:
        frame = registry.to_frame()
        attempt.complete(1)
    assert frame.ended[0] is pd.NaT
    assert str(frame.ended.dtype) == "datetime64[us, UTC]"
    assert frame.duration.isna().all()


def test_a_lone_surrogate_reaches_the_frame_and_the_csv_wherever_it_was_stored(location):
    odd = "half \ud83d"
    with Registry(location, items=[{"id": "a", "text": odd, odd: 1}]) as registry:
        registry.reserve("p").abort("plain")
        registry.reserve("p").complete(1, result={odd: 2, "answer": odd})
        frame = registry.to_frame()
    assert [frame[name][1] for name in ("data.text", f"data.{odd}", odd)] == [odd, 1, 2]
    assert frame.result[1]["answer"] == odd
    assert cli("log", location, "--csv").stdout.splitlines()[0].endswith(r"half \ud83d")


def test_without_pandas_the_error_gives_the_install_command(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match=r'pip install "\.\[pandas\]"'):
        registry.to_frame()


@pytest.mark.parametrize("switch", [gc.enable, gc.disable])
def test_making_a_frame_leaves_the_garbage_collector_as_it_was(registry, switch, monkeypatch):
    switch()
    try:
        registry.to_frame()
        assert gc.isenabled() == (switch is gc.enable)
        monkeypatch.setitem(sys.modules, "pandas", None)
        with pytest.raises(InputError):
            registry.to_frame()
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_the_log_marks_attempts_on_retired_items_so_that_a_spreadsheet_gets_the_mean(location):
    with Registry(location, items=["a", "b"]) as registry:
        registry.run(lambda attempt: attempt.item.id == "a", order="pool")
        assert "retired" not in cli("log", location, "--csv").stdout
        registry.retire("b", "faulty")
    table = pd.read_csv(io.StringIO(cli("log", location, "--csv").stdout))
    assert table[table.canonical & ~table.retired].score.mean() == 1
    assert ["retired" in line for line in cli("log", location).stdout.splitlines()] == [False, True]
