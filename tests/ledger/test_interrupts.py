"""Ctrl-C and signal handlers, at every point of a cycle where Python can serve them."""

import contextlib
import itertools
import sys

from onetake import InputError, OnetakeError, Registry
from tests.support.workers import play, rows


@contextlib.contextmanager
def signalled(step, handler):
    """Call `handler` as the `step`-th of onetake's functions is entered. Yields whether it was."""
    served = []

    def count(frame, event, _):
        nonlocal step
        module = frame.f_globals.get("__name__", "")
        resumed = frame.f_code.co_flags & 0x20  # a generator, whose clean-up cannot raise
        if event == "call" and module.startswith("onetake.") and not resumed:
            step -= 1
            if not step:
                served.append(frame.f_code.co_qualname)
                handler()

    sys.setprofile(count)
    try:
        yield served
    finally:
        sys.setprofile(None)


def interrupt():
    raise KeyboardInterrupt


def test_ctrl_c_anywhere_in_a_cycle_holds_nobody_up_and_leaves_nothing_running(location):
    with Registry(location, items=map(str, range(600))) as one, Registry(location) as other:
        play(one)
        for step in itertools.count(1):
            with contextlib.suppress(KeyboardInterrupt), signalled(step, interrupt) as served:
                attempt = one.reserve("p")
                with attempt:
                    attempt.complete(1)
            if served == ["Attempt.__enter__"]:  # the caller has the handle
                attempt.__exit__(None, None, None)
            play(other)
            assert served == ["Attempt.__exit__"] or not one._store.read(lambda db: db.running()), (
                served
            )
            if not served:
                break
        assert step > 50
        assert one.verify().ok


def test_a_signal_handler_that_closes_the_registry_never_hangs(location):
    Registry(location, items=map(str, range(200))).close()
    for step in itertools.count(1, 5):
        with Registry(location) as registry:
            play(registry)

            def close():
                with contextlib.suppress(InputError):
                    registry.close()

            with contextlib.suppress(OnetakeError), signalled(step, close) as served:
                play(registry)
        if not served:
            break
    with Registry(location) as registry:
        assert len(rows(registry, "status")) > step // 5
        assert registry.verify().ok
