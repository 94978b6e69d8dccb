"""A column's cells as scores, by the source's own words and conventions."""

import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from onetake.errors import InputError
from onetake.importing.columns import FEW_VALUES, is_blank
from onetake.importing.options import ImportOptions
from onetake.sources import Layout, decimal_mark, read_score
from onetake.sources.where import label_text, number_in
from onetake.text import listed

_GRADES = {"c": 1.0, "p": 0.5, "n": 0.0, "i": 0.0}  # correct, partial, no answer, incorrect


class Scoring:
    """What one cell means can depend on the others, which are `values`."""

    def __init__(self, values: Sequence[Any], options: ImportOptions) -> None:
        self._decimal = (options.get("layout") or Layout()).decimal or decimal_mark(values)
        self._blank = options.get("blank_score")
        given = {_word(word): float(x) for word, x in (options.get("score_words") or {}).items()}
        self._words = (_GRADES if _are_grades(values) else {}) | given
        self._known: dict[str, float | None] = {}

    def read(self, value: Any, where: str) -> float | None:
        if isinstance(value, str) and value in self._known:
            return self._known[value]
        score = self._words.get(_word(value)) if self._words else None
        if score is None:
            score = read_score(value, where, decimal=self._decimal)
        if score is None and self._blank is not None and is_blank(value):
            score = float(self._blank)
        if isinstance(value, str) and len(self._known) < FEW_VALUES:
            self._known[value] = score
        return score

    def check_percent_signs(self, values: Sequence[Any], source: str) -> list[str]:
        """Beside `50%`, `80` has probably lost its sign and is refused. `1.25` gets a notice."""
        signed = {v for v in values if isinstance(v, str) and v.rstrip().endswith(("%", "％"))}
        if not signed:
            return []
        most = max(1, *(self.read(value, source) or 0 for value in signed))
        scores = {v: self.read(v, source) or 0 for v in values if _word(v) not in self._words}
        if not (large := {str(value).strip(): x for value, x in scores.items() if x > most}):
            return []
        flags = (f"--score-word {shlex.quote(f'{k}={x / 100:g}')}" for k, x in large.items())
        said = (
            f"{source} has scores such as {min(signed)!r} beside {listed(large)}, with no % sign. "
            f"Write them all in one way, or say what each is worth: {' '.join(islice(flags, 10))}"
        )
        if max(large.values()) > 2 * most:
            raise InputError(f"{said}. Nothing was imported.")
        return [said]

    def reads(self, values: Iterable[Any]) -> bool:
        """Whether each is a score, or blank."""
        try:
            for value in values:
                self.read(value, "")
        except InputError:
            return False
        return True


def _are_grades(values: Iterable[Any]) -> bool:
    """Beside F, P is a pass; and beside N alone, it may be a positive."""
    letters = set()
    for value in values:
        if isinstance(value, str) and len(letter := value.strip()) == 1 and letter.isalpha():
            letters.add(letter.lower())
    return letters <= _GRADES.keys() and not letters.isdisjoint("ci")


def _word(value: Any) -> str:
    """`2`, `2.0` and `"2"` are one code, and case does not matter."""
    text = unicodedata.normalize("NFKC", label_text(value)).strip().casefold()
    number = None if text.isalpha() else number_in(text)
    return text if number is None else repr(number)
