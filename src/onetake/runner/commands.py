"""Running a command on each item."""

import contextlib
import json
import os
import queue
import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome
from onetake.ledger.result_file import RESULT, parse_answer, read_result
from onetake.ledger.worker import Worker
from onetake.runner import folders
from onetake.runner.options import Options
from onetake.runner.scheduler import CTRL_C, Scheduler
from onetake.runner.scores import declared_failure, scored
from onetake.runner.template import Template
from onetake.system.children import Child, Children, describe_status
from onetake.system.signals import was_told_to_stop
from onetake.system.terminal import Loan, lend_terminal
from onetake.text import MASK, is_secret, mask_command

ScoreMode = Literal["output", "exit", "none"]

_SAME_SIGNAL_S = 0.3
_IN_FILE = "ONETAKE_RESULT holds"
_ON_STDOUT = "it wrote no ONETAKE_RESULT, and its last line of stdout is"


class Command:
    """A command line, and how its end is judged."""

    def __init__(self, argv: Sequence[str], score: ScoreMode, *, interactive: bool) -> None:
        self.template = Template(argv)
        self.score = score
        self.interactive = interactive

    def config(self, settings: Iterable[str]) -> dict[str, Any]:
        """The participant's config: this command, and each `KEY=VALUE`."""
        config: dict[str, Any] = {"command": mask_command(self.template.argv), "score": self.score}
        for setting in settings:
            key, equals, value = setting.partition("=")
            if not key or not equals:
                raise InputError(f"--config takes KEY=VALUE, not {setting!r}.")
            if key in config:
                raise InputError(f"the config already has {key!r}. Give --config another key.")
            config[key] = MASK if is_secret(key) else value
        return config

    @contextlib.contextmanager
    def scheduled(self, worker: Worker, options: Options) -> Iterator[Scheduler]:
        """A run that is ready to start. None of its processes outlives the block."""
        scheduler = Scheduler(worker, options, lambda attempt: Process(self, attempt, children))
        with contextlib.closing(Children(worker.store.lifeline())) as children:
            yield scheduler


class Process:
    """The command at work on one attempt."""

    def __init__(self, command: Command, attempt: Attempt, children: Children) -> None:
        self._command = command
        self._folder = f"{attempt.folder}{os.sep}"
        self._verdict: Outcome | None = None
        self._cutting = threading.Lock()
        self._child: Child | None = None
        self._aborts: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        with contextlib.ExitStack() as stack:
            stdout, stderr = self._prepare_folder(attempt, stack)
            loan = Loan((subprocess.DEVNULL, stdout, stderr))
            if command.interactive:
                needed = command.score == "output"
                loan = stack.enter_context(lend_terminal(stdout, need_transcript=needed))
            try:
                self._child = children.start(
                    command.template.fill(attempt),
                    {**loan.variables, **self._variables(attempt)},
                    loan.streams,
                    take_terminal=loan.new_terminal,
                )
            except (InputError, OSError, ValueError) as error:  # ValueError: a NUL in an argument
                self._verdict = Outcome.unfinished("error", f"the command did not start: {error}")
            # Otherwise close them now: a large -j would run out of descriptors.
            self._lent = stack.pop_all() if command.interactive else contextlib.ExitStack()

    def finish(self) -> Outcome:
        with self._lent:
            status = self._child.wait() if self._child else 0
        with self._cutting:
            verdict = self._verdict
        if not verdict and status and (was_told_to_stop(status) or self._command.interactive):
            # A batch system or a console stops the command and us together, in either order.
            with contextlib.suppress(queue.Empty):
                verdict = self._aborts.get(timeout=_SAME_SIGNAL_S)
        try:
            answer, source = self._answer(stdout_counts=verdict is None and status in (0, 1))
        except (InputError, OSError) as error:
            return verdict or Outcome.unfinished("error", error)
        if verdict:
            return verdict._replace(result=answer if source == _IN_FILE else None)
        return self._judge(status, answer, source)

    def cut_short(self, verdict: Outcome) -> None:
        with self._cutting:
            if self._child and self._child.stop(interrupt=verdict == CTRL_C):
                self._verdict = self._verdict or verdict
        if verdict.status == "aborted":
            self._aborts.put(verdict)

    def _prepare_folder(self, attempt: Attempt, stack: contextlib.ExitStack) -> list[int]:
        """Make the folder and its files, and return the descriptors of stdout and stderr."""
        assert attempt.folder is not None
        folders.make_folder(attempt)
        item = attempt.item
        row = {"id": item.id} if item.data is None else item.data
        with folders.writing_to(attempt.folder):
            with open(self._folder + folders.ITEM, "wb") as file:
                file.write(json.dumps(row).encode() + b"\n")
            return [
                stack.enter_context(open(self._folder + name, "wb", buffering=0)).fileno()
                for name in (folders.STDOUT, folders.STDERR)
            ]

    def _variables(self, attempt: Attempt) -> dict[str, str]:
        return {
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
