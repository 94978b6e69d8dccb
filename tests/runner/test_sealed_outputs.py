"""A seal covers each attempt's output, and a scorer sees exactly those bytes (R16)."""

import asyncio
import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.runner.support import HANG, heard, history, make, run, runner, script
from tests.support.processes import cli, posix_only
from tests.test_manual import blocks

WRITES = "pathlib.Path(env['ONETAKE_DIR'], 'transcript').write_text('said ' + ID)\n"


def as_item(folder):
    with Registry(f"pool-{os.urandom(4).hex()}", items=[Path(folder)]) as pool:
        (item,) = pool.items()
        assert item.path
        return item.digest


def folder_of(record):
    (folder,) = Path("out").glob(f"*{record.id}")
    return folder.absolute()


def write(attempt):
    (attempt.folder / "logs").mkdir()
    (attempt.folder / "logs" / "é.txt").write_text(attempt.item.id)
    (attempt.folder / "logs.txt").touch()
    (attempt.folder / "transcript").write_text(f"said {attempt.item.id}")
    return 1


def assert_sealed(records, status):
    assert records
    for record in records:
        assert (folder_of(record) / "transcript").exists()
        assert (record.status, record.output_digest) == (status, as_item(folder_of(record)))


def test_the_digest_is_an_items_and_goes_wherever_the_history_does(registry, site):
    registry.run(write, output="out", store="store")
    assert_sealed(records := registry.history(), "completed")
    digests = [each.output_digest for each in records]
    ended = [each.data for each in registry.events() if each.kind == "completed"]
    assert [each["output_digest"] for each in ended] == digests
    registry.export("evidence")
    files = [json.loads(each.read_text()) for each in Path("evidence/attempts").iterdir()]
    assert {each["output_digest"] for each in files} == set(digests)
    assert onetake.verify("evidence").ok
    onetake.restore("evidence", copy := site.location("copy"))
    assert [each.output_digest for each in history(copy)] == digests
    site.disarm(copy)
    site.sql(copy, f"UPDATE attempts SET output_digest = '{'0' * 64}'")
    assert {each.kind for each in onetake.verify(copy).problems} == {"table"}


def test_a_merge_brings_the_digest_and_the_store():
    with Registry("ours", items=["a", "b"]) as ours:
        ours.export("evidence")
        onetake.restore("evidence", "theirs")
        ours.run(write, item="a", output="out", store="store")
    with Registry("theirs", export="evidence") as theirs:
        theirs.run(write, item="b", output="out")
    onetake.merge("ours", "evidence")
    assert_sealed(history("ours"), "completed")
    shutil.rmtree("out")
    cli("fetch", "ours", "a", "-o", "a")
    assert Path("a/transcript").read_text() == "said a"


async def awaits(attempt):
    return write(attempt)


def completes(attempt):
    attempt.complete(write(attempt))


def raises(attempt):
    write(attempt)
    raise ValueError


@pytest.mark.parametrize(
    ("function", "options", "status"),
    [
        (write, {"jobs": 3}, "completed"),
        (awaits, {}, "completed"),
        (lambda batch: list(map(write, batch)), {"batch": 2}, "completed"),
        (completes, {}, "completed"),
        (raises, {}, "error"),
    ],
)
def test_every_kind_of_function_is_sealed_and_stored(registry, function, options, status):
    options = {**options, "output": "out", "store": "store"}
    if function is awaits:
        asyncio.run(registry.arun(function, **options))
    else:
        registry.run(function, **options)
    assert_sealed(records := registry.history(), status)
    assert {each.stem for each in Path("store").glob("*.tar")} == {r.output_digest for r in records}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_a_function_that_stops_the_program_is_sealed(registry, stop, jobs):
    def stops(attempt):
        write(attempt)
        raise stop

    with pytest.raises(stop):
        registry.run(stops, output="out", jobs=jobs, limit=1)
    assert_sealed(registry.history(), "aborted")


def test_a_function_that_times_out_is_sealed(registry):
    over = threading.Event()
    registry.run(lambda a: write(a) and over.wait(), output="out", timeout=0.5, limit=1)
    over.set()
    assert_sealed(registry.history(), "error")


@posix_only("SIGTERM to trap")
def test_kill_after_gives_a_command_time_to_clean_up_and_what_it_wrote_is_sealed(spawn):
    code = f"""
        import signal
        def clean_up(*_):
            time.sleep(2.5)
            {WRITES}
            sys.exit()
        signal.signal(signal.SIGINT, clean_up)
        announce("ready")
        {HANG}"""
    make("results")
    child = spawn(runner("results", code, "--kill-after", 30, "--output", "out"))
    heard("ready")
    child.send_signal(signal.SIGINT)
    child.finish(None)
    assert_sealed(history("results"), "aborted")


@pytest.mark.parametrize("seconds", ["-1", "nan"])
def test_kill_after_is_a_time(seconds):
    assert "kill_after" in run("results", "", f"--kill-after={seconds}", status=2).stderr


@pytest.mark.parametrize("edit", ["change", "add", "remove", "rename"])
def test_an_edited_output_is_not_judged(registry, edit):
    registry.run(write, output="out", order="pool")
    transcript = (folder := folder_of(registry.history()[0])) / "transcript"
    {
        "change": lambda: transcript.write_text("said z"),
        "add": (folder / "more").touch,
        "remove": transcript.unlink,
        "rename": lambda: transcript.rename(folder / "transcripts"),
    }[edit]()
    result = registry.score(lambda answer: answer.folder.is_dir(), scorer="judge")
    assert [each.item for each in registry.judgements() if each.canonical] == ["b", "c"]
    assert f"{folder.name} differs from what was sealed" in result.errors[0].reason
    assert registry.verify().ok
    (problem,) = registry.verify(outputs=True).problems
    assert (problem.kind, str(folder) in problem.message) == ("output", True)


