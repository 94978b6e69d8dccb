"""The process that outlives a killed runner just long enough to kill what the runner started.

It holds the worker's lock, so the runner's items stay reserved until their processes are gone.
It is run as a script and imports nothing of onetake's, so that it starts quickly.

The runner writes a line to its stdin at each step in the life of a child. `mark` is a value that
only this child and its descendants have in their environment.

    ? mark      it is about to be started
    + mark pid  it leads process group `pid`
    - mark      its whole group is gone
"""

import sys

assert sys.platform != "win32"

import os
import signal
import time
from collections.abc import Collection

_BATCH_S = 0.01  # waking up for every line would take time from short commands
_SEARCH_S = 1.0


def signal_group(group: int, signum: int) -> bool:
    """Signal a process group, and say whether there was anything in it to signal."""
    try:
        os.killpg(group, signum)
    except (ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        return False
    return True


def group_runs(group: int) -> bool:
    """Whether a group has a process that is not a zombie. Some containers never reap those."""
    if not signal_group(group, 0):
        return False
    if not os.path.exists("/proc/self/stat"):
        return True
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                state, _, its_group, *_ = file.read().rpartition(b")")[2].split()
        except (OSError, ValueError):
            continue
        if int(its_group) == group and state not in b"ZX":
            return True
    return False


def kill_groups(groups: Collection[int]) -> None:
    """Return once nothing runs in these groups. Their members are not ours to `wait` for."""
    pause_s = 0.001
    while groups := [g for g in groups if signal_group(g, signal.SIGKILL) and group_runs(g)]:
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.5)


def _groups_marked(marks: set[str]) -> set[int]:
    """Find children that the runner had no time to report. One may still be in mid-exec."""
    import psutil

    groups = set()
    deadline = time.monotonic() + _SEARCH_S
    while marks and time.monotonic() < deadline:
        for pid in psutil.pids():
            try:
                if found := marks.intersection(psutil.Process(pid).environ().values()):
                    groups.add(os.getpgid(pid))
                    marks = marks - found
            except (psutil.Error, OSError):
                continue
        time.sleep(_BATCH_S)
    return groups


def main() -> None:
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, signal.SIG_IGN)  # a batch system signals every process of a job
    children: dict[str, int | None] = {}
    unfinished = b""
    while news := os.read(0, 1 << 16):
        *lines, unfinished = (unfinished + news).split(b"\n")
        for line in lines:
            step, mark, *pid = line.decode().split()
            if step == "-":
                children.pop(mark, None)
            else:
                children[mark] = int(pid[0]) if pid else None
        time.sleep(_BATCH_S)
    kill_groups([group for group in children.values() if group])
    if unreported := {mark for mark, group in children.items() if group is None}:
        kill_groups(_groups_marked(unreported))


if __name__ == "__main__":
    main()
