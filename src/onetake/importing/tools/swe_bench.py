"""The report that SWE-bench's harness writes at the end of a run, as `MODEL.RUN.json`."""

from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, has, total
from onetake.ledger.records import AttemptStatus

_LISTS: dict[str, tuple[AttemptStatus | None, int | None]] = {
    "resolved": ("completed", 1),
    "unresolved": ("completed", 0),
    "empty_patch": ("completed", 0),
    "error": ("error", None),
    "incomplete": (None, None),
}


def _recognises(start: Any) -> bool:
    return has(start, "total_instances", "resolved_ids")


def _read(file: File) -> Found:
    report = file.document()
    model = file.path.name.removesuffix(".gz").removesuffix(".json").rpartition(".")[0] or None
    for outcome, (status, score) in _LISTS.items():
        for instance in report.get(f"{outcome}_ids") or ():
            yield Sample(
                f"{file.name} {outcome}_ids",
                file.name,
                instance,
                status,
                score,
                {"outcome": outcome},
                score_name="resolved_ids",
                model=model,
                failure_is_zero=True,
            )
    if (size := total(report, "total_instances")) and "resolved_instances" in report:
        rate = total(report, "resolved_instances") / size
        yield Figure(file.name, file.name, "the share resolved", rate, size)


READER = Reader("swe-bench", _recognises, _read, id_name="instance_id", patterns=("*.json",))
