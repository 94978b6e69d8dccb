"""Commands are whole processes, run once. A cycle's ratio is to one in a pool of 1,000."""

import time
from functools import partial

import onetake
from bench.cycle import PARTICIPANT
from bench.processes import measured
from bench.table import duration, in_turns, memory, ratio

TITLE = "A million attempts"

_ROUNDS = 3


def rows(folder, sized):
    attempts, batch = sized(1_000_000, least=1000), sized(250)
    ids = [f"item-{number}" for number in range(attempts + attempts // 100)]
    location, pool, source = folder / "results", folder / "ids.txt", folder / "rows.csv"
    pool.write_text("\n".join(ids))
    yield _command("init", location, "--items", pool, most_mb=500)
    with onetake.Registry(location) as registry:
        registry.reserve(PARTICIPANT).complete(1)  # ranks the pool
        start = _beside_a_small_pool(registry, folder / "start", batch)
        # Importing is the quick way to a long history. The last cycles make up the number.
        done = {attempt.item for attempt in registry.history()}
        rest = [each for each in ids if each not in done][: attempts - len(done) - _ROUNDS * batch]
        source.write_text("id,score\n" + "".join(f"{id},{n % 2}\n" for n, id in enumerate(rest)))
        yield _command("import", location, source, "--as", PARTICIPANT, most_mb=300)
        end = _beside_a_small_pool(registry, folder / "end", batch)
    yield _command("summary", location, most_mb=200)
    for work, pairs in {"First cycles": start, "Last cycles": end}.items():
        yield ratio(work, "", *pairs, 1.5)


def _command(name, *arguments, most_mb):
    seconds, megabytes = measured(name, *arguments)
    return {"Work": f"`{name}`", "Time": duration(seconds), "Memory": memory(megabytes, most_mb)}


def _beside_a_small_pool(large, location, batch):
    def cycle_s(registry):
        began = time.perf_counter()
        for _ in range(batch):
            registry.reserve(PARTICIPANT).complete(1)
        return (time.perf_counter() - began) / batch

    with onetake.Registry(location, items=map(str, range((_ROUNDS + 1) * batch))) as small:
        cycle_s(small)  # until its log has stopped growing
        return in_turns(partial(cycle_s, large), partial(cycle_s, small), rounds=_ROUNDS)
