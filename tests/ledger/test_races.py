"""Real processes, racing for the same items."""

import json
from concurrent.futures import ThreadPoolExecutor

from onetake import Registry
from tests.support.processes import python
from tests.support.workers import play, play_all, rows

# Told "participant step", it reserves and completes the one item, pausing before that step: a call
# into the store's code. It says "paused", or "blocked" if it seems to wait for the other process.
STEPPER = """
    import os, sys, threading, onetake

    def pause_at(step):
        def count(frame, event, arg):
            nonlocal step
            if event == "call" and frame.f_globals["__name__"].startswith("onetake.stores"):
                step -= 1
                if step == 0:
                    print("paused")
                    input()
        return count

    with onetake.Registry(sys.argv[1]) as registry:
        registry.reserve("warm-up " + str(os.getpid())).complete()
        for line in sys.stdin:
            participant, step = line.split()
            watchdog = threading.Timer(0.05, os.write, [1, b"blocked\\n"])
            if step == "0":
                watchdog.start()
            sys.setprofile(pause_at(int(step)))
            try:
                attempt = registry.reserve(participant)
                attempt.complete(1)
                outcome = "canonical" if attempt.canonical else "completed"
            except onetake.OnetakeError as error:
                outcome = type(error).__name__
            sys.setprofile(None)
            watchdog.cancel()
            if step == "0":
                watchdog.join()
            print(outcome)
"""


def test_two_processes_interleaved_at_every_step_make_exactly_one_canonical_record(
    location, spawn, tmp_path
):
    with Registry(location, items=["only"]) as registry:
        one, two = spawn(python(STEPPER, location)), spawn(python(STEPPER, location))
        seen, step = set(), 1
        while one.say(f"p{step} {step}") or one.hear() == "paused":
            two.say(f"p{step} 0")
            second = two.hear()
            one.say()
            first = one.hear()
            second = two.hear() if second == "blocked" else second
            assert {first, second} in ({"canonical", "PoolBusy"}, {"canonical", "PoolComplete"})
            seen.add((first, second))
            step += 1

        assert {("canonical", "PoolBusy"), ("PoolComplete", "canonical")} <= seen
        registry.export(tmp_path / "out")
        names = sorted(registry.participants())
        assert sorted(rows(registry, "participant", "canonical")) == [(n, True) for n in names]
    files = [json.loads(path.read_text()) for path in (tmp_path / "out/attempts").iterdir()]
    assert sorted((f["participant"], f["canonical"]) for f in files) == [(n, True) for n in names]
    summaries = json.loads((tmp_path / "out/summary.json").read_text())["participants"]
    assert [(s["completed"], s["attempts"]["completed"]) for s in summaries] == [(1, 1)] * len(
        names
    )


def together(spawn, count, code, *args):
    """Run `code` in many processes, released at the same moment. Returns what each printed."""
    script = "import sys\nfrom onetake import Registry\nprint()\ninput()\n" + code
    children = [spawn(python(script, *args)) for _ in range(count)]
    for child in children:
        child.hear()
    for child in children:
        child.say()
    return [child.finish()[0].split() for child in children]


def test_32_processes_open_a_registry_that_does_not_exist_yet(location, spawn):
    code = """
with Registry(sys.argv[1], items=map(str, range(32))) as registry, registry.reserve() as attempt:
    attempt.complete()
    print(attempt.item.id)
"""
    played = together(spawn, 32, code, location)
    assert sorted(int(item) for (item,) in played) == list(range(32))
    with Registry(location) as registry:
        assert registry.verify().ok


def test_concurrent_starts_and_replays_are_numbered_without_gap_or_repeat(
    location, registry, spawn
):
    play(registry, item="a")
    code = """
with Registry(sys.argv[1]) as registry:
    for attempt in registry.reserve_each("p", repeat=12):
        attempt.complete(1)
        registry.replay("p", item="a").abort("again")
    for _ in range(5):
        registry.replay("p", item="a").complete(0)
"""
    together(spawn, 6, code, location)
    play_all(registry, repeat=12)
    for item in "abc":
        history = registry.history(item=item)
        assert [record.number for record in history] == list(range(1, len(history) + 1))
        assert sorted(record.trial for record in history if record.trial) == list(range(1, 13))
        assert sum(record.canonical for record in history) == 1
    assert len(registry.history(item="a")) >= 12 + 6 * 5
    assert registry.verify().ok


def test_threads_share_one_handle(location):
    ids = [str(n) for n in range(200)]
    with Registry(location, items=ids) as registry, ThreadPoolExecutor(8) as threads:
        shares = threads.map(lambda _: play_all(registry), range(8))
        assert sorted(item for share in shares for item in share) == sorted(ids)
        assert registry.verify().ok
