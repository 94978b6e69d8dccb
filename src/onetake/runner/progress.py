"""A run's progress bars. They follow the registry, so they count other runners' work."""

import contextlib
import datetime
import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from onetake.errors import OnetakeError
from onetake.ledger.judgements import PREFIX
from onetake.ledger.records import EventBody
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.options import Options, judges_of
from onetake.runner.order import chosen_keys
from onetake.runner.result import RunResult
from onetake.text import printable, shortened

_REFRESH_S = 0.25


class Bar(NamedTuple):
    name: str
    done: int = 0
    total: int | None = None
    figures: str = ""


Draw = Callable[[list[Bar]], None]


class Count:
    """How much of one kind of work is done, by anyone. `expected` is how much there is."""

    def __init__(self, options: Options) -> None:
        self.options, self.request = options, options["request"]
        self.done, self.expected, self._scored, self._sum = 0, 0, 0, 0.0
        self.restart_clock()

    def restart_clock(self) -> None:
        self._began = time.monotonic(), self.done

    def completed(self, fact: EventBody) -> None:
        """Take in the event that completed an attempt or a judgement of the participant's."""
        raise NotImplementedError

    def bar(self, mine: RunResult, *, failed: int | None = None, coming: int = 0) -> Bar:
        total = max(self.expected + coming, self.done)
        given_up = sum(failure.scorer == self.request.scorer for failure in mine.errors)
        parts = [f"{self.done:,}/{total:,}"]
        if failed := given_up if failed is None else failed:
            parts.append(f"{failed:,} failed")
        if self._scored:
            parts.append(f"mean {self._sum / self._scored:.4g}")
        if left_s := self._time_left_s(total - self.done - given_up, mine.started):
            parts.append(f"{datetime.timedelta(seconds=round(left_s))} left")
        return Bar(_name_of(self.options), self.done, total, "  ".join(parts))

    def _time_left_s(self, open_work: int, started: int) -> float | None:
        began, done_before = self._began
        if self.done == done_before:
            return None
        to_go = max(open_work, 0) / (self.done - done_before)
        if self.options["limit"] and started:
            to_go = min(to_go, max(self.options["limit"] / started - 1, 0))
        return to_go * (time.monotonic() - began)

    def _add(self, score: float | None) -> None:
        self.done += 1
        if score is not None:
            self._scored, self._sum = self._scored + 1, self._sum + score


class AttemptCount(Count):
    """The trials and replays that a run was asked for."""

    def __init__(self, options: Options, history: History, keys: set[int]) -> None:
        super().__init__(options)
        self._keys, self._replays_left = keys, len(options["replays"])
        self.expected = len(keys) * self.request.repeat + self._replays_left
        for page in history.columns([self.request.participant]):
            for key, state, score in zip(page.item_key, page.state, page.score, strict=True):
                if state.status == "completed" and state.trial:
                    self._count(key, state.trial, score)

    def completed(self, fact: EventBody) -> None:
        if "scorer" not in fact:
            self._count(fact["item_key"], fact["trial"], fact["score"])

    def _count(self, key: int, trial: int | None, score: float | None) -> None:
        if trial is None and self._replays_left:
            self._replays_left -= 1
        elif trial is None or trial > self.request.repeat or key not in self._keys:
            return
        self._add(score)


class JudgementCount(Count):
    """A scorer's verdicts, of as many as there are completed attempts."""

    def __init__(self, options: Options, history: History, keys: set[int]) -> None:
        super().__init__(options)
        self._keys, answers = keys, set()
        for page in history.columns([self.request.participant], self.request.scorer):
            for at, _, key, state, score, *_, tried in zip(*page, strict=True):
                if state.status == "completed" and key in keys:
                    answers.add(at)
                    if tried and tried.status == "completed" and not tried.set_aside:
                        self._add(score)
        self.expected = len(answers)

    def completed(self, fact: EventBody) -> None:
        if fact["item_key"] in self._keys:
            if "scorer" not in fact:
                self.expected += 1
            elif fact["scorer"] == self.request.scorer:
                self._add(fact["score"])


