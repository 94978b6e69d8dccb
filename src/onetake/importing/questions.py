"""Whether a source's ids name the questions that they named in earlier imports."""

from collections.abc import Callable, Iterable
from itertools import takewhile

from onetake.importing.advice import unclear
from onetake.importing.columns import Columns, gist
from onetake.importing.names import Items
from onetake.importing.reading import Results
from onetake.ledger.records import AttemptRecord
from onetake.masking import stands_for
from onetake.sources import vocabulary as names
from onetake.sources.fields import value_in
from onetake.text import quoted


def refuse_other_questions(
    results: Results, items: Items, attempts: Callable[[], Iterable[AttemptRecord]]
) -> None:
    """Hold each item's row against the first imported attempt that also says what was asked.

    The surest field that both have decides, so a prompt may differ around the same question.
    """
    columns = results.columns
    kinds = (names.DIGEST, names.QUESTION, names.INPUT, names.PROMPT)
    paths = [path for kind in kinds for path in columns.matching(kind)]
    if not paths or results.options.get("same_items"):
        return
    frames = {path: _template(columns, path) for path in columns.matching(names.PROMPT)}
    rows = {items.keys[name]: row for row, name in enumerate(results.ids)}
    for attempt in attempts():
        if attempt.item_key not in rows or "imported" not in attempt.provenance:
            continue
        row = columns.at(index := rows[attempt.item_key])
        for path in paths:
            was, now = value_in(attempt.result, path), value_in(row, path)
            if was is None or now is None:
                continue
            start, end = frames.get(path, ("", ""))
            is_inside = path in frames and gist(now).removeprefix(start).removesuffix(end) in gist(
                was
            )
            if not (gist(was) == gist(now) or is_inside or stands_for(was, now)):
                raise unclear(
                    f"{columns.show([index], path)} differs in {path!r} from what "
                    f"{quoted(attempt.participant)} has on item {quoted(attempt.item)} (from "
                    f"{attempt.provenance['from']}), so it may be another question",
                    "Give --same-items if the ids do name the same items. Otherwise import it into "
                    "a new registry, or put a field that tells them apart in --id-fields.",
                )
            del rows[attempt.item_key]
            break
        if not rows:
            return


def _template(columns: Columns, path: str) -> tuple[str, str]:
    """How all the prompts start and end. What lies between is the question."""
    texts = [gist(value) for row in columns.sample() if (value := value_in(row, path)) is not None]
    return _shared_start(texts), _shared_start([text[::-1] for text in texts])[::-1]


def _shared_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)
