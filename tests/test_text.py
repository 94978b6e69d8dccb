import subprocess
import sys

import pytest

from onetake.tables import number
from onetake.text import listed, printable

PLAIN, LOGGED = "onetake: 5%s \\x1b[2J\n", "WARNING:onetake:5%s \\x1b[2J\n"
TWO = f"onetake: a\n{PLAIN}"
OURS = "getLogger('onetake')"


def notice_after(setup):
    """The stdout and stderr of a new process, since pytest configures logging in this one."""
    code = f"import sys\nfrom onetake.text import notice\n{setup}\nnotice('5%s \\x1b[2J')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return done.stdout, done.stderr


@pytest.mark.parametrize(
    ("setup", "stdout", "stderr"),
    [
        ("", "", PLAIN),
        ("sys.stderr = sys.stdout", PLAIN, ""),
        ("basicConfig()", "", LOGGED),
        ("basicConfig(level=ERROR)", "", LOGGED),
        ("basicConfig(stream=sys.stdout)", LOGGED, ""),
        ("basicConfig(); getLogger().handlers[0].setLevel(ERROR)", "", PLAIN),
        ("basicConfig(filename='log')", "", PLAIN),
        ("notice('a'); import logging.config as c; c.dictConfig({'version': 1})", "", TWO),
        (f"{OURS}.setLevel(ERROR)", "", ""),
        (f"{OURS}.addFilter(lambda record: False)", "", ""),
        (f"{OURS}.addHandler(StreamHandler(sys.stdout))", PLAIN.removeprefix("onetake: "), ""),
        ("basicConfig(); sys.stderr.close()", "", ""),
        ("sys.stderr = None", "", ""),
    ],
)
def test_a_notice_is_shown_once_unless_its_logger_says_otherwise(setup, stdout, stderr):
    assert notice_after(f"from logging import *\n{setup}") == (stdout, stderr)


def test_a_notice_imports_neither_logging_nor_chardet():
    setup = "notice('a'); print({'logging', 'chardet'} & set(sys.modules))"
    assert notice_after(setup) == ("set()\n", TWO)


@pytest.mark.parametrize(
    "text",
    [
        "問題\u3000一",
        "می\u200cخواهم",
        "क्\u200dष",
        "👩\u200d👩\u200d👧",
        "🧑🏽\u200d🔬",
        "❤\ufe0f\u200d🔥",
        "\U0001fae8",
    ],
    ids=ascii,
)
def test_spaces_and_joiners_that_belong_to_the_writing_stay(text):
    assert printable(text) == text
    assert listed([text]) == f"'{text}'"
    assert printable(f"{text}\x1b") == f"{text}\\x1b"


@pytest.mark.parametrize(
    "text",
    ["a\u200cb", "a\u200db", "می\u200c", "👩\u200d", "a\u202eb", "a\u200bb", "a\xa0b"],
    ids=ascii,
)
def test_those_that_only_hide_a_difference_are_spelled_out(text):
    assert "\\" in printable(text)
    assert printable(text).isprintable()


def test_large_numbers_that_differ_in_their_tenths_print_differently():
    assert [*map(number, (1509.6, 1509.9, 1510))] == ["1509.6", "1509.9", "1510"]
