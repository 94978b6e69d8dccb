"""Running attempts side by side, whatever it is that executes them.

One thread talks to the store. In each transaction it records all the jobs that have finished, and
reserves as many new ones. The caller's thread never touches the store, so it can always serve
Ctrl-C, and an interrupt can never land between a reservation and the code that ends it.
"""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from onetake.errors import InputError, OnetakeError, StopRun, StorageError
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.outcome import Outcome
from onetake.ledger.request import Request
from onetake.ledger.reservation import Dealt, Start
from onetake.ledger.rounds import POLL_S
from onetake.ledger.setups import check_setups
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.against import Against, Step
from onetake.runner.budget import Budget, limits_of
from onetake.runner.clock import Timeouts
from onetake.runner.ending import explained, left_undone, report
from onetake.runner.jobs import Ends, Finished, Job, Services, Turn
from onetake.runner.options import Options
from onetake.runner.order import Order, check_chosen
from onetake.runner.policy import Stream
from onetake.runner.recording import PAUSE_S, Recorder
from onetake.runner.result import Ending, RunResult
from onetake.runner.saves import Saves
from onetake.runner.sealing import Sealer
from onetake.text import counted, notice

CTRL_C = Outcome("aborted", reason="interrupted by Ctrl-C")
_SLICE_S = 0.25  # Windows delivers Ctrl-C only between waits
_ABORTS_S = 3.0  # how long a run that was stopped waits for its aborts to be recorded


class Work(NamedTuple):
    """What to do, and its driver. `launch` sets a job going, and must not wait for it."""

    options: Options
    launch: Callable[[Job], None]


