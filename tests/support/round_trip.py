"""What each registry that a test leaves must survive: export, verify, restore, the same figures.

One that does not verify is a fault too, unless the test's file shows that it goes past onetake's
interface, which is the only way to damage one on purpose.
"""

import contextlib
import math
import os
import re
import shutil
import tempfile
from pathlib import Path

import onetake
from onetake import OnetakeError, Registry

# More would repeat what these hold, and take most of the time. A crash test leaves hundreds.
MOST_REGISTRIES = 8
MOST_BYTES = 8 << 20
MOST_EVENTS = 500
MOST_ITEMS = 2000

_TAMPERING = re.compile(r"sqlite3|\.sql\(|registry\.db|\b_store\b|\.transact\(")


def check_folder(folder, test_file):
    """Check the registries under `folder` on copies, which nobody has locked or made read-only."""
    for parent in _some(parent for parent, _, names in os.walk(folder) if "registry.db" in names):
        files = [Path(parent, name) for name in ("registry.db", "registry.db-wal")]
        files = [path for path in files if path.is_file() and os.access(path, os.R_OK)]
        if sum(map(os.path.getsize, files)) <= MOST_BYTES:
            with tempfile.TemporaryDirectory() as copy:
                for path in files:
                    shutil.copyfile(path, Path(copy, path.name))
                _check(copy, parent, test_file)


def check_server(site, test_file):
    for name in _some(site.names()):
        _check(site.location(name), name, test_file)


def _some(names):
    names = sorted(names)
    return names[:: math.ceil(len(names) / MOST_REGISTRIES) or 1]


def _check(location, name, test_file):
    try:
        found = onetake.verify(location)
    except OnetakeError:  # it was never finished, or is of a format yet to come
        return
    if not found.ok:
        assert _TAMPERING.search(test_file.read_text("utf-8")), f"{name}: {found.problems}"
        return
    with Registry(location) as registry, tempfile.TemporaryDirectory() as scratch:
        if found.events > MOST_EVENTS or registry.status().pool_size > MOST_ITEMS:
            return
        export = registry.export(Path(scratch, "export")).folder
        exported = onetake.verify(export)
        assert exported.seal == found.seal, f"the export of {name}: {exported.problems}"
        onetake.restore(export, Path(scratch, "restored"))
        with Registry(Path(scratch, "restored")) as restored:
            assert _figures(restored) == _figures(registry), f"{name} differs once it is restored"


def _figures(registry):
    judgements, summaries = registry.judgements(), {}
    for participant in registry.participants():
        for metric in {"score", *(each.scorer for each in judgements)}:
            with contextlib.suppress(onetake.InputError):  # as for a scorer that is retired
                summary = registry.summary(participant, metric=metric).to_dict()
                # Only the registry that started an attempt can tell that its worker has gone.
                summary["attempts"]["running"] += summary["attempts"].pop("abandoned")
                summaries[participant, metric] = summary
    return registry.history(), judgements, summaries
