"""Rebuild AREA/findings: the lines of each trial's solution that deserve a second look.

python security.py AREA
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

import onetake

RISKY = re.compile(r"\b(eval|exec|os\.system|pickle\.loads?)\(|shell=True")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="List risky calls in the trials' solutions.")
    parser.add_argument("area", type=Path)
    area = parser.parse_args(argv).area
    if not (area / "trials").is_dir():
        parser.error(f"{area} has no trials folder")
    try:
        with onetake.claim_area(area, "security", reads=["trials"], writes=["findings"]):
            rebuild(area)
    except onetake.ClaimRefused as refusal:
        print(f"security: {refusal}", file=sys.stderr)
        return 75 if isinstance(refusal, onetake.AreaHeld) else 74
    return 0


def rebuild(area: Path) -> None:
    findings = area / "findings"
    if findings.exists():
        shutil.rmtree(findings)
    findings.mkdir()
    for solution in sorted(area.glob("trials/*/solution.py")):
        lines = enumerate(solution.read_text("utf-8").splitlines(), start=1)
        risky = [f"{number}: {line.strip()}\n" for number, line in lines if RISKY.search(line)]
        (findings / f"{solution.parent.name}.txt").write_text("".join(risky), "utf-8")
        print(f"checked {solution.parent.name}: {len(risky)} to look at")


if __name__ == "__main__":
    sys.exit(main())
