"""Inspect's samples, settings and scores as a registry holds them, and back."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

from inspect_ai._util.registry import registry_lookup
from inspect_ai.log import EvalLog, EvalSample, recompute_metrics
from inspect_ai.scorer import Score

from onetake import AttemptRecord, InputError
from onetake.integrations.describing import fingerprint, plain, without
from onetake.ledger.short_paths import with_short_paths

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


def identified(dataset: Any) -> dict[str, Any]:
    """The samples by id, in order. One without an id gets its position, as Inspect gives it.

    In a shuffled dataset a position may be another's next time, so the content names it.
    """
    samples: dict[str, Any] = {}
    copies: Counter[str] = Counter()
    for position, sample in enumerate(dataset, 1):
        name = position if sample.id is None else sample.id
        if sample.id is None and dataset.shuffled:
            digest = fingerprint(row_of(sample))
            copies[digest] += 1
            name = f"{digest}-{copies[digest]}"
        if str(name) in samples:
            raise InputError(f"two samples have the id {str(name)!r}. Give each its own.")
        samples[str(name)] = sample.model_copy(update={"id": name})
    return samples


def row_of(sample: Any) -> dict[str, Any]:
    row = without(plain(sample.model_dump(exclude_none=True)))
    for field in row.keys() & {"input", "files", "setup", "sandbox"}:
        if field != "input" or not isinstance(sample.input, str):
            row[field] = _by_content(row[field])
    return row | {"id": str(sample.id)}


def config_of(spec: Any, plan: Any) -> dict[str, Any]:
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


def code_of(spec: Any, plan: Any) -> dict[str, Any]:
    """The functions that made the solvers and scorers. Inspect's own change with its version."""
    named = [(kind, step.solver) for step in plan.steps for kind in ("solver", "agent")]
    named += [("scorer", scorer.name) for scorer in spec.scorers or ()]
    found = {name: made for kind, name in named if (made := registry_lookup(kind, name))}
    return {k: v for k, v in found.items() if not v.__module__.startswith("inspect_ai.")}


def outcome_of(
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
        "scorer_error": scorer_error and with_short_paths(scorer_error),
    }
    return _headline(metrics, spec), metrics | {"inspect": without(kept)}


def scorer_errors(records: Iterable[AttemptRecord]) -> str | None:
    """Why there are no figures, if Inspect would take them over only the easily scored answers."""
    count = sum("scorer_error" in each.result["inspect"] for each in records)
    return f"a scorer raised on {count:,} of the answers" if count else None


def figures_of(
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
