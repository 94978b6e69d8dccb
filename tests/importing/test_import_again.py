"""Importing into a history that is not empty, and beside workers."""

import contextlib
import random

import pytest

from onetake import InputError, PoolBusy, Registry, import_results, restore
from tests.sources.support import refused, write
from tests.support.processes import python
from tests.support.workers import hold, kinds, once_free, play, play_all, rows

TABLE = "id,score,note\na,1.0,x\na,1.0,x\nb,0.5,y\n"


@pytest.fixture
def imported(registry):
    registry.import_results(write("r.csv", TABLE))
    return registry


def results(*ids):
    return [{"id": name, "score": 1} for name in ids]


@pytest.mark.parametrize("append", [False, True])
def test_the_same_file_twice_adds_nothing(imported, append):
    before = imported.events()
    again = imported.import_results(write("renamed.csv", TABLE), append=append)
    assert (again.imported, again.already_imported, again.notices) == (0, 3, ())
    assert imported.events() == before


@pytest.mark.parametrize(
    "content",
    [
        "ID;Score;Note\r\na;1;x\r\na;1;x\r\nb;0,5;y\r\n",
        "score,id,checked\n0.5,b,yes\n1,a,no\n1,a,no\n",
        '[{"id": "a", "score": true, "note": "x"}, {"id": "b", "score": 0.5, "note": "y"}]',
    ],
    ids=["by a spreadsheet", "sorted, with other columns", "in part, as JSON"],
)
def test_a_file_that_was_saved_again_adds_nothing(imported, content):
    again = imported.import_results(write("again", content))
    assert again.imported == 0
    assert "the same as imported earlier" in again.notices[0]


@pytest.mark.parametrize("changed", ["7", "7.0"])
def test_ids_that_a_spreadsheet_has_changed_do_not_become_new_items(location, changed):
    import_results(location, results("007"))
    with refused(f"'{changed}', which the pool lacks", "like '007'"):
        import_results(location, results(changed))


def test_a_file_that_has_grown_adds_its_new_rows(imported):
    grown = imported.import_results(write("r.csv", TABLE + "c,0,z\na,1.0,x\n"))
    assert (grown.imported, grown.already_imported) == (2, 3)
    assert rows(imported, "item", "number", "trial")[3:] == [("c", 1, 1), ("a", 3, 3)]
    assert imported.verify().ok


@pytest.mark.parametrize("edited", ["b,0.7,y", "b,0.5,corrected"])
def test_an_edited_row_is_refused_unless_it_is_said_to_be_a_further_attempt(imported, edited):
    source = write("r2.csv", f"id,score,note\nc,1,z\n{edited}\n")
    with refused("r2.csv line 3 differs", "r.csv line 4", "--append"):
        imported.import_results(source)
    assert len(imported.history()) == 3
    assert [imported.import_results(source, append=True).imported for _ in range(2)] == [2, 0]
    assert rows(imported, "score", "canonical", item="b")[0] == (0.5, True)


def test_append_says_when_it_adds_rows_that_are_there_already(imported):
    done = imported.import_results(write("r2.csv", TABLE + "c,0,z\n"), append=True)
    assert done.imported == 4
    assert "3 rows the same as imported earlier: added again" in done.notices[-1]


def test_the_same_file_read_another_way_is_refused(registry):
    source = [{"id": "a", "score": 1, "moves": 9}]
    registry.import_results(source)
    with refused("another name (--as)"):
        registry.import_results(source, score_field="moves", append=True)
    assert registry.import_results(source, score_field="moves", participant="m").imported == 1


def test_a_file_of_later_trials_follows_the_earlier_ones(registry):
    for trial in (0, 1):
        registry.import_results([{"id": "a", "trial": trial, "score": 1}], order_field="trial")
    assert rows(registry, "trial") == [(1,), (2,)]
    with refused("differs"):
        registry.import_results([{"id": "a", "trial": 1, "score": 0}], order_field="trial")


def test_a_record_that_has_since_completed_is_imported(registry):
    for record in ('"status": "started"', '"status": "completed"'):
        write("kept/a.json", f'{{"id": "a", "score": 1, {record}}}')
        registry.import_results("kept", status_field="status")
    assert rows(registry, "status", "canonical") == [("abandoned", False), ("completed", True)]


def test_results_of_a_retired_item_are_left_out_and_do_not_pass_to_its_successor(imported):
    imported.retire("b", "faulty")
    other = imported.import_results("r.csv", participant="q")
    assert (other.imported, other.retired) == (2, 1)
    assert "retired items: 'b'" in other.notices[0]
    imported.add([{"id": "b", "mended": True}])
    assert imported.import_results("r.csv").imported == 0
    assert imported.import_results(results("b")).canonical == 1
    assert imported.verify().ok


def test_a_result_that_was_played_here_stays_canonical(registry):
    play(registry, item="a", score=0)
    registry.replay("p", item="a").complete(0)
    with registry.reserve("q", item="a"):
        done = registry.import_results(results("a"), participant="p")
    assert rows(registry, "number", "trial", "canonical", participant="p")[2] == (3, 2, False)
    assert "stays canonical for 'a'" in done.notices[0]


