"""Rebuild AREA/scores from each trial's test log.

    python score.py AREA [--rescore TRIAL]

`--rescore` clears the grade kept in that trial's own tree, in `graded/`, and works it out
again, so it must not happen while another tool reads the tree.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import onetake


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Score trials by the share of tests that passed.")
    parser.add_argument("area", type=Path)
    parser.add_argument("--rescore", metavar="TRIAL", help="grade this trial again, in its tree")
    args = parser.parse_args(argv)
    trials = sorted(tree.name for tree in args.area.glob("trials/*") if tree.is_dir())
    if not trials or args.rescore not in (None, *trials):
        parser.error(f"the trials in {args.area} are: {', '.join(trials) or 'none'}")
    writes = ["scores", f"trials/{args.rescore}"] if args.rescore else ["scores"]
    try:
        with onetake.claim_area(args.area, "score", reads=["trials"], writes=writes):
            if args.rescore:
                regrade(args.area / "trials" / args.rescore)
            rebuild(args.area, trials)
    except onetake.ClaimRefused as refusal:
        print(f"score: {refusal}", file=sys.stderr)
        return 75 if isinstance(refusal, onetake.AreaHeld) else 74
    return 0


def grade(tree: Path) -> str:
    outcomes = [line.split()[0] for line in (tree / "tests.txt").read_text("utf-8").splitlines()]
    return json.dumps({"passed": outcomes.count("PASS"), "of": len(outcomes)})


def regrade(tree: Path) -> None:
    graded = tree / "graded"
    if graded.exists():
        shutil.rmtree(graded)
    graded.mkdir()
    (graded / "grade.json").write_text(grade(tree), "utf-8")


def rebuild(area: Path, trials: list[str]) -> None:
    scores = area / "scores"
    if scores.exists():
        shutil.rmtree(scores)
    scores.mkdir()
    for trial in trials:
        kept = area / "trials" / trial / "graded" / "grade.json"
        result = kept.read_text("utf-8") if kept.exists() else grade(area / "trials" / trial)
        (scores / f"{trial}.json").write_text(result, "utf-8")
        print(f"scored {trial}: {result}")


if __name__ == "__main__":
    sys.exit(main())
