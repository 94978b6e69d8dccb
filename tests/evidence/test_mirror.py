"""`export=`: a folder of evidence that is kept in step, and carried between clones by git."""

import json
import os
import shutil

import pytest

import onetake
from onetake import InputError, PoolComplete, Registry
from onetake.evidence.audit import Audit
from onetake.evidence.stamp import stamped_at
from tests.support.clones import Clone
from tests.support.processes import cli, need, posix_only, python
from tests.support.workers import play, rows, tree, tree_with_times


def test_the_export_follows_each_start_and_end_and_its_summary_follows_closing(location, tmp_path):
    def statuses():
        return [json.loads(p.read_text())["status"] for p in (tmp_path / "out/attempts").iterdir()]

    with Registry(location, items=["a", "b"], export="out") as registry:
        attempt = registry.reserve("p")
        assert statuses() == ["running"]
        attempt.complete(1)
        assert statuses() == ["completed"]
        found = onetake.verify("out")
        assert (found.seal, len(found.notes)) == (registry.verify().seal, 1)
        registry.add(["c"])
        assert onetake.verify("out").seal == registry.verify().seal
    assert onetake.verify("out").notes == ()


def test_a_result_is_recorded_even_if_the_export_cannot_follow(location, tmp_path, capsys):
    registry = Registry(location, items=["a", "b"], export="out")
    attempt = registry.reserve("p")
    with open("out/events.jsonl", "a") as log:
        log.write("someone else's line\n")
    attempt.complete(1)
    assert "recorded, but the export was not refreshed" in capsys.readouterr().err
    with pytest.raises(InputError, match="lacks"):
        registry.reserve("p")
    assert rows(registry, "canonical") == [(True,)]
    with pytest.raises(InputError, match="lacks"):
        registry.close()


@pytest.fixture
def clones(tmp_path, site):
    """Two clones of a baseline in which one item has been played."""
    one, two = (Clone(tmp_path / n, site.location(f"{n}-registry")) for n in ("one", "two"))
    one.folder.mkdir()
    one.git("init")
    with one.open(items=["a", "b", "c"]) as registry:
        play(registry, "human")
    one.commit()
    one.git("clone", ".", two.folder)
    return one, two


def test_two_clones_take_turns_on_one_baseline(clones):
    one, two = clones
    with two.open() as registry:  # a new registry
        play(registry, "human")
    two.commit()
    assert one.pull("--no-rebase", two.folder)
    options = ["--as", "human", "--export", one.folder / "evidence"]
    cli("run", one.location, *options, "--", *python("print(1)"))  # an older one
    one.commit()

    with two.open() as registry:  # one that is open during the pull
        assert two.pull("--no-rebase", one.folder)
        with pytest.raises(PoolComplete):
            registry.reserve("human", config={"command": python("print(1)"), "score": "output"})
        assert sorted(rows(registry, "item", "canonical")) == [(item, True) for item in "abc"]
    assert tree(one.folder / "evidence") == tree(two.folder / "evidence")
    assert two.git("status", "--porcelain").stdout == b""


def test_when_both_clones_played_neither_history_is_overwritten(clones):
    one, two = clones
    for clone in clones:
        with clone.open() as registry:
            play(registry, "human")
        clone.commit()
    seal = onetake.verify(one.location).seal

    assert not one.pull("--no-rebase", two.folder)
    for why in ("git conflict", "diverged"):
        before = tree(one.folder / "evidence")
        with pytest.raises(InputError, match=why):
            one.open()
        assert tree(one.folder / "evidence") == before
        assert onetake.verify(one.location).seal == seal
        one.git("checkout", "--theirs", "evidence/events.jsonl", "evidence/summary.json")


@pytest.fixture
def on_an_older_branch(clones):
    """A clone whose registry has played two items, and whose checkout shows one."""
    one, _ = clones
    with one.open() as registry:
        play(registry, "human")
    one.commit()
    one.git("checkout", "-b", "older", "HEAD~")
    return one


def test_only_looking_leaves_an_older_branch_as_it_is(on_an_older_branch, monkeypatch, capsys):
    evidence = on_an_older_branch.folder / "evidence"
    before = tree_with_times(evidence)
    monkeypatch.setattr("onetake.evidence.folder._SHOW_LIFE_EVERY_S", -1)  # as in a large one
    with on_an_older_branch.open() as registry:
        assert registry.summary("human").completed == 2
        assert registry.import_results([{"id": "a", "score": 1}], dry_run=True).imported == 1
    assert tree_with_times(evidence) == before
    assert "is 2 events behind the registry" in capsys.readouterr().err


