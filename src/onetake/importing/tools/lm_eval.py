"""lm-eval's `samples_TASK_DATE.jsonl`, and the `results_DATE.json` beside them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at
from onetake.sources.row import Row, digest_data
from onetake.sources.where import check_where

_DATE = r"_(?P<date>\d{4}-\d\d-\d\dT[\d.-]*\d)"
_SAMPLES = re.compile(rf"samples_(?P<task>.+?)(?:{_DATE})?\.jsonl?(?:\.gz)?")
_RESULTS = re.compile(rf".*{_DATE}\.json(?:\.gz)?")
_NOT_METRICS = (
    *("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"),
    *("doc_hash", "prompt_hash", "target_hash"),
)
_SCORES = {"acc", "acc_norm", "accuracy", "exact_match", "f1", "reward", "value"}
_SCORES |= {"correct", "is_correct", "passed", "resolved", "solved", "success"}
# lm-eval writes none of these, so somebody has made a table of its lines.
_ADDED = ("id", "task", "task_name", "subject", "model", "model_name", "status")


def _is_a_table(start: Any) -> bool:
    if "doc_id" not in start or any(name in start for name in _ADDED):
        return "doc_id" in start
    if "filtered_resps" in start or {"doc", "arguments"} <= start.keys():
        return False
    # Cut down to its scores. With any other field, it may be anybody's table.
    rest = start.keys() - _NOT_METRICS
    return not rest or not rest <= _SCORES


def _read(file: File) -> Found:
    if at(file.outline(), "results") is None or at(file.outline(), "doc_id") is not None:
        yield from _read_samples(file)
    elif named := _RESULTS.fullmatch(file.path.name):
        found = file.others(f"samples_*_{named['date']}.jsonl*")
        yield from found
        if not found:
            yield f"{file.name} has no files of samples beside it"


def _read_samples(file: File) -> Found:
    named = _SAMPLES.fullmatch(file.path.name)
    task, date = named.groups() if named else (None, None)
    beside = file.others(f"*_{date}.json") if date else []
    results: Any = beside[0].document() if beside else {}
    model = _model(results)
    # Each filter has lines of its own, and the first filter's line stands for them all.
    metrics: dict[tuple[Any, int], dict[str, Any]] = defaultdict(dict)
    for row, filter_name, document in _lines(file):
        metrics[document] |= {f"{filter_name}.{m}": row.data[m] for m in _metric_names(row.data)}
    filters = {name.rpartition(".")[0] for each in metrics.values() for name in each}
    headline = None
    for row, filter_name, document in _lines(file):
        if (found := metrics.pop(document, None)) is None:
            continue
        headline = headline or _headline(row.data, filter_name)
        metric = headline[1] if headline else None
        yield Sample(
            row.where,
            row.data["doc_id"],
            "completed",
            found.get(".".join(headline or ())),
            row.data | found,
            score_name=".".join(headline) if headline and len(filters) > 1 else metric,
            task=task,
            model=model,
            question=row.data.get("doc_hash"),
        )
    if headline and task and (stated := results.get("results", {}).get(task)):
        filter_name, metric = headline
        key = next((key for key in stated if key.startswith(f"{metric},")), metric)
        key = f"{metric},{filter_name}" if f"{metric},{filter_name}" in stated else key
        declared = at(results.get("configs", {}).get(task), "metric_list") or ()
        how = next((at(m, "aggregation") for m in declared if at(m, "metric") == metric), None)
        method = None if how in (None, "mean") else f"it is aggregated by {how!r:.60}"
        size = at(results.get("n-samples", {}).get(task), "effective")
        yield Figure(f"{key} (in {beside[0].path.name})", stated.get(key), size, method)


def _lines(file: File) -> Iterator[tuple[Row, str, tuple[Any, int]]]:
    """Each line, its filter, and its document. Where runs were joined, each has its own."""
    unnamed, seen = Counter[tuple[Any, str]](), Counter[tuple[Any, str]]()
    wanted = check_where(file.options.get("where") or {}).get("filter")
    for row in file.rows():
        doc_id, name = row.data["doc_id"], row.data.get("filter")
        if name is None and "resps" in row.data:  # older versions repeat them, and name no filter
            answer = doc_id, digest_data(row.data["resps"])
            unnamed[answer] += 1
            name = f"filter-{unnamed[answer]}" if unnamed[answer] > 1 else None
        if wanted is None or name in wanted or "filter" not in row.data:
            name = name or "none"
            seen[doc_id, name] += 1
            yield row, name, (doc_id, seen[doc_id, name])


def _metric_names(line: dict[str, Any]) -> list[str]:
    return line.get("metrics") or [name for name in line if name not in _NOT_METRICS]


def _headline(line: dict[str, Any], filter_name: str) -> tuple[str, str] | None:
    """Under `perplexity` is a log-likelihood, and under `bleu` and its like the texts to score."""
    names = (name for name in _metric_names(line) if name != "perplexity")
    return next(((filter_name, n) for n in names if not isinstance(line[n], list | dict)), None)


def _model(results: Any) -> str | None:
    """Where the model's arguments hold no name, lm-eval makes up a new one for every run."""
    name = at(results, "model_name")
    is_given = name and name in str(at(results, "config.model_args") or "").replace("\\\\", "\\")
    model: str | None = name if is_given else at(results, "config.model") or name
    return model


READER = Reader(
    "lm-eval",
    _read,
    "doc_id",
    signs=(
        *("doc_id filtered_resps", "doc_id doc arguments", "doc_id doc_hash", "doc_id filter"),
        *("results configs n-shot", "results group_subtasks"),
    ),
    unless=_is_a_table,
    patterns=("*.jsonl", "results*.json"),
    beside=("results*.json",),
    if_empty="lm-eval writes each document's result only when it is run with --log_samples.",
)
