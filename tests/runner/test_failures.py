"""What is an error, what is an abort, and what only looks like one."""

import asyncio
import gzip
import io
import multiprocessing
import pickle
import sys

import pytest

from onetake import Registry
from tests.runner.support import ends, make, runner
from tests.runner.terminal import on_terminal
from tests.support.processes import posix_only, python


def dropped_stream():
    raise asyncio.IncompleteReadError(b"", 10)


def dropped_pipe():
    ours, theirs = multiprocessing.Pipe(duplex=False)
    theirs.close()
    with ours:
        ours.recv()


@pytest.fixture
def registry():
    with Registry("results", items=["a", "b", "c"]) as opened:
        yield opened


@pytest.mark.parametrize(
    "read",
    [
        dropped_stream,
        dropped_pipe,
        lambda: pickle.loads(b""),
        lambda: gzip.decompress(gzip.compress(b"text")[:-9]),
    ],
)
def test_data_that_ends_early_is_an_error(registry, read):
    result = registry.run(lambda attempt: read(), max_errors=2)
    assert (result.failed, result.aborted, result.ending) == (2, 0, "max_errors")


def test_the_end_of_a_persons_input_is_an_abort(registry, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    assert registry.run(lambda attempt: input()).aborted == 3


@posix_only("pseudo-terminals")
@pytest.mark.parametrize("ask", ["input", "getpass.getpass", "rich.console.Console().input"])
def test_ctrl_d_at_a_prompt_is_an_abort(ask):
    code = f"""
        import getpass, onetake, rich.console
        with onetake.Registry("results", items=["a"]) as registry:
            registry.run(lambda attempt: {ask}("move? "))
    """
    with on_terminal(python(code)) as screen:
        screen.expect("move?")
        screen.type("\x04")
        screen.finish()
    assert ends("results") == [("a", "aborted", None)]


def test_a_game_that_ends_before_ctrl_c_is_noticed_is_aborted(spawn):
    """As on Windows, where the console ends the game's read, and only then tells us."""
    console = """
        import _thread, sys
        from onetake.cli import main
        from onetake.system.processes.children import Child
        def wait(child, real=Child.wait):
            status = real(child)
            _thread.interrupt_main()  # which, like Windows, does not end the main thread's wait
            return status
        Child.wait = wait
        sys.exit(main())
    """
    make("results", ["a"])
    game = runner("results", "sys.stdin.read(); print(7)", "--interactive")[3:]
    spawn(python(console, *game)).finish(130)
    assert ends("results") == [("a", "aborted", None)]
