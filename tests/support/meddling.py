"""What a worker's own program may do to its registry's files, as a backup or an upload does.

On POSIX systems each of these drops the locks that SQLite holds for that process.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

# Opens and closes the database as any program with SQLite in it does, past the gate.
_VISIT = """
import contextlib, sqlite3, sys
with contextlib.closing(sqlite3.connect(sys.argv[1], timeout=0)) as connection:
    with contextlib.suppress(sqlite3.OperationalError):  # it is locked
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
"""


def read(folder):
    for path in Path(folder).rglob("*"):
        with contextlib.suppress(OSError):  # it is a folder, is gone, or on Windows is locked
            path.read_bytes()


def copy(folder):
    """Beside the folder, so that what a kill leaves goes with the test's own files.

    Under other names, or half a copy would be checked as a registry.
    """
    with (
        tempfile.TemporaryDirectory(dir=Path(folder).parent) as backup,
        contextlib.suppress(OSError),
    ):
        shutil.copytree(
            folder, backup, dirs_exist_ok=True, copy_function=lambda a, b: shutil.copy(a, f"{b}~")
        )


def archive(folder):
    with contextlib.suppress(OSError), tarfile.open(os.devnull, "w") as tar:
        tar.add(folder, "registry")


WAYS = (read, copy, archive)


def at_random_moments(folder, rng, mean_pause_s):
    """Meddle from a thread until the process ends, so in the middle of transactions too."""

    def meddle():
        while True:
            time.sleep(rng.expovariate(1 / mean_pause_s))
            rng.choice(WAYS)(folder)

    threading.Thread(target=meddle, daemon=True).start()


def visit(folder):
    """Have another process open and close the database. If it can, it deletes the log."""
    subprocess.run([sys.executable, "-IS", "-c", _VISIT, Path(folder, "registry.db")], check=True)
