"""Run onetake beside its peers, and print each ratio as the median of rounds taken in turns."""

import argparse
import os
import platform
import sqlite3
import tempfile
from pathlib import Path
from statistics import median

from bench import cycle

ROUNDS = 5


def show(work, beside, ours, theirs, target, *, rate=False):
    """`ours` and `theirs` are seconds, in pairs. `target` bounds the ratio of times or rates."""
    ratio = median(b / a if rate else a / b for a, b in zip(ours, theirs, strict=True))
    met = ratio >= target if rate else ratio <= target
    times = " | ".join(_duration(median(side)) for side in (ours, theirs))
    bound = f"at {'least' if rate else 'most'} {target:g}x{'' if met else ': MISSED'}"
    kind = "rate" if rate else "time"
    print(f"| {work} | {beside} | {times} | {ratio:.2f}x its {kind} | {bound} |", flush=True)


def claims(folder):
    """Neither side syncs."""
    from bench import claims

    show("claim and release", "filelock", *claims.claim_and_release(folder), 0.8)
    show("hand-off to a waiter", "filelock", *claims.hand_off(folder), 0.25)
    show("import, claim and release", "filelock", *claims.whole_process(folder), 0.5)
    show("`hold -- true`", "`python -c pass`", *claims.hold_true(folder), 4.5)


def cycles(folder):
    """Every side has synced the result when the cycle ends. onetake syncs once, its peers twice."""
    for processes in (1, 4, 16):
        sides = {cycle.Onetake: 4800, cycle.Huey: 4800, cycle.Optuna: 480}
        ours, huey, optuna = _in_turns(
            lambda kind, turn: kind(str(folder / f"{kind.__name__}-{turn}")), sides, processes
        )
        show(f"cycle, {processes} at once", "huey", ours, huey, 1, rate=True)
        show(f"cycle, {processes} at once", "Optuna", ours, optuna, 4, rate=True)


def running(folder):
    """onetake syncs each result. parallel does not sync its job log, and xargs records nothing."""
    from bench.running import run_true

    ours, parallel, xargs = run_true(folder)
    show("`run -j 2` of 1,000 `true`", "GNU parallel", ours, parallel, 0.6)
    show("`run -j 2` of 1,000 `true`", "xargs", ours, xargs, 3)


def postgresql(folder):
    """Both sides wait for two synced commits a cycle."""
    from bench.server import Procrastinate
    from tests.proxy import Proxy
    from tests.servers import Server

    def make(kind, turn, port=None):
        url = server.url(port=port)
        return kind(f"{url}?registry={turn}" if kind is cycle.Onetake else url)

    with Server(durable=True) as server:
        for processes in (1, 4, 16):
            ours, theirs = _in_turns(make, {cycle.Onetake: 1600, Procrastinate: 1600}, processes)
            show(
                f"cycle on PostgreSQL, {processes} at once",
                "procrastinate",
                ours,
                theirs,
                1.2,
                rate=True,
            )
        with Proxy(server.port, round_trip_s=0.02) as proxy:
            many, one = (
                [cycle.seconds_per_cycle(make(cycle.Onetake, f"far-{n}", proxy.port), n, 40 * n)]
                for n in (32, 1)
            )
        show("32 workers, 20 ms from the server", "one worker", many, one, 10, rate=True)


def scale(folder):
    """Each command is run once, as a whole process."""
    from bench.scale import commands_and_cycles

    (small, _), (large, cycles) = (commands_and_cycles(folder, n) for n in (100_000, 1_000_000))
    for where, pairs in cycles.items():
        show(f"cycle at 1,000,000 items, {where}", "1,000 items", *pairs, 1.5)
    for name, (seconds, megabytes) in large.items():
        work = f"`{name}` at 1,000,000, in {megabytes:.0f} MB{': MISSED' * (megabytes >= 500)}"
        show(work, f"100,000, in {small[name][1]:.0f} MB", [seconds], [small[name][0]], 12)


PARTS = {part.__name__: part for part in (claims, cycles, running, postgresql, scale)}


def _in_turns(make, cycles_by_kind, processes):
    turns = [
        [
            cycle.seconds_per_cycle(make(kind, f"{processes}-{turn}"), processes, count)
            for kind, count in cycles_by_kind.items()
        ]
        for turn in range(ROUNDS)
    ]
    return zip(*turns, strict=True)


def _duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms")
    return f"{seconds * scale:.3g} {unit}"


def main():
    parser = argparse.ArgumentParser(prog="python dev.py bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--on", metavar="FOLDER", help="a folder on the disk to measure")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    with tempfile.TemporaryDirectory(dir=args.on) as scratch:
        print(
            f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
            f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}. "
            f"One disk sync takes {_duration(median(cycle.sync_seconds(scratch)))}."
        )
        for name in args.parts or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}\n")
            print("| Work | Beside | onetake | The other | Ratio | Target |\n" + "|---" * 6 + "|")
            (folder := Path(scratch, name)).mkdir()
            PARTS[name](folder)


if __name__ == "__main__":
    main()
