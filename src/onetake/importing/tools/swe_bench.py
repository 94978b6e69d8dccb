"""The report that SWE-bench's harness writes at the end of a run, as `MODEL.RUN.json`."""

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, total


def _read(file: File) -> Found:
    report = file.document()
    model = file.path.name.removesuffix(".gz").removesuffix(".json").rpartition(".")[0] or None
    # Where the harness names its own failures, any other error is the patch's.
    faults = set(report.get("infra_failure_ids", report.get("error_ids")) or ())
    like = Sample("", "", None, score_name="resolved_ids", model=model, failure_is_zero=True)
    for outcome in ("resolved", "unresolved", "empty_patch", "error", "incomplete"):
        where, score = f"{file.name} {outcome}_ids", int(outcome == "resolved")
        for name in report.get(f"{outcome}_ids") or ():
            sample = like._replace(where=where, id=name, score=score, fields={"outcome": outcome})
            if outcome != "incomplete":
                sample = sample._replace(status="error" if name in faults else "completed")
            yield sample
    if (size := total(report, "total_instances")) and "resolved_instances" in report:
        yield Figure("the share resolved", total(report, "resolved_instances") / size, size)


READER = Reader("swe-bench", _read, "instance_id", ("total_instances resolved_ids",))
