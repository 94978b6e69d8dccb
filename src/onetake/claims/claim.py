"""A claim's life: what it holds, how it is put in place and how it is given up."""

import atexit
import contextlib
import os
import threading
import zlib
from typing import TYPE_CHECKING, Self

from onetake.claims.holders import Holder, marker_path
from onetake.claims.record import Record, to_bytes
from onetake.errors import ClaimLost, InputError, StorageError
from onetake.system.anchors import Anchor
from onetake.system.gate import Gate
from onetake.system.marker_files import MarkerFile
from onetake.text import notice

if TYPE_CHECKING:
    from pathlib import Path

GATE_NAME = ".onetake.gate"
# The ids of the claims that `hold` holds around this process.
ENCLOSING = "ONETAKE_CLAIMS"

_held: set["Tenure"] = set()


class Tenure:
    """The gate, anchor and marker behind one claim. Whatever was got, `end` gives it back."""

    def __init__(self, area: str, tool: str, record: Record) -> None:
        self.area, self.tool, self.record = area, tool, record
        self.thread = threading.get_ident()
        self.marker = MarkerFile(marker_path(area, tool), to_bytes(record))
        self.gate = Gate(os.path.join(area, GATE_NAME))
        self.anchor = Anchor(area, tool)

    def begin(self) -> None:
        """Put the marker in place. The caller is inside the gate."""
        # One draft for each writer: no machine or account meets another's, and none pile up.
        writer = zlib.crc32(ascii((self.record.machine, self.record.user)).encode())
        self.marker.place(os.path.join(self.area, f".{self.tool}.{writer:08x}.new"))
        _held.add(self)

    def end(self) -> None:
        """Remove the marker if it is still this one, and lift the anchor."""
        _held.discard(self)
        try:
            if self.marker.is_in_place():
                self.marker.remove()
        except OSError as error:
            notice(
                f"could not remove {self.marker.path}: {error.strerror}. "
                "The next run can take it over once this process has ended."
            )
        finally:
            self.anchor.close()

    def release(self) -> None:
        if self.record.pid != os.getpid():  # a forked child holds nothing
            return
        try:
            _held.remove(self)
        except KeyError:
            return
        ended = False
        try:
            # Inside the gate, no contender finds the claim half gone.
            with contextlib.suppress(OSError, StorageError), self.gate:
                self.end()
                ended = True
        finally:
            if not ended:  # a gate that cannot be had is no reason to keep the area
                self.end()
            self.close()

    def close(self) -> None:
        self.gate.close()
        self.marker.close()  # last, because it wakes the waiters


class Claim:
    """One run's exclusive use of an area for one tool. `claim_area` makes it.

    It is held until it is released or the process exits; dropping the object releases nothing.
    `took_over` is the stale holder whose marker this claim replaced, if there was one.
    """

    def __init__(self, tenure: Tenure, took_over: Holder | None) -> None:
        self._tenure = tenure
        self.tool = tenure.tool
        self.took_over = took_over

    @property
    def marker(self) -> "Path":
        """The file that shows this claim."""
        from pathlib import Path

        return Path(self._tenure.marker.path)

    def check(self) -> None:
        """Raise `ClaimLost` unless the claim is held and its marker is as it was written."""
        path = self._tenure.marker.path
        if self._tenure not in _held:
            raise ClaimLost(f"the claim {path} has been released. Claim it again.", path=path)
        if not self._tenure.marker.is_in_place():
            raise ClaimLost(
                f"the marker {path} was removed or replaced while this run held it, so other "
                "tools no longer see the claim. Stop, or release it and claim the area again.",
                path=path,
            )

    def release(self) -> None:
        """Remove this claim's marker, and no other. May be repeated; does nothing after a fork."""
        self._tenure.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        state = "held" if self._tenure in _held else "released"
        return f"<Claim of {self._tenure.area!r} for {self.tool!r}, {state}>"


def release_area(claim: Claim) -> None:
    """The same as `claim.release()`."""
    if not isinstance(claim, Claim):
        raise InputError(f"release_area takes the Claim that claim_area returned, not {claim!r}.")
    claim.release()


def inheritance(claim: Claim) -> tuple[list[int], dict[str, str]]:
    """The descriptors and environment that make a command part of the claim."""
    tenure = claim._tenure
    enclosing = f"{os.environ.get(ENCLOSING, '')} {tenure.record.id}".strip()
    descriptors = tenure.marker.descriptors() + tenure.anchor.descriptors()
    return descriptors, {**os.environ, ENCLOSING: enclosing}


def own_tenure(area: str, tool: str) -> Tenure | None:
    """This process's claim on the area for the tool, if it has one."""
    wanted = (area, tool, os.getpid())
    return next((t for t in list(_held) if (t.area, t.tool, t.record.pid) == wanted), None)


@atexit.register
def _release_all() -> None:
    for tenure in list(_held):
        tenure.release()
