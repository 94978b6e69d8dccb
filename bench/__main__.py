"""Run onetake beside its peers, and print each ratio as the median of rounds taken in turns."""

import argparse
import os
import platform
import shutil
import sqlite3
import tempfile
from math import inf
from pathlib import Path
from statistics import median

from bench import cycle

ROUNDS = 5
TEN_TIMES = 12  # what ten times the work may cost, with room for noise


def show(work, beside, ours, theirs, target, rate=False):
    """`ours` and `theirs` are seconds, in pairs. `target`, if any, bounds their ratio."""
    ratio = median(b / a if rate else a / b for a, b in zip(ours, theirs, strict=True))
    times = " | ".join(_duration(median(side)) for side in (ours, theirs))
    bound = "none"
    if target is not None:
        met = ratio >= target if rate else ratio <= target
        bound = f"at {'least' if rate else 'most'} {target:g}x{'' if met else ': MISSED'}"
    kind = "rate" if rate else "time"
    print(f"| {work} | {beside} | {times} | {ratio:.2f}x its {kind} | {bound} |", flush=True)


def show_growth(what, sizes, small, large, most_mb=inf):
    """`small` and `large` have the cost of each step, at the two sizes."""
    for step, (seconds, megabytes) in large.items():
        memory = f"{megabytes:.0f} MB"
        if most_mb < inf:
            memory += f" (under {most_mb}{': MISSED' * (megabytes >= most_mb)})"
        beside = f"{sizes[0]:,}, in {small[step].megabytes:.0f} MB"
        work = f"{step}, {sizes[1]:,} {what}, in {memory}"
        show(work, beside, [seconds], [small[step].seconds], TEN_TIMES)


def claims(folder, sized):
    """Neither side syncs."""
    from bench import claims

    show("claim and release", "filelock", *claims.claim_and_release(folder), 0.8)
    show("hand-off to a waiter", "filelock", *claims.hand_off(folder), 0.25)
    crowd = sized(100, least=3)
    many = claims.hand_off_in_a_crowd(folder, crowd, rounds=sized(30, least=2))
    show(f"hand-off with {crowd} waiters", "one waiter", *many, 3)
    idle = claims.idle_waiters(folder, crowd, seconds=sized(10, least=1))
    show(f"processor time of one of {crowd} idle waiters", "its wait", *idle, 0.01)
    show("import, claim and release", "filelock", *claims.whole_process(folder), 0.5)
    show("`hold -- true`", "`python -c pass`", *claims.hold_true(folder), 4.5)


