"""Feed an Inspect task from a registry.

A sample source chooses what runs. Only hooks learn the eval's settings, and that it has ended.
"""

import os
import weakref
from collections import deque
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import wraps
from typing import Any

import anyio  # type: ignore[import-not-found, unused-ignore]
from inspect_ai import SampleSource, enqueue_sample
from inspect_ai.dataset import MemoryDataset
from inspect_ai.hooks import Hooks, hooks
from inspect_ai.model import get_model
from inspect_ai.util import materialize_media

from onetake import Attempt, AttemptEnded, InputError, PoolBusy, PoolComplete, Registry
from onetake.integrations.describing import without
from onetake.integrations.inspect_records import (
    code_of,
    config_of,
    figures_of,
    identified,
    outcome_of,
    row_of,
    scorer_errors,
)
from onetake.integrations.whole_pool import counted_attempts, describe_pool, foreign_results, show
from onetake.ledger.short_paths import with_short_paths
from onetake.text import notice, quoted

_POLL_S = 0.25
_BATCH_API_SAMPLES = 10_000  # as many as Inspect itself starts for a provider's batch API


class RegistrySource(SampleSource):  # type: ignore[misc]
    """A dataset and its registry. Each eval of the task, as for each model, has its own `Share`."""

    def __init__(
        self,
        dataset: Any,
        location: str | os.PathLike[str],
        participant: str,
        config: Any,
        allow_change: bool,
        wait: bool,
    ) -> None:
        self.samples = identified(dataset)
        self.shuffled = dataset.shuffled
        self.participant = participant
        self.config = config
        self.allow_change = allow_change
        self.wait = wait
        with Registry(location, items=map(row_of, self.samples.values()), id_field="id") as made:
            # A folder's path is made absolute, since Inspect changes the current one.
            self.location = location if "://" in str(location) else made.location
        _never_run.add(self)

    async def next_samples(self) -> list[Any] | None:
        share = self._share()
        await share.start_more()
        while self.wait and share.busy and not share.held:
            await anyio.sleep(_POLL_S)
            await share.start_more()
        return [] if share.held else None

    async def sample_complete(self, sample: Any) -> None:
        share = self._share()
        if share.record(sample):
            await share.start_more()

    async def sample_abandoned(self, sample: Any, epoch: int) -> None:
        self._share().give_up(str(sample.id), epoch).abort("Inspect cancelled it")

    def _share(self) -> "Share":
        current = _current.get()
        if current.share is None:
            _never_run.discard(self)
            current.share = Share(self, current.start.spec, current.start.plan)
        return current.share


class Share:
    """The attempts of one eval of one task."""

    def __init__(self, source: RegistrySource, spec: Any, plan: Any) -> None:
        self._source = source
        self._spec = spec
        self._epochs = spec.config.epochs or 1
        self._config = config_of(spec, plan) | without({"config": source.config})
        self._code = code_of(spec, plan)
        self._allow_change = source.allow_change
        generate = spec.model_generate_config.merge(plan.config)
        self._at_once = (
            spec.config.max_samples
            or generate.max_connections
            or (_BATCH_API_SAMPLES if generate.batch else get_model().api.max_connections())
        )
        self.participant = source.participant.replace("{model}", spec.model)
        selected = _selected(source, spec.config)
        self.registry = Registry(source.location)
        pool = {item.id for item in self.registry.items()}
        self._open = deque(name for name in selected if name in pool)
        self._given_up: set[str] = set()  # Inspect runs a sample's epoch only once in an eval
        self._refusal: InputError | None = None
        self.held: dict[tuple[str, int | None], Attempt] = {}
        self.busy: list[str] = []

    async def start_more(self) -> None:
        """Reserve only as many as Inspect runs at once, and leave the rest to other runners."""
        self._open.extend(self.busy)
        self.busy.clear()
        while self._open and len(self.held) < self._at_once:
            name = self._open.popleft()
            if name in self._given_up or not (attempt := self._reserve(name)):
                continue
            self.held[name, attempt.trial] = attempt
            if self._epochs > 1:
                self._open.append(name)
            try:
                sample = await _with_media(self._source.samples[name])
            except Exception as error:
                notice(reason := f"could not read the media of sample {quoted(name)}: {error}")
                self.give_up(name, attempt.trial).fail(reason)
            else:
                enqueue_sample(sample, epoch=attempt.trial)

    def record(self, sample: Any) -> bool:
        """End the sample's attempt, and say whether the eval will go on."""
        name, settings = str(sample.id), self._spec.config
        held_back = _current.get().held_back.pop((name, sample.epoch), None)
        # Once the model has answered, its answer stands, whatever a scorer then does.
        is_answered = _met_scorers(sample) and (
            not settings.score_on_error or sample.scores or sample.output.choices
        )
        error = sample.error.message if sample.error else repr(held_back) if held_back else None
        if settings.score_on_error and sample.scores:  # it is the solver's, and has been scored
            error = None
        outcome = outcome_of(sample, self._source.samples[name], self._spec, error)
        is_cancelled = str(error).startswith(("CancelledError(", "Cancelled("))
        fatal = settings.fail_on_error is None or settings.fail_on_error is True
        goes_on = bool(settings.continue_on_fail) or not fatal
        try:
            if error and outcome[0] is None and (is_cancelled or not is_answered):
                attempt = self.give_up(name, sample.epoch)
                if is_cancelled:
                    attempt.abort("Inspect cancelled it")
                    return True
                attempt.fail(error, {"traceback": with_short_paths(sample.error.traceback)})
                return goes_on
            if self._spec.scorers and not sample.scores and not _met_scorers(sample):
                self._refusal = InputError(
                    "with score=False, samples would be recorded without a score, for good. "
                    "Leave it out."
                )
                raise self._refusal
            self.held.pop((name, sample.epoch)).complete(*outcome)
            if held_back and not goes_on:
                raise held_back
            if error:
                return goes_on
        except AttemptEnded as late:
            self._given_up.add(name)
            notice(str(late))
        return True

    def give_up(self, name: str, trial: int | None) -> Attempt:
        self._given_up.add(name)
        return self.held.pop((name, trial))

    def finish(self) -> str:
        """Abort what a cancelled or failed eval left running, and describe the pool."""
        with self.registry:
            if self._refusal:  # the pool's figures may be another model's
                return f"onetake: refused {self._spec.model}: {self._refusal}"
            records = [
                record
                for record in counted_attempts(self.registry, self.participant)
                if (record.trial or 0) <= self._epochs and record.item in self._source.samples
            ]
            wanted = len(self.registry.items()) * self._epochs
        figures, why_none = [], foreign_results("inspect", records) or scorer_errors(records)
        if not why_none:
            try:
                figures = figures_of(records, self._source.samples, self._spec)
            except Exception as error:  # a metric is the task's own code
                why_none = f"Inspect could not rebuild the task's metrics from a log ({error!r})"
        unit = "samples" if self._epochs == 1 else "sample epochs"
        return describe_pool(self.participant, len(records), wanted, unit, figures, why_none)

    def _reserve(self, name: str) -> Attempt | None:
        try:
            attempt = self.registry.reserve(
                self.participant,
                item=name,
                repeat=self._epochs,
                config=self._config,
                code=self._code,
                allow_change=self._allow_change,
            )
        except PoolBusy:
            self.busy.append(name)
        except PoolComplete:
            pass
        except InputError as error:
            self._refusal = InputError(
                f"{error}\nHere the name is once()'s `participant`. With several models in one "
                'eval, give participant="{model}".'
            )
            raise self._refusal from None
        else:
            self._allow_change = False  # or two runners would change it back and forth
            return attempt
        return None


