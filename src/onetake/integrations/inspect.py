"""Run an unchanged Inspect task so that each sample is done once."""

import copy
import os
from typing import Any, TypeVar

from onetake import InputError
from onetake.extras import needs_extra

Task = TypeVar("Task")


def once(
    task: Task,
    location: str | os.PathLike[str],
    participant: str = "default",
    *,
    config: Any = None,
    allow_change: bool = False,
    wait: bool = False,
) -> Task:
    """A copy of `task` that runs only the samples that have no result yet, and records them.

    Evaluate it again to resume, or in several processes to share the work. Epochs are trials and
    scorers are metrics. Inspect's log holds this runner's share, and the whole pool's figures
    are printed after it.

    Args:
        task: An `inspect_ai.Task`. It is left as it is.
        location: The registry: a folder, or a PostgreSQL URL. It is made from the task's
            dataset, or must hold the same samples.
        participant: Who attempts. `{model}` in it stands for the model's name.
        config: Any JSON, pinned along with the model and the task's settings.
        allow_change: Accept a config other than the one pinned, and record the change.
        wait: Stay while other runners hold the rest, and pick up after those that die.

    Raises:
        InputError: Inspect is not installed, the dataset is not the registry's pool, or the task
            chooses its own samples. A changed config is refused later, as the eval's error.

    Example:
        `inspect_ai.eval(once(my_task(), "results", participant="model-a"), model=...)`
    """
    with needs_extra("inspect", "Running an Inspect task", "Inspect"):
        import inspect_ai
        from inspect_ai.dataset import MemoryDataset

    from onetake.integrations.inspect_source import RegistrySource, unretried

    if not isinstance(task, inspect_ai.Task):
        raise InputError(
            f"once() takes one Inspect Task, not {type(task).__name__}. Call the task's "
            "function first: once(my_task(), ...)."
        )
    if task.sample_source is not None or task.early_stopping is not None:
        raise InputError(
            f"the task {task.name!r} chooses its samples as it runs (by a SampleSource, "
            "early_stopping or an earlier once()), so it has no fixed pool. Give it a plain "
            "dataset and no early_stopping."
        )
    dataset = task.dataset
    source = RegistrySource(dataset, location, participant, config, allow_change, wait)
    shared = inspect_ai.task_with(copy.copy(task), dataset=source)
    shared.scorer = task.scorer and list(map(unretried, task.scorer))
    shared.dataset = MemoryDataset([], dataset.name, dataset.location, dataset.shuffled)
    return shared  # type: ignore[no-any-return]
