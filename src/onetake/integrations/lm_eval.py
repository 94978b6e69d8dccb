"""Run unchanged lm-eval tasks so that each document is done once."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from onetake import Attempt, InputError, Registry
from onetake.extras import needs_extra
from onetake.integrations.describing import plain, without
from onetake.integrations.whole_pool import counted_attempts, describe_pool, foreign_results, show
from onetake.masking import stands_for
from onetake.text import listed

_CHUNK_SIZE = 16
_UNSUPPORTED = {
    "predict_only": "documents would be recorded without a score, for good",
    "use_cache": "the registry already keeps every response",
    "evaluation_tracker": "the results are in the registry, and are returned",
}


def evaluate(
    model: Any,
    tasks: Any,
    location: str | os.PathLike[str],
    participant: str = "default",
    *,
    limit: float | None = None,
    samples: Mapping[str, Sequence[int]] | None = None,
    chunk_size: int | None = None,
    config: Any = None,
    allow_change: bool = False,
    wait: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Evaluate the documents that have no result yet, and print the whole pool's figures.

    Call it again to resume, or in several processes to share the work. Each document gets the
    prompt that it has in one unbroken run, few-shot examples included.

    Args:
        model, tasks: As for `lm_eval.simple_evaluate`: an `LM` or its name, and tasks or groups.
        location: The registry: a folder, or a PostgreSQL URL. It is made from all of the tasks'
            documents, or must hold the same.
        participant: Who attempts.
        limit, samples: Run only these documents, as in lm-eval. The pool stays whole.
        chunk_size: The documents that are reserved and sent to the model together, and so the
            most that a crash loses. With None, it is 16, or `batch_size` if that is more.
        config: Any JSON, pinned along with the model, the prompts and the tasks' scoring.
        allow_change: Accept a config other than the one pinned, and record the change.
        wait: Stay while other runners hold the rest, and pick up after those that die.
        options: Other keywords of `simple_evaluate`, such as `model_args` and `num_fewshot`.

    Returns:
        lm-eval's `results`, `groups`, `n-samples` and the like, over all that the participant
        has completed. `onetake` holds `pool`, `completed`, and this `run` as a `RunResult`'s JSON.

    Raises:
        InputError: lm-eval is not installed, the documents are not the registry's pool, the
            config differs, or an option cannot be supported. A model's error is recorded instead.

    Example:
        `evaluate("hf", ["gsm8k"], "results", "model-a", model_args="pretrained=gpt2")`
    """
    with needs_extra("lm-eval", "Running an lm-eval task", "lm-eval"):
        import lm_eval.evaluator  # noqa: F401

    from onetake.integrations.lm_eval_documents import Documents

    for name, why in _UNSUPPORTED.items():
        if options.get(name):
            raise InputError(f"{name} is not supported: {why}. Leave it out.")
    if options.get("fewshot_random_seed", 0) is None:
        raise InputError("without a fewshot_random_seed, each runner would draw other examples.")
    if chunk_size is None:
        batch_size = str(options.get("batch_size"))  # which may be "auto"
        chunk_size = max(_CHUNK_SIZE, int(batch_size) if batch_size.isdigit() else 0)

    documents = Documents(model, tasks, options)
    pinned = documents.config | without({"config": config})
    chosen = documents.selected(limit, samples)
    _require_same_tasks(location, set(documents.tasks))
    with Registry(
        location, items=documents.rows(), id_field="id", lower_is_better=documents.lower_is_better
    ) as registry:
        pool = {item.id for item in registry.items()}
        run = registry.run(
            partial(documents.answer, partial(_kept_responses, registry, plain(pinned))),
            participant,
            item=None if chosen is None else [name for name in chosen if name in pool],
            batch=chunk_size,
            config=pinned,
            allow_change=allow_change,
            wait=wait,
            error_field="none",
        )
        records = [each for each in counted_attempts(registry, participant) if each.canonical]
    why_none = foreign_results("lm_eval", records)
    own = {} if why_none else {each.item: each.result for each in records}
    results = documents.aggregate(own, options.get("bootstrap_iters", 100_000))
    figures = [
        (f"{name} {key.partition(',')[2]}.{key.partition(',')[0]}", value)
        for name, metrics in results["results"].items()
        for key, value in metrics.items()
        if "," in key and value != "N/A"
    ]
    show(describe_pool(participant, len(records), len(pool), "documents", figures, why_none))
    return results | {
        "onetake": {"pool": len(pool), "completed": len(records), "run": run.to_dict()}
    }


def _kept_responses(registry: Registry, config: dict[str, Any], attempt: Attempt) -> Any:
    """Those of an earlier attempt, if a metric raised on them."""
    if attempt.number == 1:
        return None
    unscored = {"scoring": None}  # a mended metric is no other model
    for record in registry.history(attempt.participant, item=attempt.item.id):
        is_open = record.item_key == attempt.item_key and record.ended and not record.canonical
        if is_open and isinstance(record.result, dict) and isinstance(record.config, dict):
            same_model = stands_for(record.config | unscored, config | unscored)
            if same_model and "lm_eval" in record.result:
                return record.result["lm_eval"]["responses"]
    return None


def _require_same_tasks(location: str | os.PathLike[str], tasks: set[str]) -> None:
    """Ids depend on how many tasks there are, so a changed pool's usual advice would do harm."""
    try:
        with Registry(location) as registry:
            rows = [item.data for item in registry.items() if isinstance(item.data, dict)]
    except InputError:  # it is yet to be made
        return
    known = {str(row["task"]) for row in rows if "task" in row}
    if known and known != tasks:
        raise InputError(
            f"this registry is for the tasks {listed(sorted(known))}, not {listed(sorted(tasks))}. "
            "Give the same tasks on every start, or use another registry."
        )
