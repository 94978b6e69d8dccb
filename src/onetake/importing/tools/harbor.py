"""Harbor's `result.json`: a job's, and those of its trials in the folders beside it."""

from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, has, picked

_USAGE = ("n_input_tokens", "n_cache_tokens", "n_output_tokens", "cost_usd")


def _recognises(start: Any) -> bool:
    is_trial = has(start, "task_name", "verifier_result") or has(start, "task_name", "trial_uri")
    return is_trial or has(start, "n_total_trials", "stats")


def _read(file: File) -> Found:
    document = file.document(without=("config", "rollout_details", "step_results"))
    if "task_name" in document:
        yield _sample(document, file.name, str(file.path.resolve().parent.parent))
        return
    run = str(file.path.resolve().parent)
    for number, trial in enumerate(document.get("trial_results") or (), 1):
        yield _sample(trial, f"{file.name} entry {number}", run)
    for other in file.others(["*", "result.json"]):
        yield other if _recognises(other.outline()) else f"{other.name} holds no trial's result"
    for key, stats in (at(document, "stats", "evals") or {}).items():
        model, _, dataset = key.rpartition("__")
        stated = at(stats, "metrics", 0) or {}
        if name := "reward" if "reward" in stated else next(iter(stated), None):
            # With several rewards, the figures have the rewards' names.
            is_mean = name == "mean" or has(stats.get("reward_stats"), name)
            yield Figure(
                file.name,
                run,
                f"{name} for {key}",
                stated[name],
                method=None if is_mean else f"it is the metric {name!r}",
                task=None if dataset == "adhoc" else dataset,
                model=model,
            )
    stats = document.get("stats") or {}
    done = stats.get("n_completed_trials", stats.get("n_trials"))
    if done is not None and done < (planned := document.get("n_total_trials", 0)):
        yield f"{file.name} is of an unfinished job: {done:,} of its {planned:,} trials have ended"


def _sample(trial: dict[str, Any], where: str, run: str) -> Sample:
    rewards = at(trial, "verifier_result", "rewards") or {}
    name = "reward" if "reward" in rewards else min(rewards, default=None)
    agent = at(trial, "agent_info", "name"), at(trial, "agent_info", "model_info", "name")
    return Sample(
        where,
        run,
        trial["task_name"],
        "completed" if trial.get("reward_valid", bool(rewards)) else "error",
        rewards.get(name),
        picked(trial, "trial_name")
        | picked(trial.get("exception_info") or {}, "exception_type", "exception_message")
        | picked(trial.get("agent_result") or {}, *_USAGE)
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
    )


READER = Reader(
    "harbor",
    _recognises,
    _read,
    id_name="task_name",
    patterns=("result.json",),
    beside=("result.json", "config.json", "lock.json"),
    if_empty="Each trial's result is in a folder of its own, beside the job's.",
)
