import csv
import io
import json
import os
import re
import sys

import pytest

from onetake import Registry
from tests.support.processes import ONETAKE, cli, json_lines, posix_only, sample, until
from tests.support.workers import hold, play, play_all

NASTY = ["=1+1", "<b>x</b>", "\x1b[31mred", "[bold]x", "日本語", 'a,"b"\nc', "@SUM(A1)"]


def test_a_pool_is_made_added_to_and_retired_from(location):
    assert "a pool of 2 items" in cli("init", location, "--items", "-", input="a\nb\n").stdout
    cli("init", location, "--items", "-", input="b\na")
    assert "onetake add" in cli("init", location, "--items", "-", input="a\nb\nc", status=2).stderr
    added = cli("add", location, "--items", "-", "--json", input="a\nb\nc")
    assert json.loads(added.stdout) == {"changed": ["c"], "unchanged": ["a", "b"]}
    cli("retire", location, "--item", "a", "b", "--reason", "broken")
    assert "1 item in the pool, 2 retired" in cli("status", location).stdout
    assert 'reason "broken"' in cli("log", location, "--events", "--item", "b").stdout


@pytest.mark.parametrize(
    ("name", "size"), [("HumanEval.jsonl.gz", 164), ("mle-bench-split75.txt", 75)]
)
def test_public_pools_are_read_whole(name, size):
    made = cli("init", "results", "--items", sample(name), "--json")
    assert json.loads(made.stdout)["pool"] == {"size": size}


@pytest.mark.parametrize("command", ["status", "summary", "log", "verify"])
def test_looking_at_a_missing_registry_makes_nothing(location, tmp_path, command):
    assert "no registry" in cli(command, location, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_summary_shows_both_denominators_while_items_remain(location, registry):
    play(registry, score=1)
    registry.reserve("p").fail("broke")
    out = cli("summary", location).stdout
    assert "p: 1/3 items completed" in out
    assert "1 completed, 1 error" in out
    assert "mean 1 over the 1 completed; 0.3333 over all 3" in out
    assert json.loads(cli("summary", location, "--json").stdout) == registry.summary("p").to_dict()


def test_a_json_summary_of_several_participants_asks_for_one(location, registry):
    play(registry, "p")
    play(registry, "q")
    assert "'p', 'q'. Choose one" in cli("summary", location, "--json", status=2).stderr
    assert "'r' has made no attempt" in cli("summary", location, "--as", "r").stderr


def test_status_shows_who_runs_what_what_failed_and_who_is_gone(location, registry, spawn):
    registry.reserve("p", item="a").fail("out of cheese")
    registry.reserve("p", item="b")
    hold(spawn, location, "p", "c").crash()
    until(lambda: registry.status().participants[0].gone)
    lines = [" ".join(line.split()) for line in cli("status", location).stdout.splitlines()]
    assert any(re.fullmatch(r"p 0/3 1 1 - \d:\d\d:\d\d", line) for line in lines)
    assert "p a 1 error out of cheese" in lines
    assert any(line.startswith(f"p b 1 running pid {os.getpid()}") for line in lines)
    assert any(line.startswith("p c 1 worker gone") for line in lines)


def test_watching_prints_each_change(location, registry, spawn):
    watcher = spawn([*ONETAKE, "status", location, "--watch", "--json"])
    assert json.loads(watcher.hear())["participants"] == []
    registry.reserve("p", item="a")
    assert json.loads(watcher.hear())["participants"][0]["running"][0]["item"] == "a"


def test_the_log_is_one_attempt_a_line_oldest_first_and_can_be_filtered(location, registry):
    order = play_all(registry)
    play(registry, "q", item="a")
    everything = json_lines(cli("log", location, "--json").stdout)
    assert [line["item"] for line in everything] == [*order, "a"]
    assert json_lines(cli("log", location, "--json", "--as", "q").stdout) == everything[3:]
    assert len(cli("log", location, "--item", "a").stdout.splitlines()) == 2
    events = json_lines(cli("log", location, "--events", "--json", "--as", "q").stdout)
    assert [event["kind"] for event in events] == ["planned", "started", "completed"]


@pytest.fixture
def nasty(location):
    with Registry(location, items=NASTY) as registry:
        for attempt in registry.reserve_each("\x1b[2J", order="pool"):
            attempt.fail(attempt.item.id, attempt.item.id)
        play(registry, "\x1b[2J", score=-1.5)


@pytest.mark.usefixtures("nasty")
def test_users_text_stays_text_in_the_terminal_and_on_a_legacy_console(location):
    for words in (["status"], ["summary"], ["log"], ["log", "--events"], ["log", "--csv"]):
        assert "\x1b" not in cli(*words, location).stdout
    assert "[bold]x" in cli("status", location).stdout
    legacy = cli("log", location, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u65e5\\u672c\\u8a9e" in legacy.stdout


@pytest.mark.usefixtures("nasty")
def test_the_csv_opens_in_pandas_and_holds_no_formula(location):
    import pandas as pd

    text = cli("log", location, "--csv").stdout
    assert text.startswith("\ufeff")  # for Excel
    frame = pd.read_csv(io.BytesIO(text.encode()))
    assert list(frame["item"][:7]) == [
        *("'=1+1", "<b>x</b>", "\\x1b[31mred", "[bold]x", "日本語", 'a,"b"\nc', "'@SUM(A1)")
    ]
    assert [json.loads(cell) for cell in frame["result"][:7]] == NASTY
    assert (frame["score"].sum(), frame["canonical"].dtype) == (-1.5, bool)
    assert pd.to_datetime(frame["started"]).is_monotonic_increasing


def test_an_ascii_csv_has_no_byte_order_mark(location, registry):
    play(registry)
    events = csv.DictReader(io.StringIO(cli("log", location, "--csv", "--events").stdout))
    assert [event["position"] for event in events] == list("12345")


@posix_only("SIGPIPE")
def test_a_closed_pipe_ends_the_log_quietly(location, registry, spawn):
    for attempt in registry.reserve_each("p"):
        attempt.complete(1, "x" * 100_000)
    log = spawn([*ONETAKE, "log", location, "--json"])
    log.stdout.close()
    assert (log.wait(), log.stderr.read()) == (141, "")


def test_importing_onetake_loads_nothing_heavy(spawn):
    code = "import sys, onetake; print(*sys.modules)"
    loaded = set(spawn([sys.executable, "-c", code]).finish()[0].split())
    assert not loaded & {"psutil", "rich", "jinja2", "psycopg", "sqlite3", "asyncio", "argparse"}


def test_a_command_without_its_two_dashes_is_told_where_it_goes():
    assert "goes after `--`" in cli("run", "results", "python", "solve.py", status=2).stderr


def test_summary_says_why_pass_at_k_stops(tmp_path):
    (tmp_path / "rows.csv").write_text("id,score\na,1\na,0\nb,1\n")
    cli("import", "r", "rows.csv")
    assert (
        "only up to k = 1, the trials of 1 item; others have up to 2" in cli("summary", "r").stdout
    )
