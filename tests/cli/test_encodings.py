"""Output that goes to a console or a pipe in a legacy code page, as it does on Windows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import onetake
from tests.support.processes import ONETAKE, cli, json_lines

NAME, ITEM = "mødel-模型", "é-問-🧩"


@pytest.fixture(params=["cp437", "cp1252"])
def legacy(request):
    """Runs a command whose stdout and stderr have that encoding, and returns what they got."""

    def run(*words, status=0):
        env = os.environ | {"PYTHONIOENCODING": request.param}
        done = subprocess.run([*ONETAKE, *words], env=env, input=b"", capture_output=True)
        out, err = (data.decode(request.param) for data in (done.stdout, done.stderr))
        assert done.returncode == status, out + err
        assert "Traceback" not in err
        return out, err

    return run


@pytest.fixture
def played():
    with onetake.Registry("results", items=[ITEM, "b"]) as registry:
        for participant in (NAME, "other"):
            registry.reserve(participant, item=ITEM).complete(1, {"said": ITEM})
            registry.reserve(participant, item="b").fail(f"no {ITEM}")


def test_what_the_code_page_lacks_is_spelled_out_for_people(played, legacy):
    for words in (["status"], ["log"], ["summary", "--as", NAME], ["compare", NAME, "other"]):
        assert r"del-\u6a21\u578b" in legacy(words[0], "results", *words[1:])[0]


def test_json_keeps_every_character(played, legacy):
    [first, *_] = json_lines(legacy("log", "results", "--json")[0])
    assert (first["participant"], first["item"], first["result"]) == (NAME, ITEM, {"said": ITEM})
    summary = json.loads(legacy("summary", "results", "--as", NAME, "--json")[0])
    assert ITEM in [item["id"] for item in summary["items"]]


def test_a_command_gets_its_id_whole_and_its_error_is_shown(played, legacy):
    Path("solve.py").write_text("import os, sys; sys.exit(ascii(os.environ['ONETAKE_ID']))")
    words = ["--as", "new", "--item", ITEM, "--", sys.executable, "solve.py"]
    _, said = legacy("run", "results", *words, status=1)
    assert rf"'é-\u554f-\U0001f9e9', attempt 1, error: exit status 1: {ITEM!a}" in said


def test_a_holder_is_named(legacy):
    with onetake.claim_area("区域", "judge", writes=["é問"]):
        assert r"é\u554f" in legacy("who", "区域")[0]
        _, said = legacy("hold", "区域", "--tool", "judge", "--", sys.executable, status=75)
        assert r"\u533a\u57df" in said


def test_messages_quote_ids_and_names_as_they_are_written():
    item, name = "問題\u3000一", "می\u200cخواهم"
    onetake.Registry("results", items=[item]).close()
    utf8 = {"env": os.environ | {"PYTHONIOENCODING": "utf-8"}}
    run = ["run", "results", "--as", name, "--score", "none", "--", sys.executable, "-c"]
    assert f"'{item}', attempt 1, error" in cli(*run, "1/0", status=None, **utf8).stderr
    cli(*run, "")
    assert f"'{name}' has completed" in cli(*run, "", status=None, **utf8).stderr
    assert f"no item '{item}二'" in cli("show", "results", f"{item}二", status=2, **utf8).stderr