def unretried(scorer: Any) -> Any:
    """The scorer, whose error `retry_on_error` does not see: a retry would ask the model again."""

    @wraps(scorer)
    async def score(state: Any, target: Any) -> Any:
        try:
            return await scorer(state, target)
        except Exception as error:
            current = _current.get(None)  # there is none if a log is scored later
            if (
                not current
                or not current.start.spec.config.retry_on_error
                or not state.output.choices
            ):
                raise
            current.held_back[str(state.sample_id), state.epoch] = error
            return None

    return score


def _selected(source: RegistrySource, settings: Any) -> list[str]:
    """The samples that Inspect would take. It drops any other, even one that is reserved."""
    dataset = MemoryDataset(list(source.samples.values()))
    seed = settings.sample_shuffle
    if seed is not None and seed is not False and not source.shuffled:
        dataset.shuffle(None if seed is True else seed)
    names = [str(sample.id) for sample in dataset]
    if settings.sample_id is None:
        return names[: settings.limit]
    given = settings.sample_id if isinstance(settings.sample_id, list) else [settings.sample_id]
    exact = {_unpadded(str(each)) for each in given}
    patterns = [str(each) for each in given if set(str(each)) & set("*?[")]
    chosen = [n for n in names if _unpadded(n) in exact or any(fnmatch(n, p) for p in patterns)]
    if not chosen:
        raise InputError(f"no sample matches sample_id={settings.sample_id!r}.")
    return chosen


def _unpadded(name: str) -> str:
    return name.lstrip("0") or "0" if name.isdigit() else name


def _met_scorers(sample: Any) -> bool:
    """Nothing in the spec tells `score=False` from scorers that gave no score."""
    return any(event.event == "span_begin" and event.type == "scorer" for event in sample.events)


async def _with_media(sample: Any) -> Any:
    """Inspect reads the images and the like that a dataset names, but not those of a source."""
    if isinstance(sample.input, str):
        return sample
    sample = sample.model_copy(deep=True)
    for message in sample.input:
        for part in () if isinstance(message.content, str) else message.content:
            if part.type in ("image", "audio", "video", "document"):
                reference, kind = getattr(part, part.type), getattr(part, "mime_type", None)
                setattr(part, part.type, await materialize_media(reference, kind))
    return sample


@dataclass
class _Eval:
    start: Any
    share: Share | None = None
    held_back: dict[tuple[str, int], Exception] = field(default_factory=dict)  # scorers' errors


# Inspect calls a task's hooks and its source in one context, apart from other tasks'.
_current: ContextVar[_Eval] = ContextVar("onetake_eval")
_never_run: weakref.WeakSet[RegistrySource] = weakref.WeakSet()
_endings: dict[tuple[str, str, str], str] = {}


@hooks(name="onetake", description="Records each sample once, and prints the whole pool's figures.")
class _Hooks(Hooks):  # type: ignore[misc]
    def needs_full_sample(self) -> bool:
        return False

    async def on_task_start(self, data: Any) -> None:
        _current.set(_Eval(data))

    async def on_task_end(self, data: Any) -> None:
        if share := _current.get().share:
            # Of a task that is retried, only the last word is printed.
            key = (share.registry.location, share.participant, data.log.eval.task_id)
            _endings[key] = share.finish()

    async def on_run_end(self, data: Any) -> None:
        """By now Inspect has shown its own figures. It hides notices if its display is off."""
        if _endings:
            show("\nonetake: Inspect's own figures and log cover only this runner's share.")
            show("\n".join(_endings.values()))
            _endings.clear()

    async def on_eval_set_end(self, data: Any) -> None:
        for source in _never_run:
            show(
                f"onetake: nothing was run for {quoted(source.participant)}, whose pool may be "
                "unfinished. eval_set passes over a task with a finished log: use a new log_dir."
            )
        _never_run.clear()
