"""Rebuild AREA/bundles: for each judged trial, one text that holds all of its files.

python judge.py AREA [TRIAL...]
"""

import argparse
import shutil
import sys
from pathlib import Path

import onetake


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Bundle trials for a judge to read.")
    parser.add_argument("area", type=Path)
    parser.add_argument("trials", nargs="*", help="default: all of them")
    args = parser.parse_args(argv)
    known = sorted(tree.name for tree in args.area.glob("trials/*") if tree.is_dir())
    if not known or not set(args.trials) <= set(known):
        parser.error(f"the trials in {args.area} are: {', '.join(known) or 'none'}")
    trials = args.trials or known
    reads = [f"trials/{trial}" for trial in trials]
    try:
        with onetake.claim_area(args.area, "judge", reads=reads, writes=["bundles"]):
            rebuild(args.area, trials)
    except onetake.ClaimRefused as refusal:
        print(f"judge: {refusal}", file=sys.stderr)
        return 75 if isinstance(refusal, onetake.AreaHeld) else 74
    return 0


def rebuild(area: Path, trials: list[str]) -> None:
    bundles = area / "bundles"
    if bundles.exists():
        shutil.rmtree(bundles)
    bundles.mkdir()
    for trial in trials:
        tree = area / "trials" / trial
        files = sorted(path for path in tree.rglob("*") if path.is_file())
        parts = [f"== {f.relative_to(tree).as_posix()}\n{f.read_text('utf-8')}" for f in files]
        (bundles / f"{trial}.txt").write_text("\n".join(parts), "utf-8")
        print(f"bundled {trial}")


if __name__ == "__main__":
    sys.exit(main())
