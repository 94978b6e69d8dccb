"""onetake is installed from its folder. Its bare name finds nothing, or a stranger's package."""

import re

import pytest

from onetake import InputError
from onetake.extras import needs_extra
from tests.support.processes import ROOT

BY_NAME = re.compile(
    r"""(?<![\w/.-])onetake\[|\b(install|add|uvx)( -\S+)* ["']?onetake(["'`=]|$)"""
)


@pytest.mark.parametrize(
    "line", ['pip install "onetake[pandas]"', "`uv add onetake`", "pip install -U onetake"]
)
def test_the_bare_name_is_recognised(line):
    assert BY_NAME.search(line)


def test_a_missing_library_is_to_be_installed_from_the_projects_folder():
    with pytest.raises(InputError) as refusal, needs_extra("pandas", "a frame", "pandas"):
        raise ImportError
    assert 'pip install ".[pandas]"' in str(refusal.value)


def test_no_message_or_page_advises_the_bare_name():
    patterns = ("*.md", "docs/*.md", "examples/*/*.md", "examples/*/*.py", "src/**/*.py")
    files = [path for pattern in patterns for path in ROOT.glob(pattern)]
    assert ROOT / "README.md" in files
    lines = ((path.name, line) for path in files for line in path.read_text("utf-8").splitlines())
    assert [(name, line) for name, line in lines if BY_NAME.search(line)] == []
