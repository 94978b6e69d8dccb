"""An account that could commit, but not wait for the disk, writes nothing."""

import re

import pytest

from onetake import Registry, StorageError
from tests.support.processes import cli, python
from tests.support.workers import play

REVOKE = """DO $$ DECLARE each regprocedure; BEGIN
    FOR each IN SELECT oid FROM pg_proc WHERE proname = 'pg_logical_emit_message' LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', each);
    END LOOP;
END $$"""
EVENTS = "SELECT count(*) FROM onetake_default.events"


def test_without_the_right_to_flush_no_registry_is_made_and_the_advice_works(server):
    server.sql(REVOKE)
    with pytest.raises(StorageError, match="GRANT EXECUTE") as refusal:
        Registry(server.url(), items=["a"])
    assert server.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'onetake_default'") == []
    server.sql(re.search("`(GRANT .*?)`", str(refusal.value))[1])
    with Registry(server.url(), items=["a"]) as registry:
        play(registry)
        assert registry.verify().ok


def test_without_it_a_registry_can_be_read_but_nothing_lands(server):
    with Registry(server.url(), items=["a", "b"]) as registry:
        play(registry)
    before = server.sql(REVOKE, EVENTS)
    run = ["run", server.url(), "--", *python("print(1)")]
    for command in (run, ["retire", server.url(), "--item", "b", "--reason", "x"]):
        assert "GRANT EXECUTE" in cli(*command, status=74).stderr
    with Registry(server.url()) as registry:
        assert registry.status().participants[0].completed == 1
        with pytest.raises(StorageError, match="GRANT EXECUTE"):
            registry.export("evidence")
    assert server.sql(EVENTS) == before
