"""Inspect's logs, `.eval` and `.json`."""

import math
from collections.abc import Iterator
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.importing.tools.files import ZIP, File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, picked
from onetake.ledger.records import AttemptStatus
from onetake.sources.row import digest_data
from onetake.sources.where import number_in

_BULK = {"messages", "events", "events_data", "transcript", "timelines", "store", "attachments"}
_KEPT = (
    *("epoch", "uuid", "target", "choices", "scores", "metadata", "limit"),
    *("model_usage", "total_time", "working_time"),
)
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def _read(file: File) -> Found:
    log = _read_archive(file) if file.outline() == ZIP else file.document(without=_BULK)
    task, model = at(log, "eval.task"), at(log, "eval.model")
    samples = log.get("samples") or []
    headline = at(log, "results.headline") or at(log, "eval.headline_metric") or {}
    stated: Any = next((s for s in at(log, "results.scores") or () if _fits(s, headline)), {})
    scores = [dict(_metrics(sample.get("scores") or {})) for sample in samples]
    name = _score_name(
        list(dict.fromkeys(name for metrics in scores for name in metrics)),
        stated.get("scorer") or headline.get("scorer") or at(log, "eval.scorers.0.name"),
        stated.get("name") or headline.get("score"),
    )
    for sample, metrics in zip(samples, scores, strict=True):
        question, epoch = _text(sample.get("input")), sample.get("epoch", 1)
        told = {
            "question": question,
            "completion": _text(at(sample, "output.choices.0.message.content")),
            "message": at(sample, "error.message"),
        }
        status: AttemptStatus = "completed"
        if sample.get("invalidation"):
            status = "aborted"
        elif name not in metrics and sample.get("error"):
            status = "aborted" if "Cancelled" in str(told["message"]) else "error"
        yield Sample(
            f"{file.name} sample {sample['id']} epoch {epoch}",
            sample["id"],
            status,
            metrics.get(name),
            picked(sample, *_KEPT) | picked(told) | metrics,
            score_name=name,
            task=task,
            model=model,
            key=sample.get("uuid"),  # a retry's log repeats the samples that it did not run again
            question=digest_data(question) if question else None,
            trial=epoch,
            started=sample.get("started_at"),
            ended=sample.get("completed_at"),
        )
    for planned in at(log, "eval.dataset.sample_ids") or ():
        yield Sample(file.name, planned, None, task=task, model=model)
    if log.get("status", "success") != "success":
        yield f"{file.name} has the status {log['status']!r}: the samples that it lacks stay open"
    # The figure is not worked out again when samples are invalidated.
    if (figures := stated.get("metrics")) and not any(s.get("invalidation") for s in samples):
        name = headline.get("metric") or next(iter(figures))
        reducer, method = stated.get("reducer"), None
        if name not in ("accuracy", "mean"):
            method = f"it is the metric {name!r}"
        elif reducer not in (None, "mean"):
            method = f"it reduces a sample's epochs by {reducer!r}"
        yield Figure(name, figures[name]["value"], at(log, "results.completed_samples"), method)


def _read_archive(file: File) -> Any:
    with needs_extra("inspect", f"Reading {file.name}", "inspect_ai"):
        from inspect_ai.log import read_eval_log
    try:
        log = read_eval_log(file.path.absolute(), format="eval", exclude_fields=_BULK)
    except Exception as error:  # from zipfile, zstandard, pydantic or Inspect itself
        raise InputError(f"Inspect cannot read {file.name} as a log: {error!r}.") from None
    return jsontext.plain(log.model_dump(mode="json", exclude_none=True), file.name)


def _fits(score: dict[str, Any], headline: dict[str, Any]) -> bool:
    wanted = {"scorer": "scorer", "name": "score", "reducer": "reducer"}
    named = all(headline.get(theirs) in (None, score.get(own)) for own, theirs in wanted.items())
    metrics = score.get("metrics") or {}
    return named and bool(metrics) and headline.get("metric") in (None, *metrics)


def _score_name(names: list[str], scorer: str | None, part: str | None) -> str:
    """Which metric is the score. A scorer that returns a dict has one for each key."""
    own = [name for name in names if not scorer or f"{name}.".startswith(f"{scorer}.")]
    return f"{scorer}.{part}" if f"{scorer}.{part}" in own else next(iter(own), "")


def _metrics(scores: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        if isinstance(value := score.get("value"), dict):
            yield from ((f"{scorer}.{part}", _number(each)) for part, each in value.items())
        else:
            yield scorer, _number(value)


def _number(value: Any) -> Any:
    """As Inspect reads a score. What it can only warn of, and take as 0, is left as it is."""
    if isinstance(value, str):
        if value == "NaN":  # its mark for a sample that was not scored
            return None
        found = _GRADES.get(value, _WORDS.get(value.lower(), number_in(value)))
        return value if found is None or not math.isfinite(found) else float(found)
    return float(value) if isinstance(value, int) else value


def _text(content: Any) -> str:
    """Of a message or several, without images and the ids that change with every run."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("content", content.get("text")))
    return content or ""


READER = Reader(
    "inspect",
    _read,
    "id",
    signs=("eval.task eval.model", "status samples.0.id samples.0.scores"),
    patterns=("*.eval", "*.json"),
    beside=("logs.json", "listing.json", "eval-set.json"),
    if_empty="Inspect may have been stopped before it wrote any, or run with --no-log-samples.",
    unless=lambda start: not isinstance(at(start, "samples.0.scores") or {}, dict),
)
