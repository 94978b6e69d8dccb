import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import onetake
from onetake import InputError, PoolBusy, Registry
from tests.support.clones import is_refused
from tests.support.processes import ROOT, cli
from tests.support.workers import hold, kinds, play, rows, tree


def split(items="abc", before=lambda registry: None):
    """The registries `theirs` and `results`, with one history so far."""
    with Registry("theirs", items=list(items)) as registry:
        before(registry)
        registry.export("evidence")
    onetake.restore("evidence", "results")


def on(name, *steps):
    """Work on one side. Theirs is the one in the export."""
    with Registry(name, export="evidence" if name == "theirs" else None) as registry:
        for step in steps:
            step(registry)
        return registry.history()


def does(item, score=1, participant="p", **options):
    return lambda registry: play(registry, participant, score, item=item, **options)


def judges(score, scorer="judge", **options):
    return lambda registry: registry.score(lambda _: score, "p", scorer=scorer, **options)


def merged():
    """Merge, check what must hold after every merge, and open the registry."""
    kept = onetake.verify("evidence").seal
    done = onetake.merge("results", "evidence")
    assert onetake.verify("evidence", seal=kept).seal == onetake.verify("results").seal == done.seal
    before = tree(Path("evidence"))
    again = onetake.merge("results", "evidence")
    assert (again.seal, again.attempts, again.backup) == (done.seal, 0, None)
    assert tree(Path("evidence")) == before
    return done, Registry("results")


def test_attempts_come_with_their_details_and_a_replay_stays_a_replay():
    split()
    on("theirs", does("a", config={"v": 1}))
    own = on(
        "results",
        lambda registry: registry.reserve("p", item="b").abort("phone rang", [1]),
        does("b", 0, config={"v": 1}, meta={"seat": 2}),
        lambda registry: registry.replay("p", item="b").complete(1, {"moves": 9}),
    )
    seal = onetake.verify("results").seal

    done, registry = merged()

    assert (done.received, done.attempts, done.contested) == (1, 3, ())
    brought = registry.history(item="b")
    unplaced = {"position": 0, "end_position": 0, "merged": None}
    assert [replace(a, **unplaced) for a in brought] == [replace(a, **unplaced) for a in own]
    assert brought[2].merged == {"seal": seal, "number": 3, "trial": None}
    assert registry.summary("p").pass_at == {"1": 0.5}
    Path("former").mkdir()
    shutil.copy(done.backup, "former/registry.db")
    assert onetake.verify("former").seal == seal


def test_a_contested_attempt_enters_no_statistic_but_contested():
    split()
    on("results", lambda registry: registry.reserve("p", item="a").complete(9, {"cost": 5}))
    on("theirs", lambda registry: registry.reserve("p", item="a").complete(1, {"cost": 2}))
    with Registry("theirs") as theirs:
        alone = [theirs.summary("p", metric=metric) for metric in ("score", "cost")]

    done, registry = merged()

    ((kept, other),) = done.contested
    assert (kept.score, kept.canonical, other.score, other.canonical) == (1, True, 9, False)
    assert other.ended < kept.ended  # clocks decide nothing
    for before in alone:
        assert registry.summary("p", metric=before.metric) == replace(before, contested=1)
    stored = json.loads(Path("evidence/summary.json").read_bytes())["participants"][0]
    assert (stored["contested"], stored["best"]["mean"]) == (1, 1)
    assert list(registry.to_frame().contested) == [False, True]
    assert "1 item contested" in cli("summary", "evidence").stdout
    assert "contested" in cli("log", "results").stdout.splitlines()[1]


def test_a_merged_history_is_the_same_on_either_store(location):
    split()
    on("theirs", does("a"), judges(1))
    on("results", does("a", 0), judges(0))
    location += "-copy" if "://" not in location else ""
    done, registry = merged()
    onetake.restore("evidence", location)
    with Registry(location) as copy:
        assert copy.verify().seal == done.seal
        assert (copy.history(), copy.summary("p")) == (registry.history(), registry.summary("p"))


def test_further_trials_keep_their_number_unless_it_is_taken():
    split("a", does("a", 1))
    on("theirs", does("a", 2, repeat=3))
    on("results", does("a", 20, repeat=3), does("a", 30, repeat=3))
    done, registry = merged()
    assert rows(registry, "trial", "score") == [(1, 1), (2, 2), (None, 20), (3, 30)]
    assert (registry.summary("p").trials.mean, done.contested[0].kept.trial) == (11, 2)


