"""The two sides of an export that git has left in conflict. Git is only asked, never told."""

import subprocess
from pathlib import Path
from typing import IO, NamedTuple

from onetake.errors import InputError
from onetake.evidence.folder import ExportFolder

# Where git keeps the commits that it is combining. Pulling by merge brings one of the first two.
# Otherwise HEAD is what was pulled, and a rebase or a stash puts our own work back on it.
_PULLED = ("MERGE_HEAD", "FETCH_HEAD")
_REPLAYED = ("REBASE_HEAD", "CHERRY_PICK_HEAD", "refs/stash")


class Sides(NamedTuple):
    """Each holds only events.jsonl and pool.jsonl."""

    pulled: ExportFolder
    local: ExportFolder


def sides_of_conflict(folder: ExportFolder, scratch: Path) -> Sides | None:
    """Copies of both, under `scratch`. None unless git's index has the events as unmerged."""
    theirs = _blob(folder, ":3")
    if theirs is None:
        return None
    merging = ("MERGE_HEAD", *_REPLAYED, "FETCH_HEAD")  # the last may be left from long ago
    other = next((name for name in merging if _blob(folder, name) == theirs), None)
    if other is None or _blob(folder, "HEAD") != _blob(folder, ":2"):
        raise InputError(
            f"git has {folder.log} in conflict, but not by a pull, merge or rebase, so it is not "
            "clear which history others hold. Check that one out, and merge again."
        )
    pulled, local = (other, "HEAD") if other in _PULLED else ("HEAD", other)
    return Sides(_copy(folder, pulled, scratch / "pulled"), _copy(folder, local, scratch / "local"))


def _blob(folder: ExportFolder, revision: str) -> bytes | None:
    """The id of the events in a commit, or in a stage of the index."""
    name = f"{revision}:./{folder.log.name}"
    try:
        found = _git(folder, "rev-parse", "--quiet", "--verify", name, to=subprocess.PIPE)
    except FileNotFoundError:  # no git
        return None
    return None if found.returncode else found.stdout


def _copy(folder: ExportFolder, revision: str, path: Path) -> ExportFolder:
    path.mkdir()
    for name in (folder.log.name, folder.pool.name):
        with open(path / name, "wb") as file:
            found = _git(folder, "cat-file", "--filters", f"{revision}:./{name}", to=file)
        if found.returncode:
            why = found.stderr.decode(errors="replace").strip()
            raise InputError(f"git could not give {name} as it is in {revision}: {why}")
    return ExportFolder(path)


def _git(
    folder: ExportFolder, *words: str, to: int | IO[bytes]
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--no-optional-locks", *words]
    return subprocess.run(
        command, cwd=folder.path, stdin=subprocess.DEVNULL, stdout=to, stderr=subprocess.PIPE
    )
