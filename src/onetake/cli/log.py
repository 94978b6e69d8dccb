"""List every attempt, oldest first, or with --events every link of the chain.

--json prints one object a line. --csv opens in a spreadsheet: text that would be taken for a
formula gets a leading apostrophe, so use --json where ids must be exact.
"""

import argparse
from collections.abc import Iterator
from typing import Any

from onetake.cli.common import add_registry_argument, say
from onetake.cli.csv_output import print_csv
from onetake.cli.display import number
from onetake.cli.exits import DONE
from onetake.cli.output_file import printing_to
from onetake.jsontext import encode
from onetake.registry import Registry
from onetake.text import shortened

EXAMPLE = "onetake log results --as human --csv -o attempts.csv"

_ATTEMPT_COLUMNS = (
    *("participant", "item", "number", "status", "canonical", "trial", "score", "started"),
    *("ended", "reason", "result", "id", "config", "meta", "provenance"),
)
_EVENT_COLUMNS = ("position", "at", "kind", "participant", "item", "number", "details", "hash")
_TOLD = ("count", "items", "seed", "trials", "config", "status", "score", "reason", "source")

Record = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    parser.add_argument("--as", dest="participant", metavar="NAME", help="only this participant")
    parser.add_argument("--item", metavar="ID", help="only this item")
    parser.add_argument("--events", action="store_true", help="list events, not attempts")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON Lines")
    form.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE, as UTF-8")


def run(args: argparse.Namespace) -> int:
    with Registry(args.registry) as registry, printing_to(args.output):
        records = _records(registry, args)
        if args.json:
            for record in records:
                print(encode(record))
        elif args.csv and args.events:
            print_csv(_EVENT_COLUMNS, map(_with_details, records))
        elif args.csv:
            print_csv(_ATTEMPT_COLUMNS, records)
        else:
            for record in records:
                say(_event_line(record) if args.events else _attempt_line(record))
    return DONE


def _records(registry: Registry, args: argparse.Namespace) -> Iterator[Record]:
    if not args.events:
        yield from (a.to_dict() for a in registry.iter_history(args.participant, item=args.item))
        return
    for event in registry.iter_events():
        record = event.to_dict()
        items = (None, record.get("item"), *record.get("items", ()))
        if args.participant in (None, record.get("participant")) and args.item in items:
            yield record


def _with_details(event: Record) -> Record:
    return event | {"details": {k: v for k, v in event.items() if k not in _EVENT_COLUMNS}}


def _attempt_line(attempt: Record) -> str:
    trial = "replay" if attempt["trial"] is None else f"trial {attempt['trial']}"
    role = "canonical" if attempt["canonical"] else "" if attempt["trial"] == 1 else trial
    score = "" if attempt["score"] is None else f"score {number(attempt['score'])}"
    words = (_which(attempt), role, score, shortened(attempt["reason"] or "", 200))
    return _line(attempt["started"], attempt["status"], words)


def _event_line(event: Record) -> str:
    told = () if event["kind"] == "started" else _TOLD
    words = [f"{k} {shortened(encode(event[k]), 200)}" for k in told if event.get(k) is not None]
    subject = _which(event) if "number" in event else event.get("participant", "")
    return f"{event['position']:>6}  " + _line(event["at"], event["kind"], (subject, *words))


def _which(record: Record) -> str:
    return f"{record['participant']}  {record['item']}  #{record['number']}"


def _line(time: str | None, what: str, words: tuple[str, ...]) -> str:
    when = f"{time[:19]}Z" if time else "-"
    return "  ".join([f"{when:20}", f"{what:9}", *filter(None, words)]).rstrip()
