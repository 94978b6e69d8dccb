"""Hooks around `fork`, on the systems that have it."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

Hook = Callable[[], object]

_forks = 0


def on_fork(*, before: Hook, in_parent: Hook, in_child: Hook) -> None:
    if sys.platform != "win32":
        os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)


def fork_count() -> int:
    """It rises at each fork, in both processes."""
    return _forks


@contextlib.contextmanager
def ending_children() -> Iterator[None]:
    """A child that was forked in the block ends as it leaves, as it would at a script's end."""
    pid, status = os.getpid(), 0
    try:
        yield
    except GeneratorExit:  # another task's block, as a child tidies its memory
        pid = os.getpid()
        raise
    except BaseException as error:
        status = 1
        if os.getpid() != pid:
            if not isinstance(error, SystemExit):
                sys.excepthook(type(error), error, error.__traceback__)
            elif isinstance(error.code, int | None):
                status = error.code or 0
            else:
                print(error.code, file=sys.stderr)
        raise
    finally:
        if os.getpid() != pid:
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            os._exit(status & 0xFF)  # the code above the block, and atexit's, is the parent's


def _count() -> None:
    global _forks  # noqa: PLW0603
    _forks += 1


on_fork(before=_count, in_parent=lambda: None, in_child=lambda: None)
