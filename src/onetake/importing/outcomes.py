"""How each row's attempt ended, by its status, its error field and its score."""

import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress, count
from typing import Any, cast

from onetake.errors import InputError
from onetake.importing.advice import flag, kind_of_row, unclear
from onetake.importing.columns import Columns, is_error
from onetake.importing.options import NONE, ImportOptions
from onetake.importing.scoring import Scoring
from onetake.ledger.records import AttemptStatus
from onetake.sources import vocabulary as names
from onetake.sources.fields import is_blank, value_in
from onetake.sources.vocabulary import STATUS_WORDS, last_name
from onetake.sources.where import number_in
from onetake.text import listed, shortened

Ending = tuple[AttemptStatus, str | None]  # and the reason
COMPLETED: Ending = ("completed", None)

_UNSCORED: Ending = ("error", "imported with no score")
_WORDS = {word: status for status, words in STATUS_WORDS.items() for word in words.split()}
_FAILED = ("fail", "failed", "failure")  # a crash, or a test that ran and scored 0
_LIMITS = ("timeout", "timedout", "killed")  # which many tools score


class Outcomes:
    """Each row's `endings`, and its `scores` or else NaN. Only a completed attempt has a score."""

    def __init__(self, columns: Columns, score_field: str | None, options: ImportOptions) -> None:
        self._columns, self._score_field, self._options = columns, score_field, options
        self._told = {_word(k): v for k, v in (options.get("status_words") or {}).items()}
        if "nan" in self._told:  # a data frame's word for an empty cell
            self._told.setdefault("", self._told["nan"])
        found = [name for name in columns.named("status") if name != score_field]
        self.status_field = options.get("status_field") or (found[0] if found else NONE)
        self.endings = self._statuses()
        given = options.get("error_field") or ""
        is_one = given in columns.fields or "[" in given
        self._error_fields = [given] if is_one and given else [*filter(None, given.split(","))]
        for name in (name for name in self._error_fields if name != NONE):
            for row, value in enumerate(columns.values(name)):
                if is_error(value):
                    self.endings[row] = (
                        "error",
                        f"imported with the error {shortened(str(value))!r}",
                    )
        self.scores = array("d", [math.nan]) * len(columns)
        self._cells = columns.values(score_field) if score_field else []
        if score_field is not None:
            self._score(score_field)

    def check(self, pair: Callable[[int], Hashable]) -> None:
        """Refuse the rows that some tools count and others do not. `pair` is a row's item."""
        self._refuse_unread_errors()
        if self._score_field is None or not (failed := self._rows(COMPLETED.__ne__)):
            return
        done = {hash(pair(row)) for row in self._rows(COMPLETED.__eq__)}
        retried = {row for row in failed if hash(pair(row)) in done}
        self._refuse_dropped_scores(failed, retried)
        if self._options.get("blank_score") is None:
            self._refuse_gaps(self._score_field, self._rows(_UNSCORED.__eq__))

    def notices(self) -> Iterator[str]:
        if (rows := self._rows(_UNSCORED.__eq__)) and self._options.get("blank_score") is None:
            yield (
                f"no score in {self._columns.show(rows)}: recorded as an error, which is in no "
                "mean and no pass@k (--blank-score 0 records a blank as 0)"
            )

    def _rows(self, fits: Callable[[Ending], bool]) -> Sequence[int]:
        return array("q", compress(count(), map(fits, self.endings)))

    def _statuses(self) -> list[Ending]:
        name, known = self.status_field, _WORDS | self._told
        if name == NONE:
            return [COMPLETED] * len(self._columns)
        texts = ["" if value is None else str(value) for value in self._columns.values(name)]
        words = {text: _word(text) for text in dict.fromkeys(texts)}
        endings = dict.fromkeys(words, COMPLETED)
        for text, word in words.items():
            start = f"--status-word {shortened(word)}="
            is_mixed = word in _FAILED and not {"pass", "passed"}.isdisjoint(words.values())
            if word not in known or (is_mixed and word not in self._told):
                raise unclear(
                    f"{self._columns.where(texts.index(text))} has the status {shortened(text)!r}, "
                    "which could be a result or a fault",
                    f"Say what it means: {start}completed (or aborted, error, abandoned)."
                    + self._status_flags(),
                )
            if (status := cast("AttemptStatus", known[word])) != "completed":
                endings[text] = status, f"imported as {shortened(text.strip())!r}"
        return [endings[text] for text in texts]

    def _status_flags(self) -> str:
        if self._options.get("status_field"):
            return ""
        return (
            f" The field is read as with {flag('status-field', self.status_field)}; "
            f"--status-field {NONE} counts every row."
        )

    def _score(self, name: str) -> None:
        columns, completed = self._columns, self._rows(COMPLETED.__eq__)
        texts = {cell for cell in map(self._cells.__getitem__, completed) if isinstance(cell, str)}
        scoring = Scoring(texts, self._options)
        for row in completed:
            if (score := scoring.read(cell := self._cells[row], columns.where(row))) is not None:
                self.scores[row] = score
            elif scoring.is_failure(cell):
                self.endings[row] = "error", f"imported with the score {shortened(str(cell))!r}"
            else:
                self.endings[row] = _UNSCORED
        if completed and all(self.endings[row] == _UNSCORED for row in completed):
            raise InputError(
                f"{columns.name} has no score in {name!r}. Name another field with "
                f"--score-field, or give --score-field {NONE} for attempts without scores."
            )
        scoring.check(columns, name, self._cells, self.scores)

    def _refuse_unread_errors(self) -> None:
        """Refuse completed rows that tell of errors in a field that no flag has named."""
        columns, options = self._columns, self._options
        if NONE in (given := self._error_fields):
            return
        read = {last_name(self._score_field or ""), last_name(self.status_field)}
        paths = {path for path in columns.paths if "[" not in path and last_name(path) not in read}
        told = {path: _errors_in(columns, path, options) for path in sorted(paths)}
        counted = {
            path: rows
            for path, found in told.items()
            if (rows := [row for row in found if self.endings[row] == COMPLETED])
        }
        if not counted:
            return
        errors = [path for path in counted if not _is_state(path)]
        path = (errors or [*counted])[0]
        flags = flag("error-field", ",".join([*given, *errors]))
        if not errors:
            words = {_word(value or "") or "false" for value in columns.values(path)}
            broken = {_word(value_in(columns.at(row), path)) for row in told[path]}
            flags = flag("status-field", path) + "".join(
                f" {flag('status-word', f'{word}=' + ('error' if word in broken else 'completed'))}"
                for word in sorted(words - _WORDS.keys())[:10]
            )
        no_more = flag("error-field", ",".join([*given, NONE]))
        raise unclear(
            f"{listed(errors or [path])} tells of an error in rows that would count: "
            f"{columns.show(counted[path], path, self._score_field)}",
            f"Give {flags} if they broke down, or {no_more} if they are results.",
        )

    def _refuse_dropped_scores(self, failed: Sequence[int], retried: set[int]) -> None:
        """An error's 0 is no score. A limit's may be one, as may any that is all its item has."""
        rows, words = [], {}
        for row in failed:
            (status, reason), cell = self.endings[row], self._cells[row]
            if is_blank(cell) or not str(reason).startswith("imported as"):
                continue
            word = _word(value_in(self._columns.at(row), self.status_field) or "")
            is_last = status != "abandoned" and row not in retried and is_error(cell)
            is_last &= not self._options.get("scorer")  # a judge can be asked again
            if word not in self._told and (word in _FAILED + _LIMITS or is_last):
                rows.append(row)
                words[word] = status
        if rows:
            keep = " ".join(flag("status-word", f"{word}=completed") for word in words)
            drop = " ".join(flag("status-word", "=".join(each)) for each in words.items())
            raise unclear(
                "Rows that did not complete have scores: "
                + self._columns.show(rows, self.status_field, self._score_field),
                f"Give {keep} to count them, or {drop} not to.{self._status_flags()}",
            )

    def _refuse_gaps(self, name: str, rows: Sequence[int]) -> None:
        """A blank is an error, unless its row is no attempt or has its score in another place."""
        columns = self._columns
        advice = rows and kind_of_row(columns, lambda row: value_in(row, name) is not None)
        if position := re.fullmatch(r"(.+)\.[1-9][0-9]*(\..+)?", name):
            lists = (value_in(columns.at(row), position[1]) for row in rows)
            if any(isinstance(each, list) and each for each in lists):
                last = flag("score-field", f"{position[1]}.-1{position[2] or ''}")
                advice = f"Their lists end sooner: {last} takes each one's last entry."
        if advice:
            raise unclear(
                f"There is no score in {columns.show(rows)}",
                f"{advice} If those attempts broke down, give --blank-score=error.",
            )


