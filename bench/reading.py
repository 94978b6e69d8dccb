"""Reading and importing, beside the released commit.

The release makes each history. onetake gets an upgraded copy, so both read the same attempts.
"""

import shutil

from bench.processes import measured, python

PARTICIPANTS = 5

_MAKE = """
import sys, onetake
from bench.scale import fast_forward
location, items, participants = sys.argv[1], *map(int, sys.argv[2:])
with onetake.Registry(location, items=(f"item-{n}" for n in range(items))) as registry:
    for number in range(participants):
        registry.reserve(f"model-{number}").complete(1)
        fast_forward(registry, items - 1, f"model-{number}")
"""
_MAKE_JUDGED = """
import sys, onetake
location, count = sys.argv[1], int(sys.argv[2])
times = {"started": "2026-01-01T00:00:00Z", "ended": "2026-01-01T00:00:02Z"}
rows = (
    {"id": n, "score": n % 2, "text": "word " * 16, "usage": {"cost": n % 97 / 1000}, **times}
    for n in range(count)
)
with onetake.Registry(location, items=map(str, range(count))) as registry:
    registry.import_results(rows, participant="model")
    verdicts = ({"id": n, "score": n % 3 % 2} for n in range(count))
    registry.import_results(verdicts, participant="model", scorer="judge")
"""
_OPEN_AND_CLOSE = """
import sys, time, onetake
for _ in range(2):  # the first time loads modules, and may write the export
    began = time.perf_counter()
    onetake.Registry(sys.argv[1], export=sys.argv[1] + "-export").close()
print(time.perf_counter() - began)
"""


def commands(folder, attempts, rounds):
    """Yield each command's name, onetake's seconds and the release's."""
    items = attempts // PARTICIPANTS
    sides = _histories(folder / "large", items, PARTICIPANTS)
    (source := folder / "rows.csv").write_text(
        "id,model,score\n"
        + "".join(f"item-{n % items},model-{n // items},{n % 3 % 2}\n" for n in range(attempts))
    )
    arguments = {
        "status": lambda location, turn: [location],
        "summary": lambda location, turn: [location, "--as", "model-0"],
        "import": lambda location, turn: [f"{location}-{turn}", source, "--as-field", "model"],
        "report": lambda location, turn: [location, "-o", f"{location}-{turn}.html"],
        "verify": lambda location, turn: [location],
    }
    for name, words in arguments.items():
        turns = [
            [measured(name, *words(where, turn), released=old).seconds for where, old in sides]
            for turn in range(rounds)
        ]
        yield name, *zip(*turns, strict=True)


def metric_summaries(folder, attempts, rounds):
    """Yield each metric's name, the seconds of its summary and those of the score's."""
    python("-c", _MAKE_JUDGED, location := folder / "judged", attempts)
    names = ("score", "usage.cost", "duration", "judge")
    turns = [
        [measured("summary", location, "--metric", name).seconds for name in names]
        for _ in range(rounds)
    ]
    score, *others = zip(*turns, strict=True)
    for name, seconds in zip(names[1:], others, strict=True):
        yield name, seconds, score


def open_and_close(folder, attempts, rounds):
    """With an export that is up to date: onetake's seconds and the release's."""
    sides = _histories(folder / "small", attempts, 1)
    turns = [
        [float(python("-c", _OPEN_AND_CLOSE, where, released=old)) for where, old in sides]
        for _ in range(rounds)
    ]
    return zip(*turns, strict=True)


def _histories(folder, items, participants):
    """Each side's registry, and whether it is the release's."""
    ours, theirs = folder / "ours", folder / "theirs"
    python("-c", _MAKE, theirs, items, participants, released=True)
    shutil.copytree(theirs, ours)
    measured("upgrade", ours)
    return (ours, False), (theirs, True)
