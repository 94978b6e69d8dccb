"""An export on the remote of the current branch, reached with the user's own git.

A push is a compare-and-swap (R17): it is never forced, so it lands only on the tip that it was
built on. It holds the export alone, whatever else this clone has committed or changed.
"""

import contextlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.evidence.folder import ExportFolder
from onetake.ledger.lifecycle import new_id
from onetake.ledger.records import FORMAT
from onetake.masking import mask_text
from onetake.system.storage.durable import names_in
from onetake.text import notice

_TIMEOUT_S = 300
_FILES = (".gitattributes", "events.jsonl", "pool.jsonl", "summary.json")
_NAMES = (*_FILES, "attempts", "judgements")  # anything else in the folder is the user's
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
            branch = self._git("symbolic-ref", "--short", "HEAD")
            self.name = self._git("config", f"branch.{branch}.remote")
            self._branch = self._git("config", f"branch.{branch}.merge")
            self._git("rev-parse", "--verify", "@{upstream}")
        except GitFailed as error:
            raise InputError(
                f"to sync, {export.path} must lie in a git clone, on a branch that has been pushed "
                f"with `git push -u`. Git says: {error or 'it has no upstream'}"
            ) from None
        self.prefix = export.path.relative_to(self._top).as_posix()
        self._own = self._paths(_NAMES)
        if self._git("ls-files", "--unmerged") or self._succeeds(
            "rev-parse", "--verify", "MERGE_HEAD"
        ):
            raise InputError("git is in the middle of a merge here. Finish or abort that first.")
        self.tip = ""

    def __str__(self) -> str:
        return f"{mask_text(self.name)}/{self._branch.removeprefix('refs/heads/')}"

    def fetch(self) -> bool:
        """Whether the tip has moved. No ref is written, so that a kill leaves no lock behind."""
        listed = self._git("ls-remote", "--", self.name, self._branch, may_prompt=True).split()
        if self._branch not in listed:
            raise GitFailed(f"the remote has no branch {self._branch}")
        tip = listed[listed.index(self._branch) - 1]
        if tip != self.tip and not self._succeeds(
            "rev-list", "--quiet", "--objects", tip, "--not", "--all"
        ):
            words = ("fetch", "--quiet", "--refmap=", *_FETCH, "--", self.name, self._branch)
            self._git(*words, may_prompt=True)
        self.tip, before = tip, self.tip
        return tip != before

    def push(self, staging: Path, message: str) -> None:
        """Publish the export that lies at `prefix` below `staging`, on top of the tip."""
        with self._index(self.tip) as index:
            written = self._paths({*names_in(staging / self.prefix)} & {*_NAMES})
            self._git("rm", "-rqf", "--cached", "--ignore-unmatch", "--", *self._own, index=index)
            self._git(f"--work-tree={staging}", "add", "--force", "--", *written, index=index)
            commit = self._commit(index, message, self.tip)
        only = ("--no-follow-tags", "--recurse-submodules=no")
        try:
            self._git(
                "push",
                "--quiet",
                *only,
                "--",
                self.name,
                f"{commit}:{self._branch}",
                may_prompt=True,
            )
        except GitFailed:  # the answer may be all that was lost
            built_on = self.tip
            self.fetch()
            self.tip, tip = built_on, self.tip
            if not self._succeeds("merge-base", "--is-ancestor", commit, tip):
                raise
        self.tip = commit

    def update_branch(self) -> None:
        """Leave the branch and the export's folder so that a plain `git pull` has no conflict.

        All that the folder and the branch held of the export must have been published. Nothing
        but the export is changed, so where others have changed more, the pull is left to bring all.
        """
        head, tip = self._git("rev-parse", "HEAD"), self.tip
        self._git("update-ref", self._git("rev-parse", "--symbolic-full-name", "@{upstream}"), tip)
        base = self._git("merge-base", head, tip)
        if self._git(
            "diff", "--name-only", base, tip, "--", ".", *self._paths(_NAMES, "exclude,literal")
        ):
            notice(
                f"{self} has other changes too. `git pull` brings them, and updates {self.prefix}."
            )
            tip = base
        new = tip
        if head != base:
            with self._index(head) as index:
                self._git("reset", "--quiet", tip, "--", *self._own, index=index)
                is_same = self._git("write-tree", index=index) == self._git(
                    "rev-parse", "HEAD^{tree}"
                )
                parents = [head] if tip == base else [head, tip]
                new = (
                    head
                    if is_same and tip == base
                    else self._commit(index, f"Sync {self.prefix}", *parents)
                )
        self._git("reset", "--quiet", new, "--", *self._own)
        self._git("update-ref", "-m", "onetake sync", "HEAD", new, head)
        listed = self._git("ls-files", "-z", "--", *self._own).split("\0")[:-1]
        kept = {name.removeprefix(f"{self.prefix}/") for name in listed}
        for name in {*_FILES, *self._export.record_names(FORMAT)} - kept:
            (self._export.path / name).unlink(missing_ok=True)
        if tops := {name.partition("/")[0] for name in kept}:
            self._git("checkout", "--quiet", "--", *self._paths(tops))

    def _paths(self, names: Iterable[str], magic: str = "literal") -> list[str]:
        return [f":({magic}){self.prefix}/{name}" for name in names]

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
            raise GitFailed(mask_text(done.stderr.decode(errors="replace").strip()))
        return os.fsdecode(done.stdout).strip()
