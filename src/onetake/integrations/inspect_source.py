"""Feed an Inspect task from a registry.

A sample source chooses what runs. Only hooks learn the eval's settings, and that it has ended.
"""

import hashlib
import math
import os
import weakref
from collections import Counter, deque
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import wraps
from typing import Any

import anyio  # type: ignore[import-not-found, unused-ignore]
from inspect_ai import SampleSource, enqueue_sample
from inspect_ai._util.registry import registry_lookup
from inspect_ai.dataset import MemoryDataset
from inspect_ai.hooks import Hooks, hooks
from inspect_ai.log import EvalLog, EvalSample, recompute_metrics
from inspect_ai.model import get_model
from inspect_ai.scorer import Score
from inspect_ai.util import materialize_media

from onetake import Attempt, AttemptRecord, Registry
from onetake.errors import AttemptEnded, InputError, PoolBusy, PoolComplete
from onetake.integrations.describing import fingerprint, plain, without
from onetake.integrations.whole_pool import counted_attempts, describe_pool, foreign_results, show
from onetake.ledger.short_paths import with_short_paths
from onetake.text import notice, quoted

_POLL_S = 0.25
_BATCH_API_SAMPLES = 10_000  # as many as Inspect itself starts for a provider's batch API
# How a model is reached, which may differ between runners and changes no answer.
_TRANSPORT = frozenset(
    {"max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections"}
    | {"adaptive_connections", "batch", "cache", "cache_prompt", "base_url", "device"}
)
_DECISIVE = {"approval", "review", "score_on_error", "token_limit_type"} | {
    f"{kind}_limit" for kind in ("message", "token", "turn", "time", "working", "cost")
}
_GRADES = {"C": 1, "P": 0.5, "N": 0, "I": 0}
_WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}


@dataclass(eq=False, repr=False)  # a URL may hold a password
class RegistrySource(SampleSource):  # type: ignore[misc]
    """A dataset and its registry. Each eval of the task, as for each model, has its own `Share`."""

    dataset: Any
    location: str | os.PathLike[str]
    participant: str
    config: Any
    allow_change: bool
    wait: bool

    def __post_init__(self) -> None:
        self.samples = _identified(self.dataset)
        self.shuffled = self.dataset.shuffled
        rows = map(_row_of, self.samples.values())
        with Registry(self.location, items=rows, id_field="id") as made:
            if "://" not in str(self.location):
                self.location = made.location  # absolute, since Inspect changes the current folder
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
        self._config = _config_of(spec, plan) | without({"config": source.config})
        self._code = _code_of(spec, plan)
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
        outcome = _outcome_of(sample, self._source.samples[name], self._spec, error)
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
        figures, why_none = [], foreign_results("inspect", records) or _scorer_errors(records)
        if not why_none:
            try:
                figures = _figures_of(records, self._source.samples, self._spec)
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
            if not (current and current.start.spec.config.retry_on_error and state.output.choices):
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
    given = list(map(str, _listed(settings.sample_id)))
    exact = set(map(_unpadded, given))
    patterns = [each for each in given if set(each) & set("*?[")]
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


def _identified(dataset: Any) -> dict[str, Any]:
    """The samples by id, in order. One without an id gets its position, as Inspect gives it.

    In a shuffled dataset a position may be another's next time, so the content names it.
    """
    samples: dict[str, Any] = {}
    copies: Counter[str] = Counter()
    for position, sample in enumerate(dataset, 1):
        name = position if sample.id is None else sample.id
        if sample.id is None and dataset.shuffled:
            digest = fingerprint(_row_of(sample))
            copies[digest] += 1
            name = f"{digest}-{copies[digest]}"
        if str(name) in samples:
            raise InputError(f"two samples have the id {str(name)!r}. Give each its own.")
        samples[str(name)] = sample.model_copy(update={"id": name})
    return samples


def _row_of(sample: Any) -> dict[str, Any]:
    row = without(plain(sample.model_dump(exclude_none=True)))
    for name in row.keys() & {"input", "files", "setup", "sandbox"}:
        if name != "input" or not isinstance(sample.input, str):
            row[name] = _by_content(row[name])
    return row | {"id": str(sample.id)}


def _config_of(spec: Any, plan: Any) -> dict[str, Any]:
    """What decides a sample's score. More epochs, or other samples, are no change."""
    roles = {
        role: [_model(each.model, each.args, each.config) for each in _listed(models)]
        for role, models in (spec.model_roles or {}).items()
    }
    settings = {
        "task": spec.task,
        "version": spec.task_version,
        "task_args": spec.task_args,
        **_model(spec.model, spec.model_args, spec.model_generate_config.merge(plan.config)),
        "model_roles": roles,
        "solvers": [{step.solver: step.params_passed} for step in plan.steps],
        "scorers": [{scorer.name: scorer.options} for scorer in spec.scorers or ()],
        "sandbox": _by_content(plain(spec.sandbox)),
        **spec.config.model_dump(include=_DECISIVE),
    }
    return without(plain(settings))


