"""Opening a registry that may first have to be made."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from onetake.evidence.folder import ExportFolder
from onetake.evidence.opening import open_in_step
from onetake.ledger.records import EventBody
from onetake.ledger.store import Store
from onetake.ledger.views import History, NoRegistry
from onetake.stores import Location

T = TypeVar("T")


def open_or_create(
    location: Location,
    export: ExportFolder | None,
    prepare: Callable[[EventBody], T],
    *,
    create: bool = True,
) -> tuple[Store, T]:
    """The store, made if it is missing and `create` allows, and what `prepare` returned.

    `prepare` gets the registry's settings, which are empty if there is none yet. It runs before
    anything is made, so that bad input leaves nothing behind.
    """
    with contextlib.ExitStack() as on_failure:
        store, settings = None, {}
        with contextlib.suppress(*[NoRegistry] if create else []):
            store = open_in_step(location, export, create=False)
            on_failure.callback(store.close)
            settings = History(store).settings
        prepared = prepare(settings)
        store = store or open_in_step(location, export, create=True)
        on_failure.pop_all()
        return store, prepared
