"""Planning outside the lock, and writing in bulk."""

import json
import tracemalloc

import pytest

from onetake import Registry, StorageError, import_results
from onetake.jsontext import encode, encode_sorted
from onetake.ledger.lifecycle import ending, starting
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import PoolEntry, Slot
from onetake.reader import history_of
from tests.support.processes import python
from tests.support.workers import rows

PAUSING = """
    import sys, onetake
    from onetake.importing.planning import Draft
    def plan(*args, plan=Draft.__init__, **options):
        plan(*args, **options)
        print("planned")
        input()
    Draft.__init__ = plan
    try:
        source = [{"id": "a", "score": 5}, {"id": "b", "score": 6}]
        done = onetake.import_results(sys.argv[1], source, participant="p")
        print(done.imported, done.canonical, done.retired)
    except onetake.PoolBusy:
        print("busy")
"""


@pytest.fixture
def importer(registry, location, spawn):
    child = spawn(python(PAUSING, location))
    assert child.hear() == "planned"
    return child


def resumed(child):
    child.say()
    return child.hear()


def test_work_done_while_an_import_plans_comes_first_and_needs_no_new_plan(registry, importer):
    registry.reserve("p", item="a").complete(1)
    registry.reserve("p", item="c").complete(1)
    registry.reserve("q", item="b").complete(1)
    assert resumed(importer) == "2 1 0"
    assert rows(registry, "number", "trial", "score", item="a") == [(1, 1, 1), (2, 2, 5)]
    assert registry.verify().ok


def test_an_item_reserved_while_an_import_plans_refuses_it(registry, importer):
    with registry.reserve("p", item="b") as attempt:
        assert resumed(importer) == "busy"
        attempt.complete(1)
    assert len(registry.history()) == 1


def test_an_attempt_that_ends_while_an_import_plans_no_longer_refuses_it(registry, location, spawn):
    with registry.reserve("p", item="a") as attempt:
        child = spawn(python(PAUSING, location))
        assert child.hear() == "planned"
        attempt.complete(1)
    assert resumed(child) == "2 1 0"
    assert registry.verify().ok


def test_the_same_rows_imported_meanwhile_are_not_added_twice(registry, importer):
    registry.import_results([{"id": "a", "score": 5}], participant="p")
    assert resumed(importer) == "planned"
    assert resumed(importer) == "1 1 0"
    assert len(registry.history()) == 2


def test_an_import_ends_though_the_pool_changes_behind_each_plan(registry, importer):
    registry.retire(["a"], reason="faulty")
    assert resumed(importer) == "planned"
    registry.add(["d"])
    assert resumed(importer) == "planned"
    assert resumed(importer) == "1 1 1"
    assert registry.verify().ok


@pytest.mark.parametrize("score", [1, 0.1, -0.0, 1e300, None])
def test_imported_events_are_written_as_any_others_are(location, score):
    row = {"id": 'é"\\', "score": score, "n": 2, "at": "2024-01-31", "note": ["\n", "\ud800"]}
    source = [row, {"id": "x", "score": 1, "n": 3, "at": ""}]
    import_results(location, source, participant="ü", order_field="n", ended_field="at")
    with Registry(location) as registry:
        made = registry.history()[0]
        start, end = list(history_of(registry).events(made.position - 1))[:2]
        assert registry.verify().ok
    slot = Slot(PoolEntry(1, row["id"], "", None, None), 1, 1)
    details = {"worker": None, "config": None, "meta": None, "provenance": made.provenance}
    started = starting("ü", slot, made.id, **details, started=None)
    unscored = Outcome("error", None, row, "imported with no score")
    ended = ending(started, unscored if score is None else Outcome.completed(score, row))
    assert start.body == encode(started | {"at": start.data["at"]})
    assert end.body == encode(
        ended | {"at": end.data["at"], "ended": "2024-01-31T00:00:00.000000Z"}
    )


def test_the_encoders_write_what_the_standard_library_does():
    value = {"z": [1, 0.1, None, True, "é\0\ud800"], "a": {"b": {}}, "m": 10**30}
    assert encode(value) == json.dumps(value, separators=(",", ":"))
    assert encode_sorted(value) == json.dumps(value, separators=(",", ":"), sort_keys=True)
    with pytest.raises(ValueError, match="not JSON compliant"):
        encode(float("nan"))


def wide_rows():
    return ({"id": n % 70, "score": 1, "n": -n, "text": f"{n:<100000}"} for n in range(200))


def test_rows_are_not_held_in_memory(monkeypatch):
    monkeypatch.setattr("onetake.importing.spool.IN_MEMORY_BYTES", 1000)
    tracemalloc.start()
    try:
        assert import_results("runs", wide_rows(), order_field="n").imported == 200
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000  # of 20 MB
    assert import_results("runs", wide_rows(), order_field="n").already_imported == 200
    with Registry("runs") as registry:
        assert [int(a.result["text"]) for a in registry.history()] == [*reversed(range(200))]


def test_a_temporary_folder_that_cannot_be_used_is_named_as_the_cause(monkeypatch, tmp_path):
    monkeypatch.setattr("onetake.importing.spool.IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(StorageError, match="set TMPDIR"):
        import_results("runs", wide_rows())
    assert not (tmp_path / "runs").exists()
