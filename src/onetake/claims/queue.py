"""An area's queue of waiters.

A waiter keeps a ticket: a locked file that says what it asks for, and whose name gives its place.
The queue decides only who may try next. Whether a claim is granted is decided as without it, so no
fault here can give a claim to two. For the same reason it needs no gate.
"""

import contextlib
import os
import re
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from onetake.claims.claim import ENCLOSING, callers_claims
from onetake.claims.clashes import clash
from onetake.claims.holders import Finding, Holder, examine, holder_of, looking_into
from onetake.claims.liveness import same_kernel
from onetake.claims.marker import QUEUE_NAME, ClaimRequest, amended, tools_in
from onetake.claims.obstacles import Obstacle
from onetake.claims.paths import StrPath, real_area
from onetake.claims.record import Record, read
from onetake.claims.tools import same_tool
from onetake.errors import StorageError
from onetake.system import machine
from onetake.system.locks.file_locks import LockFile, is_locked
from onetake.system.storage.mounts import mount_on

STALLED_AFTER_S = 3.0  # a waiter renews its ticket every second

_TICKET = re.compile(r"[0-9]{12}-[0-9a-f]{16}")


class Ticket:
    """One waiter's place. If it cannot be written, the waiter waits without one."""

    def __init__(self, request: ClaimRequest, behind: Finding) -> None:
        self._request, self._folder = request, os.path.join(request.area, QUEUE_NAME)
        self._id = os.urandom(8).hex()
        self._file: LockFile | None = None
        self._behind = behind.record and behind.record.id
        last = _names(self._folder)[-1:] or ["0"]
        self.name = f"{int(last[0][:12]) + 1:012}-{self._id}"
        self._path = os.path.join(self._folder, self.name)

    def renew(self) -> None:
        """Show that this waiter is running, and put its ticket back if that was deleted."""
        with contextlib.suppress(OSError, StorageError):
            try:
                os.utime(self._path, (now := time.time(), now))  # by this machine's clock
            except FileNotFoundError:
                self._write()

    def remove(self) -> None:
        """May be repeated."""
        if self._file is not None:
            self._file.close()  # first, for Windows; it wakes the next waiter
            _remove(self._path)

    def _write(self) -> None:
        area = os.stat(self._request.area)
        if self._file is not None:
            self._file.close()
        while True:
            with contextlib.suppress(FileExistsError):
                os.mkdir(self._folder)
                # Open to the same accounts, each of which may remove another's dead ticket.
                with contextlib.suppress(OSError):
                    os.chmod(self._folder, stat.S_IMODE(area.st_mode) & ~stat.S_ISVTX)
            with contextlib.suppress(FileNotFoundError):  # the last waiter took the folder along
                self._file = LockFile(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
                break
            if os.path.islink(self._folder):
                return
        # Locked before it is written, so one that has content and no lock is a dead waiter's.
        if self._file.lock(lambda waited_s: False):
            mount = mount_on(self._request.area, area.st_dev)
            text = self._request.content(self._id, os.getpid(), machine.user(), mount)
            os.write(self._file.fd, amended(text, behind=self._behind))
            os.chmod(self._path, 0o644)
            self.renew()


class _Waiter(NamedTuple):
    path: str
    record: Record
    is_stalled: bool

    def finding(self, area: str, reason: str) -> Finding:
        name = self.record.tool or ""
        return Finding(holder_of(area, name, self.record, "waiting", reason), self.record, True)


def ahead(request: ClaimRequest) -> Obstacle | None:
    """The nearest waiter that came before this request, and clashes with it."""
    area = request.area
    for waiter in _queue(area, before=request.ticket, tidy=True):
        theirs = waiter.record
        if waiter.is_stalled or not same_kernel(theirs):
            continue
        is_same = same_tool(theirs.tool or "", request.tool)
        found = None if is_same else clash(area, request, theirs)
        if is_same or (found and (request.waits or not _can_spare(theirs, request))):
            if _keeps_a_waiter_out(request):
                return None  # behind that one, it would wait for itself
            finding = waiter.finding(area, "it came first")
            differ = is_same and theirs.slots and set(theirs.slots) != set(request.slots)
            slots = request.slots if differ else ()
            return Obstacle(finding, found, ticket=waiter.path, other_slots=slots)
    return None


def waiters(area: StrPath) -> list[Holder]:
    """Those who are waiting for a claim in the area, in the order they came. Changes nothing.

    Each is a `Holder` whose `state` is `waiting`, and whose `started` is when it began to wait.

    Args:
        area: The folder to look in.

    Raises:
        InputError: `area` is not a path, or is a file.
        StorageError: The folder cannot be read.

    Example:
        next_up = [each.pid for each in onetake.waiters("work")]
    """
    with looking_into(folder := real_area(area)):
        queue = [*_queue(folder, before=None, tidy=False)][::-1]
    stalled = "it is not responding, so others go first"
    reasons = (stalled if w.is_stalled else f"number {n}" for n, w in enumerate(queue, start=1))
    return [each.finding(folder, why).holder for each, why in zip(queue, reasons, strict=True)]


def _can_spare(waiter: Record, request: ClaimRequest) -> bool:
    """Whether a claim that would not wait may have paths that this waiter cannot use yet.

    It may only while the waiter's first obstacle lasts, so it cannot starve the waiter.
    """
    area = request.area
    first = next((each for each in _holding(area) if each.id == waiter.behind), None)
    if first is None:
        return False
    reads = [p for p in waiter.reads if clash(area, waiter._replace(reads=(p,), writes=()), first)]
    writes = [
        p for p in waiter.writes if clash(area, waiter._replace(reads=(), writes=(p,)), first)
    ]
    return not clash(area, request, waiter._replace(reads=tuple(reads), writes=tuple(writes)))


def _keeps_a_waiter_out(request: ClaimRequest) -> bool:
    """Whether the caller, or the `hold` around it, has a claim that someone is waiting for."""
    area = request.area
    ids = {*os.environ.get(ENCLOSING, "").split(), *(each.id for each in callers_claims(request))}
    own = [each for each in _holding(area) if each.id in ids] if ids else []
    queue = _queue(area, before=None, tidy=False) if own else ()
    others = (each.record for each in queue if os.path.basename(each.path) != request.ticket)
    return any(_excludes(request, held, waiter) for waiter in others for held in own)


def _excludes(request: ClaimRequest, held: Record, waiter: Record) -> bool:
    # Who has one slot and wants another takes turns with the rest.
    wants_more = held.slots and request.slots and same_tool(held.base_tool, request.tool)
    is_same = same_tool(held.base_tool, waiter.tool or "")
    if is_same and not (wants_more and set(held.slots) == set(waiter.slots)):
        return True
    return clash(request.area, held, waiter) is not None


def _holding(area: str) -> list[Record]:
    found = (examine(area, tool) for tool in tools_in(area))
    return [each.record for each in found if each and each.record and each.holder.state == "live"]


def _queue(area: str, *, before: str | None, tidy: bool) -> Iterator[_Waiter]:
    """The live waiters, last first. With `tidy`, the tickets of dead ones are removed."""
    folder = os.path.join(area, QUEUE_NAME)
    names = _names(folder)
    if tidy and not names:
        _remove(os.path.join(folder, "none"))
    for name in reversed([each for each in names if before is None or each < before]):
        path = os.path.join(folder, name)
        try:
            is_stalled = abs(time.time() - os.lstat(path).st_mtime) > STALLED_AFTER_S
            locked, record, _ = read(path) or (False, None, "")
        except OSError:
            continue
        if locked:
            if record:
                yield _Waiter(path, record, is_stalled)
        elif tidy and (is_stalled or (record and same_kernel(record))):
            with contextlib.suppress(OSError):
                if not is_locked(path):  # it may have been locked and written since that was seen
                    _remove(path)


def _names(folder: str) -> list[str]:
    try:
        return sorted(filter(_TICKET.fullmatch, os.listdir(folder)))
    except OSError:
        return []


def _remove(ticket: str) -> None:
    """And the folder, if that leaves it empty. What cannot be removed holds nobody up."""
    with contextlib.suppress(OSError):
        os.unlink(ticket)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(ticket))
