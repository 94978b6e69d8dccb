"""The rows that say in a field of their own that their attempt broke down."""

import re
from collections.abc import Sequence
from typing import Any

from onetake.importing.advice import flag
from onetake.importing.columns import Columns, is_blank, value_in
from onetake.sources.vocabulary import last_name
from onetake.sources.where import number_in
from onetake.text import counted, shortened

ERROR_NAME = re.compile(
    r"((is|has|api|run|agent|infra|system|runtime|harness)_)?(err|error|errored|exception|exc)s?"
    r"(_(message|msg|type|info|text|code|reason|name|details?))?|traceback|stack_?trace|crashed"
)
_LIMIT = re.compile(r"(\w+_)?(timed?_?out|killed|oom|aborted|cancell?ed)")
_STATE = re.compile(r"state|outcome|(\w+_)?status")
_BROKE_DOWN = re.compile(
    r"(?i)(\w+_)?(error|errored|exception|crash(ed)?|killed|cancell?ed|timed?[_ ]?out)"
)


def is_error(value: Any) -> bool:
    """Whether a cell of an error field is not empty. False and 0 are empty, as text too."""
    if isinstance(value, str):
        return not (
            is_blank(value) or value.strip().lower() in ("no", "[]", "{}") or number_in(value) == 0
        )
    return any(map(is_error, value.values())) if isinstance(value, dict) else bool(value)


def unread_faults(
    columns: Columns, endings: Sequence[tuple[str, Any]], read: set[str], *, states: bool
) -> list[str]:
    """A notice, if completed rows tell of errors in a field that nobody has asked to be read."""
    paths: dict[str, bool] = {}  # whether it is an error field, as against a status
    for path in columns.paths:
        parts = path.split(".")
        for end, part in enumerate(parts, 1):
            if ERROR_NAME.fullmatch(last_name(part)):
                paths[".".join(parts[:end])] = True
                break
        else:
            if _LIMIT.fullmatch(last_name(path)) and _holds_truths(columns, path):
                paths[path] = True
            elif states and _STATE.fullmatch(last_name(path)):
                paths[path] = False
    paths = {path: kind for path, kind in paths.items() if path not in read and "[" not in path}
    counts = dict.fromkeys(paths, 0)
    firsts: dict[str, str] = {}
    for row, data in enumerate(columns.data() if paths else ()):
        for path in paths if endings[row][0] == "completed" else ():
            if not (value := value_in(data, path)):
                continue
            if _tells_of_error(value) if paths[path] else _BROKE_DOWN.fullmatch(str(value)):
                counts[path] += 1
                firsts.setdefault(path, f"{columns.where(row)}, with {shortened(str(value), 40)!r}")
    for path in sorted(firsts, key=lambda path: not paths[path]):
        option = "error-field" if paths[path] else "status-field"
        return [
            f"{path!r} tells of an error in {counted(counts[path], 'row')} taken as completed, "
            f"such as {firsts[path]}. {flag(option, path)} records them as errors, which do not "
            "count"
        ]
    return []


def _holds_truths(columns: Columns, path: str) -> bool:
    """As against a setting, such as a `timeout` of 30."""
    values = (value_in(row, path) for row in columns.sample() if "[" not in path)
    return all(str(v).strip().lower() in ("true", "yes", "1", "1.0") for v in values if is_error(v))


def _tells_of_error(value: Any) -> bool:
    """A fraction is a measure, such as a forecast's error."""
    number = number_in(value) if isinstance(value, str) else value
    return is_error(value) and not (isinstance(number, float) and not number.is_integer())
