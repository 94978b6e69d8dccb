"""Harbor's `result.json`: a job's, and those of its trials in the folders beside it."""

from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, picked

_USAGE = ("n_input_tokens", "n_cache_tokens", "n_output_tokens", "cost_usd")


def _read(file: File) -> Found:
    document = file.document(without=("config", "rollout_details"), depth=6)
    if "task_name" in document:
        yield _sample(document, file.name, str(file.path.resolve().parent.parent))
        return
    run = str(file.path.resolve().parent)
    for number, trial in enumerate(document.get("trial_results") or (), 1):
        yield _sample(trial, f"{file.name} entry {number}", run)
    for other in file.others("*", "result.json"):
        yield other if at(other.outline(), "task_name") else f"{other.name} holds no trial's result"
    for key, stats in (at(document, "stats.evals") or {}).items():
        model, _, dataset = key.rpartition("__")
        stated = at(stats, "metrics.0") or {}
        if name := "reward" if "reward" in stated else next(iter(stated), None):
            # With several rewards, the figures have the rewards' names.
            is_mean = name == "mean" or name in (stats.get("reward_stats") or ())
            method = None if is_mean else f"it is the metric {name!r}"
            task = None if dataset == "adhoc" else dataset
            yield Figure(f"{name} for {key}", stated[name], None, method, task, model, run)
    stats = document.get("stats") or {}
    done = stats.get("n_completed_trials", stats.get("n_trials"))
    if done is not None and done < (planned := document.get("n_total_trials", 0)):
        yield f"{file.name} is of an unfinished job: {done:,} of its {planned:,} trials have ended"


def _sample(trial: dict[str, Any], where: str, run: str) -> Sample:
    rewards = at(trial, "verifier_result.rewards") or {}
    name = "reward" if "reward" in rewards else min(rewards, default=None)
    agent = at(trial, "agent_info.name"), at(trial, "agent_info.model_info.name")
    # A trial of several steps has its cost and tokens in each step.
    parts = [trial] if trial.get("agent_result") else trial.get("step_results") or ()
    usages = [picked(part.get("agent_result"), *_USAGE) for part in parts]
    return Sample(
        where,
        trial["task_name"],
        "completed" if trial.get("reward_valid", bool(rewards)) else "error",
        rewards.get(name),
        picked(trial, "trial_name")
        | picked(trial.get("exception_info"), "exception_type", "exception_message")
        | {key: sum(each.get(key, 0) for each in usages) for usage in usages for key in usage}
        | rewards,
        score_name=name,
        task=trial.get("source"),
        model="__".join(filter(None, agent)) or None,
        key=trial.get("id"),
        question=trial.get("task_checksum"),
        started=trial.get("started_at"),
        ended=trial.get("finished_at"),
        # The versions that say whether a reward is valid leave the others out of the mean.
        failure_is_zero="reward_valid" not in trial,
        run=run,
    )


READER = Reader(
    "harbor",
    _read,
    "task_name",
    signs=("task_name verifier_result", "task_name trial_uri", "n_total_trials stats"),
    patterns=("result.json",),
    beside=("result.json", "config.json", "lock.json"),
    if_empty="Each trial's result is in a folder of its own, beside the job's.",
)
