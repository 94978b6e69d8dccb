import math

import pytest

from tests.claims.support import HOLDER
from tests.support.processes import python

# A short wait could otherwise run out while a slow machine is still loading the queue's code.
_WAIT_FROM_THE_FIRST_REFUSAL = """
import time, onetake.claims.waiting as w
w.Waiting.__init__ = lambda self, request, wait_s, began, init=w.Waiting.__init__: init(
    self, request, wait_s, time.monotonic()
)
"""


@pytest.fixture
def area(tmp_path):
    folder = tmp_path.resolve() / "area"
    folder.mkdir()
    return folder


@pytest.fixture
def contender(spawn, area):
    """Start a process that claims the area, says how that went, and holds until it is told."""

    def start(tool="judge", *, first="", inside=(), where=area, **options):
        code = HOLDER.format(first=first, tool=tool, options=repr(options))
        return spawn([*inside, *python(code, where)])

    return start


@pytest.fixture
def holder(contender):
    """A contender that has won. `real_pid` is its own, which a launcher's is not."""

    def start(*args, **options):
        child = contender(*args, **options)
        word, _, pid = child.hear().partition(" ")
        assert word == "held", pid
        child.real_pid = int(pid)
        return child

    return start


@pytest.fixture
def waiter(contender):
    """A contender that has said that it is waiting."""

    def start(*args, wait=math.inf, first="", **options):
        if wait < math.inf:
            first += _WAIT_FROM_THE_FIRST_REFUSAL
        child = contender(*args, wait=wait, first=first, **options)
        child.notice = child.stderr.readline()
        assert child.notice.startswith("onetake: waiting"), child.notice
        return child

    return start
