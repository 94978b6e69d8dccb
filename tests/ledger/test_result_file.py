import os
from pathlib import Path

import pytest

from onetake.jsontext import MAX_BYTES
from onetake.ledger.result_file import RESULT, left_result
from tests.support.processes import posix_only


@pytest.mark.parametrize(
    ("content", "result"),
    [
        (b'{"moves": [1, NaN]}\n', {"moves": [1, "NaN"]}),
        ("0.5\r\n".encode("utf-16"), 0.5),
        (b"False", False),
        (b'{"moves": [1, ', '{"moves": [1,'),
        (b" \n", None),
    ],
)
def test_a_result_that_was_left_is_read_as_far_as_it_was_written(content, result):
    Path(RESULT).write_bytes(content)
    assert left_result(Path()) == result


def test_a_result_that_is_missing_or_too_large_is_none():
    assert left_result(Path("gone")) is None
    assert left_result(Path("a\0b")) is None
    with open(RESULT, "wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert left_result(Path()) is None


@posix_only("FIFOs")
def test_a_fifo_in_place_of_the_result_is_not_opened():
    os.mkfifo(RESULT)
    assert left_result(Path()) is None
