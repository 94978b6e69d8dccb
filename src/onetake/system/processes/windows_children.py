"""Each child runs in a job object of its own, which Windows kills when this process dies."""

import sys

assert sys.platform == "win32"

import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from onetake.system.processes.batch_files import windows_command
from onetake.system.processes.windows_jobs import Job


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

    def __init__(self, lifeline: int | None) -> None:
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
        command = windows_command(argv)
        with self._starting:
            if self._closed:
                raise ChildProcessError("the run is over")
            job = Job()
            try:
                process = job.start(
                    command,
                    env={**os.environ, **variables},
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    # Ctrl-C is for us alone. A command that died of it could pass for a result.
                    creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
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
