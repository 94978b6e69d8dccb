"""Exit statuses."""

from onetake.errors import AreaHeld, InputError, OnetakeError, PoolBusy, PoolComplete

DONE = 0
FELL_SHORT = 1
BAD_INPUT = 2
NEEDS_A_PERSON = 74
BUSY = 75
INTERRUPTED = 130
PIPE_CLOSED = 141


def status_for(error: OnetakeError) -> int:
    if isinstance(error, PoolComplete):
        return DONE
    if isinstance(error, InputError):
        return BAD_INPUT
    if isinstance(error, AreaHeld | PoolBusy):
        return BUSY
    return NEEDS_A_PERSON
