import ast
import re
from pathlib import Path

import pytest

from onetake.system.storage.durable import sync_file
from tests.support.processes import ROOT

# Binary, or not for Windows at all, or with no content to alter.
SAFE = r"O_BINARY|O_PATH|O_DIRECTORY|O_NOFOLLOW|O_NOCTTY|os\.devnull"


def opens_in_text_mode(source):
    """Lines with an `os.open` whose file Windows would read and write as text."""

    def search(node):
        if isinstance(node, ast.If | ast.Assert):
            test = ast.unparse(node.test)
            if isinstance(node, ast.Assert):
                return []
            if test == "sys.platform == 'win32'":
                return [line for each in node.body for line in search(each)]
            if re.fullmatch(r"sys.platform (!= 'win32'|== '(linux|darwin)')", test):
                return [line for each in node.orelse for line in search(each)]
        text = ast.unparse(node) if isinstance(node, ast.Call) else ""
        if re.match(r"os\.close\(os\.open\(.*O_EXCL", text):
            return []
        if text.startswith("os.open(") and not re.search(SAFE, text):
            return [node.lineno]
        return [line for child in ast.iter_child_nodes(node) for line in search(child)]

    return [] if '\nassert sys.platform != "win32"' in source else search(ast.parse(source))


@pytest.mark.parametrize("content", [b"abc\x1a", b"\x1a", b"a\r\n\x1a\x1a", b""])
def test_syncing_changes_no_byte(content):
    Path("file").write_bytes(content)
    sync_file("file")
    assert Path("file").read_bytes() == content


def test_no_file_is_opened_in_the_text_mode_that_cuts_a_last_ctrl_z_on_windows():
    sources = {path: path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py")}
    found = {path: opens_in_text_mode(text) for path, text in sources.items() if "os.open(" in text}
    assert {path: lines for path, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("fd = os.open(path, os.O_RDWR)", [1]),
        ("os.close(os.open(path, os.O_RDWR | os.O_CREAT))", [1]),
        ("if sys.platform == 'linux':\n os.open(a, b)\nelse:\n os.open(a, b)", [4]),
        ("os.open(path, os.O_RDWR | O_BINARY)", []),
    ],
)
def test_an_open_in_text_mode_would_be_found(source, lines):
    assert opens_in_text_mode(source) == lines
