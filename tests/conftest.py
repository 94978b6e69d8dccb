import contextlib

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support import Child  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, and its children print UTF-8."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")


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
