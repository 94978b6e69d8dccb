"""lm-eval's documents as items: asking the model, scoring, and the tasks' own aggregation."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from lm_eval.api.metrics import mean, nanmean, stderr_for_metric
from lm_eval.evaluator_utils import get_sample_size

from onetake import Attempt, InputError
from onetake.integrations.describing import plain

Responses = list[list[Any]]  # a document's: for each request, one for each repeat
Values = dict[str, dict[str, Any]]  # a document's: by filter, then by metric


class Documents:
    """The documents of tasks whose requests are built."""

    def __init__(self, lm: Any, tasks: dict[str, Any], groups: dict[str, Any]) -> None:
        self._lm = lm
        self._tasks = tasks
        self._groups = groups
        self._requests: dict[str, list[Any]] = defaultdict(list)
        self._task_of: dict[str, str] = {}
        self._ids: dict[str, list[str]] = {}
        self._declared: dict[str, list[str]] = {}
        self._directions: list[bool | None] = []
        for name, task in tasks.items():
            ids = []
            for request in sorted(task.instances, key=lambda each: (each.doc_id, each.idx)):
                ids.append(f"{name}/{request.doc_id}" if len(tasks) > 1 else str(request.doc_id))
                self._requests[ids[-1]].append(request)
            self._ids[name] = list(dict.fromkeys(ids))
            self._task_of |= dict.fromkeys(ids, name)
            self._declared[name] = [m for m in task.aggregation() if _is_mean(task, m)]
            self._directions += map(task.higher_is_better().get, self._declared[name][:1])

    @property
    def lower_is_better(self) -> bool:
        return set(self._directions) == {False}

    def rows(self) -> Iterator[dict[str, Any]]:
        for name, requests in self._requests.items():
            yield {"id": name, "task": self._task_of[name], "doc": plain(requests[0].doc)}

    def selected(
        self, limit: float | None, samples: Mapping[str, Sequence[int]] | None
    ) -> list[str] | None:
        """The ids that lm-eval's `limit` or `samples` means, or None for all."""
        if limit is None and samples is None:
            return None
        if limit is not None and (samples is not None or limit <= 0):
            raise InputError("give a limit above 0 or samples, and not both.")
        for name, positions in (samples or {}).items():
            if name not in self._ids:
                raise InputError(f"samples names {name!r}, which is not one of the tasks.")
            if not positions or not all(0 <= each < len(self._ids[name]) for each in positions):
                raise InputError(
                    f"samples for {name!r} must be numbers from 0 to {len(self._ids[name]) - 1}."
                )
        chosen = []
        for name, ids in self._ids.items():
            if samples and name in samples:
                chosen += [ids[position] for position in sorted(set(samples[name]))]
            else:
                chosen += ids[: get_sample_size(self._tasks[name], limit)]
        return chosen

    def answer(
        self, earlier: Callable[[Attempt], Responses | None], attempts: list[Attempt]
    ) -> list[Exception | None]:
        """Complete each attempt, or return its error.

        A model fails a whole call. So a document that has been tried before goes alone, and one
        that always fails keeps no other open. If it was a metric that failed, the model is not
        asked again: the `earlier` responses are scored.
        """
        fresh = [attempt for attempt in attempts if attempt.number == 1]
        alone = [[attempt] for attempt in attempts if attempt.number > 1]
        errors: dict[Attempt, Exception] = {}
        for together in filter(None, [fresh, *alone]):
            try:
                ids, kept = [attempt.item.id for attempt in together], earlier(together[0])
                responses = {ids[0]: kept} if kept else self._ask(ids)
            except Exception as error:
                errors |= dict.fromkeys(together, error)
                continue
            for attempt in together:
                name = attempt.item.id
                try:  # alone, so that one answer which breaks a metric loses no other
                    values = self._score({name: responses[name]})[name]
                except Exception as error:
                    attempt.save({"lm_eval": {"responses": responses[name]}})
                    errors[attempt] = error
                else:
                    attempt.complete(*self._outcome(name, responses[name], values))
        return [errors.get(attempt) for attempt in attempts]

    def aggregate(self, results: dict[str, Any], bootstrap_iters: int) -> dict[str, Any]:
        """lm-eval's figures over these documents' results, in the shape that it returns."""
        figures, sizes = {}, {}
        for name, task in self._tasks.items():
            done = {each: results[each] for each in self._ids[name] if each in results}
            sizes[name] = {"original": len(self._ids[name]), "effective": len(done)}
            if done:
                figures[name] = _task_figures(name, task, self._columns(done), bootstrap_iters)
        groups = {name: group.aggregate(figures) for name, group in self._groups.items()}
        return {
            "results": figures | groups,
            "groups": {n: each for n, each in groups.items() if self._groups[n].has_aggregation},
            "group_subtasks": {name: group.child_names for name, group in self._groups.items()},
            "versions": {name: task.VERSION for name, task in self._tasks.items()}
            | {name: group.version for name, group in self._groups.items()},
            "n-shot": {name: task.config.num_fewshot for name, task in self._tasks.items()},
            "higher_is_better": {n: task.higher_is_better() for n, task in self._tasks.items()},
            "n-samples": sizes,
        }

    def _ask(self, ids: list[str]) -> dict[str, Responses]:
        responses: dict[str, Responses] = {name: [] for name in ids}
        calls: dict[str, list[tuple[Any, list[Any]]]] = defaultdict(list)
        for name in ids:
            for request in self._requests[name]:
                responses[name].append([])
                calls[request.request_type] += [(request, responses[name][-1])] * request.repeats
        for kind, asked in calls.items():
            answers = getattr(self._lm, kind)([request for request, _ in asked])
            for (_, repeats), answer in zip(asked, answers, strict=True):
                repeats.append(plain(answer))
        return responses

    def _score(self, responses: dict[str, Responses]) -> dict[str, Values]:
        answered: dict[str, list[Any]] = {
            name: [
                dataclasses.replace(
                    request, resps=[_response(request, each) for each in repeats], filtered_resps={}
                )
                for request, repeats in zip(self._requests[name], given, strict=True)
            ]
            for name, given in responses.items()
        }
        by_task: dict[str, list[Any]] = defaultdict(list)
        for name, requests in answered.items():
            by_task[self._task_of[name]] += requests
        for name, requests in by_task.items():
            self._tasks[name].instances[:] = requests  # what its filters work on
            self._tasks[name].apply_filters()
        return {
            name: {
                filter_name: self._tasks[self._task_of[name]].process_results(
                    requests[0].doc, [request.filtered_resps[filter_name] for request in requests]
                )
                for filter_name in requests[0].filtered_resps
            }
            for name, requests in answered.items()
        }

    def _outcome(self, name: str, responses: Responses, values: Values) -> tuple[float | None, Any]:
        """Only a value whose mean is the task's figure becomes a metric: bleu's would mislead."""
        task = self._tasks[self._task_of[name]]
        means = {
            filter_name: {
                metric: float(value)
                for metric, value in plain(found).items()
                if isinstance(value, int | float) and _is_mean(task, metric)
            }
            for filter_name, found in values.items()
        }
        first, declared = next(iter(means.values())), self._declared[self._task_of[name]]
        # Where documents differ in the metrics that they have, the score must stay one metric.
        has_some = 0 < len(first.keys() & declared) < len(declared)
        score = first.get(declared[0]) if has_some else next(iter(first.values()), None)
        kept = {"responses": responses, "only_means": _keys(means) == _keys(values)}
        scored = score is not None and math.isfinite(score)
        return score if scored else None, {**means, "lm_eval": kept}

    def _columns(self, results: dict[str, Any]) -> dict[tuple[str, str], list[Any]]:
        """Each metric's values. A recorded one stands, and the rest come from the responses."""
        kept = {name: result["lm_eval"] for name, result in results.items()}
        rescored = self._score({n: k["responses"] for n, k in kept.items() if not k["only_means"]})
        columns = defaultdict(list)
        for name, result in results.items():
            for filter_name in (key for key in result if key != "lm_eval"):
                recorded = {metric: float(value) for metric, value in result[filter_name].items()}
                found = rescored.get(name, {}).get(filter_name, {})
                for metric, value in (found | recorded).items():
                    columns[metric, filter_name].append(value)
        return columns


