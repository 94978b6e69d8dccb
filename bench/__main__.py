"""Run onetake beside its peers, and print the results as Markdown, for docs/benchmark.md.

To add a section, write `bench/NAME.py` and put NAME in `SECTIONS`. The module has a `TITLE`, a
docstring that is printed as its method, and `rows(folder, sized)`, which yields rows of
`bench.table`. `folder` is empty, and `sized(count)` scales a count by `--size`.
"""

import argparse
import importlib
import os
import platform
import sqlite3
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import onetake
from bench import table
from bench.cycle import sync_seconds

SECTIONS = (
    "claims",
    "cycle",
    "running",
    "sealing",
    "postgresql",
    "reading",
    "opening",
    "viewer",
    "scale",
    "growth",
)


def main():
    parser = argparse.ArgumentParser(prog="python dev.py bench", description=__doc__.split("\n")[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--on", metavar="FOLDER", help="a folder on the disk to measure")
    parser.add_argument(
        "--size", type=float, default=1, metavar="X", help="multiply the counts, for a quick look"
    )
    args = parser.parse_args()

    def sized(count, least=2):
        return max(least, round(count * args.size))

    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}. There are {', '.join(SECTIONS)}.")
    sections = {
        name: importlib.import_module(f"bench.{name}") for name in args.sections or SECTIONS
    }
    # Every module runs from bytecode, as it does once installed.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=args.on) as scratch:
        print(
            f"Measured with onetake {onetake.__version__} on {platform.system()} "
            f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()},\n"
            f"SQLite {sqlite3.sqlite_version}. "
            f"A disk sync takes {table.duration(median(sync_seconds(scratch)))}."
        )
        for name, section in sections.items():
            began = time.perf_counter()
            print(f"\n## {section.TITLE}\n\n{section.__doc__.strip()}\n")
            (folder := Path(scratch, name)).mkdir()
            table.show(section.rows(folder, sized))
            print(f"{name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
