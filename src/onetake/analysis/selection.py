"""Which items a summary is of, and how they fall into groups and clusters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from onetake.analysis.metrics import LISTED_FROM, Metric, live_scorers, parse_metric, sample
from onetake.analysis.summary import Scope
from onetake.errors import InputError
from onetake.ledger.store import Columns
from onetake.ledger.views import History, Judged
from onetake.sources.fields import leaves, look_up
from onetake.sources.scores import read_number
from onetake.sources.where import check_field, check_where, label_text, matches
from onetake.text import listed, quoted, shortened

NO_GROUP = "(none)"


class Labels:
    """What each item has in a field: in its row or, if no row has it, in participants' results.

    Attributes:
        values: By item key.
        source: Where in the results it is, if it is read from them. Each page is then to be added.
        settled: The items whose canonical result is in, so that no value is still to come.
    """

    def __init__(self, history: History, name: str, in_rows: dict[int, Any]) -> None:
        self.values = in_rows or (
            dict(islice(enumerate(history.ids), 1, None)) if name == "id" else {}
        )
        self.source: Metric | None = None if self.values else parse_metric(history, name)
        self.settled: set[int] = set()
        self._history, self._name = history, name
        self._found: dict[str, dict[int, Any]] = {}

    def add(self, page: Columns, part: str) -> None:
        """An item's value is its canonical attempt's, or else that of the first that has one."""
        rows = zip(*page[1:5], page.measured, page.result, strict=True)
        found = self._found
        for name, key, attempt, score, state, result in rows:
            if state is None or state.set_aside:
                continue
            if is_final := attempt.trial == 1 and state.status == "completed":
                self.settled.add(key)
            value = look_up(result, "result", part)
            if (value := score if value is None and part == "score" else value) is not None:
                own = found.get(name) or found.setdefault(name, {})
                if is_final or key not in own:
                    own[key] = value

    def finish(self, participants: Sequence[str]) -> None:
        """Join the participants' values, which must agree."""
        first, *rest = [self._found.pop(name, {}) for name in participants] or [{}]
        self.values, history = first, self._history
        for key, value in (each for own in rest for each in own.items()):
            other = first.setdefault(key, value)
            if other != value and key not in history.retired and not matches(other, value):
                raise InputError(
                    f"the results of {listed(participants)} differ in {self._name!r} on item "
                    f"{quoted(history.ids[key])}: {shortened(repr(other))} and "
                    f"{shortened(repr(value))}. Use a field that describes the item."
                )
        if not first:
            fields = dict.fromkeys(some_fields(history, participants))
            known = (
                f"The fields include {listed(fields, most=40)}." if fields else "They have none."
            )
            raise InputError(
                f"no item's row and no result of {listed(participants)} has a value for the field "
                f"{self._name!r}. {known}"
            )


