"""Show one item, and each attempt on it with its result, judgements and the end of its output.

A chat is printed turn by turn, and values are whole. Credentials in the output are masked.
"""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from onetake.cli.common import add_json_option, add_registry_argument, print_json
from onetake.cli.exits import DONE
from onetake.cli.log import attempt_line, judgements_in
from onetake.evidence.outputs import Outputs
from onetake.export_reader import ExportReader, open_to_read
from onetake.ledger.pool import entries_named
from onetake.ledger.records import PoolEntry
from onetake.ledger.views import History, require_participant
from onetake.reader import history_of
from onetake.report.turns import fields_of
from onetake.runner.outputs import STREAMS, located, output_of
from onetake.tables import number
from onetake.text import legible

EXAMPLE = "onetake show results level-07 --as model-a"

_PARTS = {"text": "", "thinking": "thinks", "call": "calls", "result": "result", "data": "data"}

Record = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("item", metavar="ITEM", help="an id, a file's stem or a digest's start")
    parser.add_argument("--as", dest="participant", metavar="NAME", help="only this participant")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_to_read(args.registry, as_it_is=True) as registry:
        history = history_of(registry)
        if args.participant is not None:
            require_participant(args.participant, history.participants())
        *earlier, newest = (
            _describe(history, entry, args.participant, exported=isinstance(registry, ExportReader))
            for entry in entries_named(history, args.item)
        )
    if args.json:
        print_json(newest | {"earlier": earlier})
        return DONE
    for line in (*(line for each in earlier for line in (*_lines(each), "")), *_lines(newest)):
        print(legible(line))
    return DONE


def _describe(
    history: History, entry: PoolEntry, participant: str | None, *, exported: bool
) -> Record:
    outputs = None if exported else Outputs(history)

    retirement = history.event(entry.retired) if entry.retired else None
    item = {
        "id": entry.id,
        "digest": entry.digest,
        "path": located(history, entry.path),
        "data": entry.data and json.loads(entry.data),
        "retired": retirement is not None,
        "reason": retirement and retirement.data["reason"],
    }
    attempts = []
    for judged in history.judged(participant, entry.id):
        if judged.attempt.item_key == entry.key:
            tries = zip(judgements_in(judged, history), judged.judgements, strict=True)
            judgements = [shown | output_of(outputs, each) for shown, each in tries]
            attempt = judged.attempt.to_dict() | output_of(outputs, judged.attempt)
            attempts.append(attempt | {"judgements": judgements})
    return {"item": item, "attempts": attempts}


def _lines(described: Record) -> Iterator[str]:
    item = described["item"]
    yield f"item {item['id']}" + ("  (retired)" if item["retired"] else "")
    for name in ("reason", "digest", "path", "data"):
        yield from _field(name, item[name], "  ")
    if not described["attempts"]:
        yield from ("", "no attempts")
    for attempt in described["attempts"]:
        yield from ("", attempt_line(attempt | {"reason": None, "judgements": ()}))
        yield from _details(attempt, "  ")
        for judgement in attempt["judgements"]:
            yield f"  {_judgement_line(judgement)}"
            yield from _details(judgement, "    ")


def _judgement_line(judgement: Record) -> str:
    words = (
        f"scorer {judgement['scorer']}" + (" (retired)" if judgement["retired"] else ""),
        f"try {judgement['try_number']}",
        judgement["status"],
        "" if judgement["score"] is None else f"score {number(judgement['score'])}",
    )
    return "  ".join(filter(None, words))


def _details(record: Record, indent: str) -> Iterator[str]:
    for name in ("reason", "result", "folder"):
        yield from _field(name, record[name], indent)
    yield from _field("output", record.get("unavailable"), indent)
    for name in STREAMS:
        yield from _field(name, record[name] or None, indent)


def _field(name: str, value: Any, indent: str) -> Iterator[str]:
    """A labelled value. Further lines are marked, so that none can pass for one of onetake's."""
    for label, inner in () if value is None else fields_of(name, value):
        if not isinstance(inner, list):
            yield from _labelled(label, str(inner), indent)
            continue
        yield f"{indent}{label}:"
        for place, (role, parts) in enumerate(inner, start=1):
            yield f"{indent}  [{place}] {role}"
            for kind, title, text in parts:
                if heading := f"{_PARTS[kind]} {title}".strip():
                    yield from _labelled(heading, text, f"{indent}    ")
                else:
                    yield from _marked(text, f"{indent}  ")


def _labelled(label: str, text: str, indent: str) -> Iterator[str]:
    if "\n" in text:
        yield from (f"{indent}{label}:", *_marked(text, indent))
    else:
        yield f"{indent}{label}: {text.expandtabs(4)}"


def _marked(text: str, indent: str) -> Iterator[str]:
    lines = text.expandtabs(4).replace("\r\n", "\n").split("\n")
    return (f"{indent}  | {line}".rstrip(" ") for line in lines)
