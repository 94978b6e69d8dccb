"""The quick test, which spares ordinary rows the slow search for credentials."""

import json

import pytest

from onetake.masking import mask_data, quick_test

KEY = "sk-" + "a1B2c3D4" * 5


@pytest.mark.parametrize(
    "row",
    [
        {"id": "task-17"},
        {"id": "pallets__flask-4992"},
        {"id": "task-sort-a-list-of-words-by-their-lengths-and-then-by-name"},
        {"passed": "True", "input_tokens": "1532"},
        {"author": "Ada", "url": "https://example.org/a@b"},
        {"passed": "false", "tokens": ""},
    ],
)
def test_ordinary_ids_and_a_tables_counts_and_flags_need_no_closer_look(row):
    assert not quick_test()(json.dumps(row))


@pytest.mark.parametrize("before", ["", "task-1 ", "é", "\n", "\f", "%20"])
def test_a_key_is_still_found_whatever_json_makes_of_the_character_before_it(before):
    assert mask_data({"id": "task-1", "log": before + KEY})["log"] == before + "***"


@pytest.mark.parametrize("value", ["true9f8e7d6c5b4a", "12345678a9b0c1d2"])
def test_a_credential_that_only_starts_like_a_flag_or_a_count_is_hidden(value):
    assert mask_data({"api_key": value}) == {"api_key": "***"}
