"""The histories of an export that git holds. Git is asked, never told."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from onetake.evidence.folder import ExportFolder, Extent
from onetake.evidence.verify_export import verify_export
from onetake.ledger.chain import Seal

_REMOTE_TIMEOUT_S = 10
_MOST_NAMES = 100  # on one command line
# The side whose lines follow each of git's markers. None is both, and the base is neither.
_MARKERS = {b"<<<<<<<": "ours", b"|||||||": "base", b"=======": "theirs", b">>>>>>>": None}


class Side(NamedTuple):
    """Events and a pool that verify. Those of the folder itself have no `revision`."""

    folder: ExportFolder
    seal: Seal
    revision: str | None

    def begins_with(self, seal: Seal) -> bool:
        if seal.position >= self.seal.position:
            return seal == self.seal
        return not seal.position or any((e.position, e.hash) == seal for e in self.folder.events())


class _Copy(ExportFolder):
    """Other events and another pool for an export, in nameless files that no kill leaves behind."""

    def __init__(self, folder: ExportFolder, log: IO[bytes], pool: IO[bytes]) -> None:
        super().__init__(folder.path)
        self._files = {self.log: log, self.pool: pool}

    def open_log(self, path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
        return contextlib.nullcontext(self._files[path])

    def exists(self) -> bool:
        return True

    def extent(self) -> Extent:
        return Extent(sys.maxsize, sys.maxsize, [])


class Revisions(contextlib.ExitStack):
    """Outside a repository, or without git, it knows none. Its sides last until it is closed."""

    def __init__(self, folder: ExportFolder) -> None:
        super().__init__()
        self._folder = folder
        self._logs = folder.log, folder.pool
        self._copies: dict[tuple[str, str], tuple[ExportFolder, Seal | None]] = {}  # by git's ids

    def at(self, revision: str) -> list[Side]:
        """The history at a revision, if it has one that verifies."""
        if not (events := self._events_in(revision)):
            return []
        if (ids := (events, self._id(revision, self._folder.pool))) not in self._copies:
            copy = _Copy(self._folder, *map(self._checked_out, ids, self._logs))
            self._copies[ids] = copy, _seal_of(copy)
        folder, seal = self._copies[ids]
        return [Side(folder, seal, revision)] if seal else []

    def has_export(self, revision: str) -> bool:
        """Whether it verifies or not."""
        return bool(self._events_in(revision))

    def knows(self, revision: str) -> bool:
        return not revision.startswith("-") and bool(
            self._ask("rev-parse", "--verify", f"{revision}^{{commit}}")
        )

    def combining(self) -> list[str]:
        """The revisions that git is in the middle of combining. A squash leaves only `:3`."""
        heads = ["MERGE_HEAD", "CHERRY_PICK_HEAD", *["REBASE_HEAD"] * bool(self._rebased()), ":3"]
        theirs = [name for name in heads if self._events_in(name)]
        return ["HEAD", *theirs, ":2"] if theirs else []

    def in_folder(self) -> list[Side]:
        """The folder's history, or the two that its conflict markers set apart."""
        folder = self._folder
        if seal := _seal_of(folder):
            return [Side(folder, seal, None)]
        if not self._events_in("HEAD"):
            return []
        halves = (
            _Copy(folder, *(self._half(path, side) for path in self._logs))
            for side in ("ours", "theirs")
        )
        sides = [Side(half, seal, None) for half in halves if (seal := _seal_of(half))]
        # A merge that was killed may have replaced the pool, and not yet the events.
        is_committed = self._ask("hash-object", folder.log.name) == self._events_in("HEAD")
        return sides or (self.at("HEAD") if is_committed else [])

    def default_branches(self) -> list[Side]:
        """Each remote's default branch, or all that might be it."""
        remotes = [name for name in self._ask("remote").splitlines() if self._is_on(name)]
        return [side for r in remotes for name in self._defaults(r) for side in self._sound(name)]

    def pushed(self) -> list[Side]:
        """The current branch's upstream, and its namesake on a remote if it has just one."""
        if not (branch := self._ask("symbolic-ref", "HEAD") or self._rebased()):
            return []
        upstream = self._ask("for-each-ref", "--format=%(upstream:short)", branch).split()
        namesakes = self._branches(f"*/{branch.removeprefix('refs/heads/')}")
        names = upstream + (namesakes if len(namesakes) == 1 else [])
        return [side for name in names for side in self._sound(name)]

    def that_wrote(self, names: list[str]) -> Iterator[Side]:
        """The histories of the commits that wrote any of these files, newest first."""
        for commit in self._ask("rev-list", "--all", "--", *names[:_MOST_NAMES]).split():
            yield from self.at(commit)

    def _is_on(self, remote: str) -> bool:
        return bool(self._ask("rev-list", "-1", f"--remotes={remote}", "--", self._folder.log.name))

    def _defaults(self, remote: str) -> list[str]:
        branches = self._branches(remote)
        if (
            head := self._ask("symbolic-ref", "--short", f"refs/remotes/{remote}/HEAD")
        ) in branches:
            return [head]
        # Git notes the default branch when it clones, but not when a remote is added.
        words = ("ls-remote", "--symref", "--", remote, "HEAD")
        match self._ask(*words, timeout=_REMOTE_TIMEOUT_S).split():
            case ["ref:", name, "HEAD", commit, *_]:
                branch = f"{remote}/{name.removeprefix('refs/heads/')}"
                if branch in branches:
                    return [branch]
                if self._events_in(commit):  # pulled by a clone of one other branch
                    return [commit]
        return [*branches, "FETCH_HEAD"]

    def _branches(self, pattern: str) -> list[str]:
        shown = "--format=%(if)%(symref)%(then)%(else)%(refname:short)%(end)"
        return self._ask("for-each-ref", shown, f"refs/remotes/{pattern}").split()

    def _sound(self, branch: str) -> list[Side]:
        """A branch's history. If damage was pushed to it, the last sound one that was fetched."""
        if (found := self.at(branch)) or not self._events_in(branch):
            return found
        earlier = self._ask("rev-list", "--walk-reflogs", branch, "--").split()
        return next(filter(None, map(self.at, earlier)), [])

    def _rebased(self) -> str:
        """The branch that is being rebased, which is meanwhile not checked out."""
        for state in ("rebase-merge", "rebase-apply"):
            if path := self._ask("rev-parse", "--git-path", f"{state}/head-name"):
                with contextlib.suppress(OSError):
                    return os.fsdecode((self._folder.path / path).read_bytes()).strip()
        return ""

    def _half(self, path: Path, side: str) -> IO[bytes]:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with self._folder.open_log(path) as lines:
            file.writelines(_resolved(lines, side))
        return file

    def _checked_out(self, blob: str, path: Path) -> IO[bytes]:
        """Through git's filters, as the file may be in LFS."""
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        name = self._ask("rev-parse", "--show-prefix") + path.name
        self._ask("cat-file", "--filters", f"--path={name}", blob, to=file)
        return file

    def _events_in(self, revision: str) -> str:
        return self._id(revision, self._folder.log)

    def _id(self, revision: str, path: Path) -> str:
        """That of a file in a commit, or in a stage of the index."""
        if not revision or revision.startswith("-") or "\0" in revision:
            return ""
        return self._ask("rev-parse", "--verify", f"{revision}:./{path.name}")

    def _ask(
        self, *words: str, to: int | IO[bytes] = subprocess.PIPE, timeout: float | None = None
    ) -> str:
        """Git's answer, or nothing if it fails."""
        try:
            done = subprocess.run(
                ["git", "--no-optional-locks", *words],
                cwd=self._folder.path,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                stdout=to,
                stderr=subprocess.DEVNULL,
                timeout=timeout,
                start_new_session=timeout is not None,  # so that ssh cannot prompt either
            )
        except (FileNotFoundError, subprocess.TimeoutExpired):
            return ""
        return "" if done.returncode else os.fsdecode(done.stdout or b"").strip()


def _seal_of(folder: ExportFolder) -> Seal | None:
    # A writer that was killed may have left items whose event it had still to write.
    seal = verify_export(folder, events_only=True, spare_items=True).seal
    return Seal.parse(seal) if seal else None


def _resolved(lines: Iterable[bytes], side: str) -> Iterator[bytes]:
    """The lines, with each of git's conflicts settled for one side."""
    whose = None
    for line in lines:
        if line[:7] in _MARKERS:
            whose = _MARKERS[line[:7]]
        elif whose in (None, side):
            yield line
