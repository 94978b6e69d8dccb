"""Importing by the command, in this process, and doing what its messages say."""

import itertools
import json
import re
import shlex

from onetake import InputError, Registry
from onetake.cli import import_, parse
from tests.sources.support import write

_FLAG = re.compile(r"(--(?:at|where|id-\w+|\w+-field|\w+-word|blank-score))[ =]('[^']+'|[^\s(]+)")
_NAMES = (f"registry-{n}" for n in itertools.count())


def saved(name, rows):
    """Write rows in the format that the name's extension says."""
    if name.endswith(".csv"):
        lines = [rows[0].keys(), *(row.values() for row in rows)]
        cells = (("" if cell is None else str(cell) for cell in line) for line in lines)
        return write(name, "".join(",".join(line) + "\n" for line in cells))
    if name.endswith(".jsonl"):
        return write(name, "".join(json.dumps(row) + "\n" for row in rows))
    return write(name, json.dumps(rows))


def imported(source, *flags):
    """Each participant's scores on each item, in order, from an import into a new registry."""
    location = next(_NAMES)
    import_.run(parse(["import", location, source, *flags]))
    scores = {}
    with Registry(location) as registry:
        for each in registry.history():
            scores.setdefault(each.participant, {}).setdefault(each.item, []).append(each.score)
    return scores.get("default", scores)


def offered(message):
    """The flags in a message, each with its value."""
    found = _FLAG.findall(str(message))
    pairs = ((name, *shlex.split(value.rstrip(".,"))) for name, value in found)
    return [["=".join(pair)] if pair[1].startswith("-") else [*pair] for pair in pairs]


def refusal(source, *flags):
    try:
        found = imported(source, *flags)
    except InputError as error:
        return str(error)
    raise AssertionError(f"it was imported as {found}")


def followed(source, *flags):
    """The import that comes of adding the first flag that each refusal offers."""
    for _ in range(4):
        try:
            return imported(source, *flags)
        except InputError as error:
            flags = (*flags, *offered(error)[0])
    raise AssertionError(f"{flags} led nowhere")


def notices(capsys):
    """All but the one that every new pool gets."""
    lines = capsys.readouterr().err.splitlines()
    return [line for line in lines if "only the ids seen" not in line]
