"""Whether the rows that share an id are trials, and which of them is the first."""

import contextlib
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from onetake.errors import InputError
from onetake.importing.advice import flag, unclear
from onetake.importing.columns import Columns, gist, is_error, read_order
from onetake.importing.options import NONE, ImportOptions
from onetake.sources import vocabulary as names
from onetake.sources.fields import PLACES, leaves, value_in
from onetake.sources.vocabulary import is_date, last_name, names_a_score, names_a_time
from onetake.sources.where import label_text
from onetake.text import listed, quoted, shortened

_COUNT = re.compile(r"(?i)(trial|epoch|attempt|seed|run|rep|repeat|sample|[a-z])?[ _#-]?\d+(\.0)?")
_MOST_ITEMS, _MOST_ROWS = 100, 2000  # of the sample

_Group = dict[int, dict[str, str]]  # for each row, its values by their paths


class Repeats:
    """The completed rows of each participant on each id, which `id_names` spell.

    Fields that are named like a question's are compared in all rows, and any other in a sample.
    """

    def __init__(
        self,
        columns: Columns,
        pairs: tuple[list[str], list[str]],
        id_names: list[str],
        options: ImportOptions,
    ) -> None:
        self._columns, self._ids, self._id_names = columns, pairs[1], id_names
        self._options = options
        seen: dict[str, dict[str, int]] = defaultdict(dict)
        rows = enumerate(zip(*pairs, strict=True))
        self._firsts = array("q", (seen[who].setdefault(name, row) for row, (who, name) in rows))

    def refuse_other_digests(self) -> None:
        """These are never trials, whatever a flag says."""
        joined = any(each.count("/") >= len(self._id_names) > 1 for each in self._ids)
        for _, rows in self._differences(self._id_names if joined else []):
            raise unclear(
                f"{self._columns.show(rows)} have the same id once their fields are joined by '/'",
                "Give the fields in another order, or rename one.",
            )
        for name, rows in self._differences(self._columns.matching(names.DIGEST)):
            raise self._refusal(name, rows, f"To make them two items, give {self._parting(name)}.")

    def refuse_other_kinds(self, completed: Sequence[bool]) -> None:
        """Refuse rows of one id that seem to be of different questions, measures or people."""
        matching, groups = self._columns.matching, self._sample(completed)
        rows = [labels for group in groups for labels in group.values()]
        counters = [
            name
            for name in matching(names.COUNTER)
            if all(_COUNT.fullmatch(labels.get(name, "0")) for labels in rows)
        ]
        trials = [part for group in groups for part in _split(group, counters)]
        is_numbered = bool(counters) and not trials
        asked = matching(names.SUBJECT) + matching(names.QUESTION)
        # A prompt may have other examples or feedback in it, around the same question.
        is_known = matching(names.QUESTION) or matching(names.DIGEST)
        if not (is_known or is_numbered or self._options.get("order_field")):
            asked += matching(names.INPUT) + matching(names.PROMPT)
        for name, pair in self._differences(asked):
            advice = f"To make them two items, give {self._parting(name)}."
            if [*map(last_name, self._id_names)] == ["name"]:
                who = f"{flag('id-field', name)} {flag('as-field', self._id_names[0])}"
                advice = f"If the names are of those who answered, give {who}. {advice}"
            raise self._refusal(name, pair, f"{advice} If they are trials, give --trials.")
        roles = (v for k, v in self._options.items() if k.endswith(("_field", "_hash")))
        read = {
            last_name(name) for name in (*self._id_names, *roles, *counters) if name == str(name)
        }
        found = dict.fromkeys(name for labels in rows for name in labels)
        for name in sorted(found, key=lambda name: (not _divides_by_name(name), name in PLACES)):
            if last_name(name) in read:
                continue
            if _divides_by_name(name):
                is_player = names.PLAYER.fullmatch(last_name(name))
                split = _dividing(name, groups, always=bool(is_player)) or _dividing(name, trials)
            elif groups[1:] and not is_numbered and not _is_outcome(name):
                split = _dividing(name, groups) or _dividing(name, trials)
            else:
                continue
            if split:
                pair = list({labels.get(name): row for row, labels in split.items()}.values())[:2]
                raise self._refusal(name, pair, self._settling_flags(name, split[pair[0]][name]))

    def order_field(self, completed: Sequence[bool]) -> str | None:
        """The field that bears out the source's order, if any. One that goes against it refuses."""
        columns, agreeing = self._columns, None
        times = [p for p in columns.paths if names_a_time(p) and "[" not in p]
        times = [path for path in times if is_date(path, value_in(columns.at(0), path))]
        times += filter(
            None, (self._options.get("started_field"), self._options.get("ended_field"))
        )
        flags = columns.matching(names.FIRST)
        for name in (*columns.matching(names.ORDER), *times, *flags):
            ranks: Sequence[Any] = ()
            if name in flags:
                ranks = [not is_error(value) for value in columns.values(name)]
            else:
                with contextlib.suppress(InputError):  # then it says nothing of the order
                    ranks = read_order(columns, name, self._options.get("time_format"))
            may_tie = name in times or self._options.get("trials")
            firsts = array("q", [-1]) * len(ranks)
            for row in (row for row in range(len(ranks)) if completed[row]):
                if (first := firsts[self._firsts[row]]) < 0:
                    firsts[self._firsts[row]] = row
                elif ranks[row] < ranks[first] or (
                    ranks[row] == ranks[first] and not may_tie and ranks[row] is not True
                ):
                    fits = name not in flags and ranks[row] < ranks[first]
                    choice = flag("order-field", name) if fits else "a field as --order-field"
                    raise unclear(
                        f"More than one row could be first for {quoted(self._ids[row])}: "
                        + columns.show([first, row], name),
                        f"Give {choice} to go by it, or --order-field {NONE} to go by the "
                        f"source's order. They differ in {self._differing([first, row])}.",
                    )
            agreeing = agreeing or (name if ranks and name not in flags else None)
        return agreeing

    def _sample(self, completed: Sequence[bool]) -> list[_Group]:
        repeated = sorted({first for row, first in enumerate(self._firsts) if first != row})
        step = len(repeated) // _MOST_ITEMS + 1
        groups: dict[int, list[int]] = {first: [] for first in repeated[::step]}
        for row, first in enumerate(self._firsts):
            if first in groups and completed[row]:
                groups[first].append(row)
        sample, size = [], 0
        for rows in (rows[:_MOST_ROWS] for rows in groups.values() if rows[1:]):
            sample.append({row: self._labels(row) for row in rows})
            if (size := size + len(rows)) > _MOST_ROWS:
                break
        return sample

    def _labels(self, index: int) -> dict[str, str]:
        row = self._columns.at(index)
        # A file that is one record is as much a trial as a row is.
        places = PLACES if row.number is not None else [":folder"]
        found = [*leaves(row.data), *((place, value_in(row, place)) for place in places)]
        texts = ((path, label_text(value).strip()) for path, value in found if value is not None)
        return {path: text for path, text in texts if 0 < len(text) <= 200 and "[" not in path}

    def _differences(self, paths: list[str]) -> Iterator[tuple[str, list[int]]]:
        """Two rows of one id that differ in one of these fields."""
        for path in paths:
            rows, hashes = array("q", [-1]) * len(self._ids), array("q", [0]) * len(self._ids)
            read = self._columns.rows if path in PLACES else self._columns.data
            for row, data in enumerate(read()):
                if (value := value_in(data, path)) is None or isinstance(value, dict):
                    continue
                own = hash(value if isinstance(value, str) else gist(value))
                if rows[first := self._firsts[row]] < 0:
                    rows[first], hashes[first] = row, own
                elif hashes[first] != own:
                    was = value_in(self._columns.at(rows[first]), path)
                    if gist(was) != gist(value):
                        yield path, [rows[first], row]

    def _differing(self, rows: Sequence[int]) -> str:
        one, other = (dict(leaves(self._columns.at(row).data)) for row in rows)
        return listed((k for k in one | other if one.get(k) != other.get(k)), most=10) or "no field"

    def _refusal(self, name: str, rows: list[int], advice: str) -> InputError:
        return unclear(
            f"{' and '.join(map(self._columns.where, rows))} have the id "
            f"{quoted(shortened(self._ids[rows[0]]))}, and differ in {self._differing(rows)}. "
            f"{name!r} ({listed(self._columns.shown(row, name) for row in rows)}) divides them, "
            "so they may not be trials",
            advice,
        )

    def _parting(self, name: str) -> str:
        """The flag that makes the rows which differ in this field different items."""
        files = {self._columns.row(row).file for row in (0, len(self._ids) - 1)}
        is_text = not (names.SUBJECT.fullmatch(last_name(name)) or name in PLACES)
        if is_text and len(files) > 1 and self._id_names and self._goes_by_file(name):
            name = ":file"
        elif not self._id_names or re.fullmatch(
            "(?!.*(hash|id$)).*(quest|probl|promp|input|query).*", name
        ):
            return flag("id-hash", name)
        return flag("id-fields", ",".join([name, *self._id_names]))

    def _goes_by_file(self, name: str) -> bool:
        """Whether two rows of one id have the same value just when they are of one file's name."""
        files, values = self._columns.values(":file"), self._columns.values(name)
        found = {(a, b, hash(gist(c))) for a, b, c in zip(self._firsts, files, values, strict=True)}
        return len(found) == len({e[:2] for e in found}) == len({e[::2] for e in found})

    def _settling_flags(self, name: str, value: str) -> str:
        plain, flags, options = last_name(name), [], self._options
        is_taken = options.get("participant_field") is not None or options.get("wide")
        # Verdicts are on the attempts and the items that there are.
        is_verdicts, is_player = options.get("scorer"), names.PLAYER.fullmatch(plain)
        if not (is_taken or names.PART.fullmatch(plain) or (is_verdicts and not is_player)):
            instead = " in place of --as" if options.get("participant") else ""
            flags.append(f"{flag('as-field', name)}{instead} to make each a participant")
        if name not in PLACES:
            flags.append(f"{flag('where', f'{name}={value}')} to take one")
        if self._id_names and not (is_verdicts or is_player or names.MEASURE.fullmatch(plain)):
            joined = flag("id-fields", ",".join([name, *self._id_names]))
            flags.append(f"{joined} if they are different questions")
        return f"Give {', or '.join([*flags, '--trials if they are trials'])}."


