"""`show`, and what `log` and `status` say of judgements."""

import csv
import io
import json
import sys
from pathlib import Path

import pytest

from onetake import InputError, Registry, ScorerStanding, StopRun
from onetake.analysis.status import status_of
from onetake.reader import history_of
from tests.support.processes import cli, json_lines


def judge(answer):
    if answer.item.id == "b":
        raise ValueError("no verdict")
    return {"score": answer.result["cost"] / 10, "clear": True}


@pytest.fixture
def judged(registry):
    """p's answers cost 1, 2 and 3, and a's second trial 9. The judge fails on b."""
    registry.reserve("p", item="a").abort("later")
    for item, cost in [("a", 1), ("b", 2), ("c", 3), ("a", 9)]:
        registry.reserve("p", item=item, repeat=2).complete(result={"cost": cost})
    registry.score(lambda answer: 0, "p", scorer="faulty")
    registry.retire(scorer="faulty", reason="always 0")
    registry.score(judge, "p", scorer="judge")
    return registry


def test_status_counts_each_live_scorers_judgements(location, judged):
    judged.reserve("q", item="a").complete(1)
    p, q = judged.status().participants
    assert p.scorers == (ScorerStanding("judge", 3, 1, 0, 0, 1, scored=2, mean=0.2),)
    assert q.scorers == (ScorerStanding("judge", 0, 1, 0, 0, 0, scored=0, mean=None),)
    assert p.to_dict()["scorers"][0]["unjudged"] == 1
    lines = [" ".join(line.split()) for line in cli("status", location).stdout.splitlines()]
    assert {"p 3/3 0 0 see scorers cost 15", "p judge 3 1 0 0 1 0.2"} <= set(lines)

    judged.retire("c", "faulty")
    judged.score(lambda answer: 0.5, "p", scorer="judge", allow_change=True)
    assert judged.status().participants[0].scorers == (
        ScorerStanding("judge", 3, 0, 0, 0, 0, scored=2, mean=0.3),
    )


def test_a_view_keeps_the_judgements_as_they_stood(judged):
    views = []

    def look(answer):
        view = history_of(judged)
        views.append((view, status_of(view), list(view.judged())))
        raise StopRun("seen")

    judged.score(look, "p", scorer="judge", allow_change=True)
    judged.score(lambda answer: 1, "p", scorer="judge", allow_change=True)
    judged.retire("a", "faulty")
    [(view, status, attempts)] = views
    assert status.participants[0].scorers[0].running == 1
    assert (status_of(view), list(view.judged())) == (status, attempts)


def test_a_killed_scorers_judgement_is_gone(tmp_path, spawn):
    code = (
        "import onetake, os\n"
        "onetake.Registry('r').score(lambda answer: os._exit(0), 'p', scorer='judge')"
    )
    with Registry("r", items=["a"]) as registry:
        registry.reserve("p").complete()
        assert "not scored" in cli("status", "r").stdout
        assert "scorers" not in registry.status().to_dict()["participants"][0]
        spawn([sys.executable, "-c", code]).finish()
        assert registry.status().participants[0].scorers == (
            ScorerStanding("judge", 0, 1, running=0, gone=1, failed=0, scored=0, mean=None),
        )


def test_the_log_shows_each_attempts_judgements(location, judged):
    lines = cli("log", location, "--status", "completed").stdout.splitlines()
    assert len(lines) == 4
    assert lines[0].endswith("canonical  faulty (retired): 0  judge: 0.1")
    assert lines[1].endswith("judge: error (ValueError: no verdict)")
    aborted, first, _ = json_lines(cli("log", location, "--item", "a", "--json").stdout)
    assert aborted["judgements"] == []
    assert [(j["scorer"], j["score"], j["retired"]) for j in first["judgements"]] == [
        *(("faulty", 0, True), ("judge", 0.1, False))
    ]
    events = cli("log", location, "--events").stdout
    assert 'scorer-retired  scorer faulty  reason "always 0"' in events
    assert "judgement-completed  p  c  #1  scorer judge  try 1  score 0.3" in events


def test_history_keeps_to_a_status_and_refuses_an_unknown_one(judged):
    assert [(a.item, a.number) for a in judged.history(status="aborted")] == [("a", 1)]
    with pytest.raises(InputError, match=r"no status 'failed'.*'error'"):
        judged.iter_history(status="failed")


