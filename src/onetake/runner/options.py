"""What a run is asked to do."""

import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from onetake.errors import InputError
from onetake.ledger.outcome import as_score
from onetake.ledger.request import Order, Request, check_name, check_whole
from onetake.runner.folders import output_folder

MAX_JOBS = 10_000


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of a run, beside the `request` that it makes for each attempt.

    They are checked when made, so bad ones write nothing.
    """

    request: Request
    jobs: int = 1
    limit: int | None = None
    items: Sequence[str] = ()
    replays: Sequence[str] = ()
    timeout_s: float | None = None
    timeout_score: float | None = None
    retries: int = 0
    max_errors: int = 10
    wait: bool = False
    attended: bool = False  # a person is there, who can mend a full disk

    def __post_init__(self) -> None:
        check_whole(self.jobs, "the number of jobs", 1, MAX_JOBS)
        check_whole(self.retries, "the number of retries", 0)
        check_whole(self.max_errors, "the most errors in a row", 0)
        if self.limit is not None:
            check_whole(self.limit, "the limit", 1)
        for name in (*self.items, *self.replays):
            check_name(name, "the item's id")
        if self.replays and not self.items and self.request.repeat > 1:
            raise InputError(
                "repeat plans trials, and a replay is not one. To replay an item twice, name it "
                "twice."
            )
        self._check_timeout()

    @property
    def scoring_timeout(self) -> tuple[float, float] | None:
        score = as_score(self.timeout_score)
        return None if score is None or self.timeout_s is None else (self.timeout_s, score)

    def _check_timeout(self) -> None:
        as_score(self.timeout_score)
        seconds = self.timeout_s
        if seconds is None:
            if self.timeout_score is not None:
                raise InputError("a timeout score needs a timeout. Give that too.")
        elif not isinstance(seconds, int | float) or not 0 < seconds <= threading.TIMEOUT_MAX:
            raise InputError(f"the timeout must be a number of seconds above 0, not {seconds!r}.")


class Keywords(TypedDict, total=False):
    """The options of `Registry.run` and `arun`, named as the flags of `onetake run` are."""

    limit: int | None
    item: str | Iterable[str] | None
    replay: str | Iterable[str] | None
    repeat: int
    seed: int | None
    order: Order
    timeout: float | None
    timeout_score: float | None
    retries: int
    max_attempts: int | None
    max_errors: int
    wait: bool
    config: Any
    allow_change: bool
    meta: Any
    output: str | os.PathLike[str] | None


def options_from(participant: str, jobs: int, keywords: Keywords) -> Options:
    given: dict[str, Any] = dict(keywords)
    if unknown := sorted(given.keys() - Keywords.__annotations__.keys()):
        known = ", ".join(Keywords.__annotations__)
        raise TypeError(f"a run has no option {unknown[0]!r}. It has jobs, {known}.")
    if (output := given.pop("output", None)) is not None:
        given["output"] = output_folder(output)
    items, replays = _ids(given.pop("item", None)), _ids(given.pop("replay", None))
    timeout_s = given.pop("timeout", None)
    asked = {name: given.pop(name) for name in given.keys() & Request.__annotations__.keys()}
    request = Request(participant=participant, **asked)
    return Options(
        request=request, jobs=jobs, items=items, replays=replays, timeout_s=timeout_s, **given
    )


def _ids(given: Any) -> list[str]:
    if given is None:
        return []
    many = isinstance(given, Iterable) and not isinstance(given, str)
    if ids := list(given) if many else [given]:
        return ids
    raise InputError("the list of items to run is empty. To run the whole pool, leave it out.")
