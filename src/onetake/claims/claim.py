"""What a claim holds, and how it is acquired and released."""

import _thread
import atexit
import functools
import os
import sys
import zlib

from onetake.claims.marker import SLOT_MARK, ClaimRequest, child_note, marker_path
from onetake.errors import ClaimLost, InputError, Misuse, StorageError
from onetake.system import machine
from onetake.system.locks.anchors import Anchor
from onetake.system.locks.file_locks import LockFile
from onetake.system.locks.gate import GateLock
from onetake.system.locks.marker_files import MarkerFile
from onetake.system.storage.mounts import Mount
from onetake.text import notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import NoReturn, Self

    from onetake.claims.holders import Holder

GATE_NAME = ".onetake.gate"
# The ids of the claims that `hold` holds around this process.
ENCLOSING = "ONETAKE_CLAIMS"

_held: set["HeldLocks"] = set()


class HeldLocks:
    """The gate, anchor and marker behind one claim. `end` and `close` release them."""

    _guard: LockFile | None = None  # a slot's. Windows will not delete it while it is open

    def __init__(self, request: ClaimRequest, mount: Mount) -> None:
        self.request, self.id = request, os.urandom(8).hex()
        self.pid, self.thread, self.task = os.getpid(), _thread.get_ident(), current_task()
        user = machine.user()
        marker, draft, gate = _paths(request.area, request.name, user, mount.device)
        self.marker = MarkerFile(
            marker, draft, request.content(self.id, self.pid, user, mount), mount
        )
        self.gate = GateLock(gate)
        self.anchor = Anchor(request.area, request.name)

    def take_anchors(self) -> str | None:
        """None, or the name of the one that another has.

        Slots also share their tool's anchor, and a second one which says that it is slots that do.
        """
        if not self.anchor.take():
            return self.request.name
        if self.request.slot is not None:
            tool, has = self.request.tool, self.anchor.held_by_another
            self.anchor.share(tool)
            if not has(tool + SLOT_MARK) and has(tool):
                return tool
            self.anchor.share(tool + SLOT_MARK)
        return None

    def begin(self, *, replacing: bool) -> None:
        """Put the marker in place. The caller holds the gate lock."""
        if self.request.slot is not None:
            from onetake.claims.slots import place_guard

            guard = place_guard(self.request.area, self.request.tool, self.marker)
            self._guard = LockFile(guard, os.O_RDONLY)
        self.marker.place(replacing=replacing)
        _held.add(self)

    def end(self, *, in_gate: bool = False) -> None:
        """Remove the marker if it is still this one, and unlock the anchor. May be repeated."""
        try:
            if self.marker.is_in_place():
                self.marker.remove()
            if self._guard is not None:
                from onetake.claims.slots import drop_guard

                self._guard.close()
                self._guard = None
                if in_gate:
                    drop_guard(self.request.area, self.request.tool)
        except OSError as error:
            notice(
                f"could not remove {self.marker.path}: {error.strerror}. "
                "The next run can take it over once this process has ended."
            )
        finally:
            self.anchor.close()
            _held.discard(self)

    def close(self) -> None:
        self.gate.close()
        if self._guard is not None:
            self._guard.close()
        self.marker.close()  # last, because it wakes the waiters

    def release(self, *, may_wait: bool = True) -> None:
        if self.pid != os.getpid():  # a forked child holds nothing
            return
        try:
            _held.remove(self)  # of two threads, only one gets past this
        except KeyError:
            return
        ended = False
        try:
            if not may_wait and not self.gate.is_locked:
                self.gate.lock_now()
            with self.gate:  # so that no contender finds the claim half gone
                self.end(in_gate=True)
                ended = True
        except (OSError, StorageError):
            pass  # release the area even if the gate cannot be locked
        finally:
            try:
                if not ended:
                    self.end()
            finally:
                self.close()


@functools.lru_cache(maxsize=64)
def _paths(area: str, tool: str, user: str, device: int) -> tuple[str, str, str]:
    # Writers share a draft only if they share the gate and may remove each other's. So none meets
    # another's unfinished draft, and those of killed runs do not pile up.
    writer = zlib.crc32(ascii((machine.boot_id() or machine.machine_id(), device, user)).encode())
    draft = os.path.join(area, f".{tool}.{writer:08x}.new")
    return marker_path(area, tool), draft, os.path.join(area, GATE_NAME)