@pytest.mark.parametrize("options", [{}, {"output": "judging"}])
def test_each_scorer_has_a_copy_of_its_own_which_is_then_removed(registry, options):
    registry.run(write, output="out", limit=1)
    both, copies = threading.Barrier(2, timeout=30), []

    def clears(answer):
        copies.append(answer.folder)
        both.wait()
        (answer.folder / "transcript").unlink()
        (answer.folder / "logs").chmod(0o500)
        both.wait()
        return 1

    def reads(answer):
        copies.append(answer.folder)
        both.wait()
        both.wait()
        return as_item(answer.folder) == answer.output_digest

    other = threading.Thread(None, registry.score, None, [clears], {"scorer": "c", **options})
    other.start()
    registry.score(reads, scorer="r", **options)
    other.join()
    assert [each.score for each in registry.judgements()] == [1, 1]
    assert [each.parent.exists() for each in copies] == [False, False]
    assert_sealed(registry.history(), "completed")


@posix_only("links that anyone may make")
def test_links_inside_are_followed_as_an_items_are_and_no_others(registry):
    Path("secret").write_text("secret")
    outside = {"key": Path("secret").absolute(), "up": "..", "broken": "none", "loop": "loop"}
    inside = {"x/y": "../y", "y/x": "../x", "z": "y/in", "y/in/up": "..", "same": "transcript"}

    def links(attempt):
        for name in ("x", "y", "y/in"):
            (attempt.folder / name).mkdir()
            (attempt.folder / name / "file").write_text(name)
        for name, target in (outside | inside).items():
            (attempt.folder / name).symlink_to(target)
        os.mkfifo(attempt.folder / "pipe")
        (attempt.folder / ".env").write_text("secret")
        return write(attempt)

    registry.run(links, output="out", store="store", item="a")
    (record,) = registry.history()
    for name in outside:
        (folder_of(record) / name).unlink()
    assert_sealed([record], "completed")
    shutil.rmtree("out")
    registry.fetch("a", "copy")
    assert b"secret" not in Path("store", f"{record.output_digest}.tar").read_bytes()
    assert not any(each.is_symlink() for each in Path("copy").rglob("*"))
    assert Path("copy/same").read_text() == "said a"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_and_paths_too_long_to_read_cost_no_answer(registry):
    names = [" ", "a\\b:c", "line\nbreak", os.fsdecode(b"\xff"), "n" * 255]

    def odd(attempt):
        for name in names:
            (attempt.folder / name).write_text("x")
        (attempt.folder / " ").chmod(0o755)
        parent = os.open(attempt.folder, os.O_RDONLY)
        for _ in range(20):
            os.mkdir("d" * 255, dir_fd=parent)
            parent, above = os.open("d" * 255, os.O_RDONLY, dir_fd=parent), parent
            os.close(above)
        os.close(parent)
        return 1

    registry.run(odd, output="out", store="store", item="a")
    shutil.rmtree("out")
    registry.fetch("a", "copy")
    assert sorted(os.listdir("copy")) == sorted(names)
    assert os.access("copy/ ", os.X_OK)


def test_an_attempt_without_a_digest_is_judged_in_its_own_folder(registry, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("onetake.runner.sealing.Sealer.seal", lambda *_, **__: None)
        registry.run(write, output="out", item="a")
    folder = folder_of(registry.history()[0])
    registry.score(lambda answer: answer.folder == folder, scorer="judge")
    assert registry.judgements()[0].score == 1
    with pytest.raises(onetake.InputError, match="no sealed output"):
        registry.fetch("a", "copy")


def test_every_reader_turns_to_the_store(location):
    make(location, ["a"])
    code = WRITES + "print('thinking', 6 * 7, file=sys.stderr); print(1)"
    run(location, code, "--output", "out", "--store", "store")
    (record,) = history(location)
    (folder_of(record) / "stderr").write_text("forged")
    assert "thinking 42" in cli("show", location, "a").stdout
    assert "differs" in cli("verify", location, "--outputs", status=1).stdout
    shutil.rmtree("out")
    cli("report", location, "--details", "-o", "report.html")
    assert "thinking 42" in Path("report.html").read_text("utf-8")
    judge = script("print(open(env['ONETAKE_ANSWER_DIR'] + '/transcript').read() == 'said a')")
    cli("score", location, "--scorer", "judge", "--output", "judging", "--", *judge)
    assert len(os.listdir("judging")) == 1
    with Registry(location) as registry:
        assert registry.judgements()[0].score == 1
        assert registry.verify(outputs=True).outputs == onetake.OutputCounts(1, 0)
        Path("copy").mkdir()
        before = Path("copy").stat().st_ino
        assert registry.fetch("a", "copy") == record
        assert (as_item("copy"), Path("copy").stat().st_ino) == (record.output_digest, before)
        with pytest.raises(onetake.InputError, match="in use"):
            registry.fetch("a", "copy")
        shutil.rmtree("store")
        found = registry.verify(outputs=True)
        assert (found.ok, found.outputs) == (True, onetake.OutputCounts(0, 1))
    assert record.id in cli("fetch", location, "a", "-o", "x", status=74).stderr


def test_the_manuals_example_runs():
    (code,) = blocks("docs/outputs.md", "python")
    exec(compile(code, "outputs.md", "exec"), {"__name__": "manual"})
    with Registry("results") as registry:
        assert [each.score for each in registry.judgements()] == [1]
    assert Path("copy/transcript.txt").read_text() == "Paris"