@pytest.mark.parametrize("started_before", [False, True])
def test_a_run_does_only_what_the_import_left_open(registry, started_before):
    if started_before:
        registry.reserve("p", item="c").abort("later")
    told = [{"id": "a", "status": "ok", "score": 1}, {"id": "b", "status": "error"}]
    registry.import_results(told, participant="p", status_field="status")
    assert registry.verify().ok
    assert sorted(play_all(registry)) == ["b", "c"]
    assert sorted(play_all(registry, repeat=2)) == ["a", "b", "c"]
    assert registry.verify().ok


def test_a_trial_that_is_running_keeps_its_place(registry):
    play_all(registry)
    with next(registry.reserve_each("p", repeat=3, order="pool")) as second:
        registry.import_results(results("a"), participant="p")
        second.complete(0)
    assert rows(registry, "trial", "score", item="a")[1:] == [(2, 0), (3, 1)]
    assert registry.verify().ok


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_item_that_a_live_worker_holds_refuses_the_import(registry, location, spawn, dry_run):
    worker = hold(spawn, location, "p", "b")
    with pytest.raises(PoolBusy, match="item 'b' is reserved"):
        registry.import_results(results("a", "b"), participant="p", dry_run=dry_run)
    assert "imported" not in kinds(registry)
    worker.say("attempt.complete(0)")
    worker.finish()
    assert rows(registry, "item", "canonical") == [("b", True)]


def test_an_item_that_a_dead_worker_held_is_imported(registry, location, spawn):
    hold(spawn, location, "p", "b").crash()
    once_free(lambda: registry.import_results(results("b"), participant="p"))
    assert rows(registry, "status", "canonical") == [("abandoned", False), ("completed", True)]
    assert registry.verify().ok


@pytest.mark.parametrize("seed", range(3))
def test_any_row_whatever_is_imported_or_refused_and_then_adds_nothing(registry, seed):
    chance, added = random.Random(seed), 0
    odd = [
        None,
        "",
        "a",
        "1,234",
        "9" * 400,
        10**400,
        -1e308,
        True,
        [],
        {"x": 1},
        "\ud800",
        "1/2/3",
    ]
    for turn in range(60):
        plain = {"id": "a", "score": 1, "status": "ok", "n": 1, "at": "2024-01-01", "first": 1}
        source = [plain | {chance.choice([*plain, "trial"]): chance.choice(odd)} for _ in "12"]
        options = {"status_field": "status", "order_field": "n", "ended_field": "at"}
        with contextlib.suppress(InputError):
            added += registry.import_results(source, participant=f"p{turn}", **options).imported
            registry.import_results(source[::-1], participant=f"p{turn}", **options)
    assert 0 < added == len(registry.history())
    assert registry.verify().ok


IMPORTER = """
    import sys, onetake
    def rows():
        print("reading")
        input()
        yield from ({"id": n, "score": 1} for n in range(200))
    print(onetake.import_results(sys.argv[1], rows()).imported)
"""


def test_imports_that_race_to_make_a_registry_add_the_rows_once(location, spawn):
    children = [spawn(python(IMPORTER, location)) for _ in range(3)]
    assert [child.hear() for child in children] == ["reading"] * 3  # each has found no registry
    for child in children:
        child.say()
    assert sorted(int(child.hear()) for child in children) == [0, 0, 200]
    with Registry(location) as registry:
        assert len(registry.history()) == 200
        assert registry.verify().ok


CRASHER = """
    import sys, onetake
    from onetake.ledger import imports
    def stall(*args, batches=imports._batches):
        for batch in batches(*args):
            yield batch[:2]  # which is written before the next is asked for
            print("half-way")
            input()
    imports._batches = stall
    onetake.import_results(sys.argv[1], "r.csv")
"""


def test_an_import_that_is_killed_half_way_leaves_nothing(location, spawn):
    write("r.csv", TABLE)
    child = spawn(python(CRASHER, location))
    child.hear()
    child.crash()
    with refused("no registry"):
        Registry(location)
    with Registry(location, items=["a", "b"]) as registry:
        assert registry.import_results("r.csv").imported == 3
        assert registry.verify().ok


@pytest.mark.parametrize("how", [{"participant": "p" * 257}, {"participant_field": "who"}])
def test_a_name_that_could_not_reserve_is_not_imported(registry, how):
    with refused("256 characters"):
        registry.import_results([{"id": "a", "score": 1, "who": "p" * 257}], **how)
    assert not registry.history()
    assert registry.import_results(results("a"), participant="p" * 256).imported == 1


def test_a_registry_that_already_holds_such_a_name_stays_readable(registry, monkeypatch):
    name = "p" * 300
    with monkeypatch.context() as earlier:
        earlier.setattr("onetake.ledger.request.MAX_PARTICIPANT", 1024)
        registry.import_results(results("a"), participant=name)
    assert registry.summary(name).completed == len(registry.history(name)) == 1
    assert registry.import_results(results("a"), participant="q").imported == 1
    assert registry.export("evidence").seal == restore("evidence", "copy").seal


def test_a_file_that_pandas_has_converted_adds_nothing(registry):
    table = f"id,score,at\na,{2 / 3},2024-01-01 10:00:00\nb,1e-12,2024-01-02 10:00:00\n"
    registry.import_results(write("r.csv", table))
    again = [
        {"id": "a", "score": 0.6666666667, "at": "2024-01-01T10:00:00"},
        {"id": "b", "score": 1e-12, "at": "2024-01-02T10:00:00"},
    ]
    assert registry.import_results(again).already_imported == 2
    with refused("differs", "'score'"):
        registry.import_results([again[1] | {"score": 2e-12}])
