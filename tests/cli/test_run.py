import json
import shutil
import sys
from pathlib import Path

import pytest

from onetake import Registry
from tests.runner.support import ends, heard, history, make, run, runner, script
from tests.support.processes import WINDOWS, cli, posix_only, python


def test_a_pool_is_run_once_and_then_says_that_it_is_complete(location):
    Path("ids.txt").write_text("a\nbb\nccc\n")
    first = run(location, "print(len(ID))", "--items", "ids.txt", "-j", 2)
    assert "3 attempts: 3 completed" in first.stderr
    assert "3/3" in first.stdout
    again = run(location, "print(len(ID))")
    assert "nothing is left to do" in again.stderr
    assert sorted(ends(location)) == [(i, "completed", len(i)) for i in ("a", "bb", "ccc")]


def test_the_command_is_told_of_its_attempt_by_arguments_and_environment(location):
    row = {"id": "../a b; $(x) {dir} é", "task": {"n": 4}}
    make(location, [row])
    code = """
        seen = {name[8:]: value for name, value in env.items() if name.startswith("ONETAKE_")}
        row = json.loads(pathlib.Path(env["ONETAKE_ITEM"]).read_text())
        print("to stderr", file=sys.stderr)
        print(json.dumps(dict(score=1, args=sys.argv[1:], env=seen, row=row, fed=sys.stdin.read())))
    """
    args = ["{id}", "{number}.{trial}", "{data.task.n}", "{dir}", "--"]
    run(location, code, "--as", "m", "--output", "out", args=args, input="not for the command")
    [attempt], [folder] = history(location), Path("out").resolve().iterdir()
    seen = attempt.result
    assert seen["args"] == [row["id"], "1.1", "4", str(folder), "--"]
    assert (seen["row"], seen["fed"]) == (row, "")
    names = ("ID", "NUMBER", "TRIAL", "PARTICIPANT", "DIR")
    assert [seen["env"][name] for name in names] == [row["id"], "1", "1", "m", str(folder)]
    assert (folder / "stderr").read_text() == "to stderr\n"
    assert json.loads((folder / "stdout").read_text()) == seen


BAD = {"score": 1, "status": "error"}
ENDINGS = {
    "output": {
        "print('x'); print(' 0.5 '); print()": ("completed", 0.5, None),
        "print(True)": ("completed", 1, None),
        "print('.5e1')": ("completed", 5, None),
        "print(json.dumps(dict(score=False, n=1)))": ("completed", 0, {"score": False, "n": 1}),
        "give(dict(score=2)); print(3)": ("completed", 2, {"score": 2}),
        "open(env['ONETAKE_RESULT'], 'w').close(); print(3)": ("completed", 3, None),
        "give('what'); print(3)": ("error", None, "what"),
        "pass": ("error", None, None),
        "print('nan')": ("error", None, None),
        "print('1e999')": ("error", None, None),
        "give(dict(score=float('nan')))": ("error", None, {"score": "NaN"}),
        "give(dict(score=None))": ("error", None, {"score": None}),
        "give(dict(score=1)); sys.exit(1)": ("error", None, {"score": 1}),
        f"print(json.dumps({BAD}))": ("error", None, BAD),
        "give(dict(status='aborted')); sys.exit(3)": ("aborted", None, {"status": "aborted"}),
    },
    "exit": {
        "print(7)": ("completed", 1, None),
        "give([1]); sys.exit(1)": ("completed", 0, [1]),
        "sys.exit(2)": ("error", None, None),
        f"give({BAD}); sys.exit(1)": ("error", None, BAD),
    },
    "none": {
        "print(7)": ("completed", None, None),
        "sys.exit(1)": ("error", None, None),
        f"give({BAD})": ("error", None, BAD),
    },
}


@pytest.mark.parametrize("mode", ENDINGS)
def test_each_way_of_ending_is_judged_as_its_mode_says(location, mode):
    make(location, list(ENDINGS[mode]))
    run(location, "exec(ID)", "--score", mode, "--max-errors", 0, "-j", 2, status=1)
    found = {each.item: (each.status, each.score, each.result) for each in history(location)}
    assert found == ENDINGS[mode]
    for line in cli("log", location, "--json").stdout.splitlines():
        json.loads(line, parse_constant=pytest.fail)


def test_a_missing_score_shows_the_line_and_both_denominators(location):
    make(location)
    code = "print('all done' if ID == 'b' else 1)"
    done = run(location, code, "--json", status=1)
    assert "'all done'" in done.stderr
    result = json.loads(done.stdout)
    assert Path(result["errors"][0]["folder"], "stdout").read_text() == "all done\n"
    first = result["summary"]["first"]
    assert (first["mean"], first["pool_mean"]) == (1, pytest.approx(2 / 3))
    shown = run(location, code, status=1).stdout
    assert "2/3" in shown
    assert "0.66" in shown


