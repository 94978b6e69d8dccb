"""A run says what it leaves undone, and does all that it can."""

import asyncio
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onetake import InputError, Registry, StopRun
from onetake.cli import build_parser
from tests.runner.support import run, script
from tests.support.processes import cli, until
from tests.support.sites import FolderSite
from tests.support.workers import play, rows


def dies(attempt):
    raise ConnectionError("the API is down")


def stops(attempt):
    raise StopRun("out of credit")


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (dies, {"max_errors": 2}, ["the API is down", "2 attempts: 0 completed", "max_errors=0"]),
        (dies, {}, ["3 failed", "stays open"]),
        (stops, {}, ["out of credit", "StopRun"]),
        (lambda _: {"score": 1, "cost": 1}, {"budget": {"cost": 1}}, ["Stopped at the budget"]),
        (lambda _: "yes", {"scorers": {"exact": dies}}, ["'exact'", "the API is down"]),
    ],
)
def test_a_function_run_that_leaves_work_undone_says_so(registry, capsys, function, options, words):
    registry.run(function, **options)
    said = capsys.readouterr().err
    assert [each for each in words if each not in said] == []
    asyncio.run(registry.arun(function, "awaited", **options))
    assert words[-1] in capsys.readouterr().err


def test_ordinary_work_is_silent(registry, capsys):
    for options in ({"limit": 1}, {}, {}):
        registry.run(lambda _: 1, **options)
    registry.score(lambda _: 1, scorer="j")
    assert capsys.readouterr() == ("", "")


def test_the_command_says_its_ending_once(registry, location):
    assert run(location, "sys.exit(3)", status=1).stderr.count("3 attempts: 0 completed") == 1


@pytest.mark.parametrize("retired", ["a", "b"])
@pytest.mark.parametrize("how", ["item", "replay", "scorers", "score"])
def test_a_named_item_that_is_retired_meanwhile_is_passed_over(registry, how, retired):
    def work(each):
        if each.item.id == "a":
            registry.retire(retired, "it is faulty")
        return 1

    names = ["a", "b", "c"]
    if how in ("replay", "score"):
        for name in names:
            play(registry, "default", item=name)
    if how == "score":
        result = registry.score(work, scorer="j", item=names)
    elif how == "scorers":
        result = registry.run(work, item=names, scorers={"j": lambda _: 1})
        assert registry.judgements()[-1].item == "c"
    else:
        result = registry.run(work, **{how: names})
    assert (result.ending, result.completed) == ("complete", 3 if retired == "a" else 2)


def test_a_list_that_names_a_retired_item_can_be_resumed(registry, capsys):
    registry.retire("b", "it is faulty")
    assert registry.run(lambda _: 1, item=["a", "b", "c"], scorers={"j": lambda _: 1}).judged == 2
    assert capsys.readouterr().err.count("'b' was retired") == 1
    with pytest.raises(InputError, match="was retired"):
        registry.run(lambda _: 1, item=["b"])


def test_ones_own_loop_passes_over_an_item_that_is_retired_meanwhile(registry):
    for attempt in registry.reserve_each(items=["a", "b", "c"]):
        attempt.complete(1)
        registry.retire("b", "it is faulty")
    assert rows(registry, "item") == [("a",), ("c",)]


@pytest.mark.parametrize("way", ["afterwards", "meanwhile"])
def test_scoring_named_items_does_no_more_work_for_each_as_they_grow(tmp_path, way):
    site, work = FolderSite(tmp_path), {}
    for size in (50, 500):
        names = list(map(str, range(size)))
        with Registry(site.location(str(size)), items=[*names, "other"]) as registry:
            play(registry, "default", item="other")
            if way == "afterwards":
                registry.run(lambda _: 1)
            with site.counting(registry) as counts:
                if way == "afterwards":
                    result = registry.score(lambda _: 1, scorer="j", item=names)
                else:
                    result = registry.run(lambda _: 1, item=names, scorers={"j": lambda _: 1})
            assert result.judged == size
            work[size] = len(counts) / size
    assert work[500] < 1.3 * work[50]


def test_score_can_be_pointed_at_this_machines_copy_of_the_items():
    Path("tasks").mkdir()
    Path("tasks/a.txt").write_text("1")
    run("results", "print(1)", "--items", "tasks")
    shutil.move("tasks", "copy")
    command = ["--", *script("print(open(env['ONETAKE_PATH']).read())")]
    assert "--items" in cli("score", "results", "--scorer", "j", *command, status=1).stderr
    cli("score", "results", "--scorer", "j", "--items", "copy", *command)


@pytest.mark.parametrize("command", ["status", "summary", "log", "verify", "report"])
def test_advice_names_no_flag_that_the_command_lacks(command, capsys):
    with pytest.raises(SystemExit):
        build_parser([command]).parse_args([command, "--help"])
    own = capsys.readouterr().out
    said = re.sub(r"`onetake [^`]*`", "", cli(command, "nowhere", status=2).stderr)
    assert [flag for flag in re.findall(r"--[\w-]+", said) if flag not in own] == []


def test_a_scorer_of_named_items_follows_another_workers_run(registry, location):
    with Registry(location) as other, ThreadPoolExecutor() as threads:
        first, second, third = (other.reserve(item=name) for name in "abc")
        scoring = threads.submit(
            registry.score, lambda _: 1, scorer="j", item=["a", "b"], wait=True
        )
        third.complete(1)
        second.complete(1)
        until(registry.judgements)
        first.complete(1)
        assert scoring.result().ending == "complete"
    assert [each.item for each in registry.judgements()] == ["b", "a"]
