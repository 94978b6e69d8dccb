"""A credential that the process was given is never stored, and other text is never altered."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import onetake
from onetake.report import write_report
from tests.support.credentials import PROVIDERS, hex_key
from tests.support.processes import cli, python, until

ANSWERS = {
    "a": "sorted(rows, key=itemgetter(1))",
    "b": {"code": "connect(password=password)", "key": "C major", "token": "the"},
    "c": "The password is swordfish. Try sk-learn with max_tokens=5.",
}


@pytest.fixture
def key(request, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", key := hex_key(request.node.nodeid))
    return key


def stored(registry):
    return "\n".join(event.body for event in registry.events())


def report_of(registry):
    write_report(registry, "report.html", details=True)
    return Path("report.html").read_text("utf-8")


def test_a_key_that_an_error_quotes_reaches_no_export_log_or_report(registry, key):
    def refused(attempt):
        raise RuntimeError(f"401: {key} is wrong")

    run = registry.run(refused)
    registry.export("out")
    write_report(registry, "out/report.html", details=True)
    assert {each.reason for each in registry.history()} == {"RuntimeError: 401: *** is wrong"}
    assert key not in json.dumps(run.to_dict())
    assert not [path for path in Path("out").rglob("*.*") if key.encode() in path.read_bytes()]


def test_a_key_is_masked_in_all_that_a_program_can_store(registry, key):
    said = f"with {key}."
    registry.reserve("p", item="a", config={"said": said}, meta=[said]).complete(1, {"said": said})
    registry.reserve("q", item="b").fail(said, said)
    with registry.reserve("q", item="b") as attempt:
        attempt.save(said)
    registry.reserve("q", item="b")
    registry.abort_running(said)
    registry.score(lambda answer: {"score": 1, "said": said}, "p", scorer="judge")
    registry.retire("c", said)
    registry.retire((), said, scorer="judge")
    assert key not in stored(registry)
    assert stored(registry).count("with ***.") >= 10
    assert registry.verify().ok


def test_a_key_that_the_process_was_not_given_is_known_by_its_field(registry):
    key = hex_key("in a header")
    result = {"headers": {"x-api-key": key}, "error": f"{key} is wrong", "judge": PROVIDERS[0]}
    registry.reserve().complete(1, result)
    masked = {"headers": {"x-api-key": "***"}, "error": "*** is wrong", "judge": "***"}
    assert registry.history()[0].result == masked


def test_a_key_in_a_config_is_known_from_then_on(registry):
    key = hex_key("in a config")
    registry.run(lambda attempt: {"score": 1, "said": key}, config={"llm": {"api_key": key}})
    assert key not in stored(registry)


def test_what_a_killed_worker_saved_is_masked_by_that_worker(location, registry, spawn):
    key = hex_key("of another process")
    code = """
        import os, sys, onetake
        onetake.Registry(sys.argv[1]).reserve(item="a").save([os.environ["ACME_API_KEY"]])
        print("saved")
        input()
    """
    child = spawn(python(code, location), env=os.environ | {"ACME_API_KEY": key})
    child.hear()
    child.crash()
    registry.run(lambda attempt: 1, wait=True)
    assert [each.result for each in registry.history(status="abandoned")] == [["***"]]


def test_an_outcome_that_comes_late_is_masked(site, location, registry, key):
    def taken_over():
        heir.run(lambda attempt: 1)
        return heir.history(status="abandoned")

    attempt = registry.reserve()
    site.drop_lock(registry)
    with onetake.Registry(location) as heir:
        until(taken_over)
        with pytest.raises(onetake.AttemptEnded, match="late"):
            attempt.complete(1, key)
        assert heir.events()[-1].data["result"] == "***"


def test_the_result_file_of_a_killed_worker_is_masked(key, spawn):
    game = """
        import json, os, pathlib, time
        result = json.dumps({"said": os.environ["AZURE_OPENAI_API_KEY"]})
        pathlib.Path(os.environ["ONETAKE_RESULT"]).write_text(result)
        parent = int(os.environ["RUNNER"])
        os.kill(parent, 9)
    """
    runner = """
        import os, sys, onetake
        os.environ["RUNNER"] = str(os.getpid())
        onetake.Registry("r", items=["a"]).run_command(sys.argv[1:])
    """
    spawn(python(runner, *python(game))).finish(None)
    with onetake.Registry("r") as registry:
        registry.run(lambda attempt: 1, allow_change=True, wait=True)
        assert [each.result for each in registry.history(status="abandoned")] == [{"said": "***"}]


def test_a_key_in_a_command_or_its_answer_is_masked_but_reaches_it(key):
    echo = python("import json, sys; print(json.dumps({'score': len(sys.argv[1]), 'k': sys.argv}))")
    cli("run", "r", "--items", write("ids.txt", "a\n"), "--", *echo, key)
    with onetake.Registry("r") as registry:
        assert registry.history()[0].score == len(key)
        assert key not in stored(registry)
    assert key not in cli("show", "r", "a").stdout


def test_a_key_in_a_claims_command_is_not_in_its_marker(key):
    show = python("import glob; print(open(glob.glob('*.running')[0]).read())", key)
    marker = cli("hold", ".", "--tool", "judge", "--", *show).stdout
    assert json.loads(marker)["argv"][-1] == "***"


def test_answers_reach_the_scorer_the_history_and_the_report_as_written(registry):
    def same(answer):
        return answer.result == ANSWERS[answer.item.id]

    registry.run(lambda attempt: ANSWERS[attempt.item.id], scorers={"same": same})
    assert registry.summary(metric="same").first.mean == 1
    page = report_of(registry)
    for text in ("key=itemgetter(1)", "password=password", "C major", ANSWERS["c"]):
        assert text in page


@pytest.mark.parametrize("kind", ["row", "file", "folder"])
def test_what_stands_in_the_item_is_data(kind, location):
    own, other = PROVIDERS[:2]
    items = [{"id": "a", "question": f"Find the key: {own}"}] if kind == "row" else "items"
    write("items/a" if kind == "file" else "items/a/src/settings.py", f"KEY = '{own}'")
    with onetake.Registry(location, items=items) as registry:
        registry.reserve().fail(f"not {own}, nor {other}")
        registry.reserve().complete(1, {"api_key": own, "not": other})
        failed, completed = registry.history()
        assert failed.reason == f"not {own}, nor ***"
        assert completed.result == {"api_key": own, "not": "***"}
        page = report_of(registry)
    assert f"{own}, nor ***" in page
    assert re.search(f'"result.api_key", ?"{own}"', page)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")
    return path


def rows_with(key):
    return [
        {"id": "a", "score": 1, "llm_config": {"api_key": key}, "error": None},
        {"id": "b", "score": None, "llm_config": {"api_key": key}, "error": f"{'x' * 60} {key}"},
        {"id": "c", "score": 0, "llm_config": None, "error": None, "answer": ANSWERS["b"]},
    ]


@pytest.mark.parametrize("scorer", [None, "judge"])
def test_imported_rows_are_masked_and_are_still_known_again(registry, scorer):
    key, options = hex_key("imported"), {"error_field": "error", "scorer": scorer}
    if scorer:
        registry.run(lambda attempt: 1)
    assert registry.import_results(rows_with(key), **options).imported == 3
    assert key[:12] not in stored(registry)
    assert stored(registry).count('"api_key":"***"') == 2
    assert "connect(password=password)" in stored(registry)
    for again in (rows_with(key), [row | {"note": "saved again"} for row in rows_with(key)]):
        assert registry.import_results(again, **options).imported == 0
    assert registry.verify().ok


def test_rows_are_known_again_by_a_process_that_lacks_the_key(location):
    key = hex_key("of the first importer")
    write("rows.jsonl", json.dumps({"id": "a", "score": 1, "said": f"{key} is wrong"}))
    cli("import", location, "rows.jsonl", env=os.environ | {"ACME_API_KEY": key})
    assert onetake.import_results(location, "rows.jsonl").imported == 0
    with onetake.Registry(location) as registry:
        assert registry.history()[0].result["said"] == "*** is wrong"


def test_rows_that_an_older_release_stored_unmasked_are_known_again(registry, monkeypatch):
    rows = rows_with(key := hex_key("stored long ago"))
    with monkeypatch.context() as patch:
        patch.setattr("onetake.ledger.imports.quick_test", lambda: lambda text: False)
        registry.import_results(rows, error_field="error")
    assert key in stored(registry)
    assert registry.import_results(rows, error_field="error").imported == 0
    assert key not in report_of(registry)


def test_an_export_names_no_folder_of_this_machine(tmp_path):
    script = """
