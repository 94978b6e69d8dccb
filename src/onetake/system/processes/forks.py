"""Hooks around `fork`, on the systems that have it."""

import os
import sys
from collections.abc import Callable

Hook = Callable[[], object]


def on_fork(*, before: Hook, in_parent: Hook, in_child: Hook) -> None:
    if sys.platform != "win32":
        os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)
