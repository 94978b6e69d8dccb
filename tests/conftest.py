import contextlib
import os
import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support.processes", "tests.support.round_trip")

import onetake
from tests.support import round_trip
from tests.support.length import FULL
from tests.support.processes import Child
from tests.support.servers import Server, need_servers
from tests.support.sites import FolderSite, ServerSite

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    """The quick run leaves PostgreSQL to the tests of the stores."""

    def left_out(item):
        store = item.callspec.params.get("site") if hasattr(item, "callspec") else None
        return store == "postgres" and not item.nodeid.startswith("tests/stores")

    if not FULL:
        config.hook.pytest_deselected(items=[*filter(left_out, items)])
        items[:] = [item for item in items if not left_out(item)]


def pytest_terminal_summary(terminalreporter):
    if not FULL:
        terminalreporter.write_line(
            "This was the quick run. ONETAKE_TEST=full adds more PostgreSQL and more crashes."
        )


@pytest.fixture(scope="session")
def _checked_folders():
    return set()


@pytest.fixture
def _round_trip(request, tmp_path_factory, _checked_folders):
    """In the full run, check the registries that a test and its fixtures left: see round_trip.py.

    Yields a list for the test's sites on a server, which it then cleans up.
    """
    failures = request.session.testsfailed
    yield (sites := [])
    with contextlib.ExitStack() as stack:
        for site in sites:
            stack.callback(site.clean_up)
        if FULL:
            folders = set(os.listdir(base := tmp_path_factory.getbasetemp())) - _checked_folders
            _checked_folders |= folders
            if request.session.testsfailed > failures:  # it has said what is wrong
                return
            for folder in (base / name for name in folders if not (base / name).is_symlink()):
                round_trip.check_folder(folder, request.path)
            for site in sites:
                round_trip.check_server(site, request.path)


@pytest.fixture(autouse=True)
def _own_folder(_round_trip, tmp_path, monkeypatch):  # in this order, the patches are undone first
    """Each test starts in an empty folder, and its children print UTF-8."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")


@pytest.fixture(autouse=True)
def _default_signals():
    """nohup, a shell's & or an earlier test may leave these ignored, and children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("SIGHUP", "SIGQUIT", "SIGTERM"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)


@pytest.fixture
def spawn():
    """Start child processes; whichever are left are killed after the test."""
    children = []

    def start(command, **options):
        children.append(Child(command, **options))
        return children[-1]

    yield start
    for child in children:
        child.crash()
        for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
            with contextlib.suppress(OSError):
                pipe.close()


@pytest.fixture(scope="session")
def server_url():
    """The database that ONETAKE_TEST_POSTGRES names, or else one on a throwaway server."""
    if url := os.environ.get("ONETAKE_TEST_POSTGRES"):
        yield url
        return
    need_servers()
    with Server() as server:
        yield server.url()


@pytest.fixture(params=["sqlite", "postgres"])
def site(request, tmp_path, _round_trip):
    """A place for registries, once for each store. See tests/support/sites.py."""
    if request.param == "sqlite":
        return FolderSite(tmp_path)
    _round_trip.append(site := ServerSite(request.getfixturevalue("server_url")))
    return site


@pytest.fixture
def location(site):
    """Where a registry could be made."""
    return site.location("results")


@pytest.fixture
def registry(location):
    """A registry of the items a, b and c."""
    with onetake.Registry(location, items=["a", "b", "c"]) as opened:
        yield opened
