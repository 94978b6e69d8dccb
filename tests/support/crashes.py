"""Run some code once for each of its file and database steps, and have that step kill or fail.

    CODE = '''
        import onetake
        claim = onetake.claim_area("area", "judge")
        with sabotaged():
            claim.release()
        print("released")
    '''

    @pytest.mark.parametrize("fault", FAULTS)
    def test_a_release_may_be_cut_short(fault):
        for run in at_every_step(CODE, fault):
            assert recovers(run.folder / "area"), run

A step is a call of `os`, `fcntl`, a file or `sqlite3`, made by the thread that is inside
`with sabotaged():`. One of `FAULTS` strikes once, just before the step; "Ctrl-C" strikes just after
it. "meddling" fails nothing: the process reads, copies and archives the registry in `results`, and
another opens and closes its database. For "kill", a round trip to PostgreSQL is a step too.
Outside the soak, a loop that only reads or only runs statements is struck in its first two turns,
and no kill comes just after a read, since it would leave what a kill before the read leaves.

Each run is a real process in a fresh folder. The code's top-level imports are done once and the
runs are forked from there, so list any module that would otherwise be loaded late.
"""

import contextlib
import itertools
import json
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.support.length import FULL, SOAK
from tests.support.processes import WINDOWS, Child

FAULTS = ("kill", "ENOSPC", "EIO")

# Windows cannot fork, and starts a whole interpreter for each run. Ctrl-C still strikes every
# step there, because a file that it leaves open cannot be removed.
STRIDE = 1 if SOAK or (FULL and not WINDOWS) else 7
_MEDDLING_STRIDE = 1 if SOAK else 7 if FULL else 19  # each run starts two more interpreters


class Run(NamedTuple):
    """`step` says which call was struck. `out` and `err` are whole even after a kill."""

    step: str
    status: int
    out: str
    err: str
    folder: Path


def at_every_step(code, fault, prepare=lambda folder: None, *, thinned=False):
    """Yield each struck `Run` once its process has ended, until one gets through every step.

    `prepare(folder)` sets the scene for each run, and may return a list for its `sys.argv[1:]`.
    Code with a great many steps is `thinned` to some of them, except in the soak.
    """
    saboteur = Path(__file__).with_name("saboteur.py")
    command = [sys.executable, "-uP", saboteur, textwrap.dedent(code), fault]
    stride = {"Ctrl-C": 1, "meddling": _MEDDLING_STRIDE}.get(fault, STRIDE)
    stride *= 23 if thinned and not SOAK else 1
    # The code treats both failures of a disk alike, so outside the soak they take turns.
    turns = 2 if fault in ("ENOSPC", "EIO") and not SOAK else 1
    first = turns if fault == "EIO" else 1
    base = Path(tempfile.mkdtemp(prefix=fault, dir=".")).resolve()
    with contextlib.ExitStack() as stack:
        server = None if WINDOWS else stack.enter_context(Child(command))
        for number in itertools.count(first, stride * turns):
            (folder := base / str(number) / "run").mkdir(parents=True)
            notes, arguments = folder.parent, prepare(folder)
            words = [*map(str, arguments)] if isinstance(arguments, list) else []
            status = _run(command, server, json.dumps([number, str(folder), str(notes), words]))
            out, err = ((notes / name).read_text("utf-8") for name in ("out", "err"))
            if not (notes / "step").exists():
                assert status == 0, f"the code fails even with no fault:\n{err}"
                assert number > first, "the code has no step inside `with sabotaged():`"
                return
            yield Run(f"{number}: {(notes / 'step').read_text()}", status, out, err, folder)


def _run(command, server, request):
    if server:
        server.say(request)
        return int(server.hear())
    with Child(command) as child:
        child.say(request)
        _, err = child.finish(None)
    assert not err, err
    return child.returncode
