"""Trying the guarantees in one folder on this machine, with real second processes."""

import contextlib
import os
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

from onetake.claims.claiming import claim_area
from onetake.claims.command_lines import runs_tool
from onetake.claims.holders import holders
from onetake.errors import AreaHeld, InputError, OnetakeError, PoolBusy
from onetake.registry import Registry
from onetake.stores.sqlite.folder import DATABASE
from onetake.system.locks import anchors
from onetake.system.locks.file_locks import is_locked
from onetake.system.processes import listing, wrapping
from onetake.system.storage.durable import sync_file
from onetake.system.storage.mounts import mount_of, sync_service
from onetake.system.storage.user_paths import expand_home
from onetake.testing import CLAIM, live_claim, second_process

_TOOL = "doctor"
_TIMEOUT_S = 5.0
_SYNCS = 9

_RESERVE = "import onetake; attempt = onetake.Registry(location).reserve(); answer = None"

# A command that leaves a process behind, which stays for as long as the note of its pid does.
_LEAVE = """\
import subprocess, sys
stay = "import os, sys, time\\nwhile os.path.exists(sys.argv[1]): time.sleep(0.05)"
with open(sys.argv[1], "w") as note:
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    note.write(str(subprocess.Popen([sys.executable, "-c", stay, sys.argv[1]], **streams).pid))
"""
_WRAP = """\
import sys
from onetake.system.processes.wrapping import Wrapper
with Wrapper() as wrapper:
    answer = wrapper.run([sys.executable, "-c", script, note], (), {}, lambda pid: None)
"""


class Check(NamedTuple):
    """One thing that was tried, and what was seen."""

    name: str
    ok: bool
    detail: str


class _Failed(Exception):
    """A guarantee did not hold. The message says what happened instead."""


def diagnose(folder: str | os.PathLike[str]) -> Generator[Check, None, None]:
    """Yield each check as it ends. They work in a hidden subfolder, which is then removed."""
    folder = expand_home(folder)
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder. Name the one that runs will work in.")
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".onetake-doctor-", dir=folder)).resolve()
    except OSError as error:
        yield Check("writing", False, f"cannot write in {folder}: {error.strerror}")
        return
    try:
        for number, (name, check) in enumerate(_CHECKS.items()):
            try:
                (place := scratch / str(number)).mkdir()
                outcome = Check(name, True, check(place))
            except (_Failed, OnetakeError, OSError, sqlite3.Error) as error:
                outcome = Check(name, False, " ".join(str(error).splitlines()))
            yield outcome
    finally:
        # Windows, NFS and FUSE keep a killed process's files for a moment.
        if not _soon(lambda: _removed(scratch)):
            shutil.rmtree(scratch)


def _mount(folder: Path) -> str:
    mount = mount_of(str(folder))
    _require(mount.kind != "unknown", "cannot tell what kind it is, so it is treated as shared")
    if mount.local:
        service = sync_service(str(folder))
        synced = f", but synced by {service}: keep areas and registries elsewhere"
        return f"{mount.kind}, local to this machine{synced if service else ''}"
    if not mount.known:
        return f"{mount.kind}, an unknown type, so treated as a shared mount whose locks are not"
    locks = "are" if mount.shares_locks else "may not be"
    return (
        f"{mount.kind}, a shared mount whose locks {locks} seen by other machines. "
        "Only this machine is tested. A registry for several machines needs PostgreSQL"
    )


def _listing(area: Path) -> str:
    _require(listing.shows_this_process(), "it does not show this process, so no takeover")
    with live_claim(area, _TOOL) as holder:
        seen = listing.find(holder.pid or 0)
    shown = seen is not None and seen.birth is not None and runs_tool(seen.argv or (), _TOOL)
    _require(shown, "it does not show a second process with its start time and command")
    return "shows this process, and a second one with its command"


def _exclusion(area: Path) -> str:
    with live_claim(area, _TOOL) as holder:
        _require(is_locked(str(holder.marker)), "a second process's lock does not show")
        _require(_is_refused(area), "a claim was granted while a second process held it")
    _require(not holders(area), "a run that ended left its marker")
    return "a second process's claim keeps this one out"


