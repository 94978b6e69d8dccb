"""A standby has the history, but not the locks that show who is alive."""

import json

from onetake import Registry
from tests.support.processes import cli, python, until
from tests.support.servers import Server


def test_a_standby_calls_no_worker_gone(server, spawn):
    code = """
        import sys, onetake
        registry = onetake.Registry(sys.argv[1], items=["a", "b"])
        registry.reserve("p").complete(1)
        registry.reserve("p")
        registry.score(lambda answer: (print("judging"), input()), "p", scorer="judge")
    """
    worker = spawn(python(code, server.url()))
    worker.hear()
    with Server(standby_of=server) as standby:
        until(lambda: standby.sql("SELECT 1 FROM onetake_default.judgements"))
        with Registry(standby.url()) as registry:
            (standing,) = registry.status().participants
            assert (len(standing.running), len(standing.gone)) == (1, 0)
            assert (standing.scorers[0].running, standing.scorers[0].gone) == (1, 0)
            for command in (["status"], ["summary", "--as", "p"]):
                seen = [cli(*command, each.url(), "--json").stdout for each in (server, standby)]
                assert json.loads(seen[0]) == json.loads(seen[1])
            worker.crash()
            server.stop()
            standby.sql("SELECT pg_promote()")
            assert len(registry.status().participants[0].gone) == 1
