"""Which history was pulled, where git has combined two of an export. Git is asked, never told."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from onetake.errors import InputError
from onetake.evidence.folder import ExportFolder
from onetake.evidence.verify_export import verify_export
from onetake.ledger.chain import Seal

# Where git keeps the commit that it is combining with HEAD. A merge brings what was pulled. For
# the others HEAD is what was pulled, and they put our own work back on it.
_PULLED = ("MERGE_HEAD", "FETCH_HEAD")
_REPLAYED = ("REBASE_HEAD", "CHERRY_PICK_HEAD", "refs/stash")
_UPSTREAM = "@{upstream}"


class Side(NamedTuple):
    """Events and a pool that verify."""

    folder: ExportFolder
    seal: Seal


class Sides(NamedTuple):
    """The history to keep, and others whose work must not be lost."""

    kept: Side
    others: list[Side]
    in_conflict: bool


def sides_of(folder: ExportFolder, scratch: Path, has: Callable[[Seal], bool]) -> Sides | None:
    """None if no history verifies. `has` says whether the registry passes through a seal."""
    git, working = _Git(folder, scratch), _side(folder)
    if revisions := git.in_progress():
        pulled, *others = map(git.side, revisions)
    elif working is None:
        pulled, *others = git.before_markers()
    else:
        # After `checkout --ours`, or a pull that was merged and then aborted.
        pulled, others = git.side(_UPSTREAM), []
        if pulled is None or not (has(pulled.seal) or git.is_pulled(_UPSTREAM)):
            pulled = working
    if pulled is None:
        return None
    if working and _begins_with(working, pulled):  # it has been merged already
        pulled = working
    if working and not revisions and _begins_with(pulled, working):  # older on purpose
        pulled = working
    rest = [each for each in (*others, working) if each and each is not pulled]
    return Sides(pulled, rest, bool(revisions))


def _side(folder: ExportFolder) -> Side | None:
    # A writer that was killed may have left items whose event it had still to write.
    seal = verify_export(folder, events_only=True, spare_items=True).seal
    return Side(folder, Seal.parse(seal)) if seal else None


def _begins_with(side: Side, start: Side) -> bool:
    return side is start or any((e.position, e.hash) == start.seal for e in side.folder.events())


class _Git:
    """Outside a repository, or without git, it knows no revision."""

    def __init__(self, folder: ExportFolder, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch

    def in_progress(self) -> tuple[str, str] | None:
        """The pulled and the local revision, while git is combining them."""
        if theirs := self._events_in(":3"):
            names = ("MERGE_HEAD", *_REPLAYED, "FETCH_HEAD")  # the last may be from long ago
            other = next((name for name in names if self._events_in(name) == theirs), None)
            if other is None or self._events_in("HEAD") != self._events_in(":2"):
                raise InputError(
                    f"git has {self._folder.log} in conflict, but not by a pull, merge or rebase, "
                    "so it is not clear which history others hold. Check that one out, and merge "
                    "again."
                )
        elif self._events_in("MERGE_HEAD"):  # `git add` came first
            other = "MERGE_HEAD"
        elif self._events_in("REBASE_HEAD") and not self._ask("symbolic-ref", "--quiet", "HEAD"):
            other = "REBASE_HEAD"
        else:
            return None
        return (other, "HEAD") if other in _PULLED else ("HEAD", other)

    def before_markers(self) -> list[Side | None]:
        """The parents of the commit that has conflict markers, with the pulled one first."""
        commit = self._ask("log", "-1", "--format=%H", "--", self._folder.log.name)
        if not commit or self.side(commit):  # then the damage is not git's
            return [None]
        found = (self.side(name) for name in (_UPSTREAM, f"{commit}^2", f"{commit}^"))
        return [*filter(None, found)] or [None]

    def is_pulled(self, revision: str) -> bool:
        return self._ask("rev-list", "--count", f"HEAD..{revision}") == "0"

    def side(self, revision: str) -> Side | None:
        if not self._events_in(revision):
            return None
        path = Path(tempfile.mkdtemp(dir=self._scratch))
        for name in (self._folder.log.name, self._folder.pool.name):
            with open(path / name, "wb") as file:
                self._ask("cat-file", "--filters", f"{revision}:./{name}", to=file)
        return _side(ExportFolder(path))

    def _events_in(self, revision: str) -> str:
        """The id of the events in a commit, or in a stage of the index."""
        return self._ask("rev-parse", "--verify", f"{revision}:./{self._folder.log.name}")

    def _ask(self, *words: str, to: int | IO[bytes] = subprocess.PIPE) -> str:
        """Git's answer, or nothing if it fails."""
        command, nothing = ["git", "--no-optional-locks", *words], subprocess.DEVNULL
        try:
            done = subprocess.run(
                command, cwd=self._folder.path, stdin=nothing, stdout=to, stderr=nothing
            )
        except FileNotFoundError:
            return ""
        return "" if done.returncode else (done.stdout or b"").decode(errors="replace").strip()
