"""Removing a marker by hand."""

import contextlib
import os

from onetake.claims import messages
from onetake.claims.claim import GATE_NAME
from onetake.claims.holders import Holder, examine, nameless
from onetake.claims.marker import SLOT_MARK, marker_path
from onetake.claims.obstacles import Obstacle
from onetake.claims.paths import StrPath, not_a_folder, real_area
from onetake.claims.slots import drop_guard, marked_slots
from onetake.claims.tools import tool_name
from onetake.errors import InputError
from onetake.system.locks import marker_files
from onetake.system.locks.anchors import is_anchored
from onetake.system.locks.gate import GateLock
from onetake.text import listed

_LIVE = "A live claim is never cleared. Wait for that run to end, or stop it."


def clear(area: StrPath, tool: str) -> Holder | None:
    """Remove the tool's marker unless its run is provably live, and return what it was."""
    area, name = real_area(area), tool_name(tool)
    if not os.path.isdir(area):
        raise not_a_folder(area)
    # A harness may have left `judge.py.running`.
    spellings = (os.path.basename(tool), name, f"{name}.py")
    name = next((each for each in spellings if os.path.lexists(marker_path(area, each))), name)
    try:
        if slots := marked_slots(area, name):
            raise InputError(
                f"{name} has slots here, and each is a claim of its own. "
                f"Name the one to clear: {listed(slots)}."
            )
        if not os.path.lexists(marker_path(area, name)) and not is_anchored(area, name):
            return None  # without leaving a gate in a folder that may be no area at all
        gate = GateLock(os.path.join(area, GATE_NAME))
        with contextlib.closing(gate), gate:
            removed = _clear(area, name)
            drop_guard(area, name.rpartition(SLOT_MARK)[0] or name)
            return removed
    except OSError as error:
        raise messages.storage_failure("clear", area, error) from error


def _clear(area: str, tool: str) -> Holder | None:
    found = examine(area, tool) or (nameless(area, tool) if is_anchored(area, tool) else None)
    if found is None:
        return None
    if found.holder.state == "live":
        raise messages.refusal(Obstacle(found), _LIVE)
    path = marker_path(area, tool)
    with messages.removing(found.holder):
        if os.path.islink(path) or not os.path.isdir(path):
            marker_files.remove(path)
        elif os.listdir(path):
            message = f"{path} is a folder with files in it. Move it away yourself."
            raise InputError(message, path=path)
        else:
            os.rmdir(path)
    return found.holder
