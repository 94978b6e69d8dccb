"""Verifying an export: its chain, and every file against what the chain adds up to."""

import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from onetake.analysis import Summary, summarize
from onetake.analysis.metrics import SCORE
from onetake.analysis.tally import Row, Tally
from onetake.errors import InputError
from onetake.evidence.audit import Audit, ProblemSink
from onetake.evidence.folder import (
    DamagedLine,
    ExportFolder,
    Extent,
    GitConflict,
    ResavedLine,
    merge_command,
    read_normalised,
    record_text,
    resaved,
    seal_in,
)
from onetake.evidence.formats import summary_document
from onetake.evidence.set_aside import SetAside
from onetake.evidence.verification import (
    Findings,
    Problem,
    Verification,
    describe,
    describe_judgement,
)
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import FORMAT, AttemptRecord, as_of
from onetake.ledger.views import check_format
from onetake.text import counted

T = TypeVar("T")


def verify_export(
    folder: ExportFolder,
    seal: Seal | None = None,
    *,
    events_only: bool = False,
    spare_items: bool = False,
) -> Verification:
    """Judge the export as it stood when the call began, while writers go on.

    With `events_only`, judge just what a registry is restored from: the events and the pool.
    With `spare_items`, the pool may end with items that no event adds.
    """
    try:
        return _verify(folder, seal, events_only, spare_items)
    except GitConflict as conflict:  # whatever else seems wrong follows from it
        problem = Problem("chain", str(conflict), f"Run: {merge_command(folder)}")
    except ResavedLine as error:  # likewise
        advice = (
            "Undo the edit, or save the file as UTF-8 with no byte-order mark, LF line ends and "
            "no blank lines."
        )
        problem = Problem("file", str(error).rstrip("."), advice)
    return Verification(False, (problem,), None, 0, ())


def _verify(
    folder: ExportFolder, seal: Seal | None, events_only: bool, spare_items: bool
) -> Verification:
    _check_kind(folder)
    findings = Findings()
    # Read first, so that the events up to the extent explain them.
    names = set() if events_only else folder.record_names(FORMAT)
    summary = None if events_only else read_normalised(folder.summary)
    extent = folder.extent()
    audit = Audit(_readable(folder.entries(extent.pool), "pool", findings.report), findings.report)
    events = _readable(folder.events(0, extent.log), "chain", findings.report)
    events = findings.watching(events, seal)
    if events_only:
        for _ in audit.replay(events, spare_items=spare_items):
            pass
        return findings.conclude(audit.seal)
    summarised_at, reached = seal_in(summary or b""), False
    files = _RecordFiles(folder, names, (summarised_at or EMPTY).position, extent, findings.report)
    for event, attempt in audit.replay(events):
        reached |= summarised_at == (event.position, event.hash)
        if attempt and attempt.end:
            files.match(attempt.record())
    running = (*audit.running.values(), *audit.scoring.running.values())
    files.match_running((each.record() for each in running), extent)
    if unexplained := files.unexplained(audit.version):
        advice = f"Git leaves such files of a history that it dropped. Run: {merge_command(folder)}"
        for name in unexplained:
            findings.report("file", f"{name} is not explained by events", advice)
    for path in extent.torn:
        findings.report("file", f"the last line of {path.name} is cut off")
    if summary is None:
        findings.report("file", "summary.json is missing")
    elif summarised_at is None:
        how = resaved(summary) or "it was reformatted, edited or emptied"
        findings.report("file", f"summary.json does not start with its seal: {how}")
    elif not reached:
        findings.report("file", "summary.json is of events that are not here")
    elif not findings.problems:
        _match_summary(summary, audit, files.scores, summarised_at, findings)
    return findings.conclude(audit.seal)


