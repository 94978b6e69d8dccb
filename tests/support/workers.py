"""Workers in other processes, and short ways to look at a registry."""

import contextlib

import onetake
from tests.support.processes import python, until

HOLDER = """
    import sys, onetake
    location, participant, *item = sys.argv[1:]
    with onetake.Registry(location) as registry:
        with registry.reserve(participant, item=item[0] if item else None) as attempt:
            print(attempt.item.id)
            exec(input())
"""


def hold(spawn, location, participant="p", *item):
    """A process that holds an attempt, and then runs the line of Python that it is told."""
    child = spawn(python(HOLDER, location, participant, *item))
    child.item = child.hear()
    return child


def once_free(reserve):
    """Reserve as soon as a dead worker's items are given up, which a server does after a grace."""

    def attempt():
        with contextlib.suppress(onetake.PoolBusy):
            return reserve()

    return until(attempt)


def play(registry, participant="p", score=1, **options):
    with registry.reserve(participant, **options) as attempt:
        attempt.complete(score)
    return attempt


def play_all(registry, participant="p", **options):
    """Complete all that can be had, and return the ids in the order in which they came."""
    order = []
    for attempt in registry.reserve_each(participant, **options):
        attempt.complete(len(order) % 2)
        order.append(attempt.item.id)
    return order


def rows(registry, *fields, **filters):
    records = registry.history(**filters)
    return [tuple(getattr(record, field) for field in fields) for record in records]


def kinds(registry):
    return [event.kind for event in registry.events()]


def tree(folder):
    """Every file under a folder, with its bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def tree_with_times(folder):
    """`tree`, and when each file and folder was last changed."""
    return tree(folder), {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
