"""A run's progress bar. It follows the registry, so it counts other runners' work."""

import contextlib
import datetime
import threading
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from onetake.errors import OnetakeError
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.options import Options
from onetake.runner.result import RunResult
from onetake.text import printable, shortened

_REFRESH_S = 0.25


class Tally:
    """How much of what the run was asked for is done, by anyone."""

    def __init__(self, worker: Worker, options: Options) -> None:
        self._store, self._options = worker.store, options
        history = History(worker.store)
        self._position = history.seal.position
        if options["items"] or options["replays"]:
            self._keys = {worker.pool.find(name).key for name in options["items"]}
        else:
            self._keys = set(history.ids.live)
        self._total = len(self._keys) * options["request"].repeat + len(options["replays"])
        self._replays_left = len(options["replays"])
        self.done, self._scored, self._sum = 0, 0, 0.0
        for attempt in history.scores(options["request"].participant):
            if attempt.status == "completed" and attempt.trial:
                self._count(attempt.item_key, attempt.trial, attempt.score)
        self._began = time.monotonic(), self.done

    @property
    def total(self) -> int:
        return max(self._total, self.done)

    def catch_up(self) -> None:
        for event in History(self._store).events(after=self._position):
            self._position = event.position
            if event.kind == "completed":
                fact = event.data
                if fact["participant"] == self._options["request"].participant:
                    self._count(fact["item_key"], fact["trial"], fact["score"])

    def describe(self, mine: RunResult) -> str:
        parts = [f"{self.done:,}/{self.total:,}"]
        if mine.failed:
            parts.append(f"{mine.failed:,} failed")
        if self._scored:
            parts.append(f"mean {self._sum / self._scored:.4g}")
        if (left_s := self._time_left_s(mine)) is not None:
            parts.append(f"{datetime.timedelta(seconds=round(left_s))} left")
        return "  ".join(parts)

    def _time_left_s(self, mine: RunResult) -> float | None:
        began, done_before = self._began
        if self.done == done_before:
            return None
        to_go = max(self.total - self.done - len(mine.errors), 0) / (self.done - done_before)
        if self._options["limit"] and mine.started:
            to_go = min(to_go, max(self._options["limit"] / mine.started - 1, 0))
        return to_go * (time.monotonic() - began)

    def _count(self, key: int, trial: int | None, score: float | None) -> None:
        if trial is None and self._replays_left:
            self._replays_left -= 1
        elif trial is None or trial > self._options["request"].repeat or key not in self._keys:
            return
        self.done += 1
        if score is not None:
            self._scored, self._sum = self._scored + 1, self._sum + score


@contextlib.contextmanager
def progress_bar(
    worker: Worker, options: Options, so_far: Callable[[], RunResult]
) -> Iterator[None]:
    """Show the bar on stderr for as long as the block runs."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[figures]}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    name = shortened(printable(options["request"].participant), 24)
    task, over = bar.add_task(name, total=None, figures=""), threading.Event()

    def follow() -> None:
        tally = None
        while not over.is_set():
            with contextlib.suppress(OnetakeError, OSError):  # the run itself reports those
                tally = tally or Tally(worker, options)
                tally.catch_up()
                figures = tally.describe(so_far())
                bar.update(task, completed=tally.done, total=tally.total, figures=figures)
                bar.refresh()
            over.wait(_REFRESH_S)

    follower = threading.Thread(target=follow, daemon=True)
    bar.start()
    follower.start()
    try:
        yield
    finally:
        over.set()
        follower.join(_REFRESH_S)  # it may be waiting for the store
        with contextlib.suppress(OSError):  # the terminal was closed
            bar.stop()
