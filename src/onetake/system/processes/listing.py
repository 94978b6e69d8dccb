"""The process listing. Looking never sends a signal: on Windows even signal 0 is a Ctrl-C."""

import functools
import os
import sys


class Process:
    """A process that has not ended. A field that this account may not read is None.

    `birth` tells it from the earlier and later owners of its pid, whatever the wall clock does.
    """

    def __init__(self, birth: str | None, argv: tuple[str, ...] | None) -> None:
        self.birth, self.argv = birth, argv


def own_identity() -> tuple[str, str | None]:
    """The namespace in which this process's pid has its meaning, and this process's birth."""
    return _identity(os.getpid())  # asked by pid, because a forked child inherits the cache


if sys.platform == "linux":
    # Positions in /proc/PID/stat, counted from the field after the name, and two of its flags.
    _STATE, _FLAGS, _THREADS, _START_TICKS = 0, 6, 17, 19
    _EXITING, _KERNEL_THREAD = 0x4, 0x200000

    def find(pid: int) -> Process | None:
        """The process with this pid, or None if there is none or only its zombie."""
        try:
            fields = _stat(pid)
        except OSError:
            return Process(None, None) if _exists(pid) else None
        flags = int(fields[_FLAGS])
        if (fields[_STATE] in "ZX" or flags & _EXITING) and int(fields[_THREADS]) <= 1:
            return None
        return Process(fields[_START_TICKS], () if flags & _KERNEL_THREAD else _argv(pid))

    def shows_this_process() -> bool:
        """False where /proc is missing, or belongs to another pid namespace."""
        try:
            return os.readlink("/proc/self") == str(os.getpid()) and bool(_stat(os.getpid()))
        except OSError:
            return False

    @functools.lru_cache(maxsize=1)
    def _identity(_pid: int) -> tuple[str, str | None]:
        # A time namespace shifts the start ticks that its members read.
        links = [f"/proc/self/ns/{kind}" for kind in ("pid", "time")]
        try:
            namespace = " ".join(os.readlink(link) for link in links if os.path.islink(link))
            return namespace, _stat("self")[_START_TICKS]
        except OSError:
            return "", None

    def _stat(pid: int | str) -> list[str]:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].decode().split()  # the name may hold anything
        if len(fields) <= _START_TICKS:
            raise ProcessLookupError(pid)
        return fields

    def _argv(pid: int) -> tuple[str, ...] | None:
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                line = os.fsdecode(file.read()).rstrip("\0")
        except OSError:
            return None
        return tuple(line.split("\0")) if line else None

    def _exists(pid: int) -> bool:
        """Also true of the other accounts' processes that the `hidepid` option hides."""
        try:
            os.getpgid(pid)
        except (ProcessLookupError, OverflowError):
            return False
        except PermissionError:
            pass
        return True

else:

    def find(pid: int) -> Process | None:
        """The process with this pid, or None if there is none or only its zombie."""
        import psutil

        try:
            seen = psutil.Process(pid).as_dict(["status", "create_time", "cmdline"])
        except (psutil.NoSuchProcess, OverflowError):
            return None
        except (psutil.Error, OSError):
            return Process(None, None)
        if seen["status"] in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return None
        # These kernels note the time once, as the process starts, and never correct it.
        birth = f"{seen['create_time']:.3f}" if seen["create_time"] else None
        return Process(birth, tuple(seen["cmdline"] or ()) or None)

    def shows_this_process() -> bool:
        """False where a sandbox hides the listing."""
        process = find(os.getpid())
        return process is not None and process.birth is not None

    @functools.lru_cache(maxsize=1)
    def _identity(pid: int) -> tuple[str, str | None]:
        process = find(pid)
        return "", process.birth if process else None
