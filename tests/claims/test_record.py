"""Any bytes in a marker give a verdict or a onetake error."""

import contextlib
import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import onetake
from onetake.claims.record import Record, Unreadable, parse
from onetake.testing import live_claim
from tests.claims.support import ended_pid, granted, outcome
from tests.support.length import SOAK

TEXT = st.text(st.characters(exclude_categories=()), max_size=12) | st.sampled_from(
    ["", ".", "/", "..", "\0", "\ud800", "1 1", "0 0", "9" * 5000, "local", "judge", "x" * 5000]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def genuine(tmp_path_factory):
    """The marker of a run that has ended."""
    with live_claim(tmp_path_factory.mktemp("genuine"), "judge", reads=["a"]) as judge:
        return judge.marker.read_bytes()


def is_judged(area, content):
    """Show the bytes to everything that reads a marker. Return the state."""
    (marker := area / "judge.running").write_bytes(content)
    (seen,) = onetake.holders(area)
    json.dumps(seen.to_dict(), allow_nan=False)
    other, own = outcome(area, "score", writes=["a"]), outcome(area)
    for result in (other, own):
        assert isinstance(result, onetake.Claim | onetake.ClaimRefused)
        assert str(result).replace("\n", "").isprintable()
    assert isinstance(own, onetake.Claim) == (seen.state == "stale")
    assert seen.state == "stale" or marker.read_bytes() == content
    return seen.state


@given(st.binary(max_size=64) | VALUES.map(lambda value: json.dumps(value).encode()))
def test_any_bytes_give_a_record_or_a_reason(content):
    try:
        assert isinstance(parse(content), Record)
    except Unreadable as problem:
        reason = str(problem)
        assert reason.startswith("it")


@settings(suppress_health_check=list(HealthCheck), max_examples=5000 if SOAK else 150)
@given(changes=st.dictionaries(st.sampled_from(Record._fields), VALUES, min_size=1, max_size=3))
def test_any_value_in_any_field_gives_a_verdict(area, genuine, changes):
    is_judged(area, json.dumps(json.loads(genuine) | changes).encode())


@pytest.mark.soak
def test_a_damaged_marker_gives_a_verdict(area, genuine):
    chance, states = random.Random(1), set()
    scraps = [b"", b"\0", b"\xff", b'"', b"\\ud800", b"-", b"1e999", b"9" * 5000, b"[", b"null"]
    for _ in range(50_000 if SOAK else 400):
        content = bytearray(genuine)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            scrap = chance.choice([*scraps, chance.randbytes(1)])
            content[at : at + chance.choice([0, 1, 1, 4, 500])] = scrap
        states.add(is_judged(area, bytes(content)))
    assert states >= {"stale", "unreadable"}


def test_no_part_of_a_marker_passes_for_the_whole(genuine):
    read = []
    for length in range(len(genuine) + 1):
        with contextlib.suppress(Unreadable):
            parse(genuine[:length])
            read.append(length)
    assert read == [len(genuine) - 1, len(genuine)]  # with and without its line end


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_harness_may_write_as_powershell_does_and_give_the_time_in_seconds(area, encoding):
    record = {"pid": ended_pid(), "argv": ["py", "jüdge.py"], "started": 1738315800.5}
    text = json.dumps(record, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (area / "judge.running").write_bytes(text.encode(encoding))
    took_over = granted(area).took_over
    assert (took_over.argv, took_over.started) == (("py", "jüdge.py"), "2025-01-31T09:30:00Z")
