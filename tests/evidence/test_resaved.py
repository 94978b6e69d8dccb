"""An export whose files were saved again: it reads the same, or the message says what happened."""

import codecs
import json
from pathlib import Path

import pytest

import onetake
from onetake import InputError, Registry

LOGS = ["events.jsonl", "pool.jsonl"]
RECORD = "attempts/*.json"
CHANGES = {
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text,
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "saved as UTF-16": lambda text: text.decode().encode("utf-16-be"),
    "CR alone": lambda text: text.replace(b"\n", b"\r"),
    "is blank": lambda text: text + b"\r\n",
    "spacing": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    "reformatted": lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
}
ENCODINGS = list(CHANGES)[:4]


@pytest.fixture(autouse=True)
def seal():
    onetake.import_results("results", {"a": 1, "é": 0})
    with Registry("results") as registry:
        return registry.export("evidence").seal


def change(pattern, how):
    path = min(Path("evidence").glob(pattern))
    path.write_bytes(how(path.read_bytes()))
    return path


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        *((log, cause) for log in LOGS for cause in [*ENCODINGS, "is blank"]),
        *((RECORD, cause) for cause in [*ENCODINGS, "spacing"]),
        ("summary.json", "UTF-16"),
        ("summary.json", "reformatted"),
    ],
)
def test_the_one_problem_names_the_file_and_what_was_done_to_it(pattern, cause):
    path = change(pattern, CHANGES[cause])
    (problem,) = onetake.verify("evidence").problems
    assert path.name in problem.message
    assert cause in problem.message
    with pytest.raises(InputError, match=cause):
        onetake.open_export("evidence")


def test_windows_line_ends_and_a_mark_on_the_summary_do_no_harm(seal):
    for pattern in [*LOGS, RECORD, "summary.json", ".gitattributes"]:
        change(pattern, lambda text: text.replace(b"\n", b"\r\n"))
    for pattern in ["summary.json", ".gitattributes"]:
        change(pattern, CHANGES["byte-order mark"])
    assert onetake.verify("evidence").seal == seal


def test_a_changed_score_is_not_excused_as_another_format():
    change("attempts/*-a-*", lambda text: codecs.BOM_UTF8 + text.replace(b'": 1,', b'": true,'))
    (problem,) = onetake.verify("evidence").problems
    assert "differs from its events" in problem.message


@pytest.mark.parametrize("log", LOGS)
def test_a_log_with_other_line_ends_is_not_dropped_as_one_cut_off_line(log):
    before = change(log, CHANGES["CR alone"]).read_bytes()
    with Registry("results") as registry, pytest.raises(InputError, match="CR alone"):
        registry.export("evidence")
    assert Path("evidence", log).read_bytes() == before
