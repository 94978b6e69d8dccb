"""Each child runs in a job object of its own, which Windows kills when this process dies."""

import sys

assert sys.platform == "win32"

import ctypes
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from ctypes import wintypes
from functools import partial
from typing import Any

import psutil

from onetake.system.processes.batch_files import windows_command

_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_PROCESS_TERMINATE, _PROCESS_SET_QUOTA = 0x1, 0x100
_EMPTYING_S = 10.0


class _Limits(ctypes.Structure):
    _fields_ = (
        ("UserTimeLimits", ctypes.c_int64 * 2),
        ("LimitFlags", wintypes.DWORD),
        ("WorkingSetSizes", ctypes.c_size_t * 2),
        ("ActiveProcessLimit", wintypes.DWORD),
        ("Affinity", ctypes.c_size_t),
        ("Classes", wintypes.DWORD * 2),
        ("IoCounters", ctypes.c_uint64 * 6),
        ("MemoryLimitsAndPeaks", ctypes.c_size_t * 4),
    )


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("Times", ctypes.c_int64 * 4),
        ("TotalPageFaultCount", wintypes.DWORD),
        ("TotalProcesses", wintypes.DWORD),
        ("ActiveProcesses", wintypes.DWORD),
        ("TotalTerminatedProcesses", wintypes.DWORD),
    )


def _function(name: str, returns: Any, *takes: Any) -> Any:
    def check(answer: int | None, *_: object) -> Any:
        if not answer:
            raise ctypes.WinError(ctypes.get_last_error())
        return answer

    function = getattr(_kernel32, name)
    function.restype, function.argtypes, function.errcheck = returns, takes, check
    return function


_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_BOOL, _DWORD, _HANDLE, _POINTER = wintypes.BOOL, wintypes.DWORD, wintypes.HANDLE, ctypes.c_void_p
_create = _function("CreateJobObjectW", _HANDLE, _POINTER, _POINTER)
_set = _function("SetInformationJobObject", _BOOL, _HANDLE, _DWORD, _POINTER, _DWORD)
_query = _function("QueryInformationJobObject", _BOOL, _HANDLE, _DWORD, _POINTER, _DWORD, _POINTER)
_assign = _function("AssignProcessToJobObject", _BOOL, _HANDLE, _HANDLE)
_terminate = _function("TerminateJobObject", _BOOL, _HANDLE, _DWORD)
_open_process = _function("OpenProcess", _HANDLE, _DWORD, _BOOL, _DWORD)
_close = _function("CloseHandle", _BOOL, _HANDLE)


class Job:
    """Processes that die together, at the latest when this process does."""

    def __init__(self) -> None:
        self._using = threading.Lock()
        self._handle = _create(None, None)
        limits = _Limits(LimitFlags=_KILL_ON_JOB_CLOSE)
        _set(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))

    def start(
        self, argv: Sequence[str], variables: Mapping[str, str], flags: int = 0, **streams: Any
    ) -> subprocess.Popen[bytes]:
        """`Popen`, but the process is in the job before it can start another."""
        env, flags = {**os.environ, **variables}, flags | _CREATE_SUSPENDED
        process = subprocess.Popen(windows_command(argv), env=env, creationflags=flags, **streams)
        try:
            handle = _open_process(_PROCESS_TERMINATE | _PROCESS_SET_QUOTA, False, process.pid)
            try:
                _assign(self._handle, handle)
            finally:
                _close(handle)
            psutil.Process(process.pid).resume()
        except BaseException:
            process.kill()
            process.wait()
            raise
        return process

    def kill(self) -> None:
        """Begin to end every process in the job."""
        with self._using:
            if self._handle:
                _terminate(self._handle, 1)

    def close(self) -> None:
        """End every process in the job, and wait until they are gone. May be repeated."""
        self.kill()
        with self._using:
            if self._handle:
                deadline = time.monotonic() + _EMPTYING_S
                while self._active() and time.monotonic() < deadline:
                    time.sleep(0.002)
                _close(self._handle)
                self._handle = None

    def _active(self) -> int:
        counts = _Accounting()
        _query(self._handle, _ACCOUNTING, ctypes.byref(counts), ctypes.sizeof(counts), None)
        return int(counts.ActiveProcesses)


class Child:
    """A command and all that it starts."""

    def __init__(
        self, process: subprocess.Popen[bytes], job: Job, forget: Callable[[], None]
    ) -> None:
        self._process = process
        self._job = job
        self._forget = forget

    def wait(self) -> int:
        """The command's exit status, once it has ended and its leftovers have been killed."""
        status = self._process.wait()
        self._job.close()
        self._forget()
        return status

    def stop(self, *, interrupt: bool) -> bool:
        """Kill it all: Windows has no gentle signal for a tree. False if it has already ended."""
        if self._process.poll() is not None:
            return False
        self._job.kill()
        return True


class Children:
    """Starts children, from any thread."""

    def __init__(self, lifeline: int | None, grace_s: float = 0) -> None:
        self._starting = threading.Lock()
        self._jobs: set[Job] = set()
        self._closed = False

    def start(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        streams: tuple[int | None, int | None, int | None],
        *,
        take_terminal: bool = False,
    ) -> Child:
        """Run `argv` without a shell, in our console, with `variables` added to our environment."""
        stdin, stdout, stderr = streams
        # Ctrl-C is for us alone. A command that died of it could pass for a result.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        with self._starting:
            if self._closed:
                raise ChildProcessError("the run is over")
            job = Job()
            try:
                process = job.start(
                    argv, variables, flags, stdin=stdin, stdout=stdout, stderr=stderr
                )
            except BaseException:
                job.close()
                raise
            self._jobs.add(job)
        return Child(process, job, partial(self._jobs.discard, job))

    def close(self) -> None:
        """Kill whatever is left, and wait until it is gone."""
        with self._starting:
            self._closed = True
        for job in self._jobs.copy():
            job.close()


def describe_status(status: int) -> str:
    """`exit status 3`. A crash's code is known by its hexadecimal form."""
    return f"exit status {status:#x}" if status > 0xFFFF else f"exit status {status}"