def _code_of(spec: Any, plan: Any) -> dict[str, Any]:
    """The functions that made the solvers and scorers. Inspect's own change with its version."""
    named = [(kind, step.solver) for step in plan.steps for kind in ("solver", "agent")]
    named += [("scorer", scorer.name) for scorer in spec.scorers or ()]
    found = {name: made for kind, name in named if (made := registry_lookup(kind, name))}
    return {k: v for k, v in found.items() if not v.__module__.startswith("inspect_ai.")}


def _outcome_of(
    sample: Any, given: Any, spec: Any, scorer_error: str | None
) -> tuple[float | None, dict[str, Any]]:
    """The score and the result of a finished sample, whose dataset held it as `given`."""
    scores = sample.scores or {}
    metrics = {name: _numbers(score.value) for name, score in scores.items()}
    metadata = plain(sample.metadata)
    kept = {
        "output": sample.output.completion,
        "scores": {name: without(plain(score)) for name, score in scores.items()},
        "metadata": None if metadata == plain(given.metadata or {}) else metadata,
        "usage": {model: without(plain(usage)) for model, usage in sample.model_usage.items()},
        "eval_id": spec.eval_id,
        "transcript": f"sample {sample.id}, epoch {sample.epoch} in the log *_{spec.task_id}.*",
        "scorer_error": scorer_error and with_short_paths(scorer_error),
    }
    return _headline(metrics, spec), metrics | {"inspect": without(kept)}


def _scorer_errors(records: Iterable[AttemptRecord]) -> str | None:
    """Why there are no figures, if Inspect would take them over only the easily scored answers."""
    count = sum("scorer_error" in each.result["inspect"] for each in records)
    return f"a scorer raised on {count:,} of the answers" if count else None


def _figures_of(
    records: Iterable[AttemptRecord], samples: dict[str, Any], spec: Any
) -> list[tuple[str, object]]:
    """The task's own reducers and metrics, computed by Inspect over these attempts."""
    log = EvalLog(eval=spec)
    by_epoch = sorted(records, key=lambda each: each.trial or 0)  # `mode` breaks ties by order
    log.samples = [_restored(record, samples[record.item]) for record in by_epoch]
    if not log.samples:
        return []
    recompute_metrics(log)
    figures = []
    for score in log.results.scores:
        name = score.name if score.name == score.scorer else f"{score.scorer}.{score.name}"
        name += f" ({score.reducer})" if score.reducer else ""
        figures += [(f"{name} {key}", metric.value) for key, metric in score.metrics.items()]
    return figures


def _restored(record: AttemptRecord, given: Any) -> Any:
    kept = record.result["inspect"]
    return EvalSample(
        id=given.id,
        epoch=record.trial,
        input="",
        target=given.target,
        metadata=kept.get("metadata", given.metadata or {}),
        scores={
            name: Score(**score | {"value": _with_nan(score.get("value", {}))})
            for name, score in kept.get("scores", {}).items()
        },
    )


def _with_nan(value: Any) -> Any:
    """A registry holds NaN, which is Inspect's "unscored", as text."""
    if isinstance(value, dict):
        return {key: _with_nan(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_nan(each) for each in value]
    return float(value) if value in ("NaN", "Infinity", "-Infinity") else value


def _numbers(value: Any) -> Any:
    """A score's value as a number or a mapping of them. What is neither has no value, never 0."""
    if isinstance(value, dict):
        return {key: _numbers(each) for key, each in value.items()}
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def _headline(metrics: dict[str, Any], spec: Any) -> float | None:
    """The task's `headline_metric`, or else the first value that its first scorer reports."""
    scorers = {each.score_name or each.name: each.metrics for each in spec.scorers or ()}
    named = spec.headline_metric
    scorer = (named and named.scorer) or next(iter(scorers or metrics), None)
    value = metrics.get(scorer) if scorer else None
    if isinstance(value, dict):
        groups = [each for each in _listed(scorers.get(scorer)) if isinstance(each, dict)]
        # A key with a wildcard stands for whichever come in the value.
        keys = [key for group in groups for key in group if "*" not in key] or list(value)
        value = value.get((named and named.score) or next(iter(keys), None))
    return value if isinstance(value, float) else None


def _model(name: str, args: dict[str, Any], generate: Any) -> dict[str, Any]:
    return {
        "model": name,
        "model_args": without(plain(args), _TRANSPORT),
        "generate": without(plain(generate), _TRANSPORT),
    }


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _by_content(value: Any) -> Any:
    """Files as digests: Inspect makes their paths absolute, and those differ between machines."""
    if isinstance(value, dict):
        return {key: _by_content(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_by_content(each) for each in value]
    if isinstance(value, str) and value.startswith("data:"):
        return plain(value.encode(errors="surrogatepass"))
    if isinstance(value, str) and os.path.isabs(value) and os.path.isfile(value):
        with open(value, "rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return value
