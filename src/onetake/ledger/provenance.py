"""Who, where and with what code: the facts that an attempt records about its circumstances."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from onetake.ledger.short_paths import with_short_paths
from onetake.masking import mask_command
from onetake.system.machine import host, user

_GIT_TIMEOUT_S = 10


def author() -> dict[str, Any]:
    return {"host": host(), "user": user()}


def circumstances() -> dict[str, Any]:
    """What holds for every attempt of this process. It runs git, so keep the answer."""
    command = [with_short_paths(word) for word in mask_command(sys.orig_argv)]
    return {**author(), "pid": os.getpid(), "command": command, "git": _git_state()}


def _git_state() -> dict[str, Any] | None:
    """The current folder's commit, and whether tracked files differ from it."""
    try:
        here = Path.cwd()
        if not any((folder / ".git").exists() for folder in (here, *here.parents)):
            return None
    except OSError:
        return None
    import subprocess

    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        status = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT_S
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    commit = re.search(rb"^# branch\.oid ([0-9a-f]+)$", status, re.MULTILINE)
    if commit is None:
        return None
    dirty = any(not line.startswith(b"#") for line in status.splitlines())
    return {"commit": commit[1].decode(), "dirty": dirty}
