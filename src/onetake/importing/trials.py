"""Whether the rows that share an id are trials, or different questions, measures or people."""

import re
import shlex
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.importing.columns import Columns, is_blank, value_in
from onetake.importing.options import ImportOptions
from onetake.sources.fields import PLACES, leaves
from onetake.sources.vocabulary import last_name, names_a_score, names_a_time
from onetake.sources.where import label_text
from onetake.text import listed, quoted, shortened

_COUNTS = "trial|epoch|attempt|seed|run|repeat|repetition|rep|replicate|rollout|try|iteration"
COUNTER = re.compile(f"({_COUNTS}|sample|number)(_(id|idx|index|no|num|number))?|random_seed")
_HASH = "_?(hash|digest|sha|sha1|sha256|md5|checksum|fingerprint)"
DIGEST = re.compile(f"(doc|document|question|problem|task|item|instance|example){_HASH}")

_COUNT = re.compile(rf"(?i)(?:{_COUNTS}|sample|[a-z])?[ _#-]?\d+(\.0)?")
_QUESTION = re.compile(f"(question|problem|prompt|input|query)(_text|_statement|{_HASH})?")
_ASKED, _PROMPT = re.compile("question|problem"), re.compile("prompt|input|query")
_SUBJECT = re.compile("(subject|subset|subtask|task|dataset|benchmark|suite|split|domain)(_name)?")
_PART = re.compile("(subject|subset|task|dataset|benchmark|suite|question|problem)_id|topic")
_MEASURE = re.compile("(filter|metric|measure|scorer|grader|judge|evaluator|extractor)(_name|_id)?")
_WHO = re.compile(
    "(participant|model|agent|player|solver|llm|system|engine|provider|team|submission|checkpoint)"
    "(_id|_name|_name_or_path)?|agent_info_name|model_info_name"
)
_OUTCOME = re.compile(
    r"(?i)(?<![a-z])(status|error|first|canonical|response|output|prediction|answer|completion)s?"
    r"(?![a-z])"
)
_MOST_ITEMS, _MOST_ROWS, _LONGEST = 100, 2000, 200  # of the sample, and of a value in it

_Group = list[dict[str, str]]


class _Difference(NamedTuple):
    """Two rows of one id that differ in a field."""

    name: str
    earlier: int
    later: int


