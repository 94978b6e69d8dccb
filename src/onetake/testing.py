"""Help for testing that your own tools refuse to run beside a live claim."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator

import onetake
from onetake.claims.holders import Holder
from onetake.claims.paths import StrPath, declared, real_area
from onetake.claims.tools import tool_name

__all__ = ["live_claim"]

_PATIENCE_S = 60

_STAND_IN = """\
import pickle, sys

package_folder, area, tool, reads, writes = pickle.load(sys.stdin.buffer)
sys.path.append(package_folder)
import onetake

try:
    claim = onetake.claim_area(area, tool, reads=reads, writes=writes)
    answer = next(holder for holder in onetake.holders(area) if holder.marker == claim.marker)
except onetake.OnetakeError as error:
    answer = error
pickle.dump(answer, sys.stdout.buffer)
sys.stdout.flush()
sys.stdin.buffer.read(1)
"""


@contextlib.contextmanager
def live_claim(
    area: StrPath,
    tool: str,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
) -> Iterator[Holder]:
    """Have a real second process hold the claim for the length of the block, and yield it.

    Its command line runs a script named after the tool, so its pid also serves for a hand-written
    marker. If it is refused, that error is raised here. It never outlives the calling process.
    """
    area, tool = real_area(area), tool_name(tool)
    paths = declared(area, reads, "reads"), declared(area, writes, "writes")
    request = (os.path.dirname(os.path.dirname(onetake.__file__)), area, tool, *paths)
    with tempfile.TemporaryDirectory() as folder, _stand_in(folder, tool) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            child.stdin.write(pickle.dumps(request))
            child.stdin.flush()
            answer = pickle.load(child.stdout)
        except (EOFError, OSError):
            raise onetake.OnetakeError(
                f"the stand-in for {tool} ended with status {child.wait()} before it claimed "
                f"{area}. Its error is on stderr."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        yield answer


@contextlib.contextmanager
def _stand_in(folder: str, tool: str) -> Iterator["subprocess.Popen[bytes]"]:
    script = os.path.join(folder, f"{tool}.py")
    with open(script, "w", encoding="utf-8") as file:
        file.write(_STAND_IN)
    # -P: a tool named `json` or `random` must not hide the module of that name.
    command = [sys.executable, "-P", script]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        yield child
    finally:
        try:
            child.communicate(b"\n", _PATIENCE_S)  # a fork of the caller may keep the pipe open
        except subprocess.TimeoutExpired:
            child.kill()
            child.communicate()
