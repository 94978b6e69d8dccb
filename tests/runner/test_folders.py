import locale
import os
import re
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onetake import InputError
from onetake.ledger.result_file import read_result
from onetake.runner import folders
from tests.support.processes import posix_only


def written(data):
    Path("file").write_bytes(data)
    return "file"


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"", ""),
        (b"1\n2", "2"),
        (b"1\r\n2\r\n \r\n\n", "2"),
        (b"50%\r100%\r0.5\n", "0.5"),
        (b"\x1b[32m7\x1b[0m\n\x1b[?25h", "7"),
        (b"\xef\xbb\xbf7\n", "7"),
        (b"\x81\x00\n", "\ufffd\x00"),
    ],
)
def test_the_last_line_is_the_last_that_shows_anything(data, line):
    assert folders.last_line(written(data)) == line


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text("ab é\r\n", max_size=30))
def test_the_last_line_does_not_depend_on_where_blocks_end(text, monkeypatch):
    monkeypatch.setattr(folders, "_BLOCK", 3)
    assert folders.last_line(written(text.encode())) == re.split("[\r\n]", text.strip())[-1].strip()


def test_a_huge_line_is_refused_in_bounded_memory():
    with open("file", "wb") as file:
        file.truncate(200 << 20)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="16 MiB"):
            folders.last_line("file")
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    with pytest.raises(InputError, match="16 MiB"):
        read_result("file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_file_may_be_as_powershell_writes_it(encoding):
    assert read_result(written('"é"\r\n'.encode(encoding))) == '"é"'


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_output_is_read_as_utf8_or_else_in_the_systems_encoding(encoding, monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: "cp1252")
    path = written("é café".encode(encoding))
    assert read_result(path) == folders.last_line(path) == "é café"
    assert folders.tail(path, os.path.getsize(path) - 1) == "café"


@pytest.mark.parametrize(
    ("system", "data", "text"),
    [
        ("utf-8", "café".encode("cp1252"), "café"),
        ("utf-8", "café ".encode() + b"\xff!", "café \ufffd!"),
        ("cp1251", "Привет".encode("cp1251"), "Привет"),
    ],
)
def test_output_that_is_not_utf8_keeps_what_can_be_read(system, data, text, monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: system)
    assert read_result(written(data)) == text


@posix_only("FIFOs")
def test_a_fifo_in_place_of_the_result_does_not_hang():
    os.mkfifo("file")
    assert read_result("file") == ""