def test_when_every_item_fails_the_run_stops_early_and_shows_the_stderr(location):
    make(location, [str(n) for n in range(40)])
    code = r"print('calling\x1b]0;x\x07', file=sys.stderr); sys.exit('401: bad API key')"
    done = run(location, code, status=1)
    assert [status for _, status, _ in ends(location)] == ["error"] * 10
    assert "exit status 1: 401: bad API key" in done.stderr
    assert "  | calling\\x1b]0;x\\x07\n  | 401: bad API key" in done.stderr
    assert "10 errors in a row" in done.stderr


def test_an_item_that_always_crashes_is_capped_and_reported(location):
    make(location)
    code = "sys.exit(9) if ID == 'b' else print(1)"
    first = run(location, code, "--retries", 5, "--max-attempts", 2, status=1)
    assert "trying again in 0.5 s" in first.stderr
    assert "'b', attempt 2, error: exit status 9" in first.stderr
    assert "--max-attempts 2" in run(location, code, "--max-attempts", 2, status=1).stderr
    assert ends(location).count(("b", "error", None)) == 2


def test_a_gigabyte_of_nuls_and_invalid_utf8_is_kept_and_does_no_harm(location):
    make(location, ["scores", "fails"])
    code = r"""
        for fd in (1, 2):
            os.lseek(fd, 1 << (20 if os.name == "nt" else 30), 0)  # a hole is a run of NULs
            os.write(fd, b"\x81\x8d\0 end")
        os.write(1, b"\n1\n") if ID == "scores" else sys.exit(3)
    """
    done = run(location, code, "--order", "pool", status=1)
    assert ends(location) == [("scores", "completed", 1), ("fails", "error", None)]
    reason = history(location)[1].reason
    assert reason.startswith("exit status 3")
    assert reason.endswith("\ufffd\ufffd\\x00 end")
    assert "\0" not in done.stderr
    assert len(done.stderr) < 20_000


def test_another_command_or_setting_is_refused_showing_the_difference(location):
    make(location)
    run(location, "print(1)", "--limit", 1, "--config", "model=a")
    refusal = run(location, "print(1)", "--config", "model=b", status=2).stderr
    assert 'model: was "a", now "b"' in refusal
    refusal = run(location, "print(2)", "--config", "model=a", status=2).stderr
    assert "print(1)" in refusal
    assert "print(2)" in refusal
    run(location, "print(2)", "--as", "other", "--limit", 1)
    run(location, "print(2)", "--allow-change")
    assert [each.score for each in history(location, "default")] == [1, 2, 2]


def test_secrets_reach_the_command_and_are_never_stored(location):
    make(location, ["a"])
    args = ["--api-key", "hunter2", "--max-tokens", "99"]
    done = run(location, "print(len(sys.argv[2]))", "--config", "api_key=hunter2", args=args)
    assert ends(location) == [("a", "completed", 7)]
    stored = cli("log", location, "--events", "--json").stdout
    assert "hunter2" not in stored + done.stdout + done.stderr
    assert history(location)[0].config["command"][-4:] == ["--api-key", "***", "--max-tokens", "99"]


def test_resuming_with_the_items_reordered_works_and_with_one_added_is_refused(location):
    def resume(ids, *options, status=0):
        Path("ids.txt").write_text("\n".join(ids))
        return run(location, "print(ord(ID))", "--items", "ids.txt", *options, status=status)

    resume("abc", "--limit", 1, "--order", "pool")
    assert "onetake add" in resume("abcd", status=2).stderr
    resume("cba")
    assert sorted(ends(location)) == [(item, "completed", ord(item)) for item in "abc"]


def test_a_changed_file_is_an_error_and_the_rest_goes_on(location):
    Path("maps").mkdir()
    for name in "123":
        Path("maps", name).write_text(name)
    make(location, "maps")
    Path("maps/2").write_text("edited")
    code = "print(open(sys.argv[1]).read())"
    done = run(location, code, "--order", "pool", "--retries", 1, args=["{path}"], status=1)
    assert ends(location) == [("1", "completed", 1), ("2", "error", None), ("3", "completed", 3)]
    assert "changed" in done.stderr


def test_output_inside_the_pool_folder_is_not_an_item(location):
    Path("one.txt").write_text("1")
    for _ in range(2):
        run(location, "print(1)", "--items", ".", "--output", "out")
    assert ends(location) == [("one.txt", "completed", 1)]


def test_named_items_trials_and_replays(location):
    make(location)
    run(location, "print(NUMBER)", "--item", "a", "--item", "c", "--repeat", 2)
    run(location, "print(NUMBER)", "--replay", "a", "a")
    assert (
        "cannot be replayed"
        in run(location, "print(NUMBER)", "--replay", "a", "b", status=2).stderr
    )
    found = [(each.item, each.number, each.trial) for each in history(location)]
    assert found == [
        ("a", 1, 1),
        ("a", 2, 2),
        ("c", 1, 1),
        ("c", 2, 2),
        ("a", 3, None),
        ("a", 4, None),
    ]


