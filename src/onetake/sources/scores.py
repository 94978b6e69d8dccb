"""A cell read as a score, however a spreadsheet or a person wrote it."""

import math
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable

from onetake.errors import InputError
from onetake.sources.row import MISSING
from onetake.text import shortened

_WORDS: dict[str, float | None] = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct", "c"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "i"), 0.0),
    **dict.fromkeys(("success", "successful", "succeeded", "solved", "resolved"), 1.0),
    **dict.fromkeys(("failure", "unsuccessful", "unsolved", "unresolved", "wrong"), 0.0),
    **dict.fromkeys((*MISSING, "inf", "-inf", "infinity", "-infinity")),
}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d{{1,4}})?")


_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_NUMBERS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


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
    marks: set[str] = set()
    for text in set(texts):
        if len(readings := _readings(_tidied(text))) == 1:
            marks.update(readings)
    return marks.pop() if len(marks) == 1 else None


def _from_text(text: str, where: str, decimal: str | None) -> float:
    if decimal != "," and _PLAIN.fullmatch(text):
        return float(text)
    readings = _readings(text)
    if decimal is not None:
        return readings.get(decimal, math.nan)
    if "," in text and len(set(readings.values())) > 1:
        raise InputError(
            f"{where} has the score {text!r}, which could be {readings[',']:g} or "
            f"{readings['.']:g}. Give the decimal mark: --decimal comma, or --decimal point."
        )
    return readings.get(".", readings.get(",", math.nan))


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
