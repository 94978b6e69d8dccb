"""What decides scores beside the config: the scripts, a timeout that scores, and the git commit.

These change for good reasons, so a change is not refused. It is said aloud, recorded with each
attempt that follows it, and counted in the summary.
"""

import functools
import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Container, Iterator, Sequence
from typing import Any

from onetake.ledger.provenance import only_evidence_changed
from onetake.ledger.records import AttemptRecord
from onetake.ledger.request import Request
from onetake.ledger.store import Store
from onetake.text import notice, quoted

_SCRIPT = (
    r"(?i).*\.(py|pyw|pyz|ipynb|sh|bash|zsh|fish|ps1|bat|cmd|[cm]?[jt]s|rb|pl|php|lua|r|jl|go|java"
    r"|jar|awk|tcl|exe)"
)
_INTERPRETER = r"(ba|da|z)?sh|(python[\d.]*|node|perl|ruby)(\.exe)?"


class Conditions:
    """One worker's. It compares each participant's conditions with their last result's."""

    def __init__(self, store: Store, running: Container[str]) -> None:
        self._store = store
        self._running = running
        self._latest: dict[str, str] = {}  # the attempt that each started last
        self._known: dict[str, dict[str, Any]] = {}  # by participant or scorer
        self._unsaid: dict[str, list[str]] = {}

    def of(self, request: Request, git: dict[str, Any] | None) -> dict[str, Any]:
        """An attempt's provenance: its `conditions`, and what has `changed` if anything has."""
        now: dict[str, Any] = {}
        # A command reads its script at each attempt, and this process has read its own once.
        command = request.command
        if scripts := _digests(_scripts_in(tuple(command))) if command else _own_digests():
            now["scripts"] = scripts
        if request.scoring_timeout:
            now["timeout"], now["timeout_score"] = request.scoring_timeout
        name = _whose(request)
        if (known := self._known.get(name)) is None or known["conditions"] != now:
            known = {"conditions": now}
            after, what = self._compare(request, now, git)
            if what:
                known["changed"] = {"after": after, "what": what}
                self._unsaid[name] = what
            self._known[name] = known
        return known

    def _compare(
        self, request: Request, now: dict[str, Any], git: dict[str, Any] | None
    ) -> tuple[str, list[str]]:
        """The attempt to compare with, and what has changed since."""
        name = _whose(request)
        # A run prepares a start before the end that precedes it is committed.
        is_pending = (latest := self._latest.get(name, "")) in self._running
        last = self._store.read(
            lambda db: (
                db.last_judged(request.scorer)
                if request.scorer
                else db.last_completed(request.participant)
            )
        )
        if last:
            return last.id, [*_changes(last.provenance, now), *_git_change(last, git)]
        return latest, [*_changes(self._known[name], now)] if is_pending else []

    def announce(self, request: Request, started_id: str) -> None:
        """Once an attempt has started. With nothing left to do, a change mixes nothing."""
        self._latest[name := _whose(request)] = started_id
        if what := self._unsaid.pop(name, None):
            notice(
                f"since the last result of {name}, {'; '.join(what)}. Results from before "
                "and after are mixed, and the summary says so."
            )


def _whose(request: Request) -> str:
    return f"the scorer {request.scorer!r}" if request.scorer else quoted(request.participant)


@functools.cache
def _own_digests() -> dict[str, str]:
    return _digests(_scripts_in(("python", *sys.argv[:1])))


@functools.lru_cache(maxsize=16)
def _scripts_in(command: tuple[str, ...]) -> list[str]:
    """The files of code that a command names. Its data and its logs may change freely."""
    found = []
    for previous, word in zip(["", *command], command, strict=False):
        if previous == "-m":
            module = word.replace(".", "/")
            found += [f"{module}.py", f"{module}/__main__.py"]
        elif re.fullmatch(_INTERPRETER, os.path.basename(previous)) and not word.startswith("-"):
            found += [word, f"{word}/__main__.py"]
        elif not previous and re.fullmatch(_SCRIPT, word) and not word.lower().endswith(".exe"):
            found += filter(None, [None if os.path.exists(word) else shutil.which(word)])
        # A script may be an option's value, or part of a line for a shell.
        for piece in dict.fromkeys([word, *re.split(r"[\s=;&|'\"]+", word[:4096])]):
            by_path = piece.startswith("./") or (not previous and "/" in piece)
            if re.fullmatch(_SCRIPT, piece) or (by_path and _is_program(piece)):
                found.append(piece)
    return list(dict.fromkeys(found))


def _digests(scripts: Sequence[str]) -> dict[str, str]:
    """Each script's digest now. Only one that has been written to is read again."""
    signed = ((path, _signature(path)) for path in scripts)
    return {path: _digest(os.path.abspath(path), mark) for path, mark in signed if mark}


def _changes(provenance: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    if (was := provenance.get("conditions")) is None:  # onetake 0.1 did not record them
        return
    if _timeout(was) != _timeout(now):
        yield f"the timeout was {_timeout(was)}, and is now {_timeout(now)}"
    for path, digest in now.get("scripts", {}).items():
        if was.get("scripts", {}).get(path, digest) != digest:
            yield f"{path} was edited"


def _git_change(last: AttemptRecord, git: dict[str, Any] | None) -> Iterator[str]:
    was, now = ((each or {}).get("commit") for each in (last.provenance.get("git"), git))
    if was and now and was != now and not only_evidence_changed(was, now):
        yield f"the git commit was {was[:12]}, and is now {now[:12]}"


def _timeout(conditions: dict[str, Any]) -> str:
    if "timeout" not in conditions:
        return "none that scores"
    return f"{conditions['timeout']:.12g} s, scoring {conditions['timeout_score']:.12g}"


def _is_program(path: str) -> bool:
    return os.name != "nt" and "\0" not in path and os.access(path, os.X_OK)


def _signature(path: str) -> tuple[int, ...] | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    regular = stat.S_ISREG(found.st_mode)
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns) if regular else None


@functools.lru_cache
def _digest(path: str, signature: tuple[int, ...]) -> str:
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for line in iter(lambda: file.readline(1 << 20), b""):
                digest.update(line.replace(b"\r\n", b"\n"))  # git may convert line ends
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:16]