def test_items_that_either_side_added_or_retired_come_along():
    split()
    on("theirs", lambda r: r.add(["x", "both"]), lambda r: r.retire("a", "theirs"), does("b"))
    on(
        "results",
        does("a"),
        lambda r: r.add(["both", "y"]),
        does("y"),
        does("both"),
        lambda r: r.retire(["a", "b"], "ours"),
    )
    done, registry = merged()
    assert [item.id for item in registry.items()] == ["c", "x", "both", "y"]
    assert (done.added, done.retired) == (1, 1)
    assert rows(registry, "item", "item_key") == [("b", 2), ("a", 1), ("y", 6), ("both", 5)]
    assert registry.summary("p").completed == 2


def test_judgements_come_along_and_the_exports_verdict_stays():
    split(before=does("a"))
    on(
        "theirs",
        does("b"),
        judges(1),
        judges(1, "old"),
        lambda r: r.retire(scorer="old", reason="x"),
    )
    on("results", does("c"), does("b"), judges(0), judges(0, "old"), judges(5, "new"))
    done, registry = merged()
    verdicts = [(j.item, j.number, j.score) for j in registry.judgements(scorer="judge")]
    assert sorted(verdicts) == [("a", 1, 1), ("b", 1, 1), ("b", 2, 0), ("c", 1, 0)]
    displaced = [e.data for e in registry.events() if e.kind == "judgement-displaced"]
    assert [(each["item"], each["score"]) for each in displaced] == [("a", 0)] * done.displaced
    assert done.displaced == 2
    assert registry.summary("p", metric="judge").first.mean == 2 / 3
    assert registry.summary("p", metric="new").first.count == 2


def test_a_verdict_that_was_displaced_as_abandoned_still_comes():
    split("a", does("a"))
    verdicts = [lambda: ours.export("running") and 111, lambda: 3, lambda: 2]

    def judge(registry):
        registry.score(lambda _: verdicts.pop(0)(), "p", scorer="judge")

    with Registry("results") as ours:
        judge(ours)
    onetake.restore("running", "third")
    on("third", judge)
    on("theirs", judge)
    onetake.merge("third", "evidence")
    displaced = [e.data for e in merged()[1].events() if e.kind == "judgement-displaced"]
    assert [each["score"] for each in displaced] == [None, 3, 111]


def test_an_import_comes_along_and_is_not_made_again():
    split()
    Path("old.csv").write_text("id,score\nb,1\n")
    on("theirs", does("a"))
    on("results", lambda registry: registry.import_results("old.csv", participant="q"))
    _, registry = merged()
    assert registry.import_results("old.csv", participant="q").already_imported == 1
    assert kinds(registry).count("imported") == 1


def test_rows_that_both_sides_imported_come_once():
    split()
    Path("old.csv").write_text("id,score\na,10\nb,1\nb,2\n")
    on("theirs", does("a"))
    for name in ("theirs", "results"):
        on(name, lambda registry: registry.import_results("old.csv", participant="p"))
    on("results", judges(1))
    done, registry = merged()
    assert (done.attempts, done.judgements, registry.summary("p").total) == (0, 3, 14)


def test_what_an_attempt_saved_is_kept_although_another_clone_took_it_over(spawn):
    split("a")
    child = hold(spawn, "results")
    child.say("attempt.save({'cost': 50}); print('saved'); input()")
    child.hear()
    cli("export", "results", "evidence")
    child.crash()
    on("theirs", does("a"))
    _, registry = merged()
    assert [e.data["result"] for e in registry.events() if e.kind == "late"] == [{"cost": 50}]


def test_an_item_that_was_retired_unused_clashes_with_nothing():
    split([{"id": "a"}])
    right, typo = {"id": "x", "v": 1}, {"id": "x", "v": 11}
    on("theirs", lambda registry: registry.add([right]))
    on(
        "results",
        lambda r: r.add([typo]),
        lambda r: r.retire("x", "typo"),
        lambda r: r.add([right]),
    )
    on("results", does("x"))
    assert merged()[1].summary("p").completed == 1


def test_a_return_to_an_earlier_config_comes_along():
    split(before=lambda r: (does("a", config=1)(r), does("b", config=2, allow_change=True)(r)))
    on("theirs", does("a", participant="q"))
    on("results", does("c", config=1, allow_change=True))
    _, registry = merged()
    assert registry.summary("p").config_changes == 2
    registry.replay("p", item="a", config=1).complete()