@pytest.mark.parametrize("how", ["play", "add", "export"])
def test_the_first_write_brings_an_older_branch_up_to_date(on_an_older_branch, capsys, how):
    evidence = on_an_older_branch.folder / "evidence"
    with on_an_older_branch.open() as registry:
        {
            "play": lambda: play(registry, "human"),
            "add": lambda: registry.add(["d"]),
            "export": lambda: registry.export(evidence),
        }[how]()
        assert onetake.verify(evidence).seal == registry.verify().seal
        whole = registry.export("whole").folder
    assert tree(evidence) == tree(whole)
    assert "behind" not in capsys.readouterr().err


def test_catching_up_leaves_even_an_outdated_summary_as_it_is(clones):
    one, two = clones
    with one.open() as registry:
        play(registry, "human")
        one.commit()  # before closing has rewritten the summary
    assert two.pull("--no-rebase", one.folder)
    before = tree_with_times(two.folder / "evidence")
    with two.open() as registry:
        assert registry.summary("human").completed == 2
    assert tree_with_times(two.folder / "evidence") == before


def test_looking_makes_a_new_export_but_not_one_that_this_branch_lacks(tmp_path):
    Registry("r", items=["a"]).close()
    Registry("r", export="out").close()
    assert onetake.verify("out").ok
    shutil.rmtree("out")
    with Registry("r", export="out") as registry:
        registry.status()
    assert not (tmp_path / "out").exists()
    with Registry("r", export="out") as registry:
        play(registry)
    assert onetake.verify("out").seal == onetake.verify("r").seal


def test_a_run_with_nothing_left_exports_what_a_killed_worker_did_not(location, spawn):
    code = """
        import os, sys, onetake, onetake.evidence.mirror as mirror
        registry = onetake.Registry(sys.argv[1], items=["a"], export="out")
        attempt, write_news = registry.reserve(), mirror.write_news
        def die_after_the_commit(*arguments):
            return os._exit(9) if registry.history(status="completed") else write_news(*arguments)
        mirror.write_news = die_after_the_commit
        attempt.complete(1)
    """
    spawn(python(code, location)).finish(9)
    assert onetake.verify("out").events == onetake.verify(location).events - 1
    with Registry(location, export="out") as registry:
        assert registry.run(lambda attempt: 0).started == 0
    found = onetake.verify("out")
    assert (found.seal, found.notes) == (onetake.verify(location).seal, ())


def test_two_registries_on_one_export_act_as_one(site, tmp_path):
    with (
        Registry(site.location("a"), items=["x"], export="out") as a,
        Registry(site.location("b"), export="out") as b,
    ):
        attempt = a.reserve("p")
        assert list(b.reserve_each("p")) == []
        with pytest.raises(onetake.PoolBusy):
            b.reserve("p")
        assert len(b.status().participants[0].running) == 1
        play(b, "q")
        attempt.complete(1)
        with pytest.raises(PoolComplete):
            b.reserve("p")
        assert a.verify().seal == b.verify().seal
    assert not (tmp_path / "out/.workers").exists()


def test_racing_registries_on_one_export_make_one_canonical_attempt_each(tmp_path, spawn):
    Registry("r0", items=map(str, range(40)), export="out").close()
    code = """
        import os, sys, onetake
        with onetake.Registry(sys.argv[1], export="out") as registry:
            first = registry.reserve("p")
            print("ready")
            input()
            first.complete(1)
            print(registry.run(lambda attempt: 1, "p", jobs=2, wait=True).completed + 1)
    """
    killed, *runners = [spawn(python(code, f"r{n}")) for n in range(4)]
    for child in (killed, *runners):
        child.hear()
    killed.crash()
    for runner in runners:
        runner.say()
    assert sum(int(runner.finish()[0]) for runner in runners) == 40
    with Registry("all", export="out") as registry:
        assert sorted(rows(registry, "status")) == [("abandoned",)] + [("completed",)] * 40


