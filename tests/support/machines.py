"""Containers, other machines, other accounts and real mounts, on Linux.

`container()` and `another_machine()` return the words to put before a command. The mounts are
context managers. Each helper skips the test, with its reason, where it cannot work.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import uuid
from pathlib import Path

import pytest

from tests.support.processes import need, until

_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child"]


def need_linux(what):
    if sys.platform != "linux":
        pytest.skip(f"only Linux has {what}")


@functools.cache
def _works(*command):
    return bool(shutil.which(command[0])) and not subprocess.run(command, check=False).returncode


def need_namespaces(*kinds):
    need_linux("namespaces")
    flags = kinds or ("--pid", "--mount-proc", "--uts")
    need(_works("unshare", *flags, "--fork", "true"), "unshare, and the right to make namespaces")


def after(script, *arguments):
    """Words that run a shell script, with its own mounts, and then the command that follows."""
    need_namespaces()
    script = f'set -e; {script}; shift {len(arguments)}; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *map(str, arguments)]


def container(host="box"):
    """Its own pids, /proc and host name. The command is pid 1, and dies with the first process."""
    return [*_PID_NAMESPACE, "--mount-proc", "--uts", *after('hostname "$1"', host)]


def foreign_listing():
    """Its own pids, but the outside's /proc, which therefore does not show the command."""
    need_namespaces()
    return list(_PID_NAMESPACE)


def clock_ahead(seconds):
    """A time namespace in which that much more time has passed since the boot, as after a sleep."""
    need_namespaces("--time")
    return ["unshare", "--time", f"--boottime={seconds}", "--fork", "--kill-child"]


def another_machine(host="far"):
    """A container with a boot id of its own. With its own `fuse_mount`, it shares no lock."""
    words = container(host)
    boot = Path(f"{host}-{uuid.uuid4().hex}.boot").resolve()
    boot.write_text(f"{uuid.uuid4()}\n")
    return [*words, *after('mount --bind "$1" /proc/sys/kernel/random/boot_id', boot)]


@contextlib.contextmanager
def fuse_mount(share, point):
    """Show `share` at `point` as a network mount would: locks taken there are seen only there."""
    need_namespaces()
    need(shutil.which("bindfs") and os.access("/dev/fuse", os.W_OK), "bindfs and /dev/fuse")
    point.mkdir()
    uncached = "attr_timeout=0,entry_timeout=0,negative_timeout=0"
    with subprocess.Popen(["bindfs", "-f", "-o", uncached, share, point]) as server:
        try:
            until(lambda: server.poll() is not None or os.path.ismount(point))
            need(server.poll() is None, "the right to mount with FUSE")
            yield point
        finally:
            server.terminate()  # which unmounts


@contextlib.contextmanager
def small_disk(point, kilobytes=64):
    """A tmpfs of that size."""
    need_namespaces()
    point.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", point], check=True)
    try:
        yield point
    finally:
        subprocess.run(["umount", "--lazy", point], check=True)


def fill(folder):
    """Use up the disk's space, and return the file that did."""
    filler = folder / "filler"
    with open(filler, "wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(4096))
    return filler


def read_only(folder):
    """Words that run a command for which `folder` is mounted read-only."""
    return after('mount --bind "$1" "$1"; mount -o remount,ro,bind "$1"', folder)


@contextlib.contextmanager
def open_folder(mode=0o777):
    """A folder that every account can reach, which pytest's own is not."""
    need_linux("these accounts")
    need(os.geteuid() == 0, "root, to act as other accounts")
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        os.chmod(parent, 0o755)
        (folder := Path(parent, "shared").resolve()).mkdir()
        folder.chmod(mode)
        yield folder


def become(uid):
    """Python code that makes its process another account's, with a private umask.

    This Python or this checkout may lie in a private folder, and any call may import a module.
    So imports go through descriptors that are opened first, which skips the folders above them.
    """
    return textwrap.dedent(f"""
        import os, sys
        packages = [vars(module).get("__path__") for module in sys.modules.values()]
        for folders in filter(None, (sys.path, *packages)):
            opened = [os.open(folder, os.O_RDONLY) for folder in folders if os.path.isdir(folder)]
            folders[:] = [f"/proc/self/fd/{{fd}}" for fd in opened]
        os.chdir("/"); os.umask(0o077); os.setgroups([]); os.setgid({uid}); os.setuid({uid})
    """)