class Repeats:
    """The rows of each participant on each id. `id_names` are the fields that spell the id.

    Fields that are named like a question's are compared in all rows. Any other is judged by a
    sample of the repeated ids.
    """

    def __init__(
        self,
        columns: Columns,
        ids: list[str],
        id_names: list[str],
        participants: list[str],
        options: ImportOptions,
    ) -> None:
        self._columns, self._ids, self._id_names = columns, ids, id_names
        self._participants, self._options = participants, options
        roles = (v for k, v in options.items() if k.endswith(("_field", "_hash")))
        self._read = {last_name(name) for name in (*id_names, *roles) if isinstance(name, str)}

    def check(self, endings: Sequence[tuple[str, Any]], *, guess: bool) -> list[str]:
        """Refuse what is plainly no trial, and return notices of what may be none.

        Without `guess`, only questions' digests are looked at.
        """
        if len(set(self._ids)) == len(self._ids) or not self._repeated:
            return []
        paths = [p for p in self._columns.paths if "[" not in p and not _OUTCOME.search(p)]
        digests = [path for path in paths if DIGEST.fullmatch(last_name(path))]
        if any(each.count("/") >= len(self._id_names) > 1 for each in self._ids):
            self._refuse_joined()
        if not guess or self._options.get("trials"):
            paths = []
        named = [
            path
            for pattern in (_SUBJECT, _QUESTION)
            for path in paths
            if pattern.fullmatch(last_name(path)) and path not in self._id_names
        ]
        notices = []
        differences = self._differences([*named, *digests], self._firsts)
        # A prompt may have other examples or feedback in it, around the same question.
        is_known = any(path in digests or _ASKED.match(last_name(path)) for path in named + digests)
        may_vary = is_known or self._options.get("order_field") is not None
        for found in differences:
            varies = may_vary and _PROMPT.match(last_name(found.name))
            if found.name in digests or (not varies and self._within_a_trial(found.name)):
                raise InputError(self._other_questions(found, is_sure=True))
            notices.append(self._other_questions(found, is_sure=False))
        if paths:
            notices += self._check_dividers(endings)
        return notices[:1]

    @cached_property
    def _firsts(self) -> Sequence[int]:
        """For each row, the first with its participant and id."""
        seen: dict[str, dict[str, int]] = defaultdict(dict)
        pairs = enumerate(zip(self._participants, self._ids, strict=True))
        return array("q", (seen[who].setdefault(name, row) for row, (who, name) in pairs))

    @cached_property
    def _repeated(self) -> Sequence[int]:
        return array("q", sorted({first for row, first in enumerate(self._firsts) if first != row}))

    @cached_property
    def _sample(self) -> list[dict[int, dict[str, str]]]:
        """For some repeated ids, each row's short values by their paths."""
        step = -(-len(self._repeated) // _MOST_ITEMS)
        groups: dict[int, list[int]] = {first: [] for first in self._repeated[::step]}
        for row, first in enumerate(self._firsts):
            if first in groups and len(groups[first]) < _MOST_ROWS:
                groups[first].append(row)
        sample, size = [], 0
        for rows in groups.values():
            sample.append({row: self._labels(row) for row in rows})
            if (size := size + len(rows)) > _MOST_ROWS:
                break
        return sample

    @cached_property
    def _counters(self) -> list[str]:
        """The fields in which the source numbers its trials."""
        rows = [labels for group in self._sample for labels in group.values()]
        return [
            name
            for name in dict.fromkeys(name for labels in rows for name in labels)
            if COUNTER.fullmatch(last_name(name))
            and all(_COUNT.fullmatch(labels.get(name, "0")) for labels in rows)
        ]

    def _labels(self, index: int) -> dict[str, str]:
        row = self._columns.at(index)
        found = list(leaves(row.data))[:_LONGEST]
        if row.number is not None:  # a file that is one record is as much a trial as a row is
            found += [(place, value_in(row, place)) for place in PLACES]
        elif folder := value_in(row, ":folder"):
            found.append((":folder", folder))
        texts = ((path, label_text(value).strip()) for path, value in found if not is_blank(value))
        return {path: text for path, text in texts if len(text) <= _LONGEST and "[" not in path}

    def _differences(self, names: list[str], firsts: Sequence[int]) -> list[_Difference]:
        """The first in each field, among rows that have the same entry in `firsts`."""
        size = len(firsts)
        seen = {name: (array("q", [-1]) * size, array("q", [0]) * size) for name in names}
        found = {}
        read = self._columns.data if set(names).isdisjoint(PLACES) else self._columns.rows
        for index, row in enumerate(read() if names else ()):
            first = firsts[index]
            for name, (rows, hashes) in seen.items():
                value = None if name in found else value_in(row, name)
                if value is None or isinstance(value, dict):
                    continue
                gist = hash(" ".join(label_text(value).casefold().split()))
                if rows[first] < 0:
                    rows[first], hashes[first] = index, gist
                elif hashes[first] != gist:
                    found[name] = _Difference(name, rows[first], index)
        return [found[name] for name in names if name in found]

    def _within_a_trial(self, name: str) -> bool:
        """Whether the field differs between rows that the source does not number apart."""
        if not self._counters:
            return True
        seen: dict[Hashable, int] = {}
        counts = (map(str, self._columns.values(counter)) for counter in self._counters)
        keys = enumerate(map(hash, zip(self._firsts, *counts, strict=True)))
        return bool(self._differences([name], array("q", (seen.setdefault(k, n) for n, k in keys))))

    def _refuse_joined(self) -> None:
        for found in self._differences(self._id_names, self._firsts):
            raise InputError(
                f"{self._both(found)} have the same id once their fields are joined by '/', "
                "though the fields differ. Give the fields in another order, or rename one."
            )

    def _other_questions(self, found: _Difference, *, is_sure: bool) -> str:
        name, rows = found.name, [self._columns.at(row) for row in found[1:]]
        values = [label_text(value_in(row, name)) for row in rows]
        is_text = _QUESTION.fullmatch(last_name(name)) and not re.search(_HASH, last_name(name))
        # A subject makes a better id than a digest does, if the two go together.
        twins = [] if _SUBJECT.fullmatch(last_name(name)) else self._twins(name)
        if self._id_names and (twins or not is_text):
            advice = self._joined_flag((twins or [name])[0])
        else:
            advice = f"--id-hash {shlex.quote(name)}"
        said = (
            f"{self._both(found)} have the id {quoted(shortened(self._ids[found.later]))}, and "
            f"differ in {name!r} ({listed(shortened(value, 30) for value in values)})"
        )
        if not is_sure:
            return f"{said}. They are taken as trials; if they are two questions, give {advice}"
        way_out = " If they are trials all the same, give --trials."
        if not _PROMPT.match(last_name(name)):
            way_out = ""
        return (
            f"{said}, so they are two questions and not trials. Nothing was imported. "
            f"To make them two items, give {advice}.{way_out}"
        )

    def _twins(self, name: str) -> list[str]:
        """The fields with few values that divide the sample's rows just as this one does."""
        groups = [list(group.values()) for group in self._sample]
        questions = [
            [hash(label_text(value_in(self._columns.at(row), name))) for row in group]
            for group in self._sample
        ]

        def is_twin(other: str) -> bool:
            values = [[labels.get(other) for labels in group] for group in groups]
            most = max(len(set(each)) for each in values)
            return len({v for each in values for v in each} - {None}) == most > 1 and all(
                len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))
                for ours, theirs in zip(questions, values, strict=True)
            )

        return list(filter(is_twin, self._candidates(groups)))

    def _candidates(self, groups: list[_Group]) -> list[str]:
        """The fields that are neither counters nor a part of how the attempt went."""
        names = dict.fromkeys(name for group in groups for labels in group for name in labels)
        return [
            name
            for name in sorted(names, key=PLACES.__contains__)
            if name not in self._counters and last_name(name) not in self._read
            if _MEASURE.fullmatch(last_name(name))
            or not (_OUTCOME.search(name) or names_a_score(name) or names_a_time(name))
        ]

    def _check_dividers(self, endings: Sequence[tuple[str, Any]]) -> list[str]:
        completed = (
            [labels for row, labels in group.items() if endings[row][0] == "completed"]
            for group in self._sample
        )
        groups = [group for group in completed if group[1:]]
        trials = list(_split(groups, self._counters))
        is_numbered = bool(self._counters) and not trials
        notices: dict[bool, list[str]] = {True: [], False: []}
        for name in self._candidates(groups):
            plain = last_name(name)
            is_who = _WHO.fullmatch(plain) is not None
            is_known = is_who or bool(_MEASURE.fullmatch(plain) or _PART.fullmatch(plain))
            regular = _divides(name, groups) or _divides(name, trials)
            differs = any(len({row[name] for row in g if name in row}) > 1 for g in groups)
            if not (is_who and differs) and not (regular and (is_known or groups[1:])):
                continue
            if name in PLACES and is_numbered:
                continue
            values = list(dict.fromkeys(row[name] for g in groups for row in g if name in row))
            said = f"{name!r} ({listed(values, most=3)}) divides the rows of each id"
            advice = self._settling_flags(name, values[0])
            is_one = is_who and self._options.get("participant") is not None
            if is_known and regular and not is_one and (is_who or not is_numbered):
                way_out = " If they are one participant's, give --as NAME." if is_who else ""
                raise InputError(
                    f"In {self._columns.name}, {said}, so they are not trials. Nothing was "
                    f"imported. {advice}.{way_out}"
                )
            notices[is_known].append(
                f"{said}. They are taken as trials, as --trials would confirm, but may not be. "
                + advice
            )
        return notices[True] + notices[False]

    def _settling_flags(self, name: str, value: str) -> str:
        plain, flags = last_name(name), []
        is_taken = self._options.get("participant_field") is not None or self._options.get("wide")
        if not is_taken and not _PART.fullmatch(plain):
            flags.append(f"--as-field {shlex.quote(name)} to make each a participant")
        if name not in PLACES:
            flags.append(f"--where {shlex.quote(f'{name}={value}')} to take one")
        if self._id_names and not (_WHO.fullmatch(plain) or _MEASURE.fullmatch(plain)):
            flags.append(f"{self._joined_flag(name)} if they are different questions")
        return "Give " + (", or ".join(flags) or "each file by itself")

    def _joined_flag(self, name: str) -> str:
        return f"--id-fields {shlex.quote(','.join([name, *self._id_names]))}"

    def _both(self, found: _Difference) -> str:
        return " and ".join(map(self._columns.where, found[1:]))


def _split(groups: list[_Group], counters: list[str]) -> Iterator[_Group]:
    """The rows that share their trial's number too."""
    for group in groups:
        parts: dict[Hashable, _Group] = defaultdict(list)
        for labels in group:
            parts[tuple(map(labels.get, counters))].append(labels)
        yield from (part for part in parts.values() if part[1:])


def _divides(name: str, groups: Iterable[_Group]) -> bool:
    """Whether most groups have the field's few values, each as often as the others."""
    counts = [Counter(labels.get(name) for labels in group) for group in groups]
    even = [each for each in counts if len(each) > 1 and len(set(each.values())) == 1]
    values = {value for each in counts for value in each}
    if not even or None in values:
        return False
    return len(even) >= 0.75 * len(counts) and len(values) <= 1.5 * max(map(len, even))