class Selection:
    """The same for all the participants that it is made for, so that they can be paired.

    Its `labels` must be whole before anything else is asked of it.
    """

    def __init__(
        self,
        history: History,
        *,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        self._history, self._by, self._cluster = history, by, cluster
        self._wanted = {} if where is None else check_where(where)
        named = {"by": by, "cluster": cluster}
        fields = [check_field(name, option) for option, name in named.items() if name is not None]
        in_rows: dict[str, dict[int, Any]] = {name: {} for name in (*self._wanted, *fields)}
        for key, row in history.item_rows() if in_rows else ():
            for name, values in in_rows.items():
                if (value := look_up(row, "data", name)) is not None:
                    values[key] = value
        self.labels = {name: Labels(history, name, values) for name, values in in_rows.items()}

    @cached_property
    def keys(self) -> Sequence[int]:
        """Of the chosen items that are in the pool, in its order."""
        keys = self._chosen(self._history.keys)
        if self._wanted and not keys:
            raise self._no_match()
        return keys

    @cached_property
    def retired(self) -> Sequence[int]:
        """Of the chosen items that are not."""
        return self._chosen(sorted(self._history.retired))

    @cached_property
    def groups(self) -> dict[str, tuple[list[int], list[int]]] | None:
        """With `by`, each group's part of `keys` and of `retired`."""
        if self._by is None:
            return None
        groups: dict[str, tuple[list[int], list[int]]] = {}
        for key, value in zip(
            self.keys, map(self.labels[self._by].values.get, self.keys), strict=True
        ):
            name = value if type(value) is str else self.group_of(key)
            (groups.get(name) or groups.setdefault(name, ([], [])))[0].append(key)
        for key in self.retired:
            groups.get(self.group_of(key), ([], []))[1].append(key)
        return {name: groups[name] for name in sorted(groups, key=_numbers_first)}

    @cached_property
    def clusters(self) -> dict[int, str | int] | None:
        """With `cluster`, each item's. One that lacks the field is a cluster of its own."""
        if self._cluster is None:
            return None
        values = self.labels[self._cluster].values
        keys = (*self.keys, *self.retired)
        return {key: label_text(values[key]) if key in values else key for key in keys}

    @cached_property
    def scope(self) -> Scope:
        missing: dict[str, int] = {}
        possible = set(self._history.keys if self._wanted else ())
        for name, labels in self.labels.items():
            among = self._history.keys if name in self._wanted else self.keys
            lacking = {key for key in among if key not in labels.values}
            if name in self._wanted:
                fitting = set(self._fitting(name, among))
                lacking -= fitting
                possible &= fitting | (lacking - labels.settled if labels.source else set())
            missing |= {name: len(lacking)} if lacking else {}
        undecided = len(possible.difference(self.keys)) if possible else 0
        return Scope(self._by, self._cluster, self._wanted, missing, undecided)

    def group_of(self, key: int) -> str:
        value = self.labels[self._by].values.get(key) if self._by else None
        return NO_GROUP if value is None else label_text(value)

    def _chosen(self, keys: Sequence[int]) -> Sequence[int]:
        for name in self._wanted:
            keys = self._fitting(name, keys)
        return keys

    def _fitting(self, name: str, keys: Sequence[int]) -> list[int]:
        values, options = self.labels[name].values, self._wanted[name]
        return [key for key in keys if any(matches(values.get(key), each) for each in options)]

    def _no_match(self) -> InputError:
        asked, found = [], []
        for name, options in self._wanted.items():
            asked.append(f"{name}={' or '.join(map(label_text, options))}")
            values = self.labels[name].values
            texts = {label_text(values[key]) for key in self._history.keys if key in values}
            found.append(f"The values of {name!r} are {listed(sorted(texts), most=20) or 'none'}.")
        return InputError(f"no item in the pool has {' and '.join(asked)}. {' '.join(found)}")


def attempts_where(
    history: History, every: Iterable[Judged], where: Mapping[str, Any]
) -> Iterator[Judged]:
    """Those that have the wanted values: in their item's row or, if no row has it, as their own."""
    wanted = check_where(where)
    labels = Selection(history, where=wanted).labels
    unseen = {name for name, each in labels.items() if each.source and each.source.is_in_result}

    def value_of(judged: Judged, name: str) -> Any:
        if (metric := labels[name].source) is None:
            return labels[name].values.get(judged.attempt.item_key)
        verdicts = (each for each in judged.judgements if each.scorer == metric.scorer)
        record = (
            next((v for v in verdicts if v.canonical), None) if metric.scorer else judged.attempt
        )
        if record and metric.is_in_result:
            return look_up(record.result, "result", metric.part)
        return record and metric.value_of(record)

    for judged in every:
        values = {name: value_of(judged, name) for name in wanted}
        unseen -= {name for name, value in values.items() if value is not None}
        if all(any(matches(values[name], each) for each in wanted[name]) for name in wanted):
            yield judged
    if unseen:
        known = [
            *live_scorers(history),
            *dict.fromkeys(some_fields(history, history.participants())),
        ]
        raise InputError(
            f"none of these attempts has a value for {listed(unseen)}. The metrics and fields "
            f"include {listed(['score', *known], most=40)}."
        )


def some_fields(history: History, participants: Sequence[str]) -> Iterator[str]:
    rows = [row for _, row in islice(history.item_rows(), LISTED_FROM)]
    rows += (row for name in participants for page in sample(history, name) for row in page.result)
    return (path for row in rows if isinstance(row, dict) for path, _ in leaves(row, whole=True))


def _numbers_first(name: str) -> tuple[bool, bool, float, str]:
    number = {"true": 1, "false": 0}.get(name.strip().lower(), read_number(name, "."))
    return name == NO_GROUP, number is None, number or 0, name
