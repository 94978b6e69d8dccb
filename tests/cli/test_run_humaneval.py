"""Two runners over a public benchmark, running each row's reference solution against its test."""

import gzip
import json
import os
from collections import Counter
from pathlib import Path

from tests.runner.support import history, runner
from tests.support.processes import cli, json_lines, sample, until

CHECK = """
if os.path.exists("stall") and env.get("RUNNER") == "victim":
    announce("stalled-" + str(os.getpid()))
    time.sleep(150)
row = json.loads(pathlib.Path(env["ONETAKE_ITEM"]).read_text())
pathlib.Path("executed", os.path.basename(env["ONETAKE_DIR"])).write_text(ID)
names = dict(__name__="solution")
exec(row["prompt"] + row["canonical_solution"] + "\\n" + row["test"], names)
names["check"](names[row["entry_point"]])
"""


def start(spawn, location, *options, **keywords):
    Path("executed").mkdir(exist_ok=True)
    source = sample("HumanEval.jsonl.gz")
    options = ["--items", source, "-j", 2, "--score", "exit", *options]
    return spawn(runner(location, CHECK, *options), **keywords)


def running_in(location):
    return [each for each in history(location) if each.status == "running"]


def check_each_item_ran_once_and_passed(location):
    with gzip.open(sample("HumanEval.jsonl.gz")) as rows:
        ids = [json.loads(row)["task_id"] for row in rows]
    assert Counter(path.read_text() for path in Path("executed").iterdir()) == Counter(ids)
    summary = json.loads(cli("summary", location, "--json").stdout)
    assert (summary["completed"], summary["pool"]["size"]) == (164, 164)
    assert summary["first"]["mean"] == 1


def test_two_runners_started_together_execute_each_item_once(location, spawn):
    runners = [start(spawn, location) for _ in range(2)]
    assert any("164/164" in out for out, _ in [each.finish() for each in runners])
    check_each_item_ran_once_and_passed(location)
    assert len({attempt.worker for attempt in history(location)}) == 2


def test_killing_one_runner_half_way_loses_nothing(location, spawn):
    survivor = start(spawn, location, "--wait")
    victim = start(spawn, location, env=os.environ | {"RUNNER": "victim"})
    until(lambda: len(os.listdir("executed")) >= 82)
    Path("stall").touch()
    until(lambda: len(list(Path().glob("stalled-*[0-9]"))) == 2)
    # A result that waits to see whether a signal follows would be lost too, and be made again.
    until(lambda: sum(each.provenance["pid"] == victim.pid for each in running_in(location)) <= 2)
    victim.crash()
    assert "164/164" in survivor.finish()[0]
    check_each_item_ran_once_and_passed(location)
    statuses = [line["status"] for line in json_lines(cli("log", location, "--json").stdout)]
    assert Counter(statuses) == {"completed": 164, "abandoned": 2}