def cycles(folder, sized):
    """Every side has synced the result when the cycle ends. onetake syncs once, its peers twice."""
    for processes, target in {1: 0.8, 4: 1, 16: 1}.items():
        count = sized(4800, least=160)
        sides = {cycle.Onetake: count, cycle.Huey: count, cycle.Optuna: count // 10}
        ours, huey, optuna = _in_turns(folder, sides, processes)
        show(f"cycle, {processes} at once", "huey", ours, huey, target, rate=True)
        show(f"cycle, {processes} at once", "Optuna", ours, optuna, None, rate=True)


def batches(folder, sized):
    """One process each. huey has one thread, and syncs twice for each cycle."""
    from bench.slow_disk import slower_syncs

    sides = dict.fromkeys((cycle.OnetakeRun, cycle.Onetake, cycle.Huey), sized(3200))
    run, single, huey = _in_turns(folder, sides, 1)
    show("`run(jobs=16)`", "huey", run, huey, 1, rate=True)
    show("`reserve().complete()`", "huey", single, huey, 0.8, rate=True)
    with slower_syncs(folder, 1):
        run, huey = _in_turns(folder, {cycle.OnetakeRun: sized(3200), cycle.Huey: sized(400)}, 1)
    show("`run(jobs=16)`, 1 ms more for each sync", "huey", run, huey, 4, rate=True)


def running(folder, sized):
    """onetake syncs each result. parallel does not sync its job log, and xargs records nothing."""
    from bench.running import run_true

    ours, parallel, xargs = run_true(folder, items=(items := sized(1000)))
    show(f"`run -j 2` of {items:,} `true`", "GNU parallel", ours, parallel, 0.6)
    show(f"`run -j 2` of {items:,} `true`", "xargs", ours, xargs, 2.5)


def postgresql(folder, sized):
    """The server syncs every commit."""
    from bench.server import rows

    for row in rows(folder):
        show(*row)


def reading(folder, sized):
    """Each command is a whole process. Opening and closing is timed inside one."""
    from bench.reading import commands, open_and_close

    targets = {"status": 8, "summary": 4, "import": 3, "report": 3, "verify": 2}
    for name, *pairs in commands(folder, attempts := sized(50_000, least=50), rounds=3):
        show(f"`{name}` at {attempts:,} attempts", "the release", *pairs, targets[name], rate=True)
    pairs = open_and_close(folder, attempts := sized(3000), rounds=3)
    show(f"open and close with `export=` at {attempts:,}", "the release", *pairs, 10, rate=True)


def metrics(folder, sized):
    """Each summary is a whole process, of one participant whose results are about 200 bytes."""
    from bench.reading import metric_summaries

    for name, *pairs in metric_summaries(folder, attempts := sized(1_000_000, least=50), rounds=3):
        show(f"`summary --metric {name}` at {attempts:,} attempts", "the score's", *pairs, 3)


def opening(folder, sized):
    """The report, in Chromium. It should open in under 2 s."""
    from bench.opening import seconds_to_open, write

    sizes = (size := sized(1000)), 10 * size
    (small, cheap), (large, dear) = (write(folder / str(items), items, 20) for items in sizes)
    show_growth("items and 20 participants", sizes, {"`report`": cheap}, {"`report`": dear})
    slow, quick = seconds_to_open([large, small], ROUNDS)
    work = f"opening its {large.stat().st_size / 1e6:.1f} MB{': MISSED' * (median(slow) >= 2)}"
    show(work, f"{size:,} items", slow, quick, TEN_TIMES)


def growth(folder, sized):
    """Each step is run once at each size, as a whole process."""
    from bench import growth

    for what, case, size, most_mb in (
        ("trials of one item", growth.trials, 1000, inf),
        ("items of which half fail", growth.failures, 2000, inf),
        ("participants", growth.participants, 200, inf),
        ("items added with an export", growth.additions, 200, inf),
        ("rows of 1 MiB", growth.large_rows, 50, 150),
        ("results of 1 MiB", growth.large_results, 50, 150),
    ):
        sizes = sized(size), 10 * sized(size)
        show_growth(what, sizes, *(_in_own_folder(case, folder, n) for n in sizes), most_mb)


def importing(folder, sized):
    """A worker of another participant goes on meanwhile, and must not time out."""
    from bench.growth import imports

    sizes = (size := sized(100_000, least=100)), 10 * size
    (small, short), (large, long) = (_in_own_folder(imports, folder, n) for n in sizes)
    show_growth("rows", sizes, small, large, 300)
    work = f"the worker's longest cycle{': MISSED' * (long == inf)}"
    show(work, f"at {size:,} rows", [long], [short], None)


def scale(folder, sized):
    """Each command is run once, as a whole process."""
    from bench.scale import commands_and_cycles

    sizes = (size := sized(100_000, least=2000)), 10 * size
    (small, _), (large, cycles) = (commands_and_cycles(folder, n) for n in sizes)
    for where, pairs in cycles.items():
        show(f"cycle at {sizes[1]:,} items, {where}", "1,000 items", *pairs, 1.5)
    show_growth("items", sizes, small, large, 500)


PARTS = {
    part.__name__: part
    for part in (
        claims,
        cycles,
        batches,
        running,
        postgresql,
        reading,
        metrics,
        opening,
        growth,
        importing,
        scale,
    )
}


def _in_own_folder(case, folder, size):
    (own := folder / f"{case.__name__}-{size}").mkdir()
    costs = case(own, size)
    shutil.rmtree(own)
    return costs


def _in_turns(folder, cycles_by_kind, processes):
    turns = [
        [
            cycle.seconds_per_cycle(kind(f"{tempfile.mkdtemp(dir=folder)}/data"), processes, count)
            for kind, count in cycles_by_kind.items()
        ]
        for _ in range(ROUNDS)
    ]
    return zip(*turns, strict=True)


def _duration(seconds):
    if seconds == inf:
        return "timed out"
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms")
    return f"{seconds * scale:.3g} {unit}"


def main():
    parser = argparse.ArgumentParser(prog="python dev.py bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--on", metavar="FOLDER", help="a folder on the disk to measure")
    parser.add_argument(
        "--size", type=float, default=1, metavar="X", help="multiply the counts, for a quick look"
    )
    args = parser.parse_args()

    def sized(count, least=2):
        return max(least, round(count * args.size))

    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    with tempfile.TemporaryDirectory(dir=args.on) as scratch:
        # Every module runs from bytecode, as it does once installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(
            f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
            f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}. "
            f"One disk sync takes {_duration(median(cycle.sync_seconds(scratch)))}."
        )
        for name in args.parts or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}\n")
            print("| Work | Beside | onetake | The other | Ratio | Target |\n" + "|---" * 6 + "|")
            (folder := Path(scratch, name)).mkdir()
            PARTS[name](folder, sized)


if __name__ == "__main__":
    main()
