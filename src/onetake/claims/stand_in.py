"""A real second process, for testing that claims and reservations keep others out."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from onetake.errors import OnetakeError

_TIMEOUT_S = 60
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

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


class StandIn(NamedTuple):
    process: "subprocess.Popen[bytes]"
    answer: Any


@contextlib.contextmanager
def stand_in(name: str, code: str, /, **names: object) -> Iterator[StandIn]:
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
        yield StandIn(child, answer)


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