def _deletion(area: Path) -> str:
    with live_claim(area, _TOOL) as holder:
        try:
            holder.marker.unlink()
        except PermissionError:
            return "a held marker cannot be deleted"
        _require(_is_refused(area), "deleting the marker let a second run in")
    return "deleting a held marker lets nobody in"


def _release_after_kill(area: Path) -> str:
    marker = _killed_holders_marker(area)
    _require(_soon(lambda: not is_locked(marker)), "a killed process's lock is still held")
    return "a killed process's lock is freed"


def _takeover(area: Path) -> str:
    _killed_holders_marker(area)
    _soon(lambda: all(holder.state != "live" for holder in holders(area)))
    with contextlib.redirect_stderr(None), claim_area(area, _TOOL) as claim:
        _require(claim.took_over is not None, "a killed run's marker had gone")
    return "a killed run's marker is taken over"


def _sync(folder: Path) -> str:
    timings = []
    for _ in range(_SYNCS):
        with open(folder / "sync", "ab") as file:
            file.write(os.urandom(4096))
        began = time.perf_counter()
        sync_file(folder / "sync")
        timings.append(time.perf_counter() - began)
    return f"{statistics.median(timings) * 1000:.2f} ms, which each recorded result waits for"


def _sqlite(folder: Path) -> str:
    Registry(folder, items=["one"]).close()
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as connection:
        (mode,) = connection.execute("PRAGMA journal_mode").fetchone()
    safe = mode == "delete" or (mode == "wal" and mount_of(str(folder)).local)
    _require(safe, f"SQLite {sqlite3.sqlite_version} uses journal mode {mode}, unsafe here")
    journal = "write-ahead log" if mode == "wal" else "rollback journal"
    return f"version {sqlite3.sqlite_version}, journal mode {mode} ({journal})"


def _reservation(folder: Path) -> str:
    with Registry(folder, items=["one"]) as registry, contextlib.redirect_stderr(None):
        with second_process(_TOOL, _RESERVE, location=folder) as second:
            _require(not _completes(registry), "an item was given to two workers at once")
            second.kill()
        _require(_soon(lambda: _completes(registry)), "a killed worker's item did not come back")
        statuses = [attempt.status for attempt in registry.history()]
        whole = statuses == ["abandoned", "completed"] and registry.verify().ok
        _require(whole, "the history does not hold the kill and then the result")
    return "an item goes to one worker, and comes back when that worker is killed"


def _job_objects(folder: Path) -> str:
    note = folder / "pid"
    with second_process(_TOOL, _WRAP, script=_LEAVE, note=str(note)) as second:
        _require(second.answer == 0, f"a command in a job ended with status {second.answer}")
        pid = int(note.read_text())
        _require(
            _soon(lambda: listing.find(pid) is None),
            "a command's child outlived its job, as those of Microsoft Store Python do, so it "
            "could run beside the next run. Install a Python that is not from the Store",
        )
    return (
        "this Python's children end with their command. Note that `taskkill /f` gives status 1, "
        "which `--score exit` records as a failure"
    )


_CHECKS: dict[str, Callable[[Path], str]] = {
    "mount": _mount,
    "process listing": _listing,
    "exclusion": _exclusion,
    **({"deletion": _deletion} if anchors.OUTLASTS_DELETION else {}),
    "release after a kill": _release_after_kill,
    "takeover": _takeover,
    **({"job objects": _job_objects} if wrapping.ENDS_DESCENDANTS else {}),
    "sync": _sync,
    "SQLite": _sqlite,
    "reservation": _reservation,
}


def _require(held: bool, otherwise: str) -> None:
    if not held:
        raise _Failed(otherwise)


def _soon(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _TIMEOUT_S
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return met


def _killed_holders_marker(area: Path) -> str:
    with second_process(_TOOL, CLAIM, area=area, tool=_TOOL, paths={}) as second:
        second.kill()
    return str(second.answer.marker)


def _is_refused(area: Path) -> bool:
    try:
        claim_area(area, _TOOL).release()
    except AreaHeld:
        return True
    return False


def _completes(registry: Registry) -> bool:
    try:
        registry.reserve().complete(1)
    except PoolBusy:
        return False
    return True


def _removed(folder: Path) -> bool:
    shutil.rmtree(folder, ignore_errors=True)
    return not folder.exists()