class Scheduler:
    """One run: its `main` work, and the `judges` of its answers."""

    def __init__(self, worker: Worker, main: Work, judges: Sequence[Work] = ()) -> None:
        self._worker = worker
        options, budget = main.options, _budget_of(worker, main, judges)
        if options["rescore"]:  # which writes
            check_chosen(History(worker.store), options)
        # Now, and not once answers have been paid for.
        _check_setups(worker, [each.options["request"] for each in (main, *judges)])
        order = Order(worker.store, options) if options["where"] or options["against"] else None
        self._against = Against(worker, options, order) if order and options["against"] else None
        if order and options["where"]:
            history = History(worker.store)
            ids = [history.ids[key] for key in order.keys(history)]
            options = {**options, "items": ids}
            judges = [Work({**each.options, "items": ids}, each.launch) for each in judges]
        self._options, request = options, options["request"]
        self._main = Stream(worker, options, budget, partial(_answers_may_come, worker, options))
        if self._against and not options["where"]:
            ids = History(worker.store).ids
            self._main.agenda.put_first([ids[key] for key in self._against.left_open()])
        # Judges first, so that few answers wait unjudged.
        self._streams = {
            Stream(worker, judge.options, budget, self._is_answering): judge.launch
            for judge in judges
        } | {self._main: main.launch}
        for refusal in self._main.agenda.retired:
            notice(str(refusal))
        self._sealer = Sealer(worker, options)
        self._timeouts = Timeouts(options)
        self._saves = Saves(worker, lambda: self._finished.put(None))
        self._recorder = Recorder(worker, patient=options["wait"] or options["attended"])
        if request.output is not None:
            worker.pool.exclude.add(request.output)
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[Finished | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._unrecorded: dict[Turn, Stream] = {}
        self._making_way: set[Job] = set()  # of those that are running
        self._looked_at = time.monotonic()
        self._lock = threading.Lock()  # guards what other threads read of the following
        self._at_work = False
        self._running: dict[Job, Stream] = {}
        self._ending: Ending | None = None
        self._verdict: Outcome | None = None
        self._stopped_at = self._needed_at = math.inf
        self._said_in_hand = False
        self._fault: BaseException | None = None

    def run(self) -> RunResult:
        """Run to the end. An interrupt passes on once the attempts it aborts are recorded."""
        try:
            with self.progress():
                try:
                    self.start(lambda: self._errands.put(lambda: None))
                    self._serve()
                except BaseException as interrupt:
                    self.stop(interrupt)
                    try:
                        self._serve()
                    finally:
                        self.say_fault()
                    raise
        except KeyboardInterrupt as interrupt:
            if self._is_over():
                vars(interrupt)["run_result"] = self.result()
            raise
        return self.conclude()

    @contextlib.contextmanager
    def progress(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._options["progress"]:
                from onetake.runner.progress import progress_bar  # rich is slow to import

                note = self._against.progress if self._against else str
                stack.enter_context(progress_bar(self._worker, self._options, self.result, note))
            yield

    def in_callers_thread(self, errand: Callable[[], None]) -> None:
        """Have the thread that called `run` call `errand`."""
        self._errands.put(errand)

    def start(self, when_over: Callable[[], object]) -> None:
        """Begin. `when_over` is called, in another thread, once every attempt has been recorded."""
        threading.Thread(None, self._coordinate, "onetake-run", [when_over], daemon=True).start()

    def stop(self, cause: BaseException) -> None:
        """Start nothing more, and abort what is running."""
        verdict = _abort_for(cause)
        self._stopped_at = self._needed_at = time.monotonic()
        with self._lock:
            self._ending, self._verdict = "interrupted", verdict
            jobs = list(self._running)
            for stream in self._streams:
                stream.ending = "interrupted"
        self._stopping.set()
        self._finished.put(None)
        for job in jobs:
            job.cut_short(verdict)

    def await_stop(self, within_s: float) -> Outcome | None:
        """From a job of `run`: the verdict of a stop whose signal arrives within that time."""
        if not self._stopping.wait(within_s):
            # Signal handlers run in the caller's thread, and before any errand that wakes it.
            awake = threading.Event()
            self.in_callers_thread(awake.set)
            while not awake.wait(_SLICE_S) and not self._stopping.is_set():
                pass
        return self._verdict

    def is_worth_waiting_for(self) -> bool:
        """Not once it is over, nor after a stop if a store that hangs has only aborts to take."""
        if self._stopping.is_set():
            with self._lock:
                is_at_work = any(job.is_at_work for job in self._running)
            in_hand, now = self._in_hand(), time.monotonic()
            if is_at_work or in_hand:
                self._needed_at = now
            if in_hand and now > self._stopped_at + _ABORTS_S and not self._said_in_hand:
                self._said_in_hand = True
                results = counted(len(in_hand), "result")
                notice(f"waiting to record {results}. Ctrl-C again gives up.")
        return not self._is_over() and time.monotonic() < self._needed_at + _ABORTS_S

    def say_fault(self) -> None:
        """If an interrupt is passed on, in place of the error or before the end."""
        if self._fault or not self._is_over():
            fault = self._fault or StorageError("stopped before all had been recorded.")
            notice(str(self._recorder.explain(fault, self._in_hand())))

    def conclude(self) -> RunResult:
        """Once it is over: the result, or the error that ended the run."""
        if self._fault:
            raise self._recorder.explain(self._fault)
        result = self.result()
        if self._against:
            comparison, spared = self._against.outcome()
            spared *= result.ending == "settled"
            result = explained(replace(result, comparison=comparison, spared=spared), self._options)
        if left_undone(result):
            report(result)
        return result

    def result(self) -> RunResult:
        """What has been done so far."""
        with self._lock:
            counts, streams = self._main.counts, list(reversed(self._streams))
            judged = [stream.counts["completed"] for stream in streams if stream.scorer]
            result = RunResult(
                participant=self._options["request"].participant,
                started=counts.total(),
                completed=counts["completed"],
                failed=counts["error"],
                aborted=counts["aborted"],
                late=counts["abandoned"],
                errors=tuple(each for stream in streams for each in stream.failures.values()),
                ending=self._ending or "interrupted",
                judged=sum(judged) if judged else None,
            )
        return explained(result, self._options)

    def _serve(self) -> None:
        while self.is_worth_waiting_for():
            try:
                errand = self._errands.get(timeout=_SLICE_S)
            except queue.Empty:
                continue
            errand()

    def _in_hand(self) -> list[tuple[Attempt, Outcome]]:
        """The results that the store has yet to acknowledge."""
        with self._lock:
            ends = [(job, job.end) for job in self._running]
        given: dict[Turn, Outcome | None] = {}
        for job, end in ends:
            given |= dict.fromkeys(job.turns)
            if end is not None and not isinstance(end, BaseException):
                given.update(zip(job.turns, job.outcomes(end), strict=True))
        given.update(self._recorder.pending())
        pairs = ((turn.attempt, turn.attempt._offered or each) for turn, each in given.items())
        return [(a, o) for a, o in pairs if o and (a.status, o.status) == ("running", "completed")]

    def _is_over(self) -> bool:
        with self._lock:
            return self._ending is not None and not self._at_work

    def _coordinate(self, when_over: Callable[[], object]) -> None:
        with self._lock:
            self._at_work = True
        self._worker.runs[self] = self._options["request"]
        wait_s: float | None = 0
        try:
            self._timeouts.start()
        except RuntimeError as fault:  # no thread is to be had
            self._fail(fault)
        while wait_s is not None:
            try:
                self._collect(wait_s)
                self._saves.write()
                self._commit()
                wait_s = self._next_wait()
            except BaseException as fault:
                self._fail(fault)
                wait_s = PAUSE_S if self._running else None
        self._timeouts.close()
        del self._worker.runs[self]
        with self._lock:
            self._at_work = False
        when_over()

    def _collect(self, wait_s: float) -> None:
        """Take in every job that has finished, after waiting that long for one."""
        try:
            first = self._finished.get(timeout=min(wait_s, threading.TIMEOUT_MAX))
        except queue.Empty:
            if wait_s:
                self._look_again()
            return
        if time.monotonic() > self._looked_at + POLL_S:  # saves may cut every wait short
            self._look_again()
        for finished in (first, *(self._finished.get() for _ in range(self._finished.qsize()))):
            if finished and finished[0] in self._running:
                self._take_in(*finished)

    def _take_in(self, job: Job, end: Ends | BaseException | None) -> None:
        if end is None:
            self._making_way.add(job)
            return
        self._making_way.discard(job)
        with self._lock:
            stream = self._running.pop(job)
        if isinstance(end, BaseException):
            self._fail(end)
            end = outcome_of(end)
        outcomes = job.outcomes(end)
        if isinstance(job.stops_with, StopRun):
            self._halt("stopped")
        elif job.stops_with:
            self._fail(job.stops_with)
        self._unrecorded.update(dict.fromkeys(job.turns, stream))
        stream.count_errors(list(map(self._recorder.add, job.turns, outcomes)))

    def _commit(self) -> None:
        starts = self._ask()
        recorded, dealt, fault = self._recorder.commit(starts, stopping=self._stopping.is_set())
        for stream in self._streams:
            if dealt is not None:
                self._launch_all(stream, dealt)
            else:
                stream.take_back()
        if fault:
            self._fail(fault)
        if recorded:
            self._look_again()
        for turn, outcome in recorded:
            stream = self._unrecorded.pop(turn)
            stream.unended -= 1
            with self._lock:
                stream.tally(turn, outcome)
            try:
                stream.follow_up(turn, outcome)
            except OnetakeError as error:
                self._fail(error)

    def _ask(self) -> list[Start]:
        starts: list[Start] = []
        free_jobs = 0 if self._recorder.is_failing else self._free_jobs()
        try:
            for stream in self._streams:
                if stream is self._main and self._has_answers_for_judges():
                    continue
                starts += (asked := stream.ask(free_jobs, self._step(stream, free_jobs)))
                free_jobs -= math.ceil(sum(start.count for start in asked) / stream.batch)
        except Exception as fault:  # what has finished must still be recorded
            for stream in self._streams:
                stream.take_back()
            self._fail(fault)
            return []
        return starts

    def _step(self, stream: Stream, free_jobs: int) -> Step:
        if stream is not self._main or not self._against or stream.ending or not free_jobs:
            return "go"
        judging = [each.scorer for each in self._streams if each.scorer and not each.ending]
        return self._against.step(is_idle=not stream.unended, judging=judging)

    def _launch_all(self, stream: Stream, dealt: Mapping[Start, Dealt]) -> None:
        batches, fault = stream.answers(dealt)
        services = Services(
            self._worker, self._timeouts, self._saves, self._sealer, self._finished.put
        )
        jobs = [Job(turns, stream.options, stream.rate, services) for turns in batches]
        with self._lock:
            self._running.update(dict.fromkeys(jobs, stream))
        for job in jobs:
            try:
                if self._verdict:  # `stop` came too early to see it
                    job.finish(self._verdict)
                else:
                    self._streams[stream](job)
            except Exception as error:
                job.finish(error)
        if fault:
            self._fail(fault)

    def _next_wait(self) -> float | None:
        """The most seconds to wait for a job to finish, or None if the run is over."""
        if self._recorder.has_unrecorded:
            return PAUSE_S if self._recorder.is_failing else 0
        if not self._free_jobs():
            return math.inf
        wait_s = min([stream.pause() for stream in reversed(self._streams)])
        if self._running or not all(stream.ending for stream in self._streams):
            return wait_s
        # That other runners hold the last judgements is no reason to call this run unfinished.
        endings = [self._main.ending, *(s.ending for s in self._streams if s.ending != "busy")]
        if any(stream.failures for stream in self._streams if stream.scorer):
            endings.append("failures")
        self._halt(next((each for each in endings if each and each != "complete"), "complete"))
        return None

    def _free_jobs(self) -> int:
        # One that waits for the store takes its place back, or answers would pile up unkept.
        aside = sum(job.end is None for job in self._making_way)
        return max(0, self._options["jobs"] - len(self._running) + aside)

    def _has_answers_for_judges(self) -> bool:
        """Those that are being recorded. The judges get the free jobs first, in the next commit."""
        return len(self._streams) > 1 and self._main in self._unrecorded.values()

    def _look_again(self) -> None:
        self._looked_at = time.monotonic()
        for stream in self._streams:
            stream.agenda.look_again()

    def _is_answering(self) -> bool:
        return not self._main.ending or self._main.unended > 0

    def _halt(self, ending: Ending) -> None:
        """Start nothing more, but let what is running finish."""
        with self._lock:
            self._ending = self._ending or ending
            for stream in self._streams:
                stream.ending = stream.ending or ending

    def _fail(self, fault: BaseException) -> None:
        self._fault = self._fault or fault
        self._halt("interrupted")
        if not isinstance(fault, Exception):  # a function called sys.exit()
            self.stop(fault)


def _check_setups(worker: Worker, requests: Sequence[Request]) -> None:
    """What a crash has left running pins a set-up only until it is recorded as abandoned."""
    try:
        check_setups(worker.store, requests)
    except InputError:
        if not worker.abandon_missing(requests):
            raise
    else:
        return
    check_setups(worker.store, requests)


def _budget_of(worker: Worker, main: Work, judges: Sequence[Work]) -> Budget | None:
    if not (given := main.options["budget"]):
        return None
    request = main.options["request"]
    names = filter(None, (work.options["request"].scorer for work in (main, *judges)))
    limits = limits_of(given, History(worker.store), names, scoring=request.scorer is not None)
    return Budget(worker.store, request.participant, limits)


def _answers_may_come(worker: Worker, options: Options) -> bool:
    """For a scorer that runs by itself."""
    return options["wait"] and worker.is_answering(options["request"].participant)


def _abort_for(cause: BaseException) -> Outcome:
    what = type(cause).__name__
    if isinstance(cause, KeyboardInterrupt):
        if str(cause) in ("", "SIGINT"):
            return CTRL_C
        what = str(cause)
    return Outcome.unfinished("aborted", f"interrupted by {what}")