def test_a_result_that_another_clone_gave_up_for_lost_still_counts():
    with Registry("results", items=["a"]) as ours:
        attempt = ours.reserve("p")
        ours.export("evidence")
        attempt.complete(7)
        judges(3)(ours)
    on("theirs", lambda registry: registry.reserve("p").abort("no time"))
    _, registry = merged()
    assert rows(registry, "status", "score") == [
        ("abandoned", None),
        ("aborted", None),
        ("completed", 7),
    ]
    assert registry.history()[2].merged["id"] == attempt.id
    assert registry.summary("p", metric="judge").first.mean == 3


def test_a_result_takes_the_place_of_an_attempt_that_is_only_running():
    split()
    on("results", does("a", 5))
    with Registry("theirs") as theirs, theirs.reserve("p", item="a") as attempt:
        theirs.export("evidence")
        attempt.complete(6)
    _, registry = merged()
    assert rows(registry, "status", "canonical") == [("abandoned", False), ("completed", True)]
    assert [c.other.score for c in onetake.merge("theirs", "evidence").contested] == [6]


def test_a_killed_workers_saved_progress_outlasts_a_merge(spawn):
    split()
    on("theirs", does("a"))
    child = hold(spawn, "results", "p", "b")
    child.say("attempt.save([1]); print('saved'); input()")
    child.hear()
    assert is_refused(PoolBusy, "1 worker running")
    child.crash()
    _, registry = merged()
    play(registry, item="c")
    assert rows(registry, "status", "result", item="b") == [("abandoned", [1])]


def test_two_configs_under_one_name_are_refused_until_one_side_records_the_change():
    split()
    on("theirs", does("a", config={"t": 0}))
    on("results", does("b", config={"t": 1}))
    assert is_refused(InputError, "t: export 0, registry 1")
    on("results", does("c", config={"t": 0}, allow_change=True))
    _, registry = merged()
    assert registry.summary("p").config_changes == 2
    registry.replay("p", item="a", config={"t": 0}).complete()


def test_a_config_that_changed_while_it_pinned_nothing_is_still_a_clash():
    split(before=lambda registry: registry.reserve("p", config=1).abort("no"))
    on("theirs", does("a", config=2))
    on("results", does("b", config=1))
    assert is_refused(InputError, "one config in the export and another")


def test_a_scorer_with_two_configs_is_refused_until_it_is_retired():
    split(before=does("a"))
    on("theirs", judges(1, config="strict"))
    on("results", does("b"), judges(0, config="lax"))
    assert is_refused(InputError, "the scorer 'judge' has one config")
    on("results", lambda registry: registry.retire(scorer="judge", reason="two rubrics"))
    assert len(merged()[1].judgements()) == 2


def test_two_items_under_one_id_are_refused_until_the_exports_is_retired():
    split([{"id": "a"}])
    on("theirs", lambda registry: registry.add([{"id": "x", "v": 1}]))
    on("results", lambda registry: registry.add([{"id": "x", "v": 2}]))
    assert is_refused(InputError, "both sides added 'x'")
    on("theirs", lambda registry: registry.retire("x", "taken"))
    assert merged()[1].items()[-1].data["v"] == 2


@pytest.mark.parametrize(
    "other", [{"items": ["a", "z"]}, {"items": ["a", "b"], "lower_is_better": True}]
)
def test_another_pool_is_refused(other):
    Registry("theirs", items=["a", "b"], export="evidence").close()
    Registry("results", **other).close()
    assert is_refused(InputError, "another pool")


def test_two_who_each_made_the_registry_from_the_same_items_can_merge():
    for name, items in (("theirs", "ab"), ("results", "ba")):
        Registry(name, items=list(items)).close()
        on(name, does(items[0]))
    assert rows(merged()[1], "item", "item_key") == [("a", 1), ("b", 2)]


def test_files_that_no_history_explains_are_not_deleted():
    split()
    on("theirs", does("a"))
    on("results", does("b"))
    Path("evidence/attempts/p-c-1-0123456789abcdef.json").write_text("{}")
    assert is_refused(InputError, "neither history explains")


@pytest.mark.parametrize("ahead", ["theirs", "results"])
def test_one_that_is_only_behind_catches_up_verbatim(ahead):
    split()
    on(ahead, does("a"))
    seal = onetake.verify(ahead).seal
    done, _ = merged()
    assert (done.seal, done.backup) == (seal, None)


