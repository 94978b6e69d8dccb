"""A run's options. Each is declared once, here: its keyword, type, default and flag."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypedDict, cast, get_type_hints

from onetake.errors import InputError
from onetake.ledger.outcome import as_score
from onetake.ledger.request import Order, Request, check_name, check_whole
from onetake.runner.folders import output_folder

MAX_JOBS = 10_000


class Flag(NamedTuple):
    """An option's default, and how the command takes it. With no `metavar` it is a switch."""

    default: Any
    group: str
    help: str
    metavar: str | None = None
    type: Callable[[str], Any] = str
    many: bool = False


_WHO, _WHICH, _EACH, _FAILURES = "who", "which items", "each attempt", "failures"
_Names = str | Iterable[str] | None


class Keywords(TypedDict, total=False):
    """The options of `Registry.run`, which explains them."""

    config: Annotated[Any, None]
    meta: Annotated[Any, None]
    progress: Annotated[bool, False]
    allow_change: Annotated[bool, Flag(False, _WHO, "accept another config, and record the change")]
    limit: Annotated[
        int | None, Flag(None, _WHICH, "start at most N attempts, not counting retries", "N", int)
    ]
    item: Annotated[_Names, Flag(None, _WHICH, "only these items", "ID", many=True)]
    replay: Annotated[
        _Names,
        Flag(
            None, _WHICH, "play completed items again; a replay is never canonical", "ID", many=True
        ),
    ]
    repeat: Annotated[int, Flag(1, _WHICH, "fill each item to K trials", "K", int)]
    order: Annotated[Order, Flag("random", _WHICH, "default: random", "random|pool")]
    seed: Annotated[int | None, Flag(None, _WHICH, "fix the random order", "N", int)]
    wait: Annotated[
        bool, Flag(False, _WHICH, "stay until all is done, picking up after dead workers")
    ]
    timeout: Annotated[
        float | None, Flag(None, _EACH, "end an attempt after S seconds, as an error", "S", float)
    ]
    timeout_score: Annotated[
        float | None, Flag(None, _EACH, "a timeout completes with X instead", "X", float)
    ]
    retries: Annotated[int, Flag(0, _FAILURES, "retry an error N times in this run", "N", int)]
    max_attempts: Annotated[
        int | None, Flag(None, _FAILURES, "skip what has failed N times, in any runs", "N", int)
    ]
    max_errors: Annotated[
        int, Flag(10, _FAILURES, "stop after N errors in a row (default: 10; 0: never)", "N", int)
    ]
    output: Annotated[
        str | os.PathLike[str] | None,
        Flag(None, "output", "for attempts' folders (REGISTRY/output)", "FOLDER"),
    ]


_DECLARED = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Keywords, include_extras=True).items()
}
FLAGS = {name: each for name, each in _DECLARED.items() if isinstance(each, Flag)}
_DEFAULTS = _DECLARED | {name: flag.default for name, flag in FLAGS.items()}


class Options(Keywords):
    """Every option, checked. `request` is what the run asks for at each start."""

    jobs: int
    request: Request
    items: list[str]
    replays: list[str]
    attended: bool  # a person is there, who can mend a full disk


def check_options(
    participant: str,
    jobs: int,
    keywords: Mapping[str, Any],
    *,
    command: Sequence[str] | None = None,
    attended: bool = False,
) -> Options:
    """Fill in the defaults. Bad options are refused here, before anything is written."""
    if unknown := sorted(keywords.keys() - _DEFAULTS.keys()):
        raise TypeError(f"a run has no option {unknown[0]!r}. It has jobs, {', '.join(_DEFAULTS)}.")
    given = {**_DEFAULTS, **keywords}
    if given["output"] is not None:
        given["output"] = output_folder(given["output"])
    items, replays = _ids(given.pop("item")), _ids(given.pop("replay"))
    asked = {name: given[name] for name in given.keys() & Request.__annotations__.keys()}
    scoring = _scoring_timeout(given["timeout"], given["timeout_score"])
    request = Request(participant=participant, command=command, scoring_timeout=scoring, **asked)
    check_whole(jobs, "the number of jobs", 1, MAX_JOBS)
    check_whole(given["retries"], "the number of retries", 0)
    check_whole(given["max_errors"], "the most errors in a row", 0)
    if given["limit"] is not None:
        check_whole(given["limit"], "the limit", 1)
    if replays and not items and request.repeat > 1:
        raise InputError(
            "repeat plans trials, and a replay is not one. To replay an item twice, name it twice."
        )
    worked_out = {"jobs": jobs, "request": request, "items": items, "replays": replays}
    return cast(Options, {**given, **worked_out, "attended": attended})


def _scoring_timeout(seconds: Any, given_score: Any) -> tuple[float, float] | None:
    score = as_score(given_score)
    if seconds is None:
        if score is not None:
            raise InputError("a timeout score needs a timeout. Give that too.")
    elif not isinstance(seconds, int | float) or not 0 < seconds <= threading.TIMEOUT_MAX:
        raise InputError(f"the timeout must be a number of seconds above 0, not {seconds!r}.")
    return None if score is None else (seconds, score)


def _ids(given: Any) -> list[str]:
    if given is None:
        return []
    many = isinstance(given, Iterable) and not isinstance(given, str)
    if not (ids := list(given) if many else [given]):
        raise InputError("the list of items to run is empty. To run the whole pool, leave it out.")
    for name in ids:
        check_name(name, "the item's id")
    return ids