def test_a_verify_that_stands_still_holds_up_no_writer_and_is_still_right(monkeypatch):
    with Registry("r", items=["a", "b"], export="out") as registry:
        running, seal = registry.reserve("p"), registry.verify().seal
        replay = Audit.replay

        def after_more_work(audit, events):
            running.complete(1)
            registry.add(["c"])
            play(registry)
            return replay(audit, events)

        with monkeypatch.context() as patch:
            patch.setattr(Audit, "replay", after_more_work)
            found = onetake.verify("out")
        assert (found.problems, found.seal) == ((), seal)
        assert onetake.verify("out").seal == registry.verify().seal


@posix_only("SIGSTOP")
def test_a_suspended_writer_of_the_export_is_named(spawn, monkeypatch):
    monkeypatch.setattr("onetake.system.locks.gate.GIVE_UP_AFTER_S", 0)
    with Registry("r", items=["a"], export="out") as registry:
        code = """
            import os, signal
            from onetake.evidence.export import exporting
            from onetake.evidence.folder import folder_at
            with exporting(folder_at("out")):
                os.kill(os.getpid(), signal.SIGSTOP)
        """
        writer = spawn(python(code))
        os.waitpid(writer.pid, os.WUNTRACED)
        with pytest.raises(onetake.StorageError, match=f"pid {writer.pid}"):
            registry.reserve("p")
        writer.crash()


@pytest.mark.parametrize(
    "words",
    [
        ["add", "r", "--items", "rows.csv"],
        ["retire", "r", "--item", "a", "--reason", "faulty"],
        ["import", "r", "known.csv"],
        ["run", "r", "--", *python("print(1)")],
    ],
)
@pytest.mark.parametrize("exporting", [True, False])
def test_a_change_reaches_the_export_or_says_that_it_has_not(tmp_path, words, exporting):
    (tmp_path / "rows.csv").write_text("id,x\nz,1\n")
    (tmp_path / "known.csv").write_text("id,score\na,1\n")
    Registry("r", items=["a", "b"], export="out").close()
    said = cli(*words[:2], *["--export", "out"] * exporting, *words[2:]).stderr
    found = onetake.verify("out")
    assert (found.seal == onetake.verify("r").seal, found.notes) == (exporting, ())
    assert ("onetake export" in said) != exporting


def test_an_import_into_a_new_clone_goes_on_from_its_export():
    onetake.import_results("one", [{"id": "a", "score": 1}], export="out")
    done = onetake.import_results("two", [{"id": "a", "score": 1}], export="out")
    assert (done.imported, done.already_imported) == (0, 1)


def forbid(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(f"onetake.evidence.{name}", lambda *_, n=name: pytest.fail(n))


def test_a_checked_export_grows_without_being_checked_again(eventful, site, tmp_path, monkeypatch):
    eventful.export("out")
    need(stamped_at(tmp_path / "out/summary.json"), "a file system with fine times")
    onetake.restore("out", site.location("a"))
    onetake.restore("out", site.location("b"))
    forbid(monkeypatch, "mirror.write_all", "mirror.verify_export")
    with (
        Registry(site.location("a"), export="out") as a,
        Registry(site.location("b"), export="out") as b,
    ):
        for n, registry in enumerate([a, b, a, b]):
            registry.add([f"new{n}"])
            play(registry, "r")
        b.export("once")
    assert tree(tmp_path / "out") == tree(tmp_path / "once")


@pytest.mark.parametrize("text", [None, b"", b"<<<<<<< HEAD\n", b"{}"])
def test_opening_mends_a_file_that_changed_after_the_check(location, tmp_path, text):
    with Registry(location, items=["a", "b"], export="out") as registry:
        play(registry)
    whole = tree(tmp_path / "out")
    for path in (*(tmp_path / "out/attempts").iterdir(), tmp_path / "out/summary.json"):
        path.unlink() if text is None else path.write_bytes(text)
        Registry(location, export="out").close()
        assert tree(tmp_path / "out") == whole


@pytest.mark.parametrize("name", ["events.jsonl", "pool.jsonl"])
def test_opening_refuses_a_log_whose_start_changed_after_the_check(location, tmp_path, name):
    Registry(location, items=["a", "b"], export="out").close()
    path = tmp_path / "out" / name
    path.write_bytes(path.read_bytes().replace(b'":"', b'":"0', 1))
    with pytest.raises(InputError, match="lacks"):
        Registry(location, export="out")
