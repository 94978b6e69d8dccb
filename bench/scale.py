"""How time and memory grow with the pool and the history."""

import time

import onetake
from bench.cycle import PARTICIPANT
from bench.processes import measured

READERS = {"verify": [], "log": ["--json"], "summary": [], "summary --json": []}


def commands_and_cycles(folder, size):
    """Each command's (seconds, megabytes), and pairs of a cycle's seconds here and at 1,000 items.

    The pairs are taken at the pool's start, and all through its last 1%.
    """
    ids, location = folder / f"{size}.txt", folder / str(size)
    ids.write_text("".join(f"item-{number}\n" for number in range(size)))
    commands = {"`init`": measured("init", location, "--items", ids)}
    with onetake.Registry(location) as registry:
        registry.reserve(PARTICIPANT).complete(1)
        batches = max(1, size // 100 // 900)
        cycles = {"start": _beside_a_small_pool(registry, folder / f"{size}-start", batches)}
        fast_forward(registry, size - 1 - 2 * batches * 900)
        cycles["last 1%"] = _beside_a_small_pool(registry, folder / f"{size}-end", batches)
    for name, options in READERS.items():
        verb, *flags = name.split()
        commands[f"`{name}`"] = measured(verb, location, *flags, *options)
    return commands, cycles


def _beside_a_small_pool(large, folder, batches):
    def cycle_s(registry):
        began = time.perf_counter()
        for _ in range(300):
            registry.reserve(PARTICIPANT).complete(1)
        return (time.perf_counter() - began) / 300

    pairs = []
    for batch in range(batches):
        with onetake.Registry(folder / str(batch), items=map(str, range(1000))) as small:
            for _ in range(100):  # until its log has stopped growing
                small.reserve(PARTICIPANT).complete(1)
            pairs += [(cycle_s(large), cycle_s(small)) for _ in range(3)]
    return tuple(zip(*pairs, strict=True))


def fast_forward(registry, count, participant=PARTICIPANT):
    """Real attempts, but thousands to a commit, so that a million take minutes less."""
    store = registry._store

    def play(tx, count):
        store.transact = lambda work, durable=True: work(tx)
        for number in range(count):
            registry.reserve(participant).complete(number % 2)
        del store.transact

    for done in range(0, count, 5000):
        store.transact(lambda tx: play(tx, min(5000, count - done)))  # noqa: B023 - called at once
