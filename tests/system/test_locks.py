import _thread
import os
import threading

import pytest

from onetake import StorageError
from onetake.system.locks import file_locks as locks
from onetake.system.locks.file_locks import LockFile, is_locked
from onetake.system.locks.lock_watch import watching
from tests.support.processes import WINDOWS, posix_only, python, until

HOLD = """
    import os, sys
    from onetake.system.locks.file_locks import LockFile
    file = LockFile("lock", os.O_RDWR | os.O_CREAT)
    print(file.try_lock())
    exec(input())
"""


@pytest.fixture
def other(spawn):
    """A process that holds the file `lock`."""
    child = spawn(python(HOLD))
    assert child.hear() == "True"
    return child


@pytest.fixture(params=["with a thread", "when no thread can start"])
def _either_way(request, monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    if request.param != "with a thread":
        monkeypatch.setattr(_thread, "start_new_thread", refuse)


def opened():
    return LockFile("lock", os.O_RDWR | os.O_CREAT)


def test_a_lock_keeps_others_out_until_its_process_is_killed(other):
    with opened() as file:
        assert (file.try_lock(), file.try_lock(shared=True), is_locked("lock")) == (0, 0, 1)
        other.crash()
        until(file.try_lock)


def test_two_openings_in_one_process_keep_each_other_out_but_lookers_share():
    with opened() as first, opened() as second:
        assert first.try_lock(shared=True)
        assert not is_locked("lock")
        assert not second.try_lock()
        first.unlock()
        assert second.try_lock()
        assert is_locked("lock")


def test_a_locked_file_can_be_read_by_many_threads_at_once():
    with opened() as file:
        os.write(file.fd, b"record")
        file.try_lock()
        seen = set()
        threads = [
            threading.Thread(target=lambda: seen.update(file.read(9) for _ in range(300)))
            for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert seen == {b"record"}


@pytest.mark.usefixtures("_either_way")
def test_waiting_ends_with_the_lock(other):
    with opened() as file:
        assert file.lock(lambda _: other.kill() or True)
        assert is_locked("lock")


@pytest.mark.usefixtures("_either_way")
def test_a_wait_that_was_given_up_keeps_nothing(other):
    file = opened()
    assert not file.lock(lambda _: False)
    other.crash()
    until(lambda: file.fd < 0 and not is_locked("lock"))


@posix_only("fork")
def test_a_forked_child_has_closed_its_copy_and_not_unlocked_it(other):
    other.say("os.wait() if os.fork() else (print(file.fd), os._exit(0)); print('ended'); input()")
    assert [other.hear(), other.hear()] == ["-1", "ended"]
    assert is_locked("lock")


def test_a_missing_file_is_not_locked():
    assert not is_locked("missing")


@pytest.mark.skipif(not WINDOWS, reason="only Windows has these errors")
@pytest.mark.parametrize(
    ("winerror", "error"), [(1, StorageError), (50, StorageError), (5, OSError)]
)
def test_a_windows_drive_without_locks_is_named_as_such(monkeypatch, winerror, error):
    def refuse(*_, **__):
        raise OSError(0, "refused", None, winerror)

    monkeypatch.setattr(locks, "lock_descriptor", refuse)
    with LockFile("lock", os.O_RDWR | os.O_CREAT) as file, pytest.raises(error) as caught:
        file.try_lock()
    assert ("has no file locks" in str(caught.value)) == (error is StorageError)


def test_ctrl_c_as_a_watch_starts_leaves_no_thread_on_a_closed_file(other, monkeypatch):
    start, started, failures = threading.Thread.start, [], []

    def interrupted(thread):
        started.append(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading, "excepthook", failures.append)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted)
        with pytest.raises(KeyboardInterrupt):
            watching(["lock"], print, may_keep_open=True).__enter__()
    start(started[0])  # it gets its first turn only after the interrupt
    started[0].join()
    assert failures == []

    woken = threading.Event()
    with watching(["lock"], woken.set, may_keep_open=True) as is_watched:
        other.crash()
        assert (is_watched, woken.wait(60)) == (True, True)
