"""The database holds R2 and R4 by itself, against SQL that bypasses onetake."""

import pytest

from tests.support.workers import play

COLUMNS = (
    "position, id, participant, item_key, number, trial, status, canonical, states_config, details"
)
STATEMENTS = {
    "add a second canonical": f"""INSERT INTO attempts ({COLUMNS})
        SELECT 999, 'x', participant, item_key, 3, 1, status, canonical, states_config, details
        FROM attempts WHERE canonical""",
    "start a taken trial": f"""INSERT INTO attempts ({COLUMNS})
        SELECT 999, 'x', participant, item_key, 3, 1, 'running', FALSE, states_config, details
        FROM attempts WHERE canonical""",
    "skip a number": f"""INSERT INTO attempts ({COLUMNS})
        SELECT 999, 'x', participant, item_key, 9, NULL, 'running', FALSE, states_config, details
        FROM attempts WHERE canonical""",
    "crown a replay": "UPDATE attempts SET status = 'completed', canonical = TRUE "
    "WHERE status = 'running'",
    "turn a replay into trial 1": "UPDATE attempts SET trial = 1 WHERE status = 'running'",
    "change a score": "UPDATE attempts SET score = 99 WHERE canonical",
    "reopen an attempt": "UPDATE attempts SET status = 'running', canonical = FALSE",
    "delete an attempt": "DELETE FROM attempts WHERE canonical",
    "delete all attempts": "DELETE FROM attempts",
    "change an event": "UPDATE events SET body = '{}'",
    "delete the head": "DELETE FROM events WHERE position = (SELECT max(position) FROM events)",
    "put an event first": "INSERT INTO events VALUES (0, 'late', 'x', '{}')",
    "invent a status": "UPDATE attempts SET status = 'won' WHERE status = 'running'",
    "change an item": "UPDATE items SET digest = 'x'",
    "delete an item": "DELETE FROM items",
}


@pytest.fixture
def refused(site, location, registry):
    play(registry, item="a")
    registry.replay("p", item="a")
    before = registry.history(), registry.events(), registry.items()

    def attempt(statement):
        with pytest.raises(site.refusal):
            site.sql(location, statement)
        return (registry.history(), registry.events(), registry.items()) == before

    return attempt


def test_raw_sql_cannot_change_what_was_recorded(refused):
    for name, statement in STATEMENTS.items():
        assert refused(statement), name


def test_raw_sql_cannot_replace_or_truncate_what_was_recorded(site, refused):
    for statement in site.tricks:
        assert refused(statement), statement


def test_the_unique_index_alone_keeps_out_a_second_canonical(site, location, refused):
    site.disarm(location)
    assert refused(STATEMENTS["add a second canonical"])


def test_the_unique_index_alone_keeps_out_a_repeated_number(site, location, refused):
    site.disarm(location)
    assert refused(STATEMENTS["skip a number"].replace(" 9, NULL", " 1, NULL"))


def test_raw_sql_cannot_bring_a_retired_item_back(site, location, registry):
    registry.retire("c", "faulty")
    with pytest.raises(site.refusal):
        site.sql(location, "UPDATE items SET retired = NULL WHERE id = 'c'")
