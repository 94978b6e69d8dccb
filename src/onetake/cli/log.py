"""List every attempt, oldest first, or with --events every link of the chain.

Each attempt comes with its judgements. --json prints one object a line. --csv has a column for
each metric, and opens in a spreadsheet: text that would be taken for a formula gets a leading
apostrophe, so use --json where ids must be exact.
"""

import argparse
from collections.abc import Iterator
from typing import Any

from onetake.analysis.frame import ATTEMPT_COLUMNS, MetricColumns
from onetake.analysis.selection import attempts_where
from onetake.cli.common import add_registry_argument, add_where_option, say, where_from
from onetake.cli.csv_output import print_csv
from onetake.cli.exits import DONE
from onetake.cli.output_file import printing_to
from onetake.errors import InputError
from onetake.export_reader import open_to_read
from onetake.jsontext import encode
from onetake.ledger.records import ENDINGS
from onetake.ledger.request import check_name
from onetake.ledger.views import History, Judged, require_participant
from onetake.reader import history_of
from onetake.tables import number
from onetake.text import quoted, shortened

EXAMPLE = "onetake log results --as human --csv -o attempts.csv"

_EVENT_COLUMNS = ("position", "at", "kind", "participant", "item", "number", "details", "hash")
_TOLD = ("count", "items", "seed", "trials", "config", "status", "score", "reason", "source")

Record = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("--as", dest="participant", metavar="NAME", help="only this participant")
    parser.add_argument("--item", metavar="ID", help="only this item")
    add_where_option(parser, "only attempts with that value of a metric, or of their item's field")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--status", choices=("running", *ENDINGS), help="only attempts with this status"
    )
    which.add_argument("--events", action="store_true", help="list events, not attempts")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON Lines")
    form.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE, as UTF-8")


def run(args: argparse.Namespace) -> int:
    with open_to_read(args.registry, as_it_is=True) as registry, printing_to(args.output):
        (_print_events if args.events else _print_attempts)(history_of(registry), args)
    return DONE


def _print_attempts(history: History, args: argparse.Namespace) -> None:
    for name in filter(None, (args.participant, args.item)):
        check_name(name, "a participant's name or an item's id")
    if args.participant is not None:
        require_participant(args.participant, history.participants())
    if args.item is not None and not history.entries_with_id(args.item):
        raise InputError(f"no item has the id {quoted(args.item)}.")
    every = history.judged(args.participant, args.item)
    if args.where:
        every = attempts_where(history, every, where_from(args))
    chosen = (judged for judged in every if args.status in (None, judged.attempt.status))
    if args.csv:
        metrics = MetricColumns(history)
        rows = ((_record(judged, history), metrics.values(judged)) for judged in chosen)
        print_csv([*ATTEMPT_COLUMNS, *["retired"] * bool(history.retired)], rows, metrics.names)
        return
    for judged in chosen:
        record = _record(judged, history)
        if history.scorers:
            record["judgements"] = judgements_in(judged, history)
        if args.json:
            print(encode(record))
        else:
            say(attempt_line(record))


def _record(judged: Judged, history: History) -> Record:
    """Once an item has been retired, each attempt says whether its own was."""
    record = judged.attempt.to_dict()
    return (
        record | {"retired": record["item_key"] in history.retired} if history.retired else record
    )


def _print_events(history: History, args: argparse.Namespace) -> None:
    if args.where:
        raise InputError("--where chooses attempts, and does not go with --events.")
    events = _events(history, args)
    if args.csv:
        print_csv(_EVENT_COLUMNS, ((_with_details(event), {}) for event in events))
        return
    for event in events:
        if args.json:
            print(encode(event))
        else:
            say(_event_line(event))


def _events(history: History, args: argparse.Namespace) -> Iterator[Record]:
    for event in history.events():
        record = event.to_dict()
        items = (None, record.get("item"), *record.get("items", ()))
        if args.participant in (None, record.get("participant")) and args.item in items:
            yield record


def judgements_in(judged: Judged, history: History) -> list[Record]:
    """Each try as JSON, with whether its scorer is `retired`."""
    retired = {scorer.name for scorer in history.scorers if scorer.retired}
    return [each.to_dict() | {"retired": each.scorer in retired} for each in judged.judgements]


def _with_details(event: Record) -> Record:
    return event | {"details": {k: v for k, v in event.items() if k not in _EVENT_COLUMNS}}


def attempt_line(attempt: Record) -> str:
    made_as = attempt.get("merged", attempt)["trial"]
    role = "replay" if made_as is None else "" if made_as == 1 else f"trial {made_as}"
    role = (
        "canonical" if attempt["canonical"] else "contested" if attempt.get("contested") else role
    )
    score = "" if attempt["score"] is None else f"score {number(attempt['score'])}"
    last_tries = {each["scorer"]: each for each in attempt.get("judgements", ())}
    verdicts = (_verdict(last_tries[scorer]) for scorer in sorted(last_tries))
    reason = shortened((attempt["reason"] or "").partition("\nTraceback")[0], 200)
    retired = "item retired" if attempt.get("retired") else ""
    words = (_which(attempt), role, retired, score, *verdicts, reason)
    return _line(attempt["started"], attempt["status"], words)


def _verdict(judgement: Record) -> str:
    told = judgement["status"] if judgement["score"] is None else number(judgement["score"])
    if why := (judgement["reason"] or "").partition("\n")[0]:
        told += f" ({shortened(why, 60)})"
    return f"{judgement['scorer']}{' (retired)' if judgement['retired'] else ''}: {told}"


def _event_line(event: Record) -> str:
    told = () if event["kind"].endswith("started") else _TOLD
    words = [f"{k} {shortened(encode(event[k]), 200)}" for k in told if event.get(k) is not None]
    subject = _which(event) if "number" in event else event.get("participant", "")
    scorer = f"scorer {event['scorer']}" if event.get("scorer") else ""
    which_try = f"try {event['try_number']}" if "try_number" in event else ""
    line = _line(event["at"], event["kind"], (subject, scorer, which_try, *words))
    return f"{event['position']:>6}  {line}"


def _which(record: Record) -> str:
    return f"{record['participant']}  {record['item']}  #{record['number']}"


def _line(time: str | None, what: str, words: tuple[str, ...]) -> str:
    when = f"{time[:19]}Z" if time else "-"
    return "  ".join([f"{when:20}", f"{what:9}", *filter(None, words)]).rstrip()
