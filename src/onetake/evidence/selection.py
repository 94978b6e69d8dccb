"""Which items a summary is of, and how they fall into groups and clusters."""

from collections.abc import Mapping, Sequence
from typing import Any

from onetake.analysis.summary import Scope
from onetake.errors import InputError
from onetake.ledger.labels import read_labels
from onetake.ledger.metrics import as_number
from onetake.ledger.views import History
from onetake.sources.where import check_field, check_where, label_text, matches
from onetake.text import listed

NO_GROUP = "(none)"


class Selection:
    """The same for all the participants that it is made for, so that they can be paired.

    Attributes:
        keys: The chosen items, retired ones included, or None for all.
        pool: The ids of those that are not retired, by key.
        groups: With `by`, each group's part of `pool`.
        clusters: With `cluster`, the cluster of each item of `pool`.
    """

    def __init__(
        self,
        history: History,
        participants: Sequence[str],
        *,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> None:
        wanted = {} if where is None else check_where(where)
        named = {"by": by, "cluster": cluster}
        fields = [check_field(name, option) for option, name in named.items() if name is not None]
        self._labels = read_labels(history, [*wanted, *fields], participants)
        self._by = by
        self._missing: dict[str, int] = {}
        self._undecided = 0
        self.keys: set[int] | None = None
        self.pool = history.ids.live
        if wanted:
            self._narrow(wanted, retired=set(history.ids.retired))
        for name in fields:
            self._missing.setdefault(name, len(self.pool.keys() - self._labels[name].values.keys()))
        self.groups = None if by is None else self._groups()
        self.clusters = None if cluster is None else self._clusters(self._labels[cluster].values)
        missing = {name: count for name, count in self._missing.items() if count}
        self.scope = Scope(by, cluster, wanted, missing, self._undecided)

    def group_of(self, key: int) -> str:
        value = self._labels[self._by].values.get(key) if self._by else None
        return NO_GROUP if value is None else label_text(value)

    def _narrow(self, wanted: dict[str, list[Any]], retired: set[int]) -> None:
        chosen, possible = retired.union(self.pool), set(self.pool)
        for name, options in wanted.items():
            values, pending = self._labels[name]
            fitting = {
                key
                for key in chosen | possible
                if any(matches(values.get(key), option) for option in options)
            }
            self._missing[name] = len(self.pool.keys() - values.keys() - fitting)
            chosen &= fitting
            possible &= fitting | pending
        if not chosen - retired:
            raise self._no_match(wanted)
        self.keys, self._undecided = chosen, len(possible - chosen)
        self.pool = {key: item for key, item in self.pool.items() if key in chosen}

    def _no_match(self, wanted: dict[str, list[Any]]) -> InputError:
        asked, found = [], []
        for name, options in wanted.items():
            asked.append(f"{name}={' or '.join(map(label_text, options))}")
            values = self._labels[name].values
            texts = {label_text(values[key]) for key in self.pool if key in values}
            found.append(f"The values of {name!r} are {listed(sorted(texts), most=20) or 'none'}.")
        return InputError(f"no item in the pool has {' and '.join(asked)}. {' '.join(found)}")

    def _groups(self) -> dict[str, dict[int, str]]:
        groups: dict[str, dict[int, str]] = {}
        for key, item in self.pool.items():
            groups.setdefault(self.group_of(key), {})[key] = item
        return {name: groups[name] for name in sorted(groups, key=_numbers_first)}

    def _clusters(self, values: dict[int, Any]) -> dict[int, str | int]:
        """An item that lacks the field is a cluster of its own."""
        return {key: label_text(values[key]) if key in values else key for key in self.pool}


def _numbers_first(name: str) -> tuple[bool, bool, float, str]:
    number = as_number(name, imported=True, decimal=".")
    return name == NO_GROUP, number is None, number or 0, name