class Claim:
    """One run's exclusive use of an area for one tool. `claim_area` makes it.

    It is held until it is released, its `with` block ends or the process exits. Dropping the
    object releases nothing.

    Attributes:
        tool: The tool's name, as in the marker's.
        took_over: The stale `Holder` whose marker this claim replaced, or None if there was none.
        marker: The file that shows this claim.
        slot: The slot that it has, or None if it was asked for without `slots`.

    Example:
        with onetake.claim_area("work", "judge") as claim:
            scores = judge_trials()
            claim.check()  # raises ClaimLost if the marker was removed or replaced
            save(scores)
    """

    def __init__(self, locks: HeldLocks, took_over: "Holder | None") -> None:
        self._locks = locks
        self.tool, self.slot = locks.request.tool, locks.request.slot
        self.took_over = took_over

    @property
    def marker(self) -> "Path":
        """The file that shows this claim."""
        from pathlib import Path

        return Path(self._locks.marker.path)

    def check(self) -> None:
        """Raise `ClaimLost` unless the claim is held and its marker is as it was written."""
        path = self._locks.marker.path
        if self._locks not in _held:
            raise ClaimLost(f"the claim {path} has been released. Claim it again.", path=path)
        try:
            if self._locks.marker.is_in_place():
                return
            problem = "was removed or replaced while this run held it"
        except OSError as error:
            problem = f"can no longer be read ({error.strerror})"
        raise ClaimLost(
            f"the marker {path} {problem}, so other tools may not see the claim. "
            "Stop, or release it and claim the area again.",
            path=path,
        )

    def release(self) -> None:
        """Remove this claim's marker, and no other. May be repeated; does nothing after a fork."""
        self._locks.release()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.release()

    def __aenter__(self) -> "NoReturn":
        self._refuse("`async with`, and would block the loop as it waits. Use onetake.aclaim_area")

    def __aexit__(self, *_: object) -> None:
        """Python looks for it before it calls `__aenter__`."""

    def __await__(self) -> "NoReturn":
        self._refuse("`await`, and would block the loop as it waits. Use onetake.aclaim_area")

    def __call__(self, *_: object) -> "NoReturn":
        self._refuse("decorating, as it claims at once. Use @onetake.exclusive")

    def _refuse(self, use: str) -> "NoReturn":
        self._locks.release()
        raise Misuse(f"claim_area is not for {use}, with the same arguments. Nothing is held.")

    def __repr__(self) -> str:
        state = "held" if self._locks in _held else "released"
        return f"<Claim of {self._locks.request.area!r} for {self._locks.request.name!r}, {state}>"


def release_area(claim: Claim) -> None:
    """Release a claim, as `claim.release()` does. Releasing it again does nothing.

    Args:
        claim: What `claim_area` returned.

    Raises:
        InputError: `claim` is not a `Claim`.

    Example:
        claim = onetake.claim_area("work", "judge")
        try:
            judge_trials()
        finally:
            onetake.release_area(claim)
    """
    if not isinstance(claim, Claim):
        raise InputError(f"release_area takes the Claim that claim_area returned, not {claim!r}.")
    claim.release()


def inheritance(claim: Claim) -> tuple[list[int], dict[str, str]]:
    """The descriptors and the added variables that make a command part of the claim."""
    locks = claim._locks
    enclosing = f"{os.environ.get(ENCLOSING, '')} {locks.id}".strip()
    return locks.marker.descriptors() + locks.anchor.descriptors(), {ENCLOSING: enclosing}


def note_child(claim: Claim, pid: int) -> None:
    """Name the command in the marker: some, such as sudo and ssh, close the locks they inherit."""
    claim._locks.marker.amend(child_note(pid))


def own_locks(area: str, name: str) -> HeldLocks | None:
    """This process's claim on the area under that marker's name, if it has one."""
    wanted = (area, name, os.getpid())
    return next((h for h in list(_held) if (h.request.area, h.request.name, h.pid) == wanted), None)


def callers_claims(request: ClaimRequest) -> list[HeldLocks]:
    """The claims in the area that nobody can release for as long as this request waits."""
    wanted = request.area, os.getpid(), _thread.get_ident()
    own = (each for each in list(_held) if (each.request.area, each.pid, each.thread) == wanted)
    return [each for each in own if request.task is None or each.task in (None, request.task)]


def current_task() -> object:
    asyncio = sys.modules.get("asyncio")  # importing it would take longer than a claim
    try:
        return asyncio and asyncio._get_running_loop() and asyncio.current_task()
    except AttributeError:  # another thread is still importing it
        return None


@atexit.register
def _release_all() -> None:
    for locks in list(_held):
        locks.release()
