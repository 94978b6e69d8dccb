"""Every error that onetake raises. A message says what happened, to what, and what to do next."""

import os


class OnetakeError(Exception):
    """The base of all onetake errors. `path` is the file or folder concerned, if there is one."""

    def __init__(self, message: str, *, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(message)
        self.path = path


class InputError(OnetakeError):
    """An argument or a file was not acceptable. Nothing was written."""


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
