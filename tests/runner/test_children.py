import contextlib
import signal

import pytest

from onetake.system.processes.children import Children
from onetake.system.processes.signals import Signalled, raising_signals
from tests.runner.support import running
from tests.support.processes import python, until


def test_a_command_that_has_ended_but_was_not_yet_waited_for_cannot_time_out():
    with contextlib.closing(Children(None)) as children:
        child = children.start(python("raise SystemExit(3)"), {}, (None, None, None))
        until(lambda: not running([child._process.pid]))
        assert not child.stop(interrupt=False)
        assert child.wait() == 3


def test_only_a_second_signal_is_a_repeat_whatever_was_being_handled():
    with raising_signals():
        try:
            raise LookupError
        except LookupError:
            with pytest.raises(Signalled) as first:
                signal.raise_signal(signal.SIGTERM)
        with pytest.raises(Signalled) as second:
            signal.raise_signal(signal.SIGTERM)
    assert (first.value.again, second.value.again) == (False, True)
