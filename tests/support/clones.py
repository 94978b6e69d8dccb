"""Clones of a repository that keeps a baseline's evidence, with real git."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support.processes import need
from tests.support.workers import tree

_SETTINGS = ("user.name=t", "user.email=t@example.invalid", "core.autocrlf=true", "gc.auto=0")


class Clone:
    def __init__(self, folder, location=None):
        need(shutil.which("git"), "git")
        self.folder, self.evidence = folder, folder / "evidence"
        self.location = location or folder / "results"

    def git(self, *words, check=True):
        command = ["git", *(word for each in _SETTINGS for word in ("-c", each)), *map(str, words)]
        environment = os.environ | {"GIT_EDITOR": "true"}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        assert not (check and done.returncode), done
        return done

    def open(self, **options):
        return Registry(self.location, export=self.evidence, **options)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "play")

    def pull(self, *words, check=False):
        """Whether it went through."""
        return not self.git("pull", "--no-edit", *words, check=check).returncode

    def merge(self, **options):
        return onetake.merge(self.location, self.evidence, **options)

    def sync(self, how):
        """Pull with `--rebase` or `--no-rebase`, as the manual says. Returns each merge."""
        merges, is_through = [], self.pull(how)
        while not is_through:
            assert len(merges) < 100
            merges.append(self.merge())
            self.git("add", "evidence")
            words = ("rebase", "--continue") if how == "--rebase" else ("commit", "--no-edit")
            is_through = not self.git(*words, check=False).returncode
        assert self.git("status", "--porcelain").stdout == b""
        return merges


def clones_of(folder, count, make):
    """Clones of one commit, in which `make(clone)` has made the evidence."""
    first = Clone(folder / "first")
    first.folder.mkdir()
    first.git("init")
    make(first)
    first.commit()
    first.git("clone", "--bare", ".", folder / "remote")
    for number in range(count):
        first.git("clone", folder / "remote", folder / f"clone{number}")
    return [Clone(folder / f"clone{number}") for number in range(count)]


def is_refused(error, match):
    """Whether merging `results` and `evidence` is refused with both left as they were."""
    before = onetake.verify("results").seal, tree(Path("evidence"))
    with pytest.raises(error, match=match):
        onetake.merge("results", "evidence")
    assert not list(Path("results").glob("before-merge*"))
    return (onetake.verify("results").seal, tree(Path("evidence"))) == before
