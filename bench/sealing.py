"""A command that leaves one sparse file, and `fetch` from a store in a folder. Whole processes."""

import shutil
import sys

from bench.processes import measured
from bench.table import duration, memory

TITLE = "Sealing a large output"

_WRITE = "import sys; open(sys.argv[1] + '/large', 'wb').truncate(int(sys.argv[2])); print(1)"


def rows(folder, sized):
    megabytes, results, ids = sized(2000), folder / "results", folder / "ids.txt"
    ids.write_text("a\n")
    (script := folder / "write.py").write_text(_WRITE)
    command = [sys.executable, script, "{dir}", str(megabytes * 10**6)]
    options = ["--items", ids, "--store", folder / "store"]
    yield _row(f"`run --store`, {megabytes:,} MB", "run", results, *options, "--", *command)
    shutil.rmtree(results / "output")
    yield _row("`fetch`", "fetch", results, "a", "-o", folder / "copy")
    for name in ("store", "copy"):
        shutil.rmtree(folder / name)


def _row(work, *arguments):
    seconds, megabytes = measured(*arguments)
    return {"Work": work, "Time": duration(seconds), "Memory": memory(megabytes, 150)}
