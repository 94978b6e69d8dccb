"""Every error that onetake raises. A message says what happened, to what, and what to do next."""

import os


class OnetakeError(Exception):
    """The base of all onetake errors. `path` is the file or folder concerned, if there is one."""

    def __init__(self, message: str, *, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(message)
        self.path = path


class InputError(OnetakeError):
    """An argument or a file was not acceptable. Nothing was written."""


class Misuse(InputError, TypeError):
    """A claim or a registry was used in a way that it does not allow. The message says how to."""


class ClaimRefused(OnetakeError):
    """The area was not claimed, and nothing in it was changed."""


class AreaHeld(ClaimRefused):
    """A live run holds the area, or a path that this run needs."""


class MarkerUnreadable(ClaimRefused):
    """A marker is there but cannot be understood, so its run may be alive."""


class LivenessUnknown(ClaimRefused):
    """There is no way to tell from here whether the marker's run has ended."""


class ClaimLost(OnetakeError):
    """The claim's marker was removed or replaced while the claim was held."""


class PoolComplete(OnetakeError):
    """Everything that was asked for has been completed."""


class PoolBusy(OnetakeError):
    """All that is left is reserved by live workers."""


class AttemptEnded(OnetakeError):
    """The attempt had already ended, so this outcome does not count."""


class StorageError(OnetakeError):
    """The disk or the database failed, or cannot give the guarantees."""


class RetryLater(Exception):
    """Raise it in a run's function to be called again, in the same attempt. It is no error.

    After 100 such calls the attempt ends in an error. Its reason says how many there were.

    Args:
        after: The seconds to wait, up to an hour: a number, or one as text, as in a Retry-After
            header. With None, the wait doubles from 0.5 s to a minute.
    """

    def __init__(self, after: float | str | None = None) -> None:
        if isinstance(after, str) and after.strip().replace(".", "", 1).isdecimal():
            after = float(after)
        if isinstance(after, str) or not 0 <= (after or 0) <= 3600:
            raise InputError(f"RetryLater waits from 0 to 3,600 seconds, not {after!r}.")
        super().__init__(after)
        self.after = after


class StopRun(Exception):
    """Raise it in a run's function to abort that attempt, and start no more.

    The attempts that are running finish, and the run's `ending` is `stopped`. Its argument is the
    reason.
    """
