"""An answer as its scorer gets it, on a machine that may lack the answer's folder."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from onetake.errors import InputError, RetryLater
from onetake.ledger.judgements import Answer
from onetake.ledger.outcome import Outcome
from onetake.ledger.result_file import read_result
from onetake.runner.folders import STDOUT
from onetake.runner.options import Options

NO_FOLDER = "the answer's folder cannot be read here"


class Elsewhere(Answer):
    """For a function, which may judge it so long as it does not ask for the `folder`."""

    unjudged: Outcome
    _asked: Callable[[], None]

    def __init__(self, answer: Answer, asked: Callable[[], None]) -> None:
        vars(self).update(vars(answer), unjudged=_unjudged(answer), _asked=asked)

    @property
    def folder(self) -> NoReturn:
        self._asked()  # first, for the function may catch what follows and give a score
        raise RetryLater(0)  # with the rest of its batch

    def __reduce__(self) -> Any:
        return self.folder  # another process could ask for it unseen

    def __repr__(self) -> str:
        return f"<the answer on item {self.item.id!r}, whose folder is not here>"

    __eq__, __hash__ = object.__eq__, object.__hash__


def for_scorer(answer: Answer, options: Options, asked: Callable[[], None]) -> Answer | Outcome:
    """The answer to give the scorer, or the outcome of not judging it here."""
    if (folder := answer.folder) is None:
        return answer
    is_here = os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)
    if answer.result is None and answer.score is None:
        if not is_here:
            return _unjudged(answer)
        with contextlib.suppress(InputError, OSError):  # a command that answered in plain text
            answer = replace(answer, result=read_result(folder / STDOUT) or None)
    if options["without_folders"]:
        return replace(answer, folder=None)
    if is_here:
        return answer
    return _unjudged(answer) if options["request"].command else Elsewhere(answer, asked)


def _unjudged(answer: Answer) -> Outcome:
    """Aborted, because it is no failure of the scorer's or of the answer's."""
    reason = f"{NO_FOLDER}: {answer.folder}. Score where it can"
    if answer.result is not None or answer.score is not None:
        reason += ", or if the scorer needs no folder, give --without-folders (without_folders=)"
    return Outcome.unfinished("aborted", f"{reason}.")
