"""Commands as a person would type them on this system."""

import os
import sys
from collections.abc import Sequence


def command_text(argv: Sequence[str]) -> str:
    """For messages only: nothing that onetake runs goes through it."""
    if sys.platform == "win32":
        from subprocess import list2cmdline as join
    else:
        from shlex import join
    return join(argv)


def path_text(path: os.PathLike[str]) -> str:
    """An absolute path as one would type it here: relative, if it is under the current folder."""
    text, here = os.fspath(path), os.path.join(os.path.realpath(os.curdir), "")
    inner = text.removeprefix(here)
    return text if inner.startswith(("-", "~")) else inner
