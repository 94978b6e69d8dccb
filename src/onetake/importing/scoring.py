"""A column's cells as scores, by the source's own words and conventions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from onetake.importing.advice import flag, unclear
from onetake.importing.columns import FEW_VALUES, Columns
from onetake.importing.options import ERROR, ImportOptions
from onetake.sources.fields import is_blank
from onetake.sources.layout import Layout
from onetake.sources.scores import decimal_mark, read_score
from onetake.sources.where import label_text, number_in

_CODE = re.compile(r"-(9+|10*)\.0")
_GRADES = {"c": 1.0, "p": 0.5, "n": 0.0, "i": 0.0}  # correct, partial, no answer, incorrect


class Scoring:
    """What one cell means can depend on the others, of which these are the `texts`."""

    def __init__(self, texts: Collection[str], options: ImportOptions) -> None:
        self._decimal = (options.get("layout") or Layout()).decimal or decimal_mark(texts)
        self._blank = options.get("blank_score")
        given = {_word(word): x for word, x in (options.get("score_words") or {}).items()}
        self._words: dict[str, float | str] = {**(_GRADES if _are_grades(texts) else {}), **given}
        self._has_percents = any(map(_is_percent, texts))
        self._known: dict[str, float | None] = {}

    def read(self, value: Any, where: str) -> float | None:
        """None for a blank, or for a word that stands for a failure."""
        if isinstance(value, str) and value in self._known:
            return self._known[value]
        found = self._words.get(_word(value)) if self._words else None
        if found is None:
            found = read_score(value, where, decimal=self._decimal)
        if found is None and is_blank(value):
            found = self._blank
        score = None if found is None or found == ERROR else float(found)
        if isinstance(value, str) and len(self._known) < FEW_VALUES:
            self._known[value] = score
        return score

    def is_failure(self, value: Any) -> bool:
        return self._words.get(_word(value)) == ERROR

    def check(self, columns: Columns, name: str, cells: list[Any], scores: Sequence[float]) -> None:
        """Refuse numbers that are out of line with the rest, until a flag says what they are."""
        rows = [n for n, x in enumerate(scores) if x < 0 and _word(cells[n]) not in self._words]
        if rows and _is_code({scores[row] for row in rows}, scores):
            code = f"{scores[rows[0]]:.0f}"
            raise unclear(
                f"No score is below 0 but {code}, which may stand for a failure: "
                + columns.show(rows, name),
                f"Give {flag('score-word', f'{code}={ERROR}')} if it does, or "
                f"{flag('score-word', f'{code}={code}')} if it is a score.",
            )
        if not self._has_percents:
            return
        most = max([1, *(x for n, x in enumerate(scores) if _is_percent(str(cells[n])))])
        rows = [n for n, x in enumerate(scores) if x > most and _word(cells[n]) not in self._words]
        if any(scores[row] > 2 * most for row in rows):  # beside 50%, 1.25 has lost no sign
            words = {f"{str(cells[row]).strip()}={scores[row] / 100:g}": row for row in rows}
            raise unclear(
                f"Some scores have a % sign, and larger ones have none: {columns.show(rows, name)}",
                "Write them all in one way, or say what each is worth: "
                + " ".join(flag("score-word", word) for word in list(words)[:10]),
            )


def _is_percent(text: str) -> bool:
    return text.rstrip().endswith(("%", "％"))


def _is_code(negatives: set[float], scores: Sequence[float]) -> bool:
    """-1 beside 1 is a loss beside a win, unless it is rare beside the 0s."""
    if len(negatives) > 1 or not _CODE.fullmatch(str(min(negatives))):
        return False
    counts = Counter(x if x in (-1, 0, 1) else 2 for x in scores if x >= -1)
    is_game = negatives == {-1} and not counts[2] and 3 * counts[-1] > counts[0]
    return not is_game and any(x >= 0 for x in scores)


def _are_grades(texts: Iterable[str]) -> bool:
    """Beside F, P is a pass; and beside N alone, it may be a positive."""
    letters = {each.lower() for each in map(str.strip, texts) if len(each) == 1 and each.isalpha()}
    return letters <= _GRADES.keys() and not letters.isdisjoint("ci")


def _word(value: Any) -> str:
    """`2`, `2.0` and `"2"` are one code, and case does not matter."""
    text = unicodedata.normalize("NFKC", label_text(value)).strip().casefold()
    number = None if text.isalpha() else number_in(text)
    return text if number is None else repr(number)
