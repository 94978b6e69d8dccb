import json
import subprocess
import textwrap

import pytest

import onetake
from tests.support.processes import python, until

HOLDER = """
import os, sys, onetake
from math import inf
{first}
try:
    claim = onetake.claim_area(sys.argv[1], {tool!r}, **{options})
except onetake.OnetakeError as error:
    print(type(error).__name__, str(error).replace("\\n", " "))
    sys.exit()
print("held", os.getpid())
while (line := sys.stdin.readline()).strip():
    exec(line)
    print("done")
"""

# The waiter then looks again only when it is woken, so a missed wake-up is a hang.
NO_TIMER = "import onetake.claims.waiting as w; w._LOOK_AGAIN_S = 3600\n"
# Slots then also have a stand-in under the tool's own name.
ON_A_SHARE = """
import onetake.claims.claiming, onetake.system.storage.mounts as mounts
onetake.claims.claiming.mount_on = lambda _, device: mounts.Mount("nfs4", False, True, device)
"""


def code(text):
    return textwrap.dedent(text)


def pause_at(event, name=""):
    """Code that stops a child just before its first such audited call, until it is spoken to."""
    return code(f"""
        def pause(event, args, once=[1]):
            if event == {event!r} and {name!r} in str(args) and once and once.pop():
                print("paused")
                sys.stdin.readline()
        sys.addaudithook(pause)
    """)


def hand_written(area, tool, pid, **more):
    marker = area / f"{tool}.running"
    record = {"pid": pid, "argv": ["python", f"{tool}.py"], "started": "2025-01-31T09:30:00Z"}
    marker.write_text(json.dumps(record | more))
    return marker


def unlocked_copy(original, target, **changes):
    """A marker that says what `original` says, but that nobody has locked."""
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps(json.loads(original.read_text()) | changes))
    return target


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this account may not make links")
    if not path.is_symlink():
        pytest.skip("Wine makes no links")
    return path


def ended_pid():
    return int(subprocess.check_output(python("import os; print(os.getpid())")))


def crash(child, area):
    """Kill a holder. On Windows its lock goes a moment after the process does."""
    child.crash()
    until(lambda: all(each.state != "live" for each in onetake.holders(area)))


def outcome(area, tool="judge", **options):
    """The refusal, or else the claim, already released."""
    try:
        with onetake.claim_area(area, tool, **options) as claim:
            return claim
    except onetake.OnetakeError as error:
        return error


def refused(area, tool="judge", *, by=onetake.AreaHeld, **options):
    """Assert a refusal that leaves every marker as it was, and return its message."""
    before = markers(area)
    result = outcome(area, tool, **options)
    assert type(result) is by, f"expected {by.__name__}, got {result!r}"
    assert markers(area) == before
    return str(result)


def granted(area, tool="judge", **options):
    result = outcome(area, tool, **options)
    assert isinstance(result, onetake.Claim), f"refused: {result}"
    return result


def markers(area):
    return {p.name: p.is_file() and p.read_bytes() for p in area.glob("*.running")}
