"""Reaching a field by its position or its name, and records that lie in hidden files."""

import json

import pytest

from onetake import Registry, import_results
from onetake.sources.fields import field, has_field, leaves
from tests.sources.support import rows, write


def mean(source, **options):
    import_results("results", source, **options)
    with Registry("results") as registry:
        return registry.summary().first.mean


def test_a_negative_position_counts_from_the_end():
    row = {"tries": [{"n": 1}, {"n": 2}]}
    assert [field(row, f"tries.{at}.n") for at in (-1, -2, 0)] == [2, 1, 1]
    assert not has_field(row, "tries.-3")


def test_results_in_hidden_files_are_read():
    outcomes = {"a": [True], "b": [False, True], "c": [False, False], "d": [True]}
    for name, each in outcomes.items():
        write(f"run/{name}/.results.json", json.dumps({"testcase": name, "outcomes": each}))
        write(f"run/{name}/._.results.json", "what macOS adds to an archive")
        write(f"run/{name}/.meta/config.json", "{}")
    write("run/a/package.json", "{}")
    assert mean("run", id_field="testcase", score_field="outcomes.-1") == 0.75


def test_hidden_files_beside_visible_records_are_not_read():
    for name in "ab":
        write(f"run/{name}/result.json", json.dumps({"id": name}))
        write(f"run/{name}/.settings.json", "{}")
    assert rows("run") == [{"id": "a"}, {"id": "b"}]


@pytest.mark.parametrize("name", ["Tone [judged]", "[a] and [b]", "Tone, judged", "v1.2 [x=y]"])
def test_an_entrys_name_may_hold_brackets_and_commas(name):
    row = {"metrics": [{"name": "Recall", "score": 1}, {"name": name, "score": 0.2}]}
    assert field(row, f"metrics.[name={name}].score") == 0.2
    assert all(field(row, path) == value for path, value in leaves(row))
