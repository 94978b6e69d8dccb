"""Show every participant's progress, spend and time left, who is running what, and what has failed.

Each scorer's judgements are counted too, with their mean over the canonical attempts.
Looking writes nothing. An attempt whose worker is gone is shown as such; the next run records it.
"""

import argparse
import contextlib
import sys
import time
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta

from onetake.analysis.status import Standing, Status
from onetake.cli.common import add_json_option, add_registry_argument, print_json
from onetake.cli.display import show, wrapping
from onetake.cli.exits import DONE
from onetake.export_reader import is_outdated, open_to_read
from onetake.jsontext import encode
from onetake.ledger.records import AttemptRecord
from onetake.tables import Table, number
from onetake.text import counted, shortened

EXAMPLE = "onetake status results --watch"

_REFRESH_S = 1.0
_MOST_FAILURES = 10
_PROGRESS = ("participant", ">completed", ">running", ">failed", ">mean")
_SCORERS = (
    *("participant", "scorer", ">judged", ">unjudged", ">running", ">gone", ">failed", ">mean"),
)
_ATTEMPTS = ("participant", "item", ">attempt", "state", "")


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument(
        "--watch",
        action="store_true",
        help="keep it up to date until Ctrl-C; with --json, print a line for each change",
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.watch:
        with (
            contextlib.suppress(KeyboardInterrupt),
            contextlib.closing(_again_and_again(args.registry)) as statuses,
        ):
            _watch(statuses, as_json=args.json)
        return DONE
    with open_to_read(args.registry, as_it_is=True) as registry:
        if args.json:
            print_json(registry.status().to_dict())
        else:
            _show(registry.status())
    return DONE


def _watch(statuses: Iterator[Status], *, as_json: bool) -> None:
    if sys.stdout.isatty() and not as_json:
        _watch_in_place(statuses)
    shown = None
    for status in statuses:
        if status != shown:
            if as_json:
                print(encode(status.to_dict()))
            else:
                _show(status)
                print()
            sys.stdout.flush()
        shown = status


def _watch_in_place(statuses: Iterator[Status]) -> None:
    from rich.console import Group
    from rich.live import Live

    with Live(auto_refresh=False) as live:
        for status in statuses:
            parts = [part for section in _sections(status) for part in ("", wrapping(section))]
            live.update(Group(_headline(status), *parts), refresh=True)


def _again_and_again(location: str) -> Generator[Status, None, None]:
    began = time.monotonic()
    while True:
        with open_to_read(location, as_it_is=True) as registry:
            while True:
                yield registry.status()
                # Watching a large registry must not take a core from its workers.
                time.sleep(max(_REFRESH_S, 4 * (time.monotonic() - began)))
                began = time.monotonic()
                if is_outdated(registry):
                    break


def _show(status: Status) -> None:
    print(_headline(status))
    for section in _sections(status):
        show(["", section])


def _headline(status: Status) -> str:
    retired = f", {status.retired:,} retired" if status.retired else ""
    nobody = "" if status.participants else "; no attempts yet"
    if status.retired_participants:
        nobody = f"; {counted(status.retired_participants, 'participant')} retired, and left out"
    return f"{counted(status.pool_size, 'item')} in the pool{retired}{nobody}"


def _sections(status: Status) -> Iterator[Table]:
    size = status.pool_size
    progress: list[list[object]] = [
        [s.participant, f"{s.completed:,}/{size:,}", len(s.running), len(s.failed), _mean(s)]
        for s in status.participants
    ]
    scorers = [row for standing in status.participants for row in _scorer_rows(standing)]
    attempts = [row for standing in status.participants for row in _attempt_rows(standing)]
    columns = list(_PROGRESS)
    for name, cell in ((">spend", _spend), (">time left", _time_left)):
        if any(cells := [cell(standing) for standing in status.participants]):
            columns.append(name)
            progress = [[*row, each] for row, each in zip(progress, cells, strict=True)]
    sections = (columns, progress), (_SCORERS, scorers), (_ATTEMPTS, attempts)
    yield from (Table.of(*section) for section in sections if section[1])


def _spend(standing: Standing) -> str:
    return ", ".join(f"{name} {number(total)}" for name, total in standing.spend.items())


def _time_left(standing: Standing) -> str:
    seconds = standing.seconds_left
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


def _mean(standing: Standing) -> str:
    if standing.mean is None and standing.completed:
        return "see scorers" if standing.scorers else "not scored"
    return number(standing.mean)


def _scorer_rows(standing: Standing) -> Iterator[list[object]]:
    for each in standing.scorers:
        counts = each.judged, each.unjudged, each.running, each.gone, each.failed
        yield [standing.participant, each.scorer, *(f"{n:,}" for n in counts), number(each.mean)]


def _attempt_rows(standing: Standing) -> Iterator[list[object]]:
    def row(attempt: AttemptRecord, state: str, detail: str) -> list[object]:
        return [attempt.participant, shortened(attempt.item, 60), attempt.number, state, detail]

    for attempt in standing.running:
        state = "in another clone" if attempt in standing.elsewhere else "running"
        yield row(attempt, state, f"{_who(attempt)}, for {_age(attempt)}")
    for attempt in standing.gone:
        yield row(attempt, "worker gone", f"{_who(attempt)}; the next run takes it over")
    for attempt in standing.failed[-_MOST_FAILURES:]:
        yield row(attempt, attempt.status, shortened((attempt.reason or "").split("\n")[0], 100))
    if (more := len(standing.failed) - _MOST_FAILURES) > 0:
        yield [standing.participant, f"and {more:,} more", "", "failed", "see `onetake log`"]


def _who(attempt: AttemptRecord) -> str:
    where = attempt.provenance
    return f"pid {where.get('pid')}, {where.get('user')} on {where.get('host')}"


def _age(attempt: AttemptRecord) -> timedelta:
    now = datetime.now(UTC)
    started = datetime.fromisoformat(attempt.started) if attempt.started else now
    return timedelta(seconds=max(0, int((now - started).total_seconds())))
