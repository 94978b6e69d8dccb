"""Verifying and restoring by location, where there is no open registry to ask."""

import contextlib
import os
from dataclasses import replace

from onetake.errors import InputError
from onetake.evidence.export import Export
from onetake.evidence.folder import ExportFolder, folder_at
from onetake.evidence.outputs import Outputs
from onetake.evidence.restoring import catch_up, checked_seal
from onetake.evidence.verification import Problem, Verification
from onetake.evidence.verify_export import verify_export
from onetake.evidence.verify_store import verify_location
from onetake.ledger.chain import Seal
from onetake.ledger.views import History
from onetake.stores import Location, local_folder, open_store
from onetake.stores.sqlite.temporary import TemporaryStore


def verify(
    location: Location, *, seal: str | None = None, since: str | None = None, outputs: bool = False
) -> Verification:
    """Check that a registry or an export is whole. Damage is returned as `problems`, not raised.

    Args:
        location: A registry's folder or URL, or an export's folder.
        seal: One that was noted earlier, to check also that the history has only grown.
        since: A git revision, to check the same of an export since then.
        outputs: Also check each attempt's sealed files, wherever they can be reached.

    Raises:
        InputError: Nothing is there, its format is too new, `seal` is not a seal, or git does
            not know `since`.

    Example:
        >>> onetake.verify("results").ok
        True
    """
    earlier = None if seal is None else Seal.parse(seal)
    folder = None if (path := local_folder(location)) is None else ExportFolder(path)
    with folder.reading() if folder else contextlib.nullcontext():
        export = folder if folder and folder.exists() else None
        if since is not None:
            if seal is not None:
                raise InputError("give --since (since=) or --seal (seal=), not both.")
            if not export:
                raise InputError(
                    "--since (since=) checks an export in git, and there is none here. If one "
                    "was deleted, `git log` shows where."
                )
            earlier = _seal_at(export, since)
        found = verify_export(export, earlier) if export else verify_location(location, earlier)
        if since is not None:
            found = replace(found, problems=tuple(_since(since, each) for each in found.problems))
        if not outputs or found.seal is None:
            return found
        opened = TemporaryStore(export.path) if export else open_store(location, create=False)
        with contextlib.closing(opened) as store:
            if export:
                catch_up(export, Seal.parse(found.seal), store)
            return Outputs(history := History(store)).check(history, found)


def _since(revision: str, problem: Problem) -> Problem:
    if problem.kind != "seal":
        return problem
    advice = "Pull, if this clone is only behind. Otherwise `git log` shows what undid it."
    return Problem("seal", f"the history at {revision} is not the start of this one", advice)


def _seal_at(export: ExportFolder, revision: str) -> Seal | None:
    """None if there was no export yet."""
    from onetake.evidence.revisions import Revisions  # subprocess is slow to import

    with Revisions(export) as git:
        if not git.knows(revision):
            raise InputError(
                f"git has no revision {revision!r} here. A shallow clone must fetch it first."
            )
        if not (sides := git.at(revision)) and git.has_export(revision):
            raise InputError(
                f"the export at {revision!r} does not verify. Name an earlier revision."
            )
        return sides[0].seal if sides else None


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