def _is_state(path: str) -> bool:
    return any(pattern.fullmatch(last_name(path)) for pattern in (names.STATE, names.SOUND))


def _errors_in(columns: Columns, path: str, options: ImportOptions) -> list[int]:
    """The rows in which this field tells of an error, as against a measure or a setting."""
    name = last_name(path)
    is_text = names.ERROR_NAME.fullmatch(name) or names.ERROR_TEXT.fullmatch(name)
    if _is_state(path) and options.get("status_field") is None:
        broken = names.BROKE_DOWN if names.STATE.fullmatch(name) else re.compile("false|no|0")
        return [n for n, v in enumerate(columns.values(path)) if broken.fullmatch(str(v).lower())]
    if not (is_text or names.ERROR_TRUTH.fullmatch(name)):
        return []
    told = {row: value for row, value in enumerate(columns.values(path)) if is_error(value)}
    texts = {str(value).strip().lower() for value in told.values()}
    if texts <= {"true", "yes", "1", "1.0"}:
        return list(told)
    numbers = [number for text in texts if (number := number_in(text)) is not None]
    are_codes = names.ERROR_NAME.fullmatch(name) and all(each % 1 == 0 for each in numbers)
    return list(told) if is_text and (are_codes or len(numbers) < len(texts)) else []


def _word(text: Any) -> str:
    """`In progress` and `in_progress` are one word."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", str(text))).casefold()
