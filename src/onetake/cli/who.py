"""Show who holds an area: each marker, and whether its run is live, stale, unknown or unreadable.

Those who are waiting follow, in order. Looking changes nothing, and never gets in a run's way.
"""

import argparse
import json
import os
from collections.abc import Iterator

from onetake.claims.holders import Holder, holders
from onetake.claims.marker import QUEUE_NAME, SUFFIX
from onetake.claims.messages import describe
from onetake.claims.paths import real_area
from onetake.claims.queue import waiters
from onetake.cli.exits import DONE
from onetake.errors import InputError
from onetake.text import notice, printable

EXAMPLE = "onetake who scoring"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("area", metavar="AREA", help="the folder to look at")
    parser.add_argument("--recursive", action="store_true", help="also every area below it")
    parser.add_argument("--json", action="store_true", help="print a JSON array of the holders")


def run(args: argparse.Namespace) -> int:
    top = real_area(args.area)
    if not os.path.exists(top):
        raise InputError(f"the folder {args.area} does not exist. Check its path.", path=top)
    areas = {top: (holders(top), waiters(top))}
    for area in _below(top) if args.recursive else ():
        areas[area] = holders(area), waiters(area)
    if args.json:
        print(json.dumps([each for found in areas.values() for each in _json(*found)], indent=2))
        return DONE
    shown = {area: [*held, *queue] for area, (held, queue) in areas.items() if held or queue}
    for area, found in shown.items():
        if args.recursive:
            print(printable(f"In {area}:"))
        for holder in found:
            print(*map(printable, _lines(holder)), sep="\n  ")
    if not shown:
        print(printable(f"No markers in {'or below ' * args.recursive}{args.area}."))
    return DONE


def _below(top: str) -> Iterator[str]:
    """The folders that have a marker or a queue. Links are not followed."""

    def pass_over(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            notice(f"cannot look into {error.filename}: {error.strerror}")

    for folder, folders, files in os.walk(top, onerror=pass_over):
        folders.sort()
        if folder != top and (QUEUE_NAME in folders or any(f.endswith(SUFFIX) for f in files)):
            yield folder


def _json(held: list[Holder], queue: list[Holder]) -> list[dict[str, object]]:
    """The array has only markers, as its readers expect. Each carries its area's queue."""
    waiting = {"queue": [each.to_dict() for each in queue]} if queue else {}
    return [each.to_dict() | waiting for each in held]


def _lines(holder: Holder) -> list[str]:
    slot = "" if holder.slot is None else f", slot {holder.slot} of {len(holder.slots)}"
    lines = [f"{holder.tool}{slot}: {holder.state} ({holder.reason})"]
    lines.append(str(holder.marker) if holder.pid is None else describe(holder))
    wanted = holder.slots if holder.slot is None else ()
    for verb, names in (
        ("reads", holder.reads),
        ("writes", holder.writes),
        ("any of the slots", wanted),
    ):
        if names:
            lines.append(f"{verb} {', '.join(names)}")
    return lines
