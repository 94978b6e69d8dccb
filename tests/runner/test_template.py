import base64
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from onetake import InputError
from onetake.runner.scripts import scripts_in
from onetake.runner.template import Template
from onetake.sources.item import Item
from onetake.system.processes.batch_files import batch_command_line, is_batch_file

ROW = {"q": "why {id}?", "n": 3, "deep": {"list": [True, "é"]}}


def filled(*words, item_id="a", trial=1):
    item = Item(item_id, "00", Path("maps", "a.txt"), ROW)
    attempt = SimpleNamespace(item=item, number=2, trial=trial, folder=Path("out"))
    return Template([sys.executable, "solve.py", *words]).fill(attempt)[2:]


def test_each_placeholder_is_replaced_inside_an_argument():
    words = filled("--id={id}", "{path}", "{number}/{trial}", "{dir}", "{data.n}", "{data.deep}")
    assert words == ["--id=a", str(Path("maps/a.txt")), "2/1", "out", "3", '{"list": [true, "é"]}']
    assert filled("{data.deep.list.1}", "[{trial}]", trial=None) == ["é", "[]"]


def test_what_is_put_in_is_not_replaced_again():
    assert filled("{id}", "{data.q}", item_id="{number}\\1") == ["{number}\\1", "why {id}?"]


@pytest.mark.parametrize("word", ["{}", "{other}", '{"id": 1}', "${id}", "${X:-{id}}", "{ id }"])
def test_other_braces_are_left_alone(word):
    assert filled(word) == [word]


@pytest.mark.parametrize(
    "line",
    [
        "sh -c X",
        "/bin/bash -euxc X",
        "bash -o pipefail -c X",
        "bash -c -e X",
        "bash -c -- X",
        "env A=1 timeout 5 zsh -lc X",
        "docker run --rm image sh -c X",
        "python3.12 -c X",
        "python -W ignore -uc X",
        "python -cprint(X)",
        "uv run python -c X",
        "py -3 -c X",
        r"'C:\Python\PYTHON.EXE' -c X",
        "node -e X",
        "node --eval=X",
        "perl -ne X",
        "perl -e 1 -e X",
        "ruby -e X",
        "php -r X",
        "Rscript -e X",
        "cmd /c echo X",
        "cmd.exe /d /v:on /C echo X",
        "pwsh -NoProfile -ExecutionPolicy Bypass -Command echo X",
        "powershell echo X",
        "ssh host solve X",
        "awk -F , X",
    ],
)
def test_code_is_found_however_it_is_given(line):
    assert any("X" in code for _, code in scripts_in(shlex.split(line)))


@pytest.mark.parametrize(
    "line",
    [
        "sh -c 'solve \"$1\"' sh X",
        "bash solve.sh -c X",
        "python solve.py -c X",
        "python -m solve -c X",
        "python -c 'print(1)' X",
        "python -c pass -c X",
        "python X",
        "node solve.js -e X",
        "perl -e 'print 1' X",
        "pwsh -File solve.ps1 -c X",
        "powershell -File solve.ps1 X",
        "awk -v id=X '1' X",
        "gcc -c X",
        "solve --via ssh X",
    ],
)
def test_a_scripts_own_arguments_are_not_code(line):
    assert not any("X" in code for _, code in scripts_in(shlex.split(line)))


@pytest.mark.parametrize(
    ("placeholder", "variable"),
    [("{id}", "ONETAKE_ID"), ("{dir}", "ONETAKE_DIR"), ("{data.q}", "ONETAKE_ITEM")],
)
def test_a_placeholder_in_code_is_refused_pointing_to_the_environment(placeholder, variable):
    with pytest.raises(InputError, match=variable):
        Template([sys.executable, "-c", f"print('{placeholder}')"])


def test_a_placeholder_that_powershell_encoded_is_refused_saying_to_quote_it():
    mangled = ["-encodedCommand", "cABhAHQAaAA=", "-inputFormat", "xml", "-outputFormat", "text"]
    with pytest.raises(InputError, match=r"Quote the placeholder: '\{path\}'"):
        filled(*mangled)


def test_a_real_encoded_command_is_let_through():
    encoded = base64.b64encode("echo 1".encode("utf-16-le")).decode()
    assert filled("-EncodedCommand", encoded) == ["-EncodedCommand", encoded]


@pytest.mark.parametrize("text", ["a&b", "a|b", 'a"b', "%PATH%", "!x!", "a^b", "a>b", "<a", "a\nb"])
def test_a_batch_file_is_never_given_text_that_cmd_would_act_on(text):
    with pytest.raises(InputError, match="ONETAKE_ID"):
        batch_command_line(["solve.cmd", text])


def test_a_batch_files_arguments_are_quoted_where_cmd_would_split_them():
    line = batch_command_line(["my tools/solve.cmd", "--fast", "a b", "x=1", "", "a (1)\\"])
    assert line.endswith(r'/s /c ""my tools\solve.cmd" --fast "a b" "x=1" "" "a (1)\\""')


def test_a_batch_file_is_known_as_windows_knows_it():
    names = ["a.cmd", "A.BAT", "a.bat. .", "a.exe", "cmd"]
    assert [is_batch_file(name) for name in names] == [True, True, True, False, False]
