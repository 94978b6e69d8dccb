"""A cell read as a score, however a spreadsheet or a person wrote it."""

import functools
import math
import re
import shlex
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from onetake.errors import InputError
from onetake.sources.row import MISSING
from onetake.sources.vocabulary import SCORE_WORDS
from onetake.text import shortened

_WORDS = {**SCORE_WORDS, **dict.fromkeys((*MISSING, "inf", "-inf", "infinity", "-infinity"))}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d{{1,4}})?")


_LONGEST = 400  # characters of a number
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_NUMBERS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}(e[-+]?\d+)? ?%?")

UNCLEAR_JSON = re.compile(  # from the mark, which is far rarer than a digit
    rb"[.,][0-9]{3}[\"%eE \\](?:(?<=[1-9].{5})|(?<=[1-9]\d.{5})|(?<=[1-9]\d\d.{5}))"
)
"""Found in the JSON of any row that `decimal_marks` has something to say about."""


class UnclearNumber(InputError):
    """`1,234`, with nothing to show which mark its comma is."""


def read_score(cell: object, where: str, *, decimal: str | None = None) -> float | None:
    """A finite number, or None for a cell that is empty or says `n/a` or `NaN`.

    TRUE is 1, `0,5` is 0.5 and `85%` is 0.85. `1,234` could be read two ways and is refused,
    unless `decimal` gives the decimal mark.
    """
    if cell is None:
        return None
    score = math.nan
    if isinstance(cell, str):
        if (text := _tidied(cell)) in _WORDS:
            return _WORDS[text]
        score = _from_text(text, where, decimal)
    elif isinstance(cell, int | float) and abs(cell) <= sys.float_info.max:
        score = float(cell)
    if not math.isfinite(score):
        other_mark = decimal and isinstance(cell, str) and _readings(_tidied(cell))
        mark = f" with {decimal!r} as its decimal mark (see --decimal)" if other_mark else ""
        advice = "Correct it, or leave it empty."
        if isinstance(cell, str) and not mark and re.fullmatch(r"[^\d#\n]{1,30}", cell.strip()):
            advice = f"Say what it is worth, with --score-word {shlex.quote(cell.strip())}=NUMBER."
        raise InputError(
            f"{where} has the score {shortened(repr(cell))}, which is not true, false or a finite "
            f"number{mark}. {advice}"
        )
    return score


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that a whole column shows, for `read_score`; None if it does not tell.

    Beside `0,5`, the cell `1,234` is a little over one, and `1.234` is over a thousand.
    """
    texts = [cell for cell in cells if isinstance(cell, str)]
    if not any("," in _tidied(text) for text in texts if "," in text or not text.isascii()):
        return None  # nothing is in doubt
    return _only({mark for text in set(texts) for mark in _marks_shown(text)})


def decimal_marks(
    rows: Iterable[dict[str, Any]], score_field: str | None, given: str | None
) -> dict[str, str]:
    """The decimal mark of each column that has a cell such as `1,234` or `1.234`.

    It is the one `given`, or else the one that the column shows, or else the score's.

    Raises:
        InputError: The score's `1.234` would be read as a fraction, beside decimal commas.
    """
    shown: dict[str | None, set[str]] = defaultdict(set)
    unclear: dict[str, None] = {}
    for row in rows:
        for name, cell in row.items():
            if isinstance(cell, str) and len(cell) < _LONGEST and not cell.isalnum():
                if _UNCLEAR.fullmatch(_tidied(cell)):
                    unclear[name] = None
                else:
                    shown[name].update(_marks_shown(cell))
    if score_field in unclear and not (given or shown[score_field]):
        for other in (name for name, own in shown.items() if own == {","}):
            raise InputError(
                f"the points in {score_field!r} may mark thousands, since {other!r} has decimal "
                "commas. Give the decimal mark: --decimal comma, or --decimal point."
            )
    marks = {name: given or _only(shown[name] or shown[score_field]) for name in unclear}
    return {name: mark for name, mark in marks.items() if mark}


def read_number(cell: str, decimal: str | None = None) -> float | None:
    """The number that a cell spells, if any. `decimal` is needed only for one such as `1,234`."""
    text = _tidied(cell) if len(cell) < _LONGEST else ""
    if decimal != "," and _PLAIN.fullmatch(text):
        return float(text)
    readings = _readings(text)
    if decimal is None and "," in text and len(set(readings.values())) > 1:
        raise UnclearNumber(f"{text!r}, which could be {readings[',']:g} or {readings['.']:g}")
    return readings.get(decimal or ".", next(iter(readings.values()), None))


def _from_text(text: str, where: str, decimal: str | None) -> float:
    try:
        number = read_number(text) if decimal is None else _readings(text).get(decimal)
    except UnclearNumber as error:
        raise InputError(
            f"{where} has the score {error}. Give the decimal mark: --decimal comma, or "
            "--decimal point."
        ) from None
    return math.nan if number is None else number


@functools.lru_cache(maxsize=1024)
def _marks_shown(cell: str) -> Collection[str]:
    readings = _readings(_tidied(cell))
    return tuple(readings) if len(readings) == 1 else ()


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _tidied(cell: str) -> str:
    """Without full-width signs, no-break spaces and typographic minus signs. 10² is not 102."""
    if not cell.isascii():
        wide = (unicodedata.decomposition(c).startswith(("<wide>", "<noBreak>")) for c in cell)
        pairs = zip(cell, wide, strict=True)
        cell = "".join(unicodedata.normalize("NFKC", c) if fold else c for c, fold in pairs)
    return cell.strip().lower().replace("−", "-")


def _readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    number = text.removesuffix("%").rstrip()
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if pattern.fullmatch(number):
            plain = re.sub(rf"[^\d{mark}e+-]", "", number).replace(",", ".")
            digits, _, exponent = plain.partition("e")
            readings[mark] = float(f"{digits}e{int(exponent or 0) - 2 * (number != text)}")
    return readings
