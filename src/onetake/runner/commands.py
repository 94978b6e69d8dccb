"""Running a command on each item."""

import contextlib
import json
import os
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from onetake.errors import InputError, StorageError
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome
from onetake.ledger.result_file import RESULT, parse_answer, read_result, regular_size
from onetake.ledger.setups import pin_the_rest
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.pinning.commands import CommandFiles
from onetake.runner import disk_space, folders
from onetake.runner.answers import ANSWER_DIR
from onetake.runner.functions import ThreadDriver
from onetake.runner.jobs import Job
from onetake.runner.options import Keywords, Options, check_options, with_code
from onetake.runner.result import RunResult
from onetake.runner.scheduler import CTRL_C, Work
from onetake.runner.scores import by_error_field, declared_failure, scored
from onetake.runner.template import Template
from onetake.system.processes.capture import OutputFile, piped
from onetake.system.processes.children import Child, Children, describe_status
from onetake.system.processes.signals import was_told_to_stop
from onetake.system.terminals.lending import Loan, lend_terminal

ScoreMode = Literal["output", "exit", "none"]

_SAME_SIGNAL_S = 0.3
_SHORT_S = 0.5
_MOST_PIPED_JOBS = 32  # each takes six descriptors, and macOS allows 256
_ANSWER = "answer.json"
_IN_FILE = "ONETAKE_RESULT holds"
_ON_STDOUT = "it wrote no ONETAKE_RESULT, and its last line of stdout is"


class Command:
    """A command line, and how its end is judged."""

    def __init__(self, argv: Sequence[str], score: ScoreMode, *, interactive: bool) -> None:
        if score not in get_args(ScoreMode):
            raise InputError(f"score is 'output', 'exit' or 'none', not {score!r}.")
        self.template = Template(argv)
        self.score = score
        self.interactive = interactive

    def options(
        self, participant: str, jobs: int, keywords: Keywords, scorer: str | None = None
    ) -> Options:
        """The run's options. The command and the score mode are part of the config."""
        if keywords.get("batch") is not None:
            raise InputError("a command gets one attempt at a time. Only a function takes a batch.")
        if self.score == "none" and keywords.get("timeout_score") is not None:
            raise InputError(
                "a timeout score leaves no answer to judge under --score none, and the scorers' "
                "means would lack it. Have the command time itself, and say so in its answer."
            )
        settings = keywords.get("config") or {}
        if not isinstance(settings, Mapping):
            raise InputError(f"a command's config is a mapping, not {settings!r}.")
        config = {"command": self.template.argv, "score": self.score}
        for key in config.keys() & settings.keys():
            raise InputError(f"the config already has {key!r}. Give --config another key.")
        given: dict[str, Any] = {**keywords, "config": {**config, **settings}}
        if self.interactive:
            if jobs != 1:
                raise InputError(
                    "--interactive gives the terminal to one command at a time. Drop -j."
                )
            if not any(given.get(name) is not None for name in ("limit", "item", "replay")):
                given["limit"] = 1
        argv = self.template.argv
        return check_options(
            participant, jobs, given, command=argv, attended=self.interactive, scorer=scorer
        )

    def run(self, worker: Worker, options: Options) -> RunResult:
        """None of its processes outlives the call."""
        entries = History(worker.store).entries()
        self.template.check_against(worker.pool.item(e) for e in entries if not e.retired)
        request, argv = options["request"], self.template.argv
        files = CommandFiles(argv, request.participant, is_scorer=bool(request.scorer))
        options = with_code(options, files)
        options["reads_folders"] = bool(request.scorer) and files.mention(ANSWER_DIR)

        def execute(job: Job) -> None:
            if job.begin():
                with job.waiting():
                    confirm = files.watch()
                    process = CommandRun(self, job.attempts[0], shared)
                job.on_cut(process.cut_short)
                job.finish(process.finish(job, confirm), may_block=True)

        output = options["request"].output
        assert output is not None
        driver = ThreadDriver()
        with (
            contextlib.closing(
                Children(worker.store.lifeline(), options["kill_after"])
            ) as children,
            contextlib.closing(disk_space.DiskWatch(output)) as disk,
        ):
            shared = Shared(children, disk, driver.await_stop, options["jobs"], deque(maxlen=20))
            main = Work(options, lambda job: driver.threads.run(job, partial(execute, job)))
            result = driver.run(worker, main)
        if files.confirmed:
            with contextlib.suppress(StorageError):  # the results stand, and the next run pins
                pin_the_rest(worker.store, options["request"])
        return result