def _divides_by_name(path: str) -> bool:
    return any(
        each.fullmatch(last_name(path)) for each in (names.PLAYER, names.MEASURE, names.PART)
    )


def _is_outcome(path: str) -> bool:
    """Whether the field tells how an attempt went, and so may differ between trials."""
    parts = names.plain_name(path).split(".")
    patterns = (names.OUTPUT, names.PROMPT, names.INPUT)
    is_named = any(pattern.fullmatch(part) for part in parts for pattern in patterns)
    return is_named or names_a_score(path) or names_a_time(path)


def _split(group: _Group, counters: list[str]) -> list[_Group]:
    """The rows that share their trial's number too."""
    parts: dict[tuple[str | None, ...], _Group] = defaultdict(dict)
    for row, labels in group.items():
        parts[tuple(map(labels.get, counters))][row] = labels
    return [part for part in parts.values() if len(part) > 1]


def _dividing(name: str, groups: list[_Group], *, always: bool = False) -> _Group | None:
    """A group that the field divides, if most have its few values, each as often as the others."""
    counts = [(Counter(labels.get(name) for labels in g.values()), g) for g in groups]
    mixed = [(count, group) for count, group in counts if len(count) > 1 and None not in count]
    even = [count for count, _ in mixed if len(set(count.values())) == 1]
    values = {value for count, _ in counts for value in count}
    is_regular = len(even) >= 0.75 * len(groups) > 0 and len(values) <= 1.5 * max(map(len, even))
    return mixed[0][1] if mixed and (always or is_regular) else None
