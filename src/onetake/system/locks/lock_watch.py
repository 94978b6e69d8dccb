"""Being woken when another process lets go of a file's lock."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from onetake.system.locks.file_locks import LockFile, is_locked, lock_descriptor
from onetake.system.processes.forks import on_fork

Wake = Callable[[], object]

_POLL_S = 0.01

# A blocked request cannot be withdrawn, so all waits on one file share a thread.
_watches: dict[tuple[int, int], set[Wake]] = {}
_changing = threading.Lock()


@contextlib.contextmanager
def watching(paths: Iterable[str], wake: Wake, *, may_keep_open: bool = False) -> Iterator[bool]:
    """Within the block, another thread calls `wake` when any of the files is unlocked.

    Yields False if one is not locked, or cannot be watched. Blocking needs the file open, and on
    Windows its holder then cannot delete it. So there it is polled, unless we `may_keep_open`.
    """
    blocks, joined, all_locked = may_keep_open or sys.platform != "win32", [], True
    try:
        try:
            for path in paths:
                if all_locked := all_locked and is_locked(path):
                    joined.append(_join(path, wake, blocks))
        except (OSError, RuntimeError):  # it has just gone, or no thread can be started
            all_locked = False
        yield all_locked
    finally:
        with _changing:
            for wakes in joined:
                wakes.discard(wake)


def _join(path: str, wake: Wake, blocks: bool) -> set[Wake]:
    with contextlib.ExitStack() as unless_kept, _changing:
        file = unless_kept.enter_context(LockFile(path, os.O_RDONLY))
        seen = os.fstat(file.fd)
        if (key := (seen.st_dev, seen.st_ino)) not in _watches:
            wakes: set[Wake] = set()
            threading.Thread(target=_watch, args=(file, key, wakes, blocks), daemon=True).start()
            if blocks:
                unless_kept.pop_all()
            _watches[key] = wakes
        _watches[key].add(wake)
        return _watches[key]


def _watch(file: LockFile, key: tuple[int, int], wakes: set[Wake], blocks: bool) -> None:
    if sys.platform != "win32":
        import signal

        # A signal that lands here would neither wake the waiter nor reach `hold`'s command.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    with _changing:
        if _watches.get(key) is not wakes:  # Ctrl-C came while this thread was being started
            file.close()
            return
    try:
        if blocks:
            lock_descriptor(file.fd, shared=True, block=True)
        while not blocks and _is_awaited(key) and is_locked(file.path):
            time.sleep(_POLL_S)
    except OSError:
        time.sleep(5 * _POLL_S)  # a mount that cannot block is polled
    with _changing:
        waiting = list(_watches.pop(key))
        file.close()  # only now may another file get its number
    for wake in waiting:
        wake()


def _is_awaited(key: tuple[int, int]) -> bool:
    with _changing:
        return bool(_watches.get(key))


def _forget() -> None:
    _watches.clear()
    _changing.release()


on_fork(before=_changing.acquire, in_parent=_changing.release, in_child=_forget)