import json, pathlib, sys, onetake

def solve(attempt):
    if attempt.item.id == "a":
        json.loads("{")
    open(pathlib.Path(sys.argv[1], "data", "missing.txt"))

with onetake.Registry(pathlib.Path("r").absolute(), items=["a", "b"]) as registry:
    registry.run(solve)
    registry.run_command([sys.argv[2], "-c", "raise SystemExit(3)"], "command")
    registry.import_results(pathlib.Path(sys.argv[1], "rows.csv"), participant="imported")
    registry.export("out")
"""
    write("project/solve.py", script)
    write("rows.csv", "id,score\na,1\n")
    folder, name = os.path.split(sys.executable)
    path = {"PATH": folder + os.pathsep + os.environ["PATH"]}
    command = [sys.executable, str(tmp_path / "project" / "solve.py"), str(tmp_path), name]
    subprocess.run(command, cwd="project", env=os.environ | path, check=True)
    text = "".join(path.read_text("utf-8") for path in Path("project/out").rglob("*.json*"))
    assert r"File \"solve.py\", line 6" in text
    assert "missing.txt" in text
    for folder in (tmp_path, sys.prefix, Path(json.__file__).parent, Path(onetake.__file__).parent):
        assert json.dumps(str(folder))[1:-1] not in text


@pytest.mark.parametrize(
    "text", ["POST /v1/chat/completions", "https://host/tmp/a/b/c", "/usr/bin/env", "1/2 and a/b/c"]
)
def test_what_is_no_path_of_the_users_stays_in_a_reason(registry, text):
    registry.reserve().fail(text)
    assert registry.history()[0].reason == text


def test_a_path_in_the_home_folder_starts_with_a_tilde(registry, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path.parent / "a name"))
    registry.reserve().fail(f"no {tmp_path.parent / 'a name' / 'x.txt'}")
    assert registry.history()[0].reason == f"no ~{os.sep}x.txt"


def test_a_password_that_is_the_answer_is_scored_as_it_was_given(registry):
    replies = {"a": "Password: d3d9446802a4", "b": {"password": "d3d9446802a4"}, "c": "no"}
    scorers = {"exact": lambda answer: "d3d9446802a4" in str(answer.result)}
    registry.run(lambda attempt: {"reply": replies[attempt.item.id]}, scorers=scorers)
    assert [each.first for each in registry.summary().items] == [1, 1, 0]
