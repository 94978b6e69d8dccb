"""Each step is a whole process, run once at each of two sizes, so these ratios are rough."""

import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf

import onetake
from bench import processes
from bench.cycle import PARTICIPANT
from bench.table import TEN_TIMES, duration, memory, ratio

TITLE = "Growth"

MIB = 1 << 20
LIMIT_S = 90

measured = partial(processes.measured, limit_s=LIMIT_S)


def rows(folder, sized):
    # A case takes an empty folder and a size, and returns the cost of each of its steps.
    for what, case, size, most_mb in (
        ("trials of one item", trials, 200, None),
        ("items of which half fail", failures, 400, None),
        ("judged answers", judged, 1000, None),
        ("participants", participants, 40, None),
        ("items added with an export", additions, 40, None),
        ("rows of 1 MiB", large_rows, 15, 150),
        ("results of 1 MiB", large_results, 15, 150),
    ):
        sizes = sized(size), 10 * sized(size)
        yield from _grown(what, sizes, *(_in_own_folder(case, folder, n) for n in sizes), most_mb)
    sizes = (size := sized(2000, least=100)), 10 * size
    (small, _), (large, longest) = (_in_own_folder(imports, folder, n) for n in sizes)
    yield from _grown("rows", sizes, small, large, 300)
    yield {"Work": "A worker's longest cycle during `import`", "Time": duration(longest)}


def _grown(what, sizes, small, large, most_mb):
    for step, (seconds, megabytes) in large.items():
        work, beside = f"{step}, {sizes[1]:,} {what}", f"{sizes[0]:,}"
        row = ratio(work, beside, [seconds], [small[step].seconds], TEN_TIMES)
        yield row | {"Memory": memory(megabytes, most_mb)}


def _in_own_folder(case, folder, size):
    (own := folder / f"{case.__name__}-{size}").mkdir()
    costs = case(own, size)
    shutil.rmtree(own)
    return costs


def trials(folder, size):
    options = ["--repeat", size, "-j", 2, "--score", "none", "--export", folder / "export"]
    run = ["run", folder / "results", "--items", _ids(folder, 1), *options, "--", "true"]
    return {"`run --export`": measured(*run)}


def failures(folder, size):
    code = """
with onetake.Registry(folder / "results", items=map(str, range(size))) as registry:
    done = registry.run(lambda attempt: 1 / (int(attempt.item.id) % 2), jobs=2, max_errors=0)
assert done.completed + done.failed == size and done.failed >= size // 2
"""
    return {"`run`": _program(code, folder, size)}


def judged(folder, size):
    code = """
with onetake.Registry(folder / "results", items=map(str, range(size + 1))) as registry:
    assert registry.run(str, limit=LIMIT, jobs=16, scorers={"judge": bool}).judged == LIMIT
"""
    steps = {"`run(scorers=)`": "size", "Then `run(limit=1, scorers=)`": "1"}
    return {step: _program(code.replace("LIMIT", n), folder, size) for step, n in steps.items()}


def participants(folder, size):
    code = """
with onetake.Registry(folder / "results", items=map(str, range(10))) as registry:
    for number in range(size):
        registry.run(lambda attempt: hash((number, attempt.item.id)) % 2, f"p{number}", jobs=10)
"""
    results = folder / "results"
    return {
        "a `run` each": _program(code, folder, size),
        "`status`": measured("status", results),
        "`verify`": measured("verify", results),
        "`export`": measured("export", results, folder / "export"),
        "`report`": measured("report", results, "-o", folder / "report.html"),
    }


def additions(folder, size):
    code = """
with onetake.Registry(folder / "results", items=["first"], export=folder / "export") as registry:
    for number in range(size):
        registry.add([str(number)])
        registry.reserve().complete(1)
"""
    return {"`add` and a cycle each": _program(code, folder, size)}


def large_rows(folder, size):
    with open(rows := folder / "rows.jsonl", "w") as file:
        for number in range(size):
            print(json.dumps({"id": str(number), "text": "x" * MIB}), file=file)
    return _read_after({"`init`": measured("init", folder / "results", "--items", rows)}, folder)


def large_results(folder, size):
    with onetake.Registry(folder / "results", items=map(str, range(size))) as registry:
        registry.run(lambda attempt: {"score": 1, "text": "x" * MIB})
    return _read_after({}, folder)


def imports(folder, size):
    """The costs of importing twice and of reading that, and a worker's longest cycle meanwhile."""
    results, source = folder / "results", folder / "rows.csv"
    source.write_text("id,score\n" + "".join(f"item-{n},{n % 2}\n" for n in range(size)))
    processes.measured("init", results, "--items", _ids(folder, size))
    done = threading.Event()

    def longest_cycle():
        longest = 0
        while not done.wait(0.25):
            began = time.perf_counter()
            try:
                registry.reserve(PARTICIPANT).complete(1)
            except onetake.StorageError:
                return inf
            longest = max(longest, time.perf_counter() - began)
        return longest

    with onetake.Registry(results) as registry, ThreadPoolExecutor() as threads:
        registry.reserve(PARTICIPANT).complete(1)  # ranks the pool
        worker = threads.submit(longest_cycle)
        try:
            steps = ("`import`", "`import` again")
            costs = {step: processes.measured("import", results, source) for step in steps}
        finally:
            done.set()
    costs["`log --json`"] = measured("log", results, "--json")
    return _read_after(costs, folder), worker.result()


def _ids(folder, count):
    (ids := folder / "ids.txt").write_text("".join(f"item-{n}\n" for n in range(count)))
    return ids


def _program(code, folder, size):
    start = (
        "import pathlib, sys, onetake\nfolder, size = pathlib.Path(sys.argv[1]), int(sys.argv[2])"
    )
    return processes.cost_of_python("-c", start + code, folder, size, limit_s=LIMIT_S)


def _read_after(costs, folder):
    return costs | {
        f"`{name}`": measured(name, folder / "results") for name in ("status", "verify")
    }
