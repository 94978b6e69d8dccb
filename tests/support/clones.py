"""Clones of a repository that keeps a baseline's evidence, with real git."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support.processes import cli, need, python
from tests.support.workers import play, rows, tree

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


class Player(Clone):
    """A clone that syncs. Its git has the settings of the `team` fixture."""

    def open(self, **options):
        return super().open(**{"sync": True} | options)

    def play(self, item=None, **options):
        with self.open(**options) as registry:
            return play(registry, item=item).item.id

    def publish(self):
        return onetake.sync(self.location, self.evidence)

    def run(self, *words, status=0, code="print(1)", command="run"):
        shared = ("results", "--export", "evidence", "--sync", "--as", "p")
        return cli(command, *shared, *words, "--", *python(code), status=status, cwd=self.folder)

    def says(self, *words):
        return self.git(*words).stdout.decode().strip("\n")

    def write(self, name, text="mine"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def share(self, name, text="theirs"):
        """Push a file that is no part of the export."""
        self.git("pull")
        self.write(name, text)
        self.git("add", "--", name)
        self.git("commit", "-m", "Edit the game")
        self.git("push")

    def rows(self, *fields):
        with Registry(self.location) as registry:
            return sorted(rows(registry, *fields or ("item", "status")))


def players_in(folder, count, items="abcde"):
    """Clones of `folder / "remote"`, by a relative URL. Unless `items` is None it has an export."""

    def make(first):
        (first.folder / "game.txt").write_text("rules")
        if items:
            first.open(items=list(items)).close()

    folder.mkdir(exist_ok=True)
    players = [Player(each.folder) for each in clones_of(folder, count, make)]
    for each in players:
        each.git("remote", "set-url", "origin", "../remote")
    return players


def set_hook(remote, script):
    """What the remote runs before it accepts a push."""
    (hook := remote / "hooks" / "pre-receive").parent.mkdir(exist_ok=True)
    hook.write_bytes(f"#!/bin/sh\n{script}\n".encode())
    hook.chmod(0o755)


def agree(*players):
    """Whether a plain pull leaves each clean, with one history in every export and registry."""
    for each in players:
        each.git("pull")
        assert each.says("status", "--porcelain") == ""
    seals = {onetake.verify(path).seal for p in players for path in (p.evidence, p.location)}
    return len(seals) == 1 and None not in seals
