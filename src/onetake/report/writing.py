"""From a registry to a file."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onetake.analysis.figures import announce_limits
from onetake.errors import InputError, StorageError
from onetake.evidence.export import warn_of_credentials
from onetake.evidence.verification import Verification
from onetake.evidence.verify_store import verify_store
from onetake.export_reader import ExportReader, open_to_read
from onetake.ledger.lifecycle import new_id
from onetake.reader import history_of, name_of
from onetake.registry import Registry
from onetake.report.content import content_of
from onetake.report.rendering import render
from onetake.stores import Location
from onetake.system.storage.durable import write_whole
from onetake.system.storage.user_paths import expand_home

_SUFFIXES = (".html", ".htm")


@dataclass(frozen=True)
class Report:
    """A report that was written. `seal` is of the history it shows, or None if that is damaged."""

    path: Path
    seal: str | None
    verification: Verification

    def to_dict(self) -> dict[str, Any]:
        checked = self.verification.to_dict()
        found = {"ok": checked["ok"], "problems": checked["problems"]}
        return {"path": str(self.path), "seal": self.seal, **found}


def write_report(
    registry: Registry | ExportReader | Location,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    metric: str | None = None,
    lower_is_better: bool | None = None,
    higher_is_better: bool | None = None,
    by: str | None = None,
    cluster: str | None = None,
    where: Mapping[str, Any] | None = None,
    details: bool = False,
) -> Report:
    """Verify a registry, and write its results as one self-contained HTML file.

    The file appears whole or not at all, and shows the history as it stood when the call began. If
    that does not verify, the page says so at its top.

    Args:
        registry: An open registry or export, or its folder or URL.
        path: The file to write or replace. Its name ends in `.html`.
        title: The heading. With None, it is the registry's or the export's name.
        metric, lower_is_better, higher_is_better: The metric that the page opens with, and its
            direction, as for `Registry.summary`. The page offers other metrics too.
        by, cluster, where: As for `Registry.summary`. They hold for every metric.
        details: Also hold items' rows, results, hosts and the end of each output, up to 20 MB.

    Raises:
        InputError: There is no such registry, an export does not verify, `path` is not
            acceptable, or `Registry.compare` would refuse the metric or a field.
        StorageError: The file could not be written.

    Example:
        >>> onetake.write_report(registry, "report.html").verification.ok
        True
    """
    target = _target(path)
    options = {
        "metric": metric,
        "lower_is_better": lower_is_better,
        "higher_is_better": higher_is_better,
        "by": by,
        "cluster": cluster,
        "where": where,
    }
    with contextlib.ExitStack() as stack:
        if not isinstance(registry, Registry | ExportReader):
            registry = open_to_read(registry)
            stack.callback(registry.close)
        history = history_of(registry)
        # Workers may be adding to it. A whole chain that passes through our seal vouches for ours.
        verification = verify_store(history.store, history.seal)
        seal = str(history.seal) if verification.ok else None
        if verification.ok:
            warn_of_credentials(history.store, "registry or its export")
        heading = title or name_of(registry)
        try:
            exported = isinstance(registry, ExportReader)
            content = content_of(history, options, details=details, exported=exported)
            for board in content.boards[:1]:
                leader = board.places[0].summary
                announce_limits(leader, leader.clusters)
            page = render(heading, content, seal, verification.problems)
        except Exception:  # whatever damage may cause: the page then shows only the problems
            if verification.ok:
                raise
            page = render(heading, None, seal, verification.problems)
    _write(target, page)
    return Report(target, seal, verification)


def _target(path: str | os.PathLike[str]) -> Path:
    # The file is replaced, so a slip of the hand must not be able to name the results themselves.
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"a report's file name ends in .html, and {str(path)!r} does not.")
    target = Path(os.path.realpath(expand_home(path)))
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a file. Give the report another name.", path=target)
    return target


def _write(target: Path, page: bytes) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, page, draft_name=f".onetake-{new_id()}")  # reports do not take turns
    except OSError as error:
        raise StorageError(
            f"the report could not be written to {target}: {error.strerror}. "
            "Check the disk's free space and the folder's permissions.",
            path=target,
        ) from error
