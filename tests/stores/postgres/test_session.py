import contextlib

import psycopg
import pytest

from onetake.stores.postgres.session import Session
from onetake.stores.postgres.url import parse_url
from onetake.stores.statements import statements


@pytest.fixture
def session(server, monkeypatch):
    monkeypatch.setitem(statements("postgres"), "echo", "SELECT :anything")
    monkeypatch.setitem(statements("postgres"), "newer", "SELECT count(*) FROM newer_table")
    with contextlib.closing(Session(parse_url(server.url()), create=True)) as session:
        yield session


def test_a_parameter_keeps_its_value_whatever_type_it_had_before(session):
    for value in (1, 0.1, None, True, "it's", 2**63 - 1, 10**30, -0.0, 1):
        assert session.ask("echo", {"anything": value}) == [(value,)]


def test_a_statement_needs_its_table_only_once_it_is_used(session):
    session.execute_batch([b"CREATE TABLE newer_table ()"])
    assert session.ask("newer", {}) == [(0,)]


def test_a_session_that_prepared_only_part_of_a_batch_is_not_used_again(session):
    with pytest.raises(psycopg.errors.UndefinedTable):
        session.execute_batch([session.call("head", {}), session.call("newer", {})])
    assert not session.is_usable()
