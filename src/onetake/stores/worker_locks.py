"""Who is alive, in the embedded store: a worker holds a lock file, and free or missing is dead."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from onetake.ledger.lifecycle import new_id
from onetake.system.locks.file_locks import LockFile, is_locked
from onetake.system.storage.durable import make_subfolder, names_in

_ID_LENGTH = 16


class WorkerLocks:
    """A worker's name begins with its `view`: all who share a view see each other's locks."""

    def __init__(self, folder: Path, view: str) -> None:
        self._folder = folder
        self._view = view
        self._file: LockFile | None = None
        self._name = ""

    @property
    def name(self) -> str | None:
        """This process's worker, once it has enlisted. A forked child has none."""
        return self._name if self.fd is not None else None

    @property
    def fd(self) -> int | None:
        return self._file.fd if self._file and self._file.fd >= 0 else None

    def visible_name(self) -> str | None:
        """`name`, unless someone has deleted its file."""
        return self._name if self.name and os.access(self._path(self._name), os.F_OK) else None

    def enlist(self, name: str | None = None) -> str:
        """Become a worker. Call it inside the gate, so that no sweep finds the file unlocked."""
        make_subfolder(self._folder)
        for dead in self.absent(self._listed(visible=True)):
            self._remove(dead)
        name = name or self.name or f"{self._view}{new_id()}"
        file = LockFile(self._path(name), os.O_RDWR | os.O_CREAT | os.O_EXCL)
        file.lock(lambda _: True)
        if self._file:
            self._file.close()
        self._file, self._name = file, name
        return name

    def names(self) -> list[str]:
        return self._listed(visible=True)

    def shown(self) -> list[str]:
        """Everyone who has a file, of any view."""
        return [*self._listed(visible=True), *self._listed(visible=False)]

    def strangers(self) -> list[str]:
        """The files of workers whose locks cannot be seen from here."""
        return [self._path(name) for name in self._listed(visible=False)]

    def absent(self, workers: Iterable[str]) -> set[str]:
        return {name for name in workers if name != self.name and not self._may_be_alive(name)}

    def close(self) -> None:
        if self._file is not None and self.name is not None:
            self._file.close()
            if not self._may_be_alive(self._name):  # a guardian may still share the lock
                self._remove(self._name)

    def _listed(self, *, visible: bool) -> list[str]:
        names = (name[:-5] for name in names_in(self._folder) if name.endswith(".lock"))
        return [name for name in names if (name[:-_ID_LENGTH] == self._view) == visible]

    def _may_be_alive(self, name: str) -> bool:
        try:
            return is_locked(self._path(name))
        except PermissionError:  # another account's, or on Windows, just being deleted
            return True

    def _remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._path(name))

    def _path(self, name: str) -> str:
        # A restored history may hold any text as a worker's name.
        return f"{self._folder}{os.sep}{name if name.isalnum() else 'unknown'}.lock"
