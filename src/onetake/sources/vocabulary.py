"""What a field's name suggests that it holds."""

import re
from functools import lru_cache
from typing import Any

from onetake.sources.fields import folded, leaves

OF_A_RUN = re.compile("run|job|model|agent|user|session|batch|experiment|eval|worker|provider")
"""Found in the name of an id that is no item's."""

_SCORE = re.compile(
    r"(?<![a-z])(scores?|rewards?|correct|pass(ed)?|resolved|solved|success|acc(uracy)?"
    r"|exact_match|em|f1|grade|verdict)(?![a-z])"
)
_TIME = re.compile(
    r"(?<![a-z])(date(time)?|time(stamp)?|ts|day|created|updated|start(ed)?|end(ed)?|finished)"
    r"(?![a-z])|_at$"
)
_TOTAL = re.compile(
    r"((grand|sub|macro|micro|weighted|final|number|num|percent|pass|success|solve|win) ?)?"
    r"(totals?|overall|all|average|avg|mean|median|sum|accuracy|acc|rate|correct|passed|solved)"
    r"( (total|average|avg|mean|accuracy|acc|rate|correct|pass(ed)?|solved|resolved|success|score"
    r"|reward|tasks|items|questions|models))*"
)
_WRITTEN_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}")
_COMPACT_OR_UNIX = re.compile(r"(20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?|1\d{9}(\d{3}){0,3})(\.\d*)?")


@lru_cache(maxsize=1024)
def plain_name(text: str) -> str:
    """`Is First`, `is-first` and `isFirst` as `is_first`."""
    return folded(re.sub("(?<=[a-z])(?=[A-Z])|-", "_", text))


def last_name(path: str) -> str:
    """The plain name that a path ends in. `config.model.name` is `model_name`."""
    *outer, last = plain_name(path).split(".")
    return f"{outer[-1]}_{last}" if outer and last in ("id", "name", "hash") else last


def names_a_score(path: str) -> bool:
    return _SCORE.search(plain_name(path)) is not None


def names_a_time(path: str) -> bool:
    return _TIME.search(last_name(path)) is not None


def names_a_total(label: str) -> bool:
    """`Avg.`, `Pass rate`, `TOTAL (n=3)`."""
    words = re.sub(r"\(.*\)|[\W_]", " ", label[:100].casefold()).split()
    return _TOTAL.fullmatch(" ".join(words)) is not None


def is_date(path: str, value: Any) -> bool:
    """A number is one only under a name such as `created`."""
    text = str(value).strip()
    is_stamp = _COMPACT_OR_UNIX.fullmatch(text) and names_a_time(path)
    return bool(is_stamp or _WRITTEN_DATE.match(text))


def has_score(data: Any) -> bool:
    """Whether a record has a field, at any depth, that is named like a score."""
    return any(names_a_score(path) for path, _ in leaves(data))
