"""An answer as its scorer gets it, on a machine that may lack the answer's folder."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from onetake.errors import InputError, RetryLater
from onetake.evidence.outputs import Unavailable
from onetake.ledger.judgements import Answer
from onetake.ledger.outcome import Outcome
from onetake.ledger.result_file import read_result
from onetake.runner.folders import STDOUT
from onetake.runner.options import Options

ANSWER_DIR = "ONETAKE_ANSWER_DIR"
NO_FOLDER = "the answer's folder cannot be read here"
NEVER_HAD_ONE = (
    f"the command reads {ANSWER_DIR}, and this attempt had no folder. If the command can judge "
    "it by its result alone, give --without-folders."
)


class Elsewhere(Answer):
    """For a function, which may judge it so long as it does not ask for the `folder`."""

    unjudged: Outcome
    _asked: Callable[[], None]

    def __init__(self, answer: Answer, unjudged: Outcome, asked: Callable[[], None]) -> None:
        vars(self).update(vars(answer), unjudged=unjudged, _asked=asked)

    @property
    def folder(self) -> NoReturn:
        self._asked()  # first, for the function may catch what follows and give a score
        raise RetryLater(0)  # with the rest of its batch

    def __reduce__(self) -> Any:
        return self.folder  # another process could ask for it unseen

    def __repr__(self) -> str:
        return f"<the answer on item {self.item.id!r}, whose folder is not here>"

    __eq__, __hash__ = object.__eq__, object.__hash__


def for_scorer(
    answer: Answer, options: Options, copy: Callable[[], Path], asked: Callable[[], None]
) -> Answer | Outcome:
    """The answer to give the scorer, or the outcome of not judging it here."""
    is_in_folder = answer.result is None and answer.score is None
    if answer.folder is None and options["reads_folders"] and not options["without_folders"]:
        return Outcome.unfinished("aborted", NEVER_HAD_ONE)  # it would find no file, and give 0
    if answer.folder is None or (options["without_folders"] and not is_in_folder):
        return replace(answer, folder=None)
    try:
        folder = copy() if answer.output_digest else _unsealed(answer.folder)
    except Unavailable as error:
        # Aborted, because it is no failure of the scorer's or of the answer's.
        advice = "" if is_in_folder else ". If the scorer needs no folder, give --without-folders"
        unjudged = Outcome.unfinished("aborted", f"{NO_FOLDER}: {error}{advice}.")
        is_needed = is_in_folder or options["request"].command
        return unjudged if is_needed else Elsewhere(answer, unjudged, asked)
    if is_in_folder:
        with contextlib.suppress(InputError, OSError):  # a command that answered in plain text
            answer = replace(answer, result=read_result(folder / STDOUT) or None)
    return replace(answer, folder=None if options["without_folders"] else folder)


def _unsealed(folder: Path) -> Path:
    """An older release's attempt has no digest, and is judged in its own folder."""
    if not os.path.isdir(folder) or not os.access(folder, os.R_OK | os.X_OK):
        raise Unavailable(str(folder))
    return folder
