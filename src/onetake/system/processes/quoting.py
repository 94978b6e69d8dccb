"""Commands as a person would type them on this system."""

import sys
from collections.abc import Sequence


def command_text(argv: Sequence[str]) -> str:
    """For messages only: nothing that onetake runs goes through it."""
    if sys.platform == "win32":
        from subprocess import list2cmdline as join
    else:
        from shlex import join
    return join(argv)
