"""The child's side of tests/support/crashes.py. It imports little, because it starts very often.

A profile hook sees each call into C just before it is made, so the product needs no hooks.
"""

import ast
import contextlib
import errno
import gc
import io
import json
import os
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.length import SOAK

_OS_CALLS = """
    access chmod close fchmod fdatasync fstat fsync ftruncate link listdir lseek lstat mkdir open
    pread pwrite read readlink remove rename replace rmdir scandir stat symlink unlink write
"""
_FUNCTIONS = {
    **dict.fromkeys(("posix", "nt"), frozenset(_OS_CALLS.split())),
    **dict.fromkeys(("io", "_io"), frozenset({"open"})),
    "fcntl": {"fcntl", "flock"},
    "msvcrt": {"get_osfhandle"},  # stands for LockFileEx, as the hook cannot see ctypes calls
    "_sqlite3": {"connect"},
}
_FILE_METHODS = {
    "read",
    "readline",
    "write",
    "writelines",
    "flush",
    "truncate",
    "close",
    "__exit__",
}
_DATABASE_METHODS = {"execute", "executemany", "executescript", "commit", "rollback", "close"}
_READS = {"access", "fstat", "listdir", "lstat", "pread", "read", "readline", "scandir", "stat"}
_SQLITE_ERRORS = {
    "ENOSPC": ("database or disk is full", "SQLITE_FULL", 13),
    "EIO": ("disk I/O error", "SQLITE_IOERR", 10),
}


def kind_of_step(function):
    """`file`, `database`, or None for a call that is no step."""
    owner, name = getattr(function, "__self__", None), function.__name__
    if name in _FUNCTIONS.get(function.__module__, ()):
        return "database" if function.__module__ == "_sqlite3" else "file"
    if name in _FILE_METHODS and isinstance(owner, io.IOBase):
        in_memory = isinstance(owner, io.StringIO | io.BytesIO)
        return None if in_memory or owner in (sys.stdout, sys.stderr) else "file"
    if name in _DATABASE_METHODS and any(c.__module__ == "sqlite3" for c in type(owner).__mro__):
        return "database"
    return None


def is_round_trip(frame):
    return frame.f_code.co_name == "execute" and frame.f_globals["__name__"] == "psycopg.cursor"


def error_for(fault, kind):
    if fault == "Ctrl-C":
        return KeyboardInterrupt()
    if kind == "file":
        return OSError(getattr(errno, fault), os.strerror(getattr(errno, fault)))
    message, name, code = _SQLITE_ERRORS[fault]
    error = sys.modules["sqlite3"].OperationalError(message)
    error.sqlite_errorname, error.sqlite_errorcode = name, code
    return error


class Saboteur:
    def __init__(self, fault, step, note):
        self.fault, self.steps_left, self.note = fault, step, note
        self.last_name, self.last_places = None, []

    @contextlib.contextmanager
    def sabotaged(self):
        sys.setprofile(self._watch)
        try:
            yield
        finally:
            sys.setprofile(None)

    def _watch(self, frame, event, function):
        if event == "call" and self.fault == "kill" and is_round_trip(frame):
            self._step(frame.f_back, "a round trip", "database")
        if not event.startswith("c_") or "importlib._" in frame.f_code.co_filename:
            return
        # A close that reports an error has closed all the same, so that one fails afterwards.
        closing = self.fault != "kill" and function.__name__ in ("close", "__exit__")
        afterwards = closing or self.fault == "Ctrl-C"
        if event != ("c_return" if afterwards else "c_call"):
            return
        if (kind := kind_of_step(function)) and not self._repeats(frame, function.__name__):
            self._step(frame, function.__name__, kind)

    def _repeats(self, frame, name):
        """Whether striking this step would show what striking the one before it did."""
        if SOAK:
            return False
        after_a_read, self.last_name = self.last_name in _READS, name
        place = []
        while frame:
            place.append((frame.f_code, frame.f_lasti))
            frame = frame.f_back
        before, self.last_places = self.last_places, [*self.last_places[-1:], place]
        looping = before == [place, place] and (name in _READS or name == "execute")
        return looping or (after_a_read and self.fault == "kill")

    def _step(self, frame, name, kind):
        self.steps_left -= 1
        if self.steps_left:
            return
        where = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        self.note.write_text(f"{name} in {frame.f_code.co_name} at {where}")
        if self.fault == "kill":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        if self.fault == "meddling":
            from tests.support import meddling

            for way in meddling.WAYS:
                way("results")
            meddling.visit("results")
            return
        raise error_for(self.fault, kind)


def requests(can_fork):
    """Yield in a fresh process for each line of stdin, and print that process's exit status."""
    while line := sys.stdin.readline():
        if not can_fork or (pid := os.fork()) == 0:
            yield json.loads(line)
            return
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


def main(source, fault):
    tree, names = ast.parse(source), {"__name__": "__main__"}
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), "<imports>", "exec"), names)
    gc.freeze()  # or each run would copy every page as it ends
    for step, folder, notes, arguments in requests(hasattr(os, "fork")):
        os.chdir(folder)
        sys.argv[1:] = arguments
        for fd, name in ((1, "out"), (2, "err")):
            with open(Path(notes, name), "wb") as file:
                os.dup2(file.fileno(), fd)
        names["sabotaged"] = Saboteur(fault, step, Path(notes, "step")).sabotaged
        exec(compile(tree, "<code>", "exec"), names)


if __name__ == "__main__":
    main(*sys.argv[1:])
