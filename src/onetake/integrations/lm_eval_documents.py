"""lm-eval's tasks as a pool: building the requests, asking the model, scoring and aggregating."""

import contextlib
import copy
import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from lm_eval.api.metrics import mean, nanmean, stderr_for_metric
from lm_eval.api.model import LM
from lm_eval.api.registry import get_model
from lm_eval.evaluator import simple_evaluate
from lm_eval.evaluator_utils import get_sample_size
from lm_eval.tasks import TaskManager
from lm_eval.utils import simple_parse_args_string

from onetake import Attempt, InputError
from onetake.integrations.describing import fingerprint, plain, without

Responses = list[list[Any]]  # a document's: for each request, one for each repeat
Values = dict[str, dict[str, Any]]  # a document's: by filter, then by metric

# Where and how fast a model runs, which may differ between runners.
_TRANSPORT = frozenset(
    {"device", "batch_size", "max_batch_size", "gpu_memory_utilization", "base_url"}
    | {"num_concurrent", "max_retries", "timeout"}
)
# Under these names lm-eval's own model classes keep what they loaded.
_MODEL_NAMES = ("pretrained", "model", "revision", "peft", "delta")
_SCORING = (
    *("output_type", "repeats", "filter_list", "metric_list", "process_results"),
    *("doc_to_target", "doc_to_choice"),
)


