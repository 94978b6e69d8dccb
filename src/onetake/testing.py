"""Help for testing that your own tools refuse to run beside a live claim."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from onetake.claims.holders import Holder
from onetake.claims.paths import StrPath, declared, real_area
from onetake.claims.tools import tool_name
from onetake.errors import OnetakeError

__all__ = ["live_claim"]

_TIMEOUT_S = 60
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

_SCRIPT = """\
import pickle, sys

package_parent, code, names = pickle.load(sys.stdin.buffer)
sys.path.append(package_parent)
import onetake

try:
    exec(code, names)
except onetake.OnetakeError as error:
    names["answer"] = error
pickle.dump(names["answer"], sys.stdout.buffer)
sys.stdout.flush()
try:
    sys.stdin.buffer.read(1)
except KeyboardInterrupt:
    pass
"""

CLAIM = """\
import onetake
claim = onetake.claim_area(area, tool, **paths)
answer = next(holder for holder in onetake.holders(area) if holder.marker == claim.marker)
"""


@contextlib.contextmanager
def live_claim(
    area: StrPath,
    tool: StrPath,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
) -> Iterator[Holder]:
    """Have a real second process hold a claim during the block, and yield its `Holder`.

    Its command line runs a script named after the tool, so its pid also serves for a hand-written
    marker. It never outlives the calling process.

    Args:
        area: The folder to claim. It is created if needed.
        tool: The tool to claim it for.
        reads: One path or several that the claim reads, as for `claim_area`.
        writes: Likewise, the paths that it writes.

    Raises:
        OnetakeError: Whatever `claim_area` raised in that process, such as `AreaHeld`.

    Example:
        with live_claim(tmp_path, "judge"), pytest.raises(onetake.AreaHeld):
            onetake.claim_area(tmp_path, "judge")
    """
    area, tool = real_area(area), tool_name(tool)
    paths = {
        what: [os.path.join(area, path) for path in declared(area, given, what)]
        for what, given in (("reads", reads), ("writes", writes))
    }
    with second_process(tool, CLAIM, area=area, tool=tool, paths=paths) as second:
        yield second.answer


class SecondProcess(NamedTuple):
    process: "subprocess.Popen[bytes]"
    answer: Any

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def second_process(name: str, code: str, /, **names: object) -> Iterator[SecondProcess]:
    """Run `code`, which sees `names` and sets `answer`, in a script called `name`.

    The process then stays until the block ends or this process does. A onetake error in the code
    is raised here.
    """
    with tempfile.TemporaryDirectory() as folder, _started(folder, name) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            child.stdin.write(pickle.dumps((_PACKAGE_PARENT, code, names)))
            child.stdin.flush()
            answer = pickle.load(child.stdout)
        except (EOFError, OSError):
            raise OnetakeError(
                f"the process for {name} ended with status {child.wait()} before it was ready. "
                "Its error is on stderr."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        yield SecondProcess(child, answer)


@contextlib.contextmanager
def _started(folder: str, name: str) -> Iterator["subprocess.Popen[bytes]"]:
    script = os.path.join(folder, f"{name}.py")
    with open(script, "w", encoding="utf-8") as file:
        file.write(_SCRIPT)
    # -P: a tool named `json` or `random` must not hide the module of that name.
    command = [sys.executable, "-P", script]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        yield child
    finally:
        try:
            child.communicate(b"\n", _TIMEOUT_S)  # a fork of the caller may keep the pipe open
        except subprocess.TimeoutExpired:
            child.kill()
            child.communicate()