def test_the_csv_has_a_column_for_each_metric(location, judged):
    judged.reserve("q", item="a").complete(1, {"=é": -2, "trial": 7})
    text = cli("log", location, "--csv").stdout
    assert text.startswith("\ufeff")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert list(rows[0])[14:] == [
        *("provenance", "duration", "'=é", "cost", "result.trial"),
        *("judge", "judge.clear", "judge.duration"),
    ]
    assert [row["judge"] for row in rows] == ["", "0.1", "", "0.3", "0.9", ""]
    assert [rows[-1][name] for name in ("'=é", "trial", "result.trial")] == ["-2", "1", "7"]


def test_show_gives_each_attempt_with_its_judgements(location, judged):
    judged.reserve("q", item="b").complete(1, "two\n\x1b[31m[bold]lines")
    text = cli("show", location, "b").stdout
    assert "  result.cost: 2\n  scorer faulty (retired)  try 1  completed  score 0\n" in text
    assert "  scorer judge  try 1  error\n    reason" in text
    assert text.endswith("  result:\n    | two\n    | \\x1b[31m[bold]lines\n")
    shown = json.loads(cli("show", location, "b", "--as", "p", "--json").stdout)
    [attempt] = shown["attempts"]
    assert (shown["item"]["id"], attempt["result"]) == ("b", {"cost": 2})
    assert [each["status"] for each in attempt["judgements"]] == ["completed", "error"]
    assert "'p', 'q'" in cli("show", location, "b", "--as", "r", status=2).stderr


def test_show_gives_the_end_of_the_output_with_credentials_masked(tmp_path):
    Path("talk.py").write_text(
        "import sys\n"
        "print(*range(100_000), sep='\\n')\n"
        "print('api_key=k9Zq81xPw7\\nrefused k9Zq81xPw7', file=sys.stderr)\n"
    )
    with Registry("r", items=["a"]) as registry:
        registry.run_command([sys.executable, "talk.py"])
    Path("elsewhere").mkdir()
    [attempt] = json.loads(cli("show", "../r", "a", "--json", cwd="elsewhere").stdout)["attempts"]
    assert attempt["stdout"].split() == [str(n) for n in range(99_980, 100_000)]
    assert attempt["stderr"] == "api_key=***\nrefused ***"
    assert "    | refused ***" in cli("show", "r", "a").stdout


def test_show_finds_an_item_by_stem_or_digest_even_if_it_is_retired(tmp_path):
    Path("maps").mkdir()
    for name in ("one.txt", "two.txt", "two.csv"):
        Path("maps", name).write_text(name)
    with Registry("r", items="maps") as registry:
        old = registry.items()[0]
        registry.reserve(item="one").complete(1)
        registry.retire(old.id, "a wall is missing")
        assert "(retired)\n  reason: a wall is missing" in cli("show", "r", "one").stdout
        old.path.write_text("mended")
        registry.add("maps")
    shown = json.loads(cli("show", "r", "one", "--json").stdout)
    assert (shown["item"]["retired"], shown["attempts"]) == (False, [])
    assert Path(shown["item"]["path"]).read_text() == "mended"
    by_digest = json.loads(cli("show", "r", old.digest[:12], "--json").stdout)
    assert by_digest == shown["earlier"][0] | {"earlier": []}
    assert by_digest["attempts"][0]["score"] == 1
    assert "Give the whole id" in cli("show", "r", "two", status=2).stderr
    assert "no item 'three'" in cli("show", "r", "three", status=2).stderr


def test_show_and_reserve_take_a_name_for_the_same_item():
    Path("maps").mkdir()
    Path("maps", "live.txt").write_text("live")
    with Registry("r", items="maps") as registry:
        [live] = registry.items()
        name = live.digest[:8]
        Path("maps", f"{name}.txt").write_text("named like the other's digest")
        registry.add("maps")
        retired = registry.items()[1]
        registry.retire(retired.id, "a copy")
        assert json.loads(cli("show", "r", name, "--json").stdout)["item"]["id"] == live.id
        with pytest.raises(InputError, match="was retired"):
            registry.reserve(item=retired.digest[:12])
        assert registry.reserve(item=name).item == live
