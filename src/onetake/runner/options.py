"""A run's options. Each is declared once, here: its keyword, type, default and flag."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, TypedDict, cast, get_type_hints

from onetake.analysis.gates import check_finite
from onetake.errors import InputError
from onetake.ledger.judgements import Answer
from onetake.ledger.outcome import as_score
from onetake.ledger.request import (
    Code,
    Order,
    Request,
    check_name,
    check_participant,
    check_scorer,
    check_whole,
)
from onetake.runner.budget import check_budget
from onetake.runner.folders import output_folder
from onetake.runner.rate import Rate
from onetake.runner.result import RunResult
from onetake.sources.where import check_where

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
_STOPPING = "stopping early"
_Names = str | Iterable[str] | None


class Keywords(TypedDict, total=False):
    """The options of `Registry.run`, which explains them."""

    config: Annotated[Any, None]
    meta: Annotated[Any, None]
    progress: Annotated[bool, False]
    batch: Annotated[int | None, None]
    scorers: Annotated[Mapping[str, Callable[[Answer], Any]] | None, None]
    budget: Annotated[Mapping[str, float] | None, None]
    where: Annotated[Mapping[str, Any] | None, None]
    allow_change: Annotated[
        bool, Flag(False, _WHO, "accept another config or edited code, and record the change")
    ]
    rescore: Annotated[
        bool,
        Flag(
            False,
            _WHO,
            "the scorer has changed: set its verdicts aside for everyone, and judge again",
        ),
    ]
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
    take_over: Annotated[
        bool, Flag(False, _WHICH, "with --sync and --item: take it from the clone that holds it")
    ]
    repeat: Annotated[int, Flag(1, _WHICH, "fill each item to K trials", "K", int)]
    order: Annotated[Order, Flag("random", _WHICH, "default: random", "random|pool")]
    seed: Annotated[int | None, Flag(None, _WHICH, "fix the random order", "N", int)]
    wait: Annotated[
        bool, Flag(False, _WHICH, "stay until all is done, picking up after dead workers")
    ]
    rate: Annotated[
        str | None, Flag(None, _WHICH, "the most starts in a time: 20/s, 600/m, 100/h", "N/TIME")
    ]
    against: Annotated[
        str | None, Flag(None, _STOPPING, "stop once the comparison with NAME is settled", "NAME")
    ]
    metric: Annotated[str | None, Flag(None, _STOPPING, "compare this, in place of the score", "M")]
    margin: Annotated[
        float | None,
        Flag(
            None, _STOPPING, "settle whether the lead is above or below X (default: 0)", "X", float
        ),
    ]
    timeout: Annotated[
        float | None, Flag(None, _EACH, "end an attempt after S seconds, as an error", "S", float)
    ]
    timeout_score: Annotated[
        float | None, Flag(None, _EACH, "a timeout completes with X instead", "X", float)
    ]
    kill_after: Annotated[
        float, Flag(2.0, _EACH, "the seconds between SIGTERM and SIGKILL (default: 2)", "S", float)
    ]
    retries: Annotated[int, Flag(0, _FAILURES, "retry an error N times in this run", "N", int)]
    max_attempts: Annotated[
        int | None, Flag(None, _FAILURES, "skip what has failed N times, in any runs", "N", int)
    ]
    max_errors: Annotated[
        int, Flag(10, _FAILURES, "stop after N errors in a row (default: 10; 0: never)", "N", int)
    ]
    error_field: Annotated[
        str | None,
        Flag(None, _FAILURES, "a result in which F is not empty is an error; or `none`", "F"),
    ]
    without_folders: Annotated[
        bool, Flag(False, _EACH, "the scorer needs no answer's folder, and is given none")
    ]
    output: Annotated[
        str | os.PathLike[str] | None,
        Flag(None, "output", "for attempts' folders (REGISTRY/output)", "FOLDER"),
    ]
    store: Annotated[
        str | os.PathLike[str] | None,
        Flag(
            None, "output", "keep each folder there too, from now on; a scorer only reads it", "URL"
        ),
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
    reads_folders: bool  # a scorer's command is seen to ask for each answer's folder


def check_options(
    participant: str,
    jobs: int,
    keywords: Mapping[str, Any],
    *,
    command: Sequence[str] | None = None,
    attended: bool = False,
    scorer: str | None = None,
) -> Options:
    """Fill in the defaults. Bad options are refused here, before anything is written."""
    if "sync" in keywords:
        raise TypeError("sync= belongs to the registry: Registry(..., export=FOLDER, sync=True).")
    if unknown := sorted(keywords.keys() - _DEFAULTS.keys()):
        raise TypeError(f"a run has no option {unknown[0]!r}. It has jobs, {', '.join(_DEFAULTS)}.")
    given = {**_DEFAULTS, **keywords}
    if given["output"] is not None:
        given["output"] = output_folder(given["output"])
    items, replays = _ids(given.pop("item")), _ids(given.pop("replay"))
    asked = {name: given[name] for name in given.keys() & Request.__annotations__.keys()}
    scoring = _scoring_timeout(given["timeout"], given["timeout_score"])
    request = Request(
        participant=participant, scorer=scorer, command=command, scoring_timeout=scoring, **asked
    )
    check_whole(jobs, "the number of jobs", 1, MAX_JOBS)
    check_whole(given["retries"], "the number of retries", 0)
    check_whole(given["max_errors"], "the most errors in a row", 0)
    if not 0 <= check_finite(given["kill_after"], "kill_after") <= threading.TIMEOUT_MAX:
        raise InputError(f"kill_after is a number of seconds, not {given['kill_after']!r}.")
    if given["take_over"] and not items:
        raise InputError("name the item to take over, with --item (item=).")
    if given["store"] is not None and not (given["output"] or command or scorer):
        raise InputError("a store keeps attempts' folders, so the run needs an output (output=).")
    if given["limit"] is not None:
        check_whole(given["limit"], "the limit", 1)
    if given["batch"] is not None:
        check_whole(given["batch"], "the size of a batch", 1, MAX_JOBS)
    if given["rate"] is not None:
        Rate(given["rate"], given["batch"] or 1)
    if given["error_field"] is not None:
        check_name(given["error_field"], "the error field")
    if given["budget"] is not None:
        given["budget"] = check_budget(given["budget"])
    if given["scorers"] is not None and not isinstance(given["scorers"], Mapping):
        raise InputError(f"scorers maps each name to a function, unlike {given['scorers']!r}.")
    if given["scorers"] is not None and scoring:
        raise InputError(
            "a timeout score leaves the scorers no answer to judge, and their means would lack it. "
            "Time the call in your function, and return an answer that says so."
        )
    if scorer is not None and (replays or request.repeat > 1 or given["scorers"] is not None):
        raise InputError(
            "a scorer judges each completed attempt once: no replay, repeat or scorers."
        )
    if given["rescore"] and scorer is None and not given["scorers"]:
        raise InputError("rescore judges again, and this run has no scorer.")
    if replays and not items and request.repeat > 1:
        raise InputError(
            "repeat plans trials, and a replay is not one. To replay an item twice, name it twice."
        )
    if given["where"]:
        given["where"] = check_where(given["where"])
        if items or replays:
            raise InputError("choose the items by --where (where=) or by name, not both at once.")
    _check_against(given, request, is_named=bool(items or replays))
    worked_out = {"jobs": jobs, "request": request, "items": items, "replays": replays}
    return cast(Options, {**given, **worked_out, "attended": attended, "reads_folders": False})


def in_turn(
    participants: Sequence[str], options: Keywords, done: Sequence[RunResult]
) -> Iterator[tuple[str, Keywords]]:
    """Each with its options, until a run that is `done` was stopped or has used the `limit`."""
    limit = options.get("limit")
    for name in participants:
        if done and done[-1].ending in ("limit", "max_errors", "stopped", "interrupted"):
            return
        if done and limit is not None:
            if (left := limit - sum(each.completed + len(each.errors) for each in done)) < 1:
                return
            options = {**options, "limit": left}
        yield name, options


def with_code(options: Options, code: Code) -> Options:
    return {**options, "request": replace(options["request"], code=code)}


def judges_of(options: Options) -> list[tuple[Options, Callable[[Answer], Any]]]:
    """Each of a run's `scorers`, with the options that it shares with the run."""
    shared = (
        "timeout",
        "retries",
        "max_attempts",
        "max_errors",
        "error_field",
        "without_folders",
        "allow_change",
        "rescore",
        "where",
    )
    keywords = {name: value for name, value in options.items() if name in shared}
    if not options["where"]:
        keywords["item"] = [*options["items"], *options["replays"]] or None
    who = options["request"].participant, options["jobs"]
    scorers = options["scorers"] or {}
    for name in scorers:
        check_scorer(name)
    judges = [
        (check_options(*who, keywords, scorer=name), judge) for name, judge in scorers.items()
    ]
    for each, _ in judges:
        each["request"] = replace(each["request"], can_state_config=False)
    return judges


def _check_against(given: Mapping[str, Any], request: Request, *, is_named: bool) -> None:
    if (rival := given["against"]) is None:
        if given["metric"] is not None or given["margin"] is not None:
            raise InputError(
                "a metric or a margin says when to stop, and needs --against (against=)."
            )
        return
    check_participant(rival)
    if given["margin"] is not None:
        check_finite(given["margin"], "the margin")
    if request.scorer or rival == request.participant:
        raise InputError(
            "--against (against=) compares a run's attempts with another participant's."
        )
    if given["rescore"]:
        raise InputError(
            "rescore sets the verdicts on the rival aside too, so nothing could be compared. "
            "Rescore everyone first, with `score`."
        )
    if request.order != "random" or is_named:
        raise InputError(
            "stopping early is sound only if the items come in a random order. With --against "
            "(against=), leave out --order pool, --item and --replay. For part of a pool, "
            "give --where."
        )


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