class Documents:
    """The documents of the tasks, and in `config` what decides their scores."""

    def __init__(self, model: Any, tasks: Any, options: dict[str, Any]) -> None:
        self._lm = _load_model(model, options)
        self.tasks, self._groups = _build_requests(self._lm, tasks, options)
        self.config = _config_of(model, self.tasks, options)
        self._requests: dict[str, list[Any]] = defaultdict(list)
        self._task_of: dict[str, str] = {}
        self._ids: dict[str, list[str]] = {}
        directions: set[bool | None] = set()
        for name, task in self.tasks.items():
            prefix, ids = f"{name}/" if len(self.tasks) > 1 else "", []
            for request in sorted(task.instances, key=lambda each: (each.doc_id, each.idx)):
                ids.append(f"{prefix}{request.doc_id}")
                self._requests[ids[-1]].append(request)
            self._ids[name] = list(dict.fromkeys(ids))
            self._task_of |= dict.fromkeys(ids, name)
            directions.update(map(task.higher_is_better().get, _declared_means(task)[:1]))
        self.lower_is_better = directions == {False}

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
                chosen += ids[: get_sample_size(self.tasks[name], limit)]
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
                task = self.tasks[self._task_of[name]]
                try:  # alone, so that one answer which breaks a metric loses no other
                    values = self._score(task, {name: responses[name]})[name]
                except Exception as error:
                    attempt.save({"lm_eval": {"responses": responses[name]}})
                    errors[attempt] = error
                else:
                    attempt.complete(*_outcome(task, responses[name], values))
        return [errors.get(attempt) for attempt in attempts]

    def aggregate(self, results: dict[str, Any], bootstrap_iters: int) -> dict[str, Any]:
        """lm-eval's figures over these documents' results, in the shape that it returns."""
        figures, sizes = {}, {}
        for name, task in self.tasks.items():
            done = {each: results[each] for each in self._ids[name] if each in results}
            sizes[name] = {"original": len(self._ids[name]), "effective": len(done)}
            if done:
                columns = self._columns(task, done)
                figures[name] = _task_figures(name, task, columns, bootstrap_iters)
        groups = {name: group.aggregate(figures) for name, group in self._groups.items()}
        return {
            "results": figures | groups,
            "groups": {n: each for n, each in groups.items() if self._groups[n].has_aggregation},
            "group_subtasks": {name: group.child_names for name, group in self._groups.items()},
            "versions": {name: task.VERSION for name, task in self.tasks.items()}
            | {name: group.version for name, group in self._groups.items()},
            "n-shot": {name: task.config.num_fewshot for name, task in self.tasks.items()},
            "higher_is_better": {n: task.higher_is_better() for n, task in self.tasks.items()},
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

    def _score(self, task: Any, responses: dict[str, Responses]) -> dict[str, Values]:
        answered = {
            name: [_answered(*each) for each in zip(self._requests[name], given, strict=True)]
            for name, given in responses.items()
        }
        task.instances[:] = [each for requests in answered.values() for each in requests]
        task.apply_filters()  # which works on its instances
        return {
            name: {
                filter_name: task.process_results(
                    requests[0].doc, [request.filtered_resps[filter_name] for request in requests]
                )
                for filter_name in requests[0].filtered_resps
            }
            for name, requests in answered.items()
        }

    def _columns(self, task: Any, results: dict[str, Any]) -> dict[tuple[str, str], list[Any]]:
        """Each metric's values. A recorded one stands, and the rest come from the responses."""
        kept = {name: result["lm_eval"] for name, result in results.items()}
        again = {name: each["responses"] for name, each in kept.items() if not each["only_means"]}
        rescored = self._score(task, again) if again else {}
        columns = defaultdict(list)
        for name, result in results.items():
            for filter_name in (key for key in result if key != "lm_eval"):
                recorded = {metric: float(value) for metric, value in result[filter_name].items()}
                found = rescored.get(name, {}).get(filter_name, {})
                for metric, value in (found | recorded).items():
                    columns[metric, filter_name].append(value)
        return columns


def _outcome(task: Any, responses: Responses, values: Values) -> tuple[float | None, Any]:
    """Only a value whose mean is the task's figure becomes a metric: bleu's would mislead."""
    means = {
        filter_name: {
            metric: float(value)
            for metric, value in plain(found).items()
            if isinstance(value, int | float) and _is_mean(task, metric)
        }
        for filter_name, found in values.items()
    }
    first, declared = next(iter(means.values())), _declared_means(task)
    # Where documents differ in the metrics that they have, the score must stay one metric.
    has_some = 0 < len(first.keys() & declared) < len(declared)
    score = first.get(declared[0]) if has_some else next(iter(first.values()), None)
    only_means = all(means[name].keys() == found.keys() for name, found in values.items())
    kept = {"responses": responses, "only_means": only_means}
    scored = score is not None and math.isfinite(score)
    return score if scored else None, {**means, "lm_eval": kept}


def _is_mean(task: Any, metric: str) -> bool:
    return task.aggregation().get(metric, mean) in (mean, nanmean)


def _declared_means(task: Any) -> list[str]:
    return [metric for metric in task.aggregation() if _is_mean(task, metric)]


def _answered(request: Any, stored: list[Any]) -> Any:
    """The request with its responses as the model gave them. JSON has no tuples or infinity."""
    if request.request_type == "loglikelihood":
        stored = [(float(each[0]), each[1]) for each in stored]
    elif request.request_type == "loglikelihood_rolling":
        stored = list(map(float, stored))
    return dataclasses.replace(request, resps=list(stored), filtered_resps={})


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


def _load_model(model: Any, options: dict[str, Any]) -> Any:
    if isinstance(model, str):
        placement = {key: options.get(key) for key in ("batch_size", "max_batch_size", "device")}
        model = get_model(model).create_from_arg_obj(_model_args(options), placement)
    if not isinstance(model, LM):
        raise InputError(
            f"the model must be an lm-eval LM or its name, not {type(model).__name__}."
        )
    if model.world_size > 1:
        raise InputError(
            "a model that is launched as several ranks is not supported. Start one runner for "
            "each device: they share the pool."
        )
    return model


def _build_requests(lm: Any, tasks: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    """The tasks and the groups by name. Each task holds all its requests, in `instances`.

    lm-eval prepares a whole run, and is stopped before the first request reaches the model.
    Few-shot examples come from one random stream for each task, so a document's prompt depends on
    those before it. `simple_evaluate(samples=...)` on a chunk would give other prompts.
    """
    metadata = _model_args(options) | (options.get("metadata") or {})
    manager = options.get("task_manager") or TaskManager(metadata=metadata)
    loaded: dict[str, Any] = {}

    def load(tasks: Any) -> dict[str, Any]:  # some shuffle here, so it follows lm-eval's seeding
        loaded.update(manager.load(tasks))
        return loaded

    watched = copy.copy(manager)
    watched.load = load
    with contextlib.suppress(_Built):
        simple_evaluate(model=_Stopper(lm), tasks=tasks, **options | {"task_manager": watched})
    return loaded["tasks"], loaded["groups"]


def _config_of(model: Any, tasks: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What decides a document's score."""
    model_args = _model_args(options)
    if not isinstance(model, str):
        found = {name: getattr(model, name, None) for name in _MODEL_NAMES}
        found = {name: getattr(value, "name_or_path", value) for name, value in found.items()}
        model_args |= {name: value for name, value in found.items() if isinstance(value, str)}
        if isinstance(own := getattr(model, "model_args", None), dict):
            model_args |= own
    scoring, prompts = {}, {}
    for name, task in tasks.items():
        scoring[name] = [type(task), task.VERSION, *map(task.dump_config().get, _SCORING)]
        prompts[name] = [fingerprint(request.args) for request in task.instances]
    settings = {
        "model": model if isinstance(model, str) else type(model),
        "model_args": without(plain(model_args), _TRANSPORT),
        "prompts": fingerprint(prompts),
        "scoring": fingerprint(scoring),
    }
    return without(plain(settings))


def _model_args(options: dict[str, Any]) -> dict[str, Any]:
    given = options.get("model_args") or {}
    return dict(simple_parse_args_string(given) if isinstance(given, str) else given)


class _Built(Exception):
    """Every request of every task is built."""


class _Stopper(LM):  # type: ignore[misc]
    """Stands in for the model while prompts are built, with its chat template."""

    def __init__(self, lm: Any) -> None:
        super().__init__()
        self._lm = lm
        self.apply_chat_template = lm.apply_chat_template
        self.MULTIMODAL = getattr(lm, "MULTIMODAL", False)

    @property
    def tokenizer_name(self) -> Any:
        return self._lm.tokenizer_name

    def _stop(self, requests: list[Any]) -> None:
        raise _Built

    loglikelihood = loglikelihood_rolling = generate_until = _stop
