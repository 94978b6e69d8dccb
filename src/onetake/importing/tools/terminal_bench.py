"""terminal-bench's `results.json`: a run's, or a trial's in `RUN/TASK/TRIAL/`."""

import re
from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, picked, total

_TRIAL = re.compile(r"\.([0-9]{1,9})-of-[0-9]+")
_METADATA = "run_metadata.json"


def _read(file: File) -> Found:
    document = file.document()
    up = [] if "results" in document else ["..", ".."]
    run = str(file.path.parent.joinpath(*up, "results.json" if up else file.path.name).resolve())
    metadata: Any = next((each.document() for each in file.others(*up, _METADATA)), {})
    model = "/".join(picked(metadata, "agent_name", "model_name").values()) or None
    trials = document.get("results", [document])
    for number, trial in enumerate(trials, 1):
        resolved = trial["is_resolved"]
        counted = _TRIAL.search(trial.get("trial_name", ""))
        yield Sample(
            file.name if up else f"{file.name} entry {number}",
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
            run=run,
        )
    for planned in metadata.get("task_ids") or () if not up else ():
        yield Sample(file.name, planned, None, model=model, run=run)
    if "accuracy" in document:
        count = total(document, "n_resolved", "n_unresolved")
        yield Figure("accuracy", document["accuracy"], count, run=run)


_RUN = "results.0.task_id results.0.is_resolved"
_SIGNS = [f"{_RUN} {more}" for more in ("results.0.trial_name", "accuracy", "n_resolved")]
_SIGNS += ["task_id trial_name is_resolved failure_mode"]
READER = Reader("terminal-bench", _read, "task_id", (*_SIGNS,), ("results.json",), (_METADATA,))
