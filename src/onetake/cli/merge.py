"""Give a registry and an export one history again, after both were played on.

The history on the git remote's default branch is kept, or outside git the export's. All other
attempts go on top. Where both sides completed an item, the kept attempt counts and the other is
contested. Nothing is committed or pushed.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.display import show
from onetake.cli.exits import DONE
from onetake.evidence.merge import merge
from onetake.evidence.merge_result import Merge, lost_verdicts
from onetake.jsontext import encode
from onetake.ledger.records import AttemptRecord
from onetake.system.processes.quoting import command_text, path_text
from onetake.tables import Table
from onetake.text import counted

EXAMPLE = "onetake merge results evidence"

_COLUMNS = ("participant", "item", ">trial", "", ">score", "ended", "by")


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    parser.add_argument("folder", metavar="EXPORT", help="the export")
    parser.add_argument(
        "--keep", metavar="REF", help="keep the history at this git revision, such as a branch"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would happen, and change nothing"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    done = merge(args.registry, args.folder, keep=args.keep, dry_run=args.dry_run)
    if args.json:
        print_json(done.to_dict())
    else:
        _show(done)
    return DONE


def _show(done: Merge) -> None:
    gains = "would gain" if done.dry_run else "gained"
    counts = {"judgement": done.judgements, "new item": done.added, "retirement": done.retired}
    brought = [counted(done.attempts, "attempt"), *(counted(n, w) for w, n in counts.items() if n)]
    if done.kept:
        say(f"The history of {done.kept} {'would be' if done.dry_run else 'is'} kept.")
    say(f"The registry {gains} {counted(done.received, 'attempt')}.")
    say(f"The export {gains} {', '.join(brought)}.")
    if done.contested:
        say("", "Contested, as both sides completed them:")
        show([Table.of(_COLUMNS, _rows(done))])
        say("")
    say(*lost_verdicts(done))
    if done.dry_run:
        say("This was a dry run. Nothing was changed.")
        return
    if done.backup:
        say(f"backup: {path_text(done.backup)}")
    say(f"seal: {done.seal}")
    if done.in_conflict:
        add = command_text(["git", "add", path_text(done.folder)])
        say(f"Now run `{add}`, and then `git commit` or `git rebase --continue`.")


def _rows(done: Merge) -> list[list[object]]:
    def row(attempt: AttemptRecord, trial: int | None, fate: str) -> list[object]:
        score = "-" if attempt.score is None else encode(attempt.score)
        where = attempt.provenance
        who = "an import" if "imported" in where else f"{where.get('user')} on {where.get('host')}"
        return [attempt.participant, attempt.item, trial, fate, score, attempt.ended or "-", who]

    return [
        row(attempt, kept.trial, fate)
        for kept, other in done.contested
        for attempt, fate in ((kept, "counts"), (other, "left out"))
    ]
