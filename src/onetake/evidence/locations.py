"""Verifying and restoring by location, where there is no open registry to ask."""

import contextlib
import os

from onetake.evidence.export import Export
from onetake.evidence.folder import ExportFolder, folder_at
from onetake.evidence.restoring import catch_up, checked_seal
from onetake.evidence.verification import Verification
from onetake.evidence.verify_export import verify_export
from onetake.evidence.verify_store import verify_location
from onetake.ledger.chain import Seal
from onetake.stores import Location, local_folder, open_store


def verify(location: Location, *, seal: str | None = None) -> Verification:
    """Check that a registry or an export is whole. Damage is returned as `problems`, not raised.

    Args:
        location: A registry's folder or URL, or an export's folder.
        seal: One that was noted earlier, to check also that the history has only grown.

    Raises:
        InputError: Nothing is there, its format is too new, or `seal` is not a seal.

    Example:
        >>> onetake.verify("results").ok
        True
    """
    earlier = None if seal is None else Seal.parse(seal)
    if (path := local_folder(location)) is not None:
        with (folder := ExportFolder(path)).reading():
            if folder.exists():
                return verify_export(folder, earlier)
    return verify_location(location, earlier)


def restore(
    export: str | os.PathLike[str], location: Location, *, from_events: bool = False
) -> Export:
    """Make a registry from an export, or bring an older one up to it: all of it, or nothing.

    Args:
        export: The export's folder.
        location: The registry's folder or URL.
        from_events: Need only the export's events and pool to be whole.

    Raises:
        InputError: The export does not verify, or the registry has diverged from it.

    Example:
        >>> seal = registry.export("evidence").seal
        >>> onetake.restore("evidence", "copy").seal == seal
        True
    """
    folder = folder_at(export)
    with folder.reading():
        seal = checked_seal(folder, events_only=from_events)
        with contextlib.closing(open_store(location, create=True)) as store:
            return Export(folder.path, str(seal), catch_up(folder, seal, store))
