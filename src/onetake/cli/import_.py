"""Bring in results that other tools, or people, have recorded: all of them or none.

Each row becomes an attempt, and an item's first completed one is canonical. Rows that were imported
before are passed over. A missing registry is made, from --items or else from the ids in the rows.
With --scorer, each row is a verdict on an attempt that the registry already has.
"""

import argparse

from onetake.cli.common import add_registry_argument, print_json, reading, say, where_from
from onetake.cli.exits import DONE
from onetake.cli.layout_options import add_layout_options
from onetake.importing import Import, import_results
from onetake.importing.options import ERROR
from onetake.text import counted, listed

EXAMPLE = "onetake import results runs.csv --as model-a --score-field reward --order-field trial"

_FIELDS = {
    "status": "says how each attempt ended, or `none` to count every row (default: `status`)",
    "error": "is not empty in the rows that are errors; several as A,B; or `none`",
    "order": "puts an item's rows in order, by number or time, or `none` for the file's order",
    "started": "holds the time when the attempt started",
    "ended": "holds the time when it ended",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s REGISTRY SOURCE [options]"
    add_registry_argument(parser)
    add = parser.add_argument
    add("source", metavar="SOURCE", help="CSV, TSV, JSON, JSON Lines, a folder of JSON files, or -")
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--as", dest="participant", metavar="NAME", help="whose results they are")
    who.add_argument("--as-field", metavar="F", help="the field that names each row's participant")
    add("--id-field", metavar="F", help="the field with each row's item (default: `id`)")
    add("--score-field", metavar="F", help="the field with its score, or `none` (default: `score`)")
    add("--items", metavar="SOURCE", help="the whole pool, for a new registry")
    add("--dry-run", action="store_true", help="say what would be imported, and write nothing")
    add = parser.add_argument_group("other ways to read the rows").add_argument
    add("--id-fields", metavar="A,B", help="several fields, joined by / into an id")
    add("--id-hash", metavar="F", help="for rows with no id: use a digest of field F")
    add(
        "--wide",
        action="store_true",
        help="each column is a participant, or with --as-field an item",
    )
    add("--scorer", metavar="S", help="the rows are this scorer's verdicts on existing attempts")
    add("--at", metavar="PATH", help="the dotted path to the rows in a JSON document")
    add(
        "--where",
        metavar="FIELD=VALUE",
        nargs="+",
        action="extend",
        help="take only those rows of SOURCE; a field that is given twice may have either value",
    )
    for name, purpose in _FIELDS.items():
        add(f"--{name}-field", metavar="F", help=f"the field that {purpose}")
    add(
        "--status-word",
        metavar="WORD=STATUS",
        type=_meaning,
        action="append",
        default=[],
        help="what a word means: completed, aborted, error or abandoned; may be repeated",
    )
    add(
        "--score-word",
        metavar="WORD=X",
        type=_worth,
        nargs="+",
        action="extend",
        default=[],
        help="the score that a word or a code stands for, or `error`, as in --score-word=-1=error",
    )
    add("--blank-score", metavar="X", type=_score, help="the score of a row with none, or `error`")
    add("--trials", action="store_true", help="rows with one id are trials, whatever divides them")
    add("--same-items", action="store_true", help="the ids name the same items, with other inputs")
    add("--time-format", metavar="FORMAT", help="how times are written, such as '%%d/%%m/%%Y'")
    add("--append", action="store_true", help="every row is a further attempt, and no repeat")
    add_layout_options(parser)
    add = parser.add_argument_group("the registry and the output").add_argument
    add("--lower-is-better", action="store_true", help="a lower score is better")
    add("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    done = import_results(
        args.registry,
        args.source,
        items=args.items,
        lower_is_better=args.lower_is_better,
        export=args.export,
        participant=args.participant,
        participant_field=args.as_field,
        scorer=args.scorer,
        at=args.at,
        score_field=args.score_field,
        score_words=dict(args.score_word),
        blank_score=args.blank_score,
        error_field=args.error_field,
        where=where_from(args),
        wide=args.wide,
        trials=args.trials,
        same_items=args.same_items,
        status_field=args.status_field,
        status_words=dict(args.status_word),
        order_field=args.order_field,
        started_field=args.started_field,
        ended_field=args.ended_field,
        time_format=args.time_format,
        append=args.append,
        dry_run=args.dry_run,
        **reading(args),
    )
    if args.json:
        print_json(done.to_dict())
    else:
        _show(done)
    return DONE


def _meaning(text: str) -> tuple[str, str]:
    word, equals, status = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give WORD=STATUS, such as gave_up=aborted")
    return word, status


def _worth(text: str) -> tuple[str, float | str]:
    word, equals, score = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give WORD=NUMBER, such as partial=0.5")
    return word, _score(score)


def _score(text: str) -> float | str:
    try:
        return text if text == ERROR else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor `{ERROR}`") from None


def _show(done: Import) -> None:
    if done.imported:
        statuses = ", ".join(f"{n:,} {status}" for status, n in done.attempts.items() if n)
        what, canonical = counted(done.imported, "attempt"), "canonical"
        if done.scorer is not None:
            what = f"{counted(done.imported, 'judgement')} of {done.scorer!r} on attempts"
            canonical = "on a canonical attempt"
        say(
            f"{'Would import' if done.dry_run else 'Imported'} {what} "
            f"by {listed(done.participants)}: {statuses}; {done.canonical:,} {canonical}."
        )
    else:
        say(f"Nothing to import from {done.source}.")
    if done.already_imported:
        say(f"Already imported: {counted(done.already_imported, 'row')}.")
    if done.format:
        say(f"format: {done.format}")
    fields = {"id": ":key"} | done.fields
    say("fields: " + ", ".join(f"{role} from {name!r}" for role, name in fields.items()))
    if done.encoding:
        say(f"encoding: {done.encoding}")
    say(f"digest: {done.digest}")