def _keys(values: Values) -> list[list[str]]:
    return [list(found) for found in values.values()]


def _is_mean(task: Any, metric: str) -> bool:
    return task.aggregation().get(metric, mean) in (mean, nanmean)


def _response(request: Any, stored: Any) -> Any:
    """A response as the model gave it. JSON has neither tuples nor infinity."""
    if request.request_type == "loglikelihood":
        return float(stored[0]), stored[1]
    return float(stored) if request.request_type == "loglikelihood_rolling" else stored


def _task_figures(
    name: str, task: Any, columns: dict[tuple[str, str], list[Any]], bootstrap_iters: int
) -> dict[str, Any]:
    figures = {
        "name": name,
        "alias": task.config.task_alias or name,
        "sample_len": max(map(len, columns.values()), default=0),
    }
    for (metric, filter_name), values in columns.items():
        aggregation = task.aggregation().get(metric, mean)
        slow = metric in ("bleu", "chrf", "chrf++", "ter")  # lm-eval resamples these less, too
        rounds = min(bootstrap_iters or 0, 100) if slow else bootstrap_iters
        stderr = stderr_for_metric(aggregation, rounds) if rounds and len(values) > 1 else None
        figures[f"{metric},{filter_name}"] = aggregation(values)
        figures[f"{metric}_stderr,{filter_name}"] = stderr(values) if stderr else "N/A"
    return figures
