"""terminal-bench's `results.json`: a run's, or a trial's in `RUN/TASK/TRIAL/`."""

import re
from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, has, picked, total

_TRIAL = re.compile(r"\.([0-9]{1,9})-of-[0-9]+")
_METADATA = "run_metadata.json"


def _recognises(start: Any) -> bool:
    if has(first := at(start, "results", 0), "task_id", "is_resolved"):
        return has(first, "trial_name") or has(start, "accuracy") or has(start, "n_resolved")
    return has(start, "task_id", "trial_name", "is_resolved", "failure_mode")


def _read(file: File) -> Found:
    document = file.document()
    up = [] if "results" in document else ["..", ".."]
    run = str(file.path.parent.joinpath(*up, "results.json" if up else file.path.name).resolve())
    metadata: Any = next((each.document() for each in file.others([*up, _METADATA])), {})
    model = "/".join(picked(metadata, "agent_name", "model_name").values()) or None
    trials = document.get("results", [document])
    for number, trial in enumerate(trials, 1):
        resolved = trial["is_resolved"]
        counted = _TRIAL.search(trial.get("trial_name", ""))
        yield Sample(
            file.name if up else f"{file.name} entry {number}",
            run,
            trial["task_id"],
            "error" if resolved is None else "completed",
            resolved,
            {name: value for name, value in trial.items() if name != "id"},
            score_name="is_resolved",
            model=model,
            key=trial.get("id"),
            trial=int(counted[1]) if counted else 0,
            started=trial.get("trial_started_at"),
            ended=trial.get("trial_ended_at"),
            failure_is_zero=True,
        )
    for planned in metadata.get("task_ids") or () if not up else ():
        yield Sample(file.name, run, planned, None, model=model)
    if "accuracy" in document:
        count = total(document, "n_resolved", "n_unresolved") or None
        yield Figure(file.name, run, "accuracy", document["accuracy"], count)


READER = Reader(
    "terminal-bench",
    _recognises,
    _read,
    id_name="task_id",
    patterns=("results.json",),
    beside=(_METADATA,),
)