def test_a_merge_that_was_killed_between_the_pool_and_the_events_can_be_repeated():
    split()
    on("theirs", does("a"))
    on("results", lambda registry: registry.add(["x"]))
    kept = {name: Path("evidence", name).read_bytes() for name in ("events.jsonl", "summary.json")}
    seal = onetake.merge("results", "evidence").seal
    for name, text in kept.items():
        Path("evidence", name).write_bytes(text)
    assert onetake.merge("results", "evidence").seal == onetake.verify("evidence").seal == seal


def test_a_dry_run_says_the_same_and_changes_nothing():
    split()
    on("theirs", does("a"))
    on("results", does("a", 0), does("b"))
    before = onetake.verify("results").seal, tree(Path("evidence"))
    rehearsed = onetake.merge("results", "evidence", dry_run=True)
    assert (onetake.verify("results").seal, tree(Path("evidence"))) == before
    done, _ = merged()
    assert rehearsed == replace(done, seal=None, backup=None, dry_run=True)


def test_a_history_of_version_1_is_upgraded_by_a_merge(capsys):
    shutil.copytree(ROOT / "tests/compatibility/version1", ".", dirs_exist_ok=True)
    shutil.move("export", "evidence")
    on("theirs", does("a", participant="new"))
    on("results", does("b", participant="new"))
    _, registry = merged()
    assert registry.summary("new").completed == 2
    assert "to format version 3" in capsys.readouterr().err


def test_a_merge_undoes_no_upgrade():
    shutil.copytree(ROOT / "tests/compatibility/version1", ".", dirs_exist_ok=True)
    shutil.move("export", "evidence")
    on("theirs", does("a", participant="new"))
    on("results", Registry.upgrade)
    assert "upgraded-to-format-2" in kinds(merged()[1])


def test_a_read_that_spans_a_merge_is_refused_and_the_handle_goes_on():
    split()
    on("theirs", does("a"))
    on("results", does("b"))
    with Registry("results") as registry:
        attempts = registry.iter_history()
        onetake.merge("results", "evidence")
        with pytest.raises(InputError, match="merged while it was read"):
            list(attempts)
        assert play(registry).item.id == "c"


@pytest.mark.parametrize("site", ["postgres"], indirect=True)
def test_a_server_is_never_rewritten_and_the_steps_that_it_prints_work(location):
    split()
    onetake.restore("evidence", location)
    on("theirs", does("a"))
    on(location, does("b"))
    seal = onetake.verify(location).seal
    lines = cli("merge", location, "evidence", status=2).stderr.splitlines()
    steps = [line.replace("'", "").split()[1:] for line in lines if line.startswith("  onetake")]
    assert onetake.verify(location).seal == seal
    for words in steps[:5]:
        cli(*(location if "://" in word else word for word in words))
    with Registry(location) as registry:
        assert rows(registry, "item") == [("b",), ("a",)]
        assert registry.verify(seal).seal == onetake.verify("server-export").seal


def test_figures_of_a_registry_that_is_behind_its_export_leave_nothing_out():
    split()
    Registry("results", export="evidence").close()
    assert cli("summary", "results").stderr == ""
    on("theirs", does("a"))
    seal = onetake.verify("results").seal
    told = cli("summary", "results", "--as", "p", "--json")
    assert told.stdout == cli("summary", "evidence", "--as", "p", "--json").stdout
    assert "Run: onetake merge results evidence" in told.stderr
    assert onetake.verify("results").seal == seal


@pytest.mark.parametrize("markers", [b"", b"<<<<<<< HEAD\n=======\n>>>>>>> main\n"])
def test_figures_of_a_registry_that_has_diverged_are_refused_but_its_records_are_shown(markers):
    split()
    Registry("results", export="evidence").close()
    on("theirs", does("a"))
    on("results", does("b"), does("b", participant="q"))
    with open("evidence/events.jsonl", "ab") as events:
        events.write(markers)
    for command in ("summary results", "compare results p q", "report results -o page.html"):
        assert "Run: onetake merge results evidence" in cli(*command.split(), status=2).stderr
    for command in ("log results", "show results b"):
        assert "completed" in cli(*command.split()).stdout


def test_figures_ignore_a_folder_that_another_registry_has_since_exported_to():
    with Registry("results", items=["a"], export="evidence") as registry:
        play(registry)
    shutil.rmtree("evidence")
    Registry("other", items=["x"], export="evidence").close()
    assert cli("summary", "results").stderr == ""
