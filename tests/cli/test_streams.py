"""Closed streams, and `log -o`."""

import os
import subprocess
from pathlib import Path

import pytest

from onetake import Registry
from tests.runner.support import ends, make, runner
from tests.support.machines import small_disk
from tests.support.processes import ONETAKE, cli, posix_only

READERS = [
    ["status", "results"],
    ["status", "results", "--json"],
    ["summary", "results", "--json"],
    ["log", "results", "--csv"],
    ["verify", "results", "--json"],
]


@pytest.fixture
def played():
    with Registry("results", items=["é→"], export="evidence") as registry:
        registry.reserve("default").complete(1, "x" * 100_000)


def without(streams, command):
    line = ["sh", "-c", f'exec "$@" {streams}', "sh", *command]
    return subprocess.run(line, capture_output=True, text=True)


@posix_only("way to start with a closed stream")
@pytest.mark.parametrize("words", READERS, ids=" ".join)
def test_a_command_with_no_stdout_ends_as_usual(played, words):
    done = without(">&-", [*ONETAKE, *words])
    assert (done.returncode, done.stderr) == (0, "")


@posix_only("way to start with a closed stream")
@pytest.mark.parametrize("streams", [">&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("options", [[], ["--json"], ["--interactive"]], ids=str)
def test_a_run_with_closed_streams_records_its_result(streams, options):
    make("results", ["a"])
    assert without(streams, runner("results", "print(3)", *options)).returncode == 0
    assert ends("results") == [("a", "completed", 3)]


@pytest.mark.parametrize("words", [*READERS, ["--help"]], ids=" ".join)
def test_a_pipe_that_nobody_reads_ends_a_command_quietly(played, words, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*ONETAKE, *words], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"], ["--csv", "--events"]], ids=str)
def test_the_log_goes_to_a_file_as_utf8_whatever_the_console(played, form, monkeypatch):
    printed = cli("log", "results", *form).stdout
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("kept").write_text("an earlier log")
    assert cli("log", "results", *form, "-o", "kept").stdout == ""
    assert Path("kept").read_text("utf-8") == printed


@pytest.mark.parametrize("name", ["results/registry.db", "evidence/events.jsonl", "results", ""])
def test_the_log_replaces_no_history_and_no_folder(played, name):
    assert "Give -o" in cli("log", "results", "-o", name, status=2).stderr
    cli("verify", "results")
    cli("verify", "evidence")


def test_a_log_that_does_not_fit_leaves_the_earlier_file(played, tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        (disk / "kept").write_text("an earlier log")
        assert "No space" in cli("log", "results", "--json", "-o", "disk/kept", status=74).stderr
        assert [file.read_text() for file in disk.iterdir()] == ["an earlier log"]


def test_a_tilde_in_an_output_path_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    make("results", ["a"])
    subprocess.run(runner("results", "print(1)", "--output", "~/commands"), check=True)
    with Registry("results") as registry:
        registry.run(lambda attempt: 1, "f", output="~/functions")
    cli("log", "results", "-o", "~/log.txt")
    assert sorted(os.listdir("home")) == ["commands", "functions", "log.txt"]
    assert not Path("~").exists()
