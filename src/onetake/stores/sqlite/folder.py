"""Whether this account, on this machine, may open the embedded store in a folder."""

import contextlib
import json
import os
import zlib
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.jsontext import encode
from onetake.ledger.records import FORMAT
from onetake.ledger.views import no_registry
from onetake.stores.worker_locks import WorkerLocks
from onetake.system.machine import boot_id, host, machine_id
from onetake.system.storage.durable import (
    can_write,
    exists,
    make_durable_folder,
    names_in,
    write_whole,
)
from onetake.system.storage.mounts import Mount, sync_service

DATABASE = "registry.db"
DRAFT = ".draft"
_MADE_BEFORE_THE_DATABASE = {"registry.gate", "machine.json", "workers", DRAFT}


def prepare(folder: Path, *, create: bool) -> None:
    """Make the folder if that is wanted, and refuse an account that could only do harm."""
    database = folder / DATABASE
    if folder.is_file():
        hint = f"Give its folder, {folder.parent}." if folder.name == DATABASE else "Name a folder."
        raise InputError(f"{folder} is a file, and a registry is a folder. {hint}", path=folder)
    if not exists(database):
        if exists(folder / "events.jsonl"):
            raise InputError(
                f"{folder} is an export, not a registry. `onetake restore` makes a registry of it.",
                path=folder,
            )
        if not create:
            raise no_registry(str(folder))
        make_durable_folder(folder)
    # Even a reader makes -wal and -shm files, and ones that it owns would lock the owner out.
    for path in (folder, database):
        if exists(path) and not can_write(path):
            raise StorageError(
                f"this account cannot write {path}. Ask the owner for write access.",
                path=path,
            )


def ignore_in_git(folder: Path) -> None:
    """Have git ignore a new registry, unless its folder is one that the user keeps files in."""
    if _MADE_BEFORE_THE_DATABASE.issuperset(names_in(folder)) and not folder.samefile(os.curdir):
        text = b"# A live database does not belong in git. Commit an export: onetake export\n*\n"
        write_whole(folder / ".gitignore", text, draft_name=DRAFT)


def admit_machine(folder: Path, mount: Mount, workers: WorkerLocks) -> bool:
    """Let one machine at a time use a shared mount, and say whether it has just changed hands.

    A machine that sees the folder as local signs too: it may be the host of a VM that does not.
    Call it inside the gate.
    """
    path = folder / "machine.json"
    mine = {"format": FORMAT, "machine": machine_id(), "host": host(), "local": mount.local}
    text = (encode(mine) + "\n").encode()
    if not exists(path):
        # Exclusively, since the gate may not reach the other machine.
        with contextlib.suppress(FileExistsError), open(path, "xb") as file:
            file.write(text)
    found = path.read_bytes()
    if found == text:
        return False
    try:
        theirs = dict(json.loads(found))
    except (ValueError, TypeError):
        theirs = {"local": True}
    is_foreign = theirs.get("machine") != mine["machine"]
    if is_foreign and (service := sync_service(str(folder))):
        raise StorageError(
            f"the registry at {folder} is used by another machine ({theirs.get('host')}), and "
            f"{service} syncs it. Each machine would get a first attempt, and one's results would "
            "overwrite the other's. Share an export (`onetake export`) instead. If that machine "
            f"has stopped using it for good, and all is synced, delete {path}.",
            path=path,
        )
    if is_foreign and not (mount.local and theirs.get("local")):
        # A file server's own locks are not those that it keeps for its clients.
        sees_their_locks = mount.reach == "network" and not theirs.get("local")
        if not sees_their_locks or workers.strangers():
            way_out = f"If that machine has stopped using it for good, delete {path}."
            raise _in_use(folder, theirs.get("host"), way_out)
        names = {name.removesuffix(".lock") for name in names_in(folder / "workers")}
        if workers.absent(names) != names:
            way_out = "Otherwise try again once the workers on that machine have ended."
            raise _in_use(folder, theirs.get("host"), way_out)
    write_whole(path, text, draft_name=DRAFT)
    return True


def _in_use(folder: Path, other_host: object, way_out: str) -> StorageError:
    return StorageError(
        f"the registry at {folder} is used by another machine ({other_host}) through a network or "
        "shared mount, where two machines could corrupt it. For several machines use PostgreSQL "
        f"(postgresql://...). {way_out}",
        path=folder / "machine.json",
    )


def view_of(folder: Path, mount: Mount) -> str:
    """Empty where locks reach everyone. Otherwise it names this one mount in this one boot."""
    if mount.shares_locks:
        return ""
    devices = (path.stat().st_dev for path in (folder, *folder.parents) if os.path.exists(path))
    return f"{zlib.crc32(f'{boot_id()}/{next(devices, 0)}'.encode()):08x}"


def admit_view(folder: Path, mount: Mount, workers: WorkerLocks) -> None:
    """Refuse while the registry is open where our locks do not reach, as on this machine's clone.

    Each side shows itself before it looks, so of two that come at once at least one is refused.
    """
    signs = []
    if not mount.shares_locks:
        workers.enlist()
    # On a file system that is merely unknown, there may be no other way to reach a log.
    if not mount.shares_locks and mount.known:
        signs = [str(folder / name) for name in names_in(folder) if name == f"{DATABASE}-wal"]
    for sign in [*workers.strangers(), *signs]:
        mend = "delete" if sign.endswith(".lock") else "open it once on its own disk, to clear"
        raise StorageError(
            f"the registry at {folder} is open through another mount or on another machine, whose "
            "locks cannot be seen from here. For several machines use PostgreSQL "
            f"(postgresql://...). If that run has ended for good, {mend} {sign}.",
            path=sign,
        )