class Follower:
    """Keeps the counts of a run, and of its `scorers`, up with the registry."""

    def __init__(self, worker: Worker, works: list[Options]) -> None:
        history = History(worker.store)
        self._store, self._position = worker.store, history.seal.position
        self._counts: list[Count] = []
        for options in works:
            if options["where"]:
                keys = set(chosen_keys(history, options))
            elif options["items"] or options["replays"]:
                keys = {worker.pool.find(name).key for name in options["items"]}
            else:
                keys = set(history.keys)
            kind = JudgementCount if options["request"].scorer else AttemptCount
            self._counts.append(count := kind(options, history, keys))
            count.restart_clock()

    def bars(self, mine: RunResult) -> list[Bar]:
        for event in History(self._store).events(after=self._position):
            self._position = event.position
            is_result = event.kind.removeprefix(PREFIX) == "completed"
            if is_result and (fact := event.data)["participant"] == mine.participant:
                for count in self._counts:
                    count.completed(fact)
        main, *judges = self._counts
        coming = max(main.expected - main.done, 0)
        return [main.bar(mine, failed=mine.failed), *(j.bar(mine, coming=coming) for j in judges)]


@contextlib.contextmanager
def progress_bar(
    worker: Worker, options: Options, so_far: Callable[[], RunResult], note: Callable[[], str]
) -> Iterator[None]:
    """Show the bars for as long as the block runs: in a notebook, or if stderr is a terminal."""
    # What the function prints passes through this console, and must stay as it is.
    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    if not console.is_jupyter and not console.file.isatty():
        yield
        return
    works = [options, *(its_options for its_options, _ in judges_of(options))]
    empty, over = [Bar(_name_of(each)) for each in works], threading.Event()

    def follow(draw: Draw) -> None:
        follower, is_last = None, False
        while not is_last:
            is_last = over.is_set()
            with contextlib.suppress(OnetakeError, OSError):  # the run itself reports those
                follower = follower or Follower(worker, works)
                main, *judges = follower.bars(so_far())
                draw([main._replace(figures=f"{main.figures}  {note()}".strip()), *judges])
            over.wait(_REFRESH_S)

    with _in_notebook(empty) if console.is_jupyter else _in_terminal(empty, console) as draw:
        thread = threading.Thread(target=follow, args=[draw], daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join(_REFRESH_S)  # it may be waiting for the store


def _name_of(options: Options) -> str:
    request = options["request"]
    return shortened(printable(request.scorer or request.participant), 24)


@contextlib.contextmanager
def _in_terminal(empty: list[Bar], console: Console) -> Iterator[Draw]:
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[figures]}", markup=False),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=bool(sys.stdout and sys.stdout.isatty()),  # to print above the bars
    )
    tasks = [progress.add_task(bar.name, total=None, figures="") for bar in empty]

    def draw(bars: list[Bar]) -> None:
        for task, bar in zip(tasks, bars, strict=True):
            progress.update(task, completed=bar.done, total=bar.total, figures=bar.figures)
        progress.refresh()

    progress.start()
    try:
        yield draw
    finally:
        with contextlib.suppress(OSError):  # the terminal was closed
            progress.stop()


@contextlib.contextmanager
def _in_notebook(empty: list[Bar]) -> Iterator[Draw]:
    """One output that is updated in place, and stays. Rich's own way needs ipywidgets."""
    from IPython.display import display  # type: ignore[import-not-found,unused-ignore]

    def content(bars: list[Bar]) -> dict[str, str]:
        rows = (
            f'<div><progress value="{bar.done}" max="{bar.total or 1}"></progress> '
            f"<code>{html.escape(bar.name)}</code> {bar.figures}</div>"
            for bar in bars
        )
        plain = "\n".join(f"{bar.name}  {bar.figures}" for bar in bars)
        return {"text/html": "".join(rows), "text/plain": plain}

    output = display(content(empty), raw=True, display_id=True)
    yield lambda bars: output.update(content(bars), raw=True)
