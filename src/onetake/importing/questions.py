"""Whether a source's ids name the questions that they name in the pool and in earlier imports."""

import json
import re
from array import array
from collections.abc import Iterable
from itertools import chain, takewhile
from typing import Any

from onetake.importing.advice import unclear
from onetake.importing.columns import Columns, gist
from onetake.importing.names import Items
from onetake.importing.reading import Results
from onetake.ledger.records import AttemptRecord, PoolEntry
from onetake.masking import stands_for
from onetake.sources import vocabulary as names
from onetake.sources.fields import value_in
from onetake.text import quoted

_CUT_MARK = re.compile(r"[.… ]{0,9}(\[[\w ]{1,40}\])?$")  # as in `What is the cap... [truncated]`


def refuse_other_questions(
    results: Results,
    items: Items,
    pool: Iterable[PoolEntry],
    attempts: Iterable[AttemptRecord],
) -> None:
    """Hold each item's row against the first imported attempt that also says what was asked.

    Failing that, it is held against the item. The surest field that both have decides, so a prompt
    may differ around the same question.
    """
    columns = results.columns
    kinds = (names.DIGEST, names.QUESTION, names.INPUT, names.PROMPT)
    paths = [path for kind in kinds for path in columns.matching(kind)]
    if not paths or results.options.get("same_items"):
        return
    frames = {path: _template(columns, path) for path in columns.matching(names.PROMPT)}
    rows = array("q", [-1]) * (max(items.keys.values()) + 1)  # by key, until it has been compared
    for row, name in enumerate(results.ids):
        rows[items.keys[name]] = row
    imported = ((a.item_key, a.result, a) for a in attempts if "imported" in a.provenance)
    own = ((e.key, json.loads(e.data), None) for e in pool if e.data)
    for key, known, attempt in chain(imported, own):
        if key >= len(rows) or (index := rows[key]) < 0:
            continue
        data = columns.at(index)
        for path in paths:
            was, now = value_in(known, path), value_in(data, path)
            if was is None or now is None:
                continue
            start, end = frames.get(path, ("", ""))
            core = gist(now).removeprefix(start).removesuffix(end)
            is_same = core in gist(was) if path in frames else core == gist(was)
            is_same = is_same or stands_for(was, now)
            if not (is_same or (attempt is None and _may_be_made_from(was, now))):
                whose = "the pool has"
                if attempt:
                    whose = f"{quoted(attempt.participant)} has (from {attempt.provenance['from']})"
                raise unclear(
                    f"{columns.show([index], path)} differs in {path!r} from what {whose} on item "
                    f"{quoted(results.ids[index])}, so it may be another question",
                    "Give --same-items if the ids do name the same items. Otherwise import it into "
                    "a new registry, or put a field that tells them apart in --id-fields.",
                )
            rows[key] = -1
            break


def _may_be_made_from(own: Any, asked: Any) -> bool:
    """A harness wraps an item's text in a prompt or a chat, and a log may cut it short."""
    short, long = sorted((gist(str(own)), _CUT_MARK.sub("", gist(str(asked)))), key=len)
    few, many = (set(re.findall(r"\w+", text.replace("\\n", " "))) for text in (short, long))
    return short in long or len(few - many) <= len(few) // 10


def _template(columns: Columns, path: str) -> tuple[str, str]:
    """How all the prompts start and end. What lies between is the question."""
    texts = [gist(value) for row in columns.sample() if (value := value_in(row, path)) is not None]
    return _shared_start(texts), _shared_start([text[::-1] for text in texts])[::-1]


def _shared_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)
