"""Being told to stop, by a person or by the system."""

import contextlib
import signal
from collections.abc import Iterator

# SIGHUP is a closed terminal, and SIGBREAK is Windows' Ctrl-Break.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_STOP_SIGNALS = [signal.Signals[name] for name in _NAMES if hasattr(signal, name)]
_SIGHUP = getattr(signal, "SIGHUP", None)
_STATUS_CONTROL_C_EXIT = 0xC000013A


class Signalled(KeyboardInterrupt):
    """What Ctrl-C raises, for any signal that means stop. `again` if it was not the first."""

    def __init__(self, signum: int, *, again: bool) -> None:
        super().__init__(signal.Signals(signum).name)
        self.signum = signum
        self.again = again


@contextlib.contextmanager
def raising_signals() -> Iterator[None]:
    """Raise `Signalled` in the main thread. A signal that is ignored, as by nohup, stays so.

    A closed terminal sends SIGHUP twice, through the shell and from the kernel. That is no
    impatience, so once we are stopping SIGHUP is ignored, even after the block.
    """
    received: list[int] = []

    def handler(signum: int, _: object) -> None:
        again = bool(received)
        received.append(signum)
        if not (again and signum == _SIGHUP):
            raise Signalled(signum, again=again)

    heeded = [signum for signum in _STOP_SIGNALS if signal.getsignal(signum) != signal.SIG_IGN]
    before = {signum: signal.signal(signum, handler) for signum in heeded}
    try:
        yield
    finally:
        for signum, earlier in before.items():
            signal.signal(signum, signal.SIG_IGN if received and signum == _SIGHUP else earlier)


def was_told_to_stop(status: int) -> bool:
    """Whether an exit status says that such a signal ended a child, or a shell's child."""
    return status == _STATUS_CONTROL_C_EXIT or any(
        status in (-signum, 128 + signum) for signum in _STOP_SIGNALS
    )
