"""Have lm-eval prepare a whole run, and stop it before the first request reaches the model.

Few-shot examples come from one random stream for each task, so a document's prompt depends on
those before it. `simple_evaluate(samples=...)` on a chunk would give other prompts.
"""

import contextlib
from typing import Any

from lm_eval.api.model import LM
from lm_eval.api.registry import get_model
from lm_eval.evaluator import simple_evaluate
from lm_eval.tasks import TaskManager
from lm_eval.utils import simple_parse_args_string

from onetake import InputError
from onetake.integrations.describing import fingerprint, plain, without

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


def load_model(model: Any, options: dict[str, Any]) -> Any:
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


def build_requests(lm: Any, tasks: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The `tasks` and `groups` by name. Each task holds all its requests, in `instances`."""
    manager = _Watched(
        options.get("task_manager")
        or TaskManager(metadata=_model_args(options) | (options.get("metadata") or {}))
    )
    with contextlib.suppress(_Built):
        simple_evaluate(model=_Stopper(lm), tasks=tasks, **options | {"task_manager": manager})
    return manager.loaded


def config_of(model: Any, tasks: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What decides a document's score."""
    model_args = _model_args(options)
    if not isinstance(model, str):
        found = {name: getattr(model, name, None) for name in _MODEL_NAMES}
        found = {name: getattr(value, "name_or_path", value) for name, value in found.items()}
        model_args |= {name: value for name, value in found.items() if isinstance(value, str)}
        if isinstance(own := getattr(model, "model_args", None), dict):
            model_args |= own
    scoring = {}
    for name, task in tasks.items():
        dumped = task.dump_config()
        scoring[name] = [type(task), task.VERSION, *map(dumped.get, _SCORING)]
    prompts = {
        name: [fingerprint(request.args) for request in task.instances]
        for name, task in tasks.items()
    }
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


class _Watched:
    """A task manager that keeps what it loads. Some tasks shuffle then, after lm-eval's seeding."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self.loaded: dict[str, Any] = {}

    def load(self, tasks: Any) -> dict[str, Any]:
        self.loaded |= self._manager.load(tasks)
        return self.loaded

    def __getattr__(self, name: str) -> Any:
        return getattr(self._manager, name)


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
