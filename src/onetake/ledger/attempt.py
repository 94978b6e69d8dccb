"""The handle on a running attempt."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from traceback import walk_tb
from types import TracebackType
from typing import Any, NoReturn, Protocol, Self, SupportsFloat

from onetake.errors import AttemptEnded, OnetakeError, StopRun
from onetake.jsontext import storable
from onetake.ledger.judgements import Answer
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import AttemptStatus, EventBody
from onetake.sources.item import Item
from onetake.text import notice, quoted

_PROMPTING_PACKAGES = ("getpass", "_pyrepl", "prompt_toolkit", "ipykernel")


class Recording(Protocol):
    """What a handle needs of its worker."""

    def end(self, started: EventBody, outcome: Outcome) -> AttemptStatus: ...

    def note_progress(self, started: EventBody, progress: Any) -> None: ...

    def write_progress(self, of: Sequence[EventBody]) -> None: ...


class Supervising(Protocol):
    """What a handle needs of its job, in a run."""

    def screen(self, attempt: "Attempt", outcome: Outcome) -> Outcome: ...

    def sealed(self, attempt: "Attempt", outcome: Outcome) -> Outcome: ...

    def waiting(self) -> contextlib.AbstractContextManager[None]: ...

    def write_progress(self, started: EventBody) -> None: ...


class Attempt:
    """A reservation of one item. End it once, with `complete`, `abort` or `fail`.

    When one of those returns, the record survives a power cut. When one raises `InputError` or
    `StorageError`, the attempt is still running and the call may be repeated.

    As a context manager it always ends: an exception records `error`; an interrupt, a person's
    end of input, exit, cancellation or no outcome at all records `aborted`. Exceptions pass on.

    Attributes:
        item: The item, with its `id`, and its `path` or `data`.
        participant: Whose attempt it is.
        number: 1 for the participant's first attempt on this item, 2 for the next.
        trial: 1 for a first attempt, and None for a replay.
        folder: Its own folder, in a run that has an `output`.
        id: Its random id.
    """

    def __init__(
        self,
        started: EventBody,
        item: Item,
        folder: Path | None,
        worker: Recording,
        answer: Answer | None = None,
    ) -> None:
        self.id: str = started["attempt"]
        self.participant: str = started["participant"]
        self.item = item
        self.item_key: int = started["item_key"]
        self.number: int = started["number"]
        self.trial: int | None = started["trial"]
        self.folder = folder
        self._status: AttemptStatus = "running"
        self._started = started
        self._outcome: Outcome | None = None
        self._offered: Outcome | None = None  # to a store that may not have answered yet
        self._worker = worker
        self._answer = answer  # set if this is a judgement of that
        self._job: Supervising | None = None
        self._saved: Any = None
        self._ending = threading.RLock()  # a signal handler may end it too
        self._pid = os.getpid()

    @property
    def status(self) -> AttemptStatus:
        """`running`, until this handle has ended the attempt or has found it ended."""
        return self._status

    @property
    def canonical(self) -> bool:
        """Whether this is the result that counts. False until it is completed."""
        return self._status == "completed" and self.trial == 1

    def complete(self, score: SupportsFloat | None = None, result: Any = None) -> None:
        """Record a result.

        Args:
            score: A finite number or a bool. None is no score.
            result: Any JSON, up to 16 MiB. Pydantic models, dataclasses, NumPy values, dates,
                paths and the like are converted.

        Raises:
            InputError: The score or the result cannot be stored.
            AttemptEnded: The attempt has already ended, so this does not count.

        Example:
            >>> registry.reserve("model-a").complete(0.5, {"answer": "42"})
        """
        self._end(Outcome.completed(score, result))

    def abort(self, reason: str, result: Any = None) -> None:
        """Give up. The attempt stays in the history, and the item stays open.

        Args:
            reason: Why, for the record. It is cut to 4,000 characters.
            result: Whatever there is so far, as for `complete`, whose errors this raises too.
        """
        self._end(Outcome.unfinished("aborted", reason, result))

    def fail(self, reason: str, result: Any = None) -> None:
        """Record an error. Unlike an abort, it counts towards `max_attempts`.

        Args:
            reason, result: As for `abort`.
        """
        self._end(Outcome.unfinished("error", reason, result))

    def save(self, progress: Any) -> None:
        """Keep what there is so far. It becomes the result, if the attempt ends without one.

        That includes a crash. Only the last value is kept, and it adds nothing to the history
        until the attempt ends. In a run it does not wait for a registry that is busy, and is
        written as soon as that is free.

        Args:
            progress: Any JSON, up to 16 MiB. None forgets what was saved.

        Raises:
            InputError: It cannot be stored.
            AttemptEnded: The attempt has already ended.

        Example:
            >>> with registry.reserve("agent") as attempt:
            ...     attempt.save({"turn": 3, "cost": 0.02})
        """
        kept = storable(progress, "the progress")
        with self._ending:
            if self._status != "running":
                raise AttemptEnded(f"{self} has already ended as {self._status}.")
            self._saved = kept
            self._worker.note_progress(self._started, kept)
            if self._job and os.getpid() == self._pid:
                self._job.write_progress(self._started)
            else:
                self._worker.write_progress([self._started])

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # A forked child that leaves the block must not end its parent's attempt.
        if self._status != "running" or os.getpid() != self._pid:
            return
        try:
            self._end(outcome_of(error))
        except AttemptEnded:
            pass
        except OnetakeError as failure:
            if error is None:
                raise
            notice(f"could not record the end of {self}: {failure}")

    def __str__(self) -> str:
        whose, item = quoted(self.participant), quoted(self.item.id)
        which = f"attempt {self.number} of {whose} on item {item}"
        return f"the judgement of {self._started['scorer']!r} on {which}" if self._answer else which

    def __repr__(self) -> str:
        return f"<{self}: {self._status}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self} belongs to this process, and cannot be pickled or copied. Send "
            "`attempt.item`, and end the attempt here with what comes back."
        )

    def _end(self, outcome: Outcome) -> None:
        waiting: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if self._job:
            outcome = self._job.screen(self, outcome)
            if os.getpid() == self._pid:  # a forked child has none of the run's threads
                waiting = self._job.waiting()
        self._offered = outcome
        with waiting, self._ending:
            running = self._status == "running"
            if running and self._job:
                outcome = self._job.sealed(self, outcome)
            self._settle(outcome, self._worker.end(self._started, outcome) if running else None)

    def _settle(self, outcome: Outcome, before: AttemptStatus | None) -> None:
        """Take the store's answer, if it was asked."""
        if before == "running":
            self._outcome, self._status = outcome, outcome.status
            return
        self._status = before or self._status
        if before == "abandoned":
            raise AttemptEnded(
                f"{self} was abandoned, because its worker seemed dead. This outcome is "
                "kept as a `late` event and does not count: see `onetake log --events`."
            )
        raise AttemptEnded(
            f"{self} has already ended as {self._status}, and an ended attempt never changes. "
            "Reserve or replay the item for a new one."
        )


