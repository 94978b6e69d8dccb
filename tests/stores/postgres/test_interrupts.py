"""Ctrl-C while the server is away. The patience is a day, so whatever waits for it hangs."""

import contextlib
import signal

import psutil
import pytest

from onetake import Registry
from tests.support.processes import ONETAKE, python, until
from tests.support.workers import rows

_ENDS_S = 60

WORK = """
import asyncio, os, sys, time, onetake

def work(attempt):
    open("began", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.01)
    return 0.625

def completes(attempt):
    attempt.complete(work(attempt))

async def in_a_task():
    async def call(attempt):
        return await asyncio.to_thread(work, attempt) if {go} else await hang()
    with onetake.Registry(sys.argv[1]) as registry:
        await registry.arun(call, "p")

async def hang():
    open("began", "w").close()
    await asyncio.Event().wait()

def by_hand(registry):
    for attempt in registry.reserve_each("p"):
        with attempt:
            completes(attempt)
"""
PROGRAMS = {
    "by hand": "with onetake.Registry(sys.argv[1]) as registry: by_hand(registry)",
    "run": "with onetake.Registry(sys.argv[1]) as registry: registry.run(work, 'p')",
    "completes": "with onetake.Registry(sys.argv[1]) as registry: registry.run(completes, 'p')",
    "arun": "asyncio.run(in_a_task())",
    "command": "print(work(None))",
}


@pytest.fixture
def start(server, spawn, tmp_path):
    """Start a program, and return once it is at work on an attempt."""

    def started(program, *, go=False):
        Registry(url := f"{server.url()}?patience=86400", items=["a", "b"]).close()
        command = python(WORK.format(go=go) + PROGRAMS[program], url)
        child = spawn([*ONETAKE, "run", url, "--", *command] if program == "command" else command)
        until((tmp_path / "began").exists)
        return child

    return started


@contextlib.contextmanager
def frozen(server):
    """As when its machine is cut off: nothing is answered, and nothing refused."""
    (first := psutil.Process(server.process.pid)).suspend()
    family = [first, *first.children()]
    try:
        for each in family:
            each.suspend()
        yield
    finally:
        for each in family:
            each.resume()


def interrupt(child):
    child.send_signal(signal.SIGINT)
    child.wait(_ENDS_S)
    assert child.returncode in (130, -signal.SIGINT)
    return child.stderr.read()


def await_words(child, words):
    while words not in (line := child.stderr.readline()):
        assert line, "it ended without saying so"


@pytest.mark.parametrize("program", ["by hand", "run", "arun", "command"])
@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_with_no_result_in_hand_one_ctrl_c_is_enough(server, start, program, outage):
    child = start(program)
    with frozen(server) if outage == "frozen" else contextlib.nullcontext():
        if outage == "stopped":
            server.stop()
        assert "did not answer" in interrupt(child)


@pytest.mark.parametrize("program", ["run", "completes", "arun", "command"])
@pytest.mark.parametrize("then", ["Ctrl-C", "restart"])
def test_a_result_in_hand_is_waited_for_until_a_second_ctrl_c(
    server, start, tmp_path, program, then
):
    child = start(program, go=True)
    server.stop()
    (tmp_path / "go").touch()
    await_words(child, "waiting for")
    child.send_signal(signal.SIGINT)
    await_words(child, "Ctrl-C again")
    if then == "Ctrl-C":
        assert "score 0.625" in interrupt(child)
    else:
        server.start()
        child.wait(_ENDS_S)
        with Registry(server.url()) as registry:
            assert rows(registry, "status", "score")[0] == ("completed", 0.625)


def test_a_server_that_has_restarted_is_still_told_of_the_abort(server, start):
    child = start("by hand")
    server.stop()
    server.start()
    interrupt(child)
    with Registry(server.url()) as registry:
        assert rows(registry, "status") == [("aborted",)]


def test_ctrl_c_ends_a_wait_to_complete_and_names_the_attempt(server, start, tmp_path):
    child = start("by hand")
    server.stop()
    (tmp_path / "go").touch()
    await_words(child, "waiting for")
    assert "could not record the end of attempt 1" in interrupt(child)