class Shared(NamedTuple):
    """What the processes of one run have in common."""

    children: Children
    disk: disk_space.DiskWatch
    await_stop: Callable[[float], Outcome | None]
    jobs: int
    recent_s: deque[float]  # how long the last few ran, of those that ended by themselves


class CommandRun:
    """The command at work on one attempt."""

    def __init__(self, command: Command, attempt: Attempt, shared: Shared) -> None:
        self._command = command
        self._shared = shared
        self._folder = f"{attempt.folder}{os.sep}"
        self._verdict: Outcome | None = None
        self._cutting = threading.Lock()
        self._child: Child | None = None
        self._earlier_disk_failure = shared.disk.last_failure
        with contextlib.ExitStack() as stack:
            with folders.writing_to(Path(self._folder)):
                stdout, stderr = self._outputs = self._prepare_folder(attempt, stack)
                # Only through a pipe is every failed write seen, but it costs time and descriptors.
                self._copied = command.interactive or (
                    shared.jobs <= _MOST_PIPED_JOBS and disk_space.is_nearly_full(self._folder)
                )
            if command.interactive:
                needed = command.score == "output"
                loan = stack.enter_context(lend_terminal(stdout, stderr, need_transcript=needed))
            elif self._copied:
                out, err = (stack.enter_context(piped(file.write)) for file in self._outputs)
                loan = Loan((subprocess.DEVNULL, out, err))
            else:
                loan = Loan((subprocess.DEVNULL, stdout.fileno(), stderr.fileno()))
            try:
                self._child = shared.children.start(
                    command.template.fill(attempt),
                    {**loan.variables, **self._variables(attempt)},
                    loan.streams,
                    take_terminal=loan.new_terminal,
                )
            except (InputError, OSError, ValueError) as error:  # ValueError: a NUL in an argument
                self._verdict = Outcome.unfinished("error", f"the command did not start: {error}")
            # Otherwise close them now: a large -j would run out of descriptors.
            self._lent = stack.pop_all() if self._copied else contextlib.ExitStack()

    def finish(self, job: Job, if_completed: Callable[[], None]) -> Outcome:
        began = time.monotonic()
        with self._lent:
            status = self._child.wait() if self._child else 0
            job.stop_clock()
        ran_s = time.monotonic() - began
        with self._cutting:
            verdict = self._verdict
        outcome = self._outcome(status, verdict)
        if outcome.status == "completed":
            if_completed()  # before another job can start
        if not verdict and (stop := self._await_stop(job, status, outcome, ran_s)):
            return stop._replace(result=outcome.result)
        return outcome

    def _await_stop(self, job: Job, status: int, outcome: Outcome, ran_s: float) -> Outcome | None:
        """A batch system or a console stops the command and us together, in either order.

        The command may trap that, print a score and exit 0, so no exit is known to be its own
        until a moment has passed. Only a run that has found its commands short does not wait.
        """
        recent_s, options = self._shared.recent_s.copy(), job.options
        is_plain = recent_s and not self._command.interactive and not was_told_to_stop(status)
        verdict = None
        if not is_plain or max(ran_s, sum(recent_s) / len(recent_s)) >= _SHORT_S:
            counts = by_error_field(outcome, options["error_field"]).status == "completed"
            if is_plain and counts and not options["budget"]:  # no next start depends on it
                job.make_way()
            verdict = self._shared.await_stop(_SAME_SIGNAL_S)
        self._shared.recent_s.append(ran_s)
        return verdict

    def _outcome(self, status: int, verdict: Outcome | None) -> Outcome:
        try:
            answer, source = self._answer(stdout_counts=verdict is None and status in (0, 1))
        except (InputError, OSError) as error:
            return verdict or Outcome.unfinished("error", error)
        if verdict:
            outcome = verdict._replace(result=answer if source == _IN_FILE else None)
        else:
            outcome = self._judge(status, answer, source)
        # An object that was cut short would not have parsed.
        whole = status == 0 and source == _IN_FILE and isinstance(answer, dict)
        if whole or outcome.status == "aborted":
            return outcome
        return self._unless_output_was_lost(outcome, source)

    def cut_short(self, verdict: Outcome) -> None:
        with self._cutting:
            if self._child and self._child.stop(interrupt=verdict == CTRL_C):
                self._verdict = self._verdict or verdict

    def _prepare_folder(self, attempt: Attempt, stack: contextlib.ExitStack) -> list[OutputFile]:
        """Make the folder and its files, and return those for stdout and stderr."""
        folders.make_folder(attempt)
        item = attempt.item
        row = {"id": item.id} if item.data is None else item.data
        with open(self._folder + folders.ITEM, "wb") as file:
            file.write(json.dumps(row).encode() + b"\n")
        if attempt._answer:
            with open(self._folder + _ANSWER, "wb") as file:
                file.write(json.dumps(attempt._answer.result).encode() + b"\n")
        return [
            stack.enter_context(contextlib.closing(OutputFile(self._folder + name)))
            for name in (folders.STDOUT, folders.STDERR)
        ]

    def _variables(self, attempt: Attempt) -> dict[str, str]:
        of_a_scorer = {}
        if answer := attempt._answer:
            of_a_scorer = {
                "ONETAKE_ANSWER": self._folder + _ANSWER,
                ANSWER_DIR: str(answer.folder or ""),
            }
        return of_a_scorer | {
            "ONETAKE_ID": attempt.item.id,
            "ONETAKE_PATH": str(attempt.item.path or ""),
            "ONETAKE_NUMBER": str(attempt.number),
            "ONETAKE_TRIAL": str(attempt.trial or ""),
            "ONETAKE_PARTICIPANT": attempt.participant,
            "ONETAKE_ITEM": self._folder + folders.ITEM,
            "ONETAKE_DIR": str(attempt.folder),
            "ONETAKE_RESULT": self._folder + RESULT,
        }

    def _answer(self, *, stdout_counts: bool) -> tuple[Any, str]:
        """What the command said, and where."""
        if text := read_result(self._folder + RESULT):
            return parse_answer(text), _IN_FILE
        try:
            return parse_answer(folders.last_line(self._folder + folders.STDOUT)), _ON_STDOUT
        except InputError:
            if stdout_counts and self._command.score == "output":
                raise
            return "", _ON_STDOUT

    def _unless_output_was_lost(self, outcome: Outcome, source: str) -> Outcome:
        if failure := self._disk_failure():
            reason = (
                f"its output could not all be written: {failure.strerror}. "
                "Make room, or send output elsewhere (--output)."
            )
        elif outcome.status == "completed" and (name := self._file_that_looks_cut(source)):
            reason = (
                f"its {name} seems cut short by a full disk: it ends in the middle of a line, at "
                "the end of a disk block. If it is whole, end it with a line break."
            )
        else:
            return outcome
        reasons = "; ".join(filter(None, (outcome.reason, reason)))
        return Outcome.unfinished("error", reasons, outcome.result)

    def _disk_failure(self) -> OSError | None:
        for output in self._outputs:
            if output.failure:
                return output.failure
        if (failure := self._shared.disk.last_failure) is not self._earlier_disk_failure:
            return failure
        names = (folders.STDOUT, folders.STDERR, RESULT)
        largest = max(regular_size(self._folder + name) for name in names)
        return disk_space.write_failure(self._folder, largest)

    def _file_that_looks_cut(self, source: str) -> str | None:
        if source == _ON_STDOUT and (self._copied or self._command.score != "output"):
            return None
        name = RESULT if source == _IN_FILE else folders.STDOUT
        return name if disk_space.ends_mid_line_at_a_block(self._folder + name) else None

    def _judge(self, status: int, answer: Any, source: str) -> Outcome:
        mode = self._command.score
        result = answer if source == _IN_FILE or isinstance(answer, dict) else None
        if failure := declared_failure(result):
            return failure
        if mode == "exit" and status in (0, 1):
            return Outcome("completed", 1 - status, result)
        if status != 0:
            last_words = folders.tail(self._folder + folders.STDERR, 500).splitlines()[-1:]
            reason = ": ".join([describe_status(status), *last_words])
            return Outcome.unfinished("error", reason, result)
        if mode == "none":
            return Outcome("completed", None, result)
        outcome = scored(answer, source)
        return outcome if outcome.status == "completed" else outcome._replace(result=result)
