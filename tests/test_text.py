import subprocess
import sys

import pytest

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
