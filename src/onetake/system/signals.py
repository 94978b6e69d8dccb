"""Being told to stop, by a person or by the system."""

import contextlib
import signal
from collections.abc import Iterator

# SIGHUP is a closed terminal, and SIGBREAK is Windows' Ctrl-Break.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
STOP_SIGNALS = [signal.Signals[name] for name in _NAMES if hasattr(signal, name)]


class Signalled(KeyboardInterrupt):
    """What Ctrl-C raises, for any signal that means stop."""

    def __init__(self, signum: int) -> None:
        super().__init__(signal.Signals(signum).name)
        self.signum = signum


@contextlib.contextmanager
def raising_signals() -> Iterator[None]:
    """Raise `Signalled` in the main thread. A signal that is ignored, as by nohup, stays so."""

    def handler(signum: int, _: object) -> None:
        raise Signalled(signum)

    heeded = [signum for signum in STOP_SIGNALS if signal.getsignal(signum) != signal.SIG_IGN]
    before = {signum: signal.signal(signum, handler) for signum in heeded}
    try:
        yield
    finally:
        for signum, earlier in before.items():
            signal.signal(signum, earlier)