def test_a_run_that_can_start_nothing_is_busy(location, spawn):
    make(location, ["a"])
    code = "announce('began'); await_file('go'); print(1)"
    holder = spawn(runner(location, code))
    heard("began")
    assert "reserved" in run(location, code, status=75).stderr
    Path("go").touch()
    holder.finish()


def test_an_export_is_kept_in_step(location):
    make(location)
    run(location, "print(1)", "--export", "evidence")
    assert len(list(Path("evidence/attempts").glob("*.json"))) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no command"),
        (["--", "no-such-program-here"], "was not found"),
        (["--", sys.executable, "-c", "print('{id}')"], "ONETAKE_ID"),
        (["--", sys.executable, "solve.py", "-encodedCommand", "aQBkAA=="], "'{id}'"),
        (["-j", "0", "--", sys.executable], "jobs"),
        (["--timeout-score", "0", "--", sys.executable], "needs a timeout"),
        (["--config", "model", "--", sys.executable], "KEY=VALUE"),
        (["--config", "command=x", "--", sys.executable], "already has"),
        (["--interactive", "-j", "2", "--", sys.executable], "one command at a time"),
        (["--output", "ids.txt/out", "--", sys.executable], "not a folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_written(words, message):
    Path("ids.txt").write_text("a\n")
    assert message in cli("run", "results", "--items", "ids.txt", *words, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["ids.txt"]


def test_a_placeholder_that_no_item_has_is_refused_and_one_that_some_lack_fails_those(location):
    make(location, [{"id": "a"}, {"id": "b", "n": 2}, {"id": "c", "n": "x\0"}])
    for word, message in [("{path}", "not a file"), ("{data.m}", "fields are 'id', 'n'")]:
        assert message in run(location, "", args=[word], status=2).stderr
    run(location, "print(sys.argv[1])", "--order", "pool", args=["{data.n}"], status=1)
    assert ends(location) == [("a", "error", None), ("b", "completed", 2), ("c", "error", None)]


@posix_only("executable bit")
def test_a_command_that_cannot_start_is_an_error_even_where_exit_1_is_a_score(location):
    make(location, ["a"])
    Path("broken").write_text("#!/no/such/interpreter\n")
    Path("broken").chmod(0o755)
    done = cli("run", location, "--score", "exit", "--", "./broken", status=1)
    assert "did not start" in done.stderr
    assert ends(location) == [("a", "error", None)]


@pytest.mark.skipif(not WINDOWS, reason="only Windows runs batch files")
def test_an_id_never_becomes_a_command_in_a_batch_file(location):
    ids = ["a b", "x&echo>made", 'x"&echo>made&"', "%OS%"]
    make(location, ids)
    Path("solve.cmd").write_text('@if "%~1"=="a b" (echo 1) else (echo 0)\n')
    cli("run", location, "--order", "pool", "--", "solve.cmd", "{id}", status=1)
    assert ends(location) == [("a b", "completed", 1), *((each, "error", None) for each in ids[1:])]
    assert not Path("made").exists()


@pytest.mark.skipif(not WINDOWS, reason="only Windows knows a program by its suffix")
def test_a_program_is_found_without_its_suffix_and_a_script_needs_its_interpreter(location):
    make(location, ["a"])
    Path("bin").mkdir()
    Path("bin/solve").write_text("#!/bin/sh\n")  # as npm leaves one beside each .cmd
    Path("bin/solve.cmd").write_text("@echo 4\n")
    Path("solve.py").touch()
    assert "interpreter" in cli("run", location, "--", "solve.py", status=2).stderr
    cli("run", location, "--", "bin/solve")
    assert ends(location) == [("a", "completed", 4)]


@posix_only("SIGCHLD")
def test_a_failure_is_not_taken_for_a_pass_when_sigchld_was_left_ignored(location, spawn):
    make(location, ["a"])
    launcher = """
        import os, signal, sys
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.execv(sys.argv[1], sys.argv[1:])
    """
    spawn(python(launcher, *runner(location, "sys.exit(1)", "--score", "exit"))).finish()
    assert ends(location) == [("a", "completed", 0)]


def test_a_project_that_was_moved_goes_on():
    Path("old/maps").mkdir(parents=True)
    for name in "12":
        Path("old/maps", name).write_text(name)
    command = ["--", *script("print(open(env['ONETAKE_PATH']).read())")]
    cli("run", "results", "--items", "maps", "--limit", 1, *command, cwd="old")
    shutil.move("old", "new")
    cli("run", "new/results", *command)
    with Registry("new/results") as registry:
        assert sorted(each.score for each in registry.history()) == [1, 2]
