"""One leaderboard over several registries."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from onetake.analysis.leaderboard import Leaderboard, leaderboard_of
from onetake.errors import InputError
from onetake.export_reader import open_to_read
from onetake.reader import HistoryReader, history_of, name_of
from onetake.stores import Location

Source = HistoryReader | Location


def leaderboard(
    registries: Source | Iterable[Source] | Mapping[str, Source],
    participants: str | Iterable[str] | None = None,
    **options: Any,
) -> Leaderboard:
    """A row for each participant, a column for each registry, and ranks by the columns' mean.

    Args:
        registries: Open registries or exports, or their folders or URLs. A mapping names the
            columns.
        participants, options: As for `Registry.leaderboard`.

    Raises:
        InputError: Lower is better in only some of them, or as for `Registry.leaderboard`.

    Example:
        >>> onetake.leaderboard({"puzzles": registry}).columns
        ('puzzles',)
    """
    with opened(registries) as readers:
        histories = {name: history_of(reader) for name, reader in readers.items()}
        return leaderboard_of(histories, participants, **options)


@contextlib.contextmanager
def opened(
    registries: Source | Iterable[Source] | Mapping[str, Source],
) -> Iterator[dict[str, HistoryReader]]:
    """Each by a name of its own. Those that are opened here are closed here."""
    if isinstance(registries, HistoryReader | str | os.PathLike):
        registries = [registries]
    given = list(registries.values() if isinstance(registries, Mapping) else registries)
    with contextlib.ExitStack() as stack:
        readers: list[HistoryReader] = [
            each if isinstance(each, HistoryReader) else stack.enter_context(open_to_read(each))
            for each in given
        ]
        places = [reader.location for reader in readers]
        if not places or len(set(places)) < len(places):
            raise InputError("give one or more registries, and each of them once.")
        names = [*map(str, registries)] if isinstance(registries, Mapping) else _names(readers)
        yield dict(zip(names, readers, strict=True))


def _names(readers: list[HistoryReader]) -> list[str]:
    """`gsm8k/results` and `mmlu/results` are told apart by as much of their paths as it takes."""
    names = [name_of(reader) for reader in readers]
    if len(set(names)) == len(names):
        return names
    folders = [reader._store.folder for reader in readers]
    levels = zip(*(folder.parent.parts for folder in folders if folder), strict=False)
    shared = sum(1 for _ in takewhile(lambda parts: len(set(parts)) == 1, levels))
    names = [
        "/".join(folder.parts[shared:]) if folder else name
        for name, folder in zip(names, folders, strict=True)
    ]
    return [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
