import pytest

from tests.support.proxy import Proxy
from tests.support.servers import Server, need_servers


@pytest.fixture(scope="session")
def _one_server():
    need_servers()
    with Server() as server:
        yield server


@pytest.fixture
def server(_one_server):
    """A throwaway server with an empty database, which the test may stop and start."""
    yield _one_server
    if _one_server.process.poll() is not None:
        _one_server.start()
    _one_server.sql(
        "DROP DATABASE lab WITH (FORCE)", "CREATE DATABASE lab OWNER tester", db="postgres"
    )


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as proxy:
        yield proxy