def outcome_of(error: BaseException | None) -> Outcome:
    """How an attempt ends when its code leaves with `error`, or with no outcome."""
    if error is None:
        return Outcome.unfinished("aborted", "it ended without an outcome")
    reason = type(error).__name__
    with contextlib.suppress(Exception):  # its own `__str__` may fail
        reason = f"{reason}: {error}".removesuffix(": ")
    # KeyboardInterrupt, SystemExit and asyncio's CancelledError are not Exceptions.
    stopped = (
        not isinstance(error, Exception) or isinstance(error, StopRun) or _is_end_of_input(error)
    )
    return Outcome.unfinished("aborted" if stopped else "error", reason)


def _is_end_of_input(error: Exception) -> bool:
    """Whether a person ended the input. Cut connections and short files raise `EOFError` too."""
    if type(error) is not EOFError or str(error) not in ("", "EOF when reading a line"):
        return False
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    if str(error) or not frames:
        return True
    # `input()` on a terminal gives no message, and neither do multiprocessing or ftplib.
    code, package = frames[-1].f_code, frames[-1].f_globals.get("__name__", "").partition(".")[0]
    in_library = package in sys.stdlib_module_names or "-packages" in code.co_filename
    return not in_library or package in _PROMPTING_PACKAGES or "input" in code.co_names
