"""An export on the remote of the current branch, reached with the user's own git.

A push is a compare-and-swap (R17): it is never forced, so it lands only on the tip that it was
built on. It holds the export alone, whatever else this clone has committed or changed.
"""

import contextlib
import glob
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.evidence.export import ATTRIBUTES
from onetake.evidence.folder import ExportFolder, read_normalised
from onetake.ledger.lifecycle import new_id
from onetake.ledger.records import FORMAT
from onetake.masking import mask_text
from onetake.text import notice

_TIMEOUT_S = 300
_FILES = (".gitattributes", "events.jsonl", "pool.jsonl", "summary.json")
_RECORD = f"[!.]*-*-*-{'[0-9a-f]' * 16}.json"
_NAMES = (*_FILES, f"attempts/{_RECORD}", f"judgements/{_RECORD}")  # all else is the user's
_FETCH = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class GitFailed(StorageError):
    """With what git said."""


class Remote:
    """`tip` is the remote branch's commit, as it was last seen."""

    def __init__(self, export: ExportFolder) -> None:
        self._export = export
        self._top = next(path for path in export.path.parents if path.is_dir())
        try:
            self._top = Path(self._git("rev-parse", "--show-toplevel")).resolve()
            self._checked_out = self._git("symbolic-ref", "HEAD")
            branch = self._checked_out.removeprefix("refs/heads/")
            self.name = self._git("config", f"branch.{branch}.remote")
            self._branch = self._git("config", f"branch.{branch}.merge")
            self._git("rev-parse", "--verify", "@{upstream}")
        except GitFailed as error:
            raise InputError(
                f"to sync, {export.path} must lie in a git clone, on a branch that has been pushed "
                f"with `git push -u`. Git says: {error or 'it has no upstream'}"
            ) from None
        self.prefix = export.path.relative_to(self._top).as_posix()
        self.lock_file = self._top / self._git("rev-parse", "--git-path", "onetake-sync")
        self.tip = ""

    def __str__(self) -> str:
        return f"{mask_text(self.name)}/{self._branch.removeprefix('refs/heads/')}"

    def head(self) -> str:
        """This clone's commit. The user may have used git since we began."""
        unmerged = self._git("ls-files", "--unmerged")
        if unmerged or self._succeeds("rev-parse", "--verify", "MERGE_HEAD"):
            raise InputError("git is in the middle of a merge here. Finish or abort that first.")
        commit, branch = self._git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
        if branch != self._checked_out:
            raise InputError("another branch has been checked out meanwhile.")
        return commit

    def has_export(self) -> bool:
        """At the tip. If git cannot say, that is an error: a push would replace the export."""
        return bool(self._git("ls-tree", self.tip, "--", f":(literal){self.prefix}/events.jsonl"))

    def fetch(self) -> None:
        """No ref is written, so that a kill leaves no lock behind."""
        listed = self._git("ls-remote", "--", self.name, self._branch, may_prompt=True).split()
        if self._branch not in listed:
            raise GitFailed(f"the remote has no branch {self._branch}")
        tip = listed[listed.index(self._branch) - 1]
        if tip != self.tip and not self._succeeds(
            "rev-list", "--quiet", "--objects", tip, "--not", "--all"
        ):
            words = ("fetch", "--quiet", "--refmap=", *_FETCH, "--", self.name, self._branch)
            self._git(*words, may_prompt=True)
        self.tip = tip

    def push(self, staging: Path, message: str) -> None:
        """Publish the export that lies at `prefix` below `staging`, on top of the tip."""
        with self._index(self.tip) as index:
            folder, there = ExportFolder(staging / self.prefix), f"--work-tree={staging}"
            folder.attributes.write_bytes(ATTRIBUTES)
            with contextlib.suppress(GitFailed):  # the team may have added to it, as for LFS
                attributes = f"{self.prefix}/{folder.attributes.name}"
                self._git(there, "checkout-index", "--force", "--", attributes, index=index)
            own, written = self._paths(_NAMES), self._paths(_matching(_files_of(folder)))
            self._git("rm", "-qf", "--cached", "--ignore-unmatch", "--", *own, index=index)
            self._git(there, "add", "--force", "--", *written, index=index)
            commit = self._commit(index, message, self.tip)
        words = ("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", self.name)
        try:
            self._git(*words, f"{commit}:{self._branch}", may_prompt=True)
        except GitFailed:  # the answer may be all that was lost
            built_on = self.tip
            self.fetch()
            self.tip, tip = built_on, self.tip
            if not self._succeeds("merge-base", "--is-ancestor", commit, tip):
                raise
        self.tip = commit

    def update_branch(self, head: str) -> None:
        """Leave the branch and the export's folder so that a plain `git pull` has no conflict.

        All that the folder and `head` hold of the export must have been published. Nothing
        but the export is changed, so where others have changed more, the pull is left to bring all.
        """
        is_edited = not ATTRIBUTES.startswith(read_normalised(self._export.attributes) or b"")
        names = [name for name in _NAMES if name != ".gitattributes" or not is_edited]
        own, tip = self._paths(names), self.tip
        self._git("update-ref", self._git("rev-parse", "--symbolic-full-name", "@{upstream}"), tip)
        base = self._git("merge-base", head, tip)
        if self._git("diff", "--name-only", base, tip, "--", ".", *self._paths(names, ",exclude")):
            notice(
                f"{self} has other changes too. `git pull` brings them, and updates {self.prefix}."
            )
            tip = base
        new = tip if head == base else head
        if head != base and (tip != base or self._git("diff-tree", "-r", head, tip, "--", *own)):
            with self._index(head) as index:
                self._git("reset", "--quiet", tip, "--", *own, index=index)
                new = self._commit(index, f"Sync {self.prefix}", head, *[tip] * (tip != base))
        self._git("reset", "--quiet", new, "--", *own)
        self._git("update-ref", "-m", "onetake sync", "HEAD", new, head)
        listed = self._git("ls-files", "-z", "--", *own).split("\0")[:-1]
        kept = {name.removeprefix(f"{self.prefix}/") for name in listed}
        for name in _files_of(self._export) - kept:
            if _matching([name], names):
                (self._export.path / name).unlink(missing_ok=True)
        if kept:
            self._git("checkout", "--quiet", "--", *self._paths(_matching(kept)))

    def _paths(self, patterns: Iterable[str], magic: str = "") -> list[str]:
        return [f":(glob{magic}){glob.escape(self.prefix)}/{each}" for each in patterns]

    def _commit(self, index: str, message: str, *parents: str) -> str:
        tree = self._git("write-tree", index=index)
        return self._git(
            "commit-tree", tree, "-m", message, *(w for each in parents for w in ("-p", each))
        )

    @contextlib.contextmanager
    def _index(self, commit: str) -> Iterator[str]:
        """One of our own, so that what the user has staged stays as it is."""
        index = self._top / self._git("rev-parse", "--git-path", f"onetake-index-{new_id()}")
        try:
            self._git("read-tree", commit, index=str(index))
            yield str(index)
        finally:
            index.unlink(missing_ok=True)

    def _succeeds(self, *words: str) -> bool:
        try:
            self._git(*words)
        except GitFailed:
            return False
        return True

    def _git(self, *words: str, index: str | None = None, may_prompt: bool = False) -> str:
        """Unless it may ask for a password, it is out of reach of what kills us: it holds locks."""
        settings = ("-c", "core.sparseCheckout=false") if index else ()
        try:
            done = subprocess.run(
                ["git", *settings, *words],
                cwd=self._top,
                env=os.environ | ({"GIT_INDEX_FILE": index} if index else {}),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_S,
                start_new_session=not may_prompt,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitFailed(mask_text(str(error))) from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise GitFailed(
                mask_text(re.sub(r"(?<=://)[^/\s]*@", "", said))
            )  # a user may be a token
        return os.fsdecode(done.stdout).strip("\r\n")


def _files_of(export: ExportFolder) -> set[str]:
    return {*_FILES, *export.record_names(FORMAT)}


def _matching(files: Collection[str], patterns: Iterable[str] = _NAMES) -> list[str]:
    """Git refuses a pattern that matches nothing."""
    return [each for each in patterns if any(fnmatchcase(name, each) for name in files)]
