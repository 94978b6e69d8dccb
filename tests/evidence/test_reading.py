"""Reading an export in place of a registry."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess

import pytest

import onetake
from onetake import InputError, Registry
from onetake.cli import main
from onetake.evidence.restoring import catch_up
from onetake.reader import HistoryReader
from tests.support.processes import ONETAKE, ROOT, cli, posix_only, python
from tests.support.workers import play, play_all, tree_with_times

VERSION_1 = ROOT / "tests/compatibility/version1"


@pytest.fixture
def exported(tmp_path):
    """The export of `results`, in which the model beats the human on every item."""
    with Registry("results", items=list("abcdefgh")) as registry:
        registry.run(lambda attempt: 1, "model")
        registry.run(lambda attempt: 0, "human")
        registry.score(lambda answer: 0.5, "model", scorer="judge")
        return registry.export("evidence").folder


def all_that_is_read(reader):
    return [
        *(reader.items(), reader.participants(), reader.history(), reader.judgements()),
        *(reader.events(), reader.status(), reader.summary("q"), reader.compare("p", "q")),
        *(reader.summary("q", metric="judge"), reader.verify()),
    ]


def test_an_export_gives_what_its_registry_gives_and_is_not_touched(eventful, monkeypatch):
    eventful.score(lambda answer: answer.score / 3, "q", scorer="judge")
    folder = eventful.export("out").folder
    before = tree_with_times(folder)
    monkeypatch.setattr("onetake.evidence.folder._SHOW_LIFE_EVERY_S", -1)  # as in a large one
    with onetake.open_export("out") as evidence:
        assert all_that_is_read(evidence) == all_that_is_read(eventful)
        assert evidence.location == str(folder)
    assert tree_with_times(folder) == before


def test_it_has_no_way_to_write_and_says_when_it_is_closed(exported):
    with onetake.open_export(exported) as evidence:
        assert {n for n in set(dir(evidence)) - set(dir(HistoryReader)) if n[0] != "_"} == {"close"}
    evidence.close()
    with pytest.raises(InputError, match="evidence has been closed"):
        evidence.status()


def test_a_running_attempt_is_not_taken_for_gone(registry):
    registry.reserve("p")
    registry.export("out")
    registry.close()
    with onetake.open_export("out") as evidence:
        (standing,) = evidence.status().participants
    assert (len(standing.running), standing.gone) == (1, ())


@pytest.mark.parametrize(
    "words",
    ["status", "summary", "log --csv", "log --events", "show a", "compare model human --json"],
)
def test_each_command_prints_what_it_prints_for_the_registry(exported, capsys, words):
    (command, *rest), before, printed = words.split(), tree_with_times(exported), []
    for location in ("results", "evidence"):
        assert main([command, location, *rest]) == 0
        printed.append(capsys.readouterr())
    assert printed[0].out
    assert printed[0] == printed[1]
    assert tree_with_times(exported) == before


def test_its_report_is_the_registrys_under_its_own_name(exported, tmp_path):
    before = tree_with_times(exported)
    onetake.write_report("results", "registry.html", title="evidence")
    assert main(["report", "evidence", "-o", "command.html"]) == 0
    with onetake.open_export(exported) as evidence:
        onetake.write_report(evidence, "python.html")
    pages = [page.read_bytes() for page in tmp_path.glob("*.html")]
    assert pages == [pages[0]] * 3
    assert tree_with_times(exported) == before


def test_the_gate_runs_on_a_read_only_checkout_with_converted_line_ends(exported):
    shutil.rmtree("results")
    (exported / ".gitattributes").unlink()
    paths = [*exported.rglob("*"), exported]
    for path in paths:
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        path.chmod(path.stat().st_mode & ~0o222)
    before = tree_with_times(exported)
    try:
        assert "gate passed" in cli("compare", "evidence", "model", "human", "--gate").stdout
        cli("compare", "evidence", "human", "model", "--gate", status=1)
        assert tree_with_times(exported) == before
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | stat.S_IWUSR)


def test_an_export_of_version_1_is_read_as_its_registry_is(tmp_path):
    stored = shutil.copytree(VERSION_1, tmp_path / "stored")
    before = tree_with_times(stored / "export")
    with Registry(stored / "results") as old, onetake.open_export(stored / "export") as evidence:
        assert (evidence.history(), evidence.items()) == (old.history(), old.items())
        assert evidence.compare("human", "model") == old.compare("human", "model")
        assert evidence.verify() == old.verify()
    assert tree_with_times(stored / "export") == before


@pytest.mark.parametrize(
    ("files", "old", "new", "why"),
    [
        ("events.jsonl", b'"score":0', b'"score":9', "hash"),
        ("events.jsonl", b'{"position":9,', b'<<<<<<< HEAD\n{"position":9,', "git conflict"),
        ("pool.jsonl", b'"a"', b'"z"', "items 1 to 8"),
        ("attempts/human*", b'"score": 0', b'"score": 9', "differs from its events"),
        ("summary.json", b'"completed": 8', b'"completed": 7', "add up to"),
    ],
)
def test_a_damaged_export_gives_no_number(exported, capsys, files, old, new, why):
    path = min(exported.glob(files))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=f"evidence does not verify.*{why}"):
        onetake.open_export(exported)
    for words in (
        "compare evidence model human --gate",
        "log evidence",
        "report evidence -o r.html",
    ):
        assert main(words.split()) == 2
    assert (capsys.readouterr().out, os.path.exists("r.html")) == ("", False)


def test_an_export_that_is_switched_while_it_is_opened_is_refused(exported, monkeypatch):
    with Registry("other", items=["a"], export="other-evidence") as other:
        play_all(other, repeat=40)

    def after_a_checkout(*arguments):
        shutil.copytree("other-evidence", exported, dirs_exist_ok=True)
        return catch_up(*arguments)

    monkeypatch.setattr("onetake.export_reader.catch_up", after_a_checkout)
    with pytest.raises(InputError, match="changed while it was read"):
        onetake.open_export(exported)


@pytest.mark.parametrize(("name", "why"), [("results", "is a registry"), ("typo", "no export")])
def test_what_is_no_export_is_refused(exported, name, why):
    with pytest.raises(InputError, match=why):
        onetake.open_export(name)
    assert not os.path.exists("typo")


def test_the_writing_commands_refuse_an_export(exported, tmp_path, capsys):
    (tmp_path / "rows.csv").write_text("id,score\na,1\n")
    before, command = tree_with_times(exported), ["--", *python("print(1)")]
    for name, *words in (
        ["init", "--items", "rows.csv"],
        ["add", "--items", "rows.csv"],
        ["retire", "--item", "a", "--reason", "faulty"],
        ["run", *command],
        ["run", "--items", "rows.csv", "--export", "evidence", *command],
        ["score", "--scorer", "new", *command],
        ["import", "rows.csv"],
        ["upgrade"],
    ):
        assert main([name, "evidence", *words]) == 2
        assert "is an export, not a registry" in capsys.readouterr().err
    assert tree_with_times(exported) == before


def test_show_names_no_output_folder_in_an_export(capsys):
    with Registry("results", items=["a"], export="evidence", output="files") as registry:
        registry.run_command(python("print(1)"))
    assert main(["show", "evidence", "a", "--json"]) == 0
    (attempt,) = json.loads(capsys.readouterr().out)["attempts"]
    assert (attempt["score"], attempt["folder"], attempt["stdout"]) == (1, None, "")


def test_watching_an_export_follows_it(spawn):
    with Registry("results", items=["a"], export="evidence") as registry:
        watcher = spawn([*ONETAKE, "status", "evidence", "--watch", "--json"])
        assert json.loads(watcher.hear())["participants"] == []
        play(registry)
        while not json.loads(watcher.hear())["participants"][0]["completed"]:
            pass


def test_a_reader_that_is_killed_leaves_no_temporary_file(tmp_path, spawn):
    with Registry("results", items=[{"id": n, "text": "x" * 100_000} for n in range(20)]) as big:
        big.export("evidence")
    (temporary := tmp_path / "temporary").mkdir()
    code = """
        import onetake, onetake.stores.sqlite.temporary as temporary
        temporary._CACHE_KIB = 64  # so that the copy goes to the disk
        evidence = onetake.open_export("evidence")
        print(len(evidence.items()))
        input()
    """
    names = dict.fromkeys(("SQLITE_TMPDIR", "TMPDIR", "TMP", "TEMP"), str(temporary))
    reader = spawn(python(code), env=os.environ | names)
    assert reader.hear() == "20"
    reader.crash()
    assert list(temporary.iterdir()) == []


@posix_only("fork")
def test_a_forked_child_is_told_to_open_it_again(exported):
    code = """
        import os, onetake
        with onetake.open_export("evidence") as evidence:
            if os.fork():
                os.wait()
            print(evidence.participants())
    """
    done = subprocess.run(python(code), capture_output=True, text=True, check=True)
    assert done.stdout == "['human', 'model']\n"
    assert "opened before a fork" in done.stderr


def test_a_temporary_copy_that_cannot_be_made_says_where_to_look(monkeypatch):
    def fail(*arguments, **options):
        raise sqlite3.OperationalError("disk I/O error")

    with onetake.Registry("results", items=["a"]) as registry:
        registry.export("out")
    monkeypatch.setattr(sqlite3, "connect", fail)
    with pytest.raises(onetake.StorageError, match=r"temporary copy .* disk I/O error.*TMPDIR"):
        onetake.open_export("out")