class _RecordFiles:
    """The files of attempts and of judgements, and each participant's scores at `summarised`."""

    def __init__(
        self,
        folder: ExportFolder,
        names: set[str],
        summarised: int,
        extent: Extent,
        report: ProblemSink,
    ) -> None:
        self.scores: dict[str, list[tuple[Row, int]]] = defaultdict(list)
        self._summarised = summarised
        self._set_aside = SetAside(folder, extent.log)
        self._folder = folder
        self._report = report
        self._unmatched = names

    def match(self, attempt: AttemptRecord) -> None:
        if problem := self._compare(attempt):
            self._report("file", problem)

    def match_running(self, attempts: Iterable[AttemptRecord], extent: Extent) -> None:
        """A file may rightly differ, if its attempt has ended since `extent`."""
        problems = {each.id: problem for each in attempts if (problem := self._compare(each))}
        if problems:
            with contextlib.suppress(DamagedLine):
                for event in self._folder.events(extent.log, self._folder.extent().log):
                    fact = event.data
                    problems.pop(fact.get("judgement") or fact.get("attempt", ""), None)
        for problem in problems.values():
            self._report("file", problem)

    def _compare(self, record: AttemptRecord) -> str | None:
        name = self._folder.record_name(record)
        self._unmatched.discard(name)
        if not isinstance(record, JudgementRecord) and record.position <= self._summarised:
            row = Row.of(as_of(record, self._summarised)), record.item_key
            self.scores[record.participant].append(row)
        text = read_normalised(self._folder.path / name)
        if text == record_text(record := self._set_aside.marked(record, text)):
            return None
        what = describe(record.participant, record.item, record.number)
        if isinstance(record, JudgementRecord):
            what = describe_judgement(record.to_dict())
        wrong = "is missing" if text is None else "differs from its events"
        if text and only_reformatted(text, record_text(record)):
            how = resaved(text) or "its spacing or the order of its keys differs"
            wrong = f"has the right content, but was saved again by another program: {how}"
        return f"{name}, {what}, {wrong}"

    def unexplained(self, version: int) -> list[str]:
        ours = tuple(f"{each.name}/" for each in self._folder.record_folders(version))
        return sorted(name for name in self._unmatched if name.startswith(ours))


def _check_kind(folder: ExportFolder) -> None:
    if not folder.exists():
        raise InputError(f"there is no export at {folder.path}.", path=folder.path)
    first = next(_readable(folder.events(), "chain", lambda kind, message: None), None)
    # A newer format is refused by name, but an edited version number is damage.
    sound = first.data if first and EMPTY.after(first.body).hash == first.hash else {}
    if isinstance(version := sound.get("format"), int):
        check_format(version, f"the export at {folder.path}")


def _readable(records: Iterable[T], kind: str, report: ProblemSink) -> Iterator[T]:
    try:
        yield from records
    except (GitConflict, ResavedLine):
        raise
    except DamagedLine as error:
        report(kind, str(error))


def _match_summary(
    summary: bytes,
    audit: Audit,
    scores: dict[str, list[tuple[Row, int]]],
    at: Seal,
    findings: Findings,
) -> None:
    size = sum(count for position, count in audit.added if position <= at.position)
    retired = {key for key, position in audit.retired.items() if position <= at.position}
    keys = [key for key in range(1, size + 1) if key not in retired]
    pool = ["", *audit.ids], keys, [*retired], audit.settings["lower_is_better"]
    changes = [name for name, position in audit.config_changes if position <= at.position]

    def summary_of(name: str) -> Summary:
        tally = Tally(SCORE, size)
        for row, key in sorted(scores[name]):
            tally.add(key, row)
        return summarize(name, tally, *pool, changes.count(name))

    summaries = map(summary_of, sorted(scores))
    try:
        found = json.loads(summary)
    except (ValueError, RecursionError):
        found = None
    if not _alike(
        found, summary_document(audit.settings, audit.format_at(at.position), at, summaries)
    ):
        wrong = "is not valid JSON" if found is None else "is not what the attempts add up to"
        findings.report("file", f"summary.json {wrong}")
    elif behind := audit.seal.position - at.position:
        findings.notes.append(
            f"summary.json is right, but {counted(behind, 'event')} behind. "
            "It is refreshed when the registry is closed or exported."
        )


def _alike(found: Any, expected: Any) -> bool:
    """Equal, but for the last digits of floats, in which systems' maths libraries differ."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return list(found) == list(expected) and all(_alike(found[k], expected[k]) for k in found)
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(_alike, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-11)
    return type(found) is type(expected) and found == expected


def only_reformatted(text: bytes, expected: bytes) -> bool:
    """Whether both are the same JSON, but for encoding, spacing and the order of keys."""
    try:
        return len({json.dumps(json.loads(each), sort_keys=True) for each in (text, expected)}) == 1
    except (ValueError, RecursionError):
        return False
