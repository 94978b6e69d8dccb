"""100,000 attempts by two participants, read from an open registry. Beside each read is the one
SQL query that fetches the same columns, through `sqlite3`.
"""

import contextlib
import gc
import random
import sqlite3
import time
from functools import partial

import onetake
from bench.table import duration, in_turns, ratio

TITLE = "Reading"

_SCORES = "position, participant, item_key, trial, status, score"
_OF_A = "WHERE participant = 'a'"
_JOINED = "attempts JOIN items ON key = item_key"
_WHOLE = f"SELECT attempts.*, items.id, data FROM {_JOINED}"


def rows(folder, sized):
    location = folder / "results"
    ids = _fill(location, sized(50_000, least=20))
    with (
        onetake.Registry(location) as registry,
        contextlib.closing(sqlite3.connect(location / "registry.db")) as database,
    ):

        def row(work, read, query, rounds=3):
            def fetch():
                assert database.execute(query).fetchall(), f"no rows for {work}"

            ours, theirs = in_turns(partial(_timed, read), partial(_timed, fetch), rounds=rounds)
            return ratio(work, duration(sorted(theirs)[rounds // 2]), ours, theirs)

        summary, item = partial(registry.summary, "a"), ids[len(ids) // 2]
        yield row("`summary`", summary, f"SELECT {_SCORES} FROM attempts {_OF_A}")
        yield row(
            "`compare`", lambda: registry.compare("a", "b"), f"SELECT {_SCORES} FROM attempts"
        )
        yield row(
            "`summary(metric=, by=)`",
            partial(summary, metric="usage.cost", by="topic"),
            f"SELECT {_SCORES}, result, data FROM {_JOINED} {_OF_A}",
        )
        yield row(
            "`history(item=)`",
            lambda: registry.history(item=item),
            f"{_WHOLE} WHERE participant IN ('a', 'b') AND items.id = '{item}' AND retired IS NULL",
            rounds=15,
        )
        yield row("`to_frame`", registry.to_frame, _WHOLE)
        yield row("`status`", registry.status, f"SELECT {_SCORES} FROM attempts")
        yield row(
            "`report`",
            partial(onetake.write_report, registry, folder / "report.html"),
            _WHOLE,
            rounds=1,
        )
        yield row("`verify`", registry.verify, "SELECT * FROM events", rounds=1)

        verdicts = ({"id": each, "score": number % 2} for number, each in enumerate(ids))
        registry.import_results(verdicts, participant="a", scorer="judge")
        yield row(
            "A scorer's `summary`",
            partial(summary, metric="judge"),
            "SELECT answer, item_key, trial, judgements.status, judgements.score "
            f"FROM judgements JOIN attempts ON attempts.position = answer {_OF_A}",
        )


def _fill(location, count):
    """Have two participants answer each of `count` items, and return their ids."""
    items = [{"id": f"item-{n}", "topic": f"topic-{n % 10}"} for n in range(count)]
    draw = random.Random(0)

    def answer(attempt):
        cost = round(draw.random() / 100, 6)
        return {"score": draw.randrange(2), "text": "word " * 16, "usage": {"cost": cost}}

    with onetake.Registry(location, items=items) as registry:
        for participant in "ab":
            assert registry.run(answer, participant, jobs=32).completed == count
    return [item["id"] for item in items]


def _timed(work):
    gc.collect()  # so that neither side pays for the other's garbage
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
