"""From one format version to the next.

A store migrates its schema as it opens, which changes no event. A history's version is that of its
`created` event, until the first write puts an upgrade in the chain. So earlier seals still hold.
"""

from onetake.errors import PoolBusy
from onetake.jsontext import encode
from onetake.ledger.events import new_event
from onetake.ledger.records import FORMAT
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History, format_of
from onetake.text import counted, notice


def upgrade(store: Store) -> bool:
    """Bring a history to the newest format, and say whether it was not there yet."""

    def work(tx: Transaction) -> bool:
        tx.require_current()
        return append_upgrades(tx)

    return History(store).format < FORMAT and store.transact(work)


def append_upgrades(tx: Transaction) -> bool:
    """An event for each version that the history lacks. Says whether there was any."""
    last = tx.head().position
    missing = range(format_of(tx, last) + 1, FORMAT + 1)
    for version in missing:
        tx.lock_exclusive()
        # It bears the last event's time, so that clones which each upgrade do not diverge by that.
        at = tx.events(last - 1, 1)[0].data["at"]
        fact = new_event(f"upgraded-to-format-{version}", at=at, format=version)
        tx.append(fact, body=encode(fact))
    return bool(missing)


def still_in_use(location: str, workers: int) -> PoolBusy:
    return PoolBusy(
        f"{location} must be upgraded to format version {FORMAT} to be opened, and an older "
        f"onetake has {counted(workers, 'worker')} running there. Nothing was changed. Let each "
        "run end, close each registry that has reserved an item, and try again."
    )


def announce(location: str) -> None:
    notice(
        f"upgraded {location} to format version {FORMAT}. Its seals still hold. An older onetake "
        "can no longer open it, nor its export once anything more is recorded."
    )
