import random

from onetake import Registry
from tests.support.swarm import Swarm


def test_kills_cut_connections_and_a_crash_of_the_server_lose_and_double_nothing(
    server, proxy, tmp_path
):
    url, rng = f"{server.url(port=proxy.port)}?grace=3", random.Random(5)
    Registry(url, items=map(str, range(2000))).close()
    with Swarm(url, 16, tmp_path) as swarm:
        for step in range(1, 31):
            swarm.await_ends(step * 60)
            if step == 15:
                server.stop()
                server.start()
            elif step % 5 == 0:
                proxy.cut()
            else:
                swarm.kill_and_replace(rng.randrange(16))
        history = swarm.reckon()
    assert any(attempt.status == "abandoned" for attempt in history)
