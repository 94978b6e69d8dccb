"""Development tasks. Needs only Python: the first run makes .venv and installs into it.

python dev.py demo        run the example benchmark: two runners, a kill, the recovery
python dev.py test ...    run the tests (further arguments go to pytest)
python dev.py controls    break each guard in a copy, and see that a test notices
python dev.py soak ...    the crash, race and model tests at their full length
python dev.py bench ...   onetake beside its peers (further arguments choose parts)
python dev.py lint        ruff, strict mypy for three platforms, and the import direction
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("ONETAKE_VENV", ROOT / ".venv")).absolute()
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
REQUIREMENTS = ROOT / "requirements"

# Each task: the requirements file that it needs, and its commands.
TASKS = {
    "demo": ("base", [[PYTHON, "examples/demo.py"]]),
    "test": ("dev", [[PYTHON, "-m", "pytest"]]),
    "controls": ("dev", [[PYTHON, "-m", "tests.controls"]]),
    "soak": ("dev", [[PYTHON, "-m", "pytest", "-m", "soak", "--timeout=0", "--durations=10"]]),
    "bench": ("bench", [[PYTHON, "-m", "bench"]]),
    "lint": (
        "dev",
        [
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            *([PYTHON, "-m", "mypy", "--platform", name] for name in ("linux", "darwin", "win32")),
            [str(SCRIPTS / "lint-imports")],
        ],
    ),
}


def run(command: list[str]) -> None:
    path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
    status = subprocess.call(command, cwd=ROOT, env={**os.environ, "PATH": path})
    if status:
        sys.exit(status)


def install(group: str) -> None:
    """Bring the virtual environment up to date, unless nothing that decides it has changed."""
    inputs = [ROOT / "pyproject.toml", *sorted(REQUIREMENTS.iterdir())]
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(p.read_bytes() for p in inputs)).hexdigest()
    stamp = VENV / f"installed-{group}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV} ...", file=sys.stderr, flush=True)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    requirements = str(REQUIREMENTS / f"{group}.txt")
    run([PYTHON, "-m", "pip", "install", "--quiet", "-r", requirements, "--editable", "."])
    stamp.write_text(wanted)


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script may be started by any Python
        sys.exit("onetake needs Python 3.11 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    group, commands = TASKS[task]
    install(group)
    if task == "soak":
        os.environ["ONETAKE_SOAK"] = "1"
    for command in commands:
        run([*command, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
