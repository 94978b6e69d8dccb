"""Development tasks. Needs only Python: the first run makes .venv and installs into it.

python dev.py demo        run the example benchmark: two runners, a kill, the recovery
python dev.py test ...    run the tests on every core (further arguments go to pytest: -n 0 for one)
python dev.py lowest ...  a few tests, on the lowest declared version of each dependency
python dev.py controls    break each guard in a copy, and see that a test notices
python dev.py soak ...    the crash, race and model tests at their full length
python dev.py bench ...   onetake beside its peers (further arguments choose sections)
python dev.py questions   test the example with a real model, in .venv-questions (over 1 GB)
python dev.py tools ...   test against Inspect and lm-eval, in .venv-tools (1 GB)
python dev.py lint        ruff, strict mypy for three platforms, and the import direction
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("ONETAKE_VENV", ROOT / ".venv")).absolute()
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
REQUIREMENTS = ROOT / "requirements"
WORKERS = str((os.cpu_count() or 1) + 1)  # many tests wait for a timeout, which leaves a core idle

# Each task: the requirements file that it needs, and its commands.
TASKS = {
    "demo": ("base", [[PYTHON, "examples/demo.py"]]),
    "test": ("dev", [[PYTHON, "-m", "pytest", "-n", WORKERS, "--dist", "worksteal"]]),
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

# Between them, these use every dependency.
DEPENDENCY_TESTS = [
    "tests/claims/test_claiming.py",
    "tests/cli/test_completion.py",
    "tests/cli/test_report.py",
    "tests/cli/test_run_terminal.py",
    "tests/ledger/test_lifecycle.py",
    "tests/runner/test_output_store.py::test_any_file_system_of_fsspecs_is_a_store",
    "tests/sources/test_arrow.py",
    "tests/sources/test_workbooks.py",
    "tests/stores/postgres/test_connecting.py",
    "tests/system/test_processes.py",
    "tests/viewer/test_serving.py::test_it_writes_nothing_and_ctrl_c_ends_it_quietly_while_a_page_waits",
    "tests/test_manual.py::test_the_commands_print_what_the_page_shows",
    "tests/test_manual.py::test_bash_completes_commands_flags_and_paths",
]


def run(command: list[str], scripts: Path = SCRIPTS) -> None:
    path = os.pathsep.join([str(scripts), os.environ.get("PATH", "")])
    status = subprocess.call(command, cwd=ROOT, env={**os.environ, "PATH": path})
    if status:
        sys.exit(status)


def install(group: str, folder: Path = VENV) -> None:
    """Bring a virtual environment up to date, unless nothing that decides it has changed."""
    inputs = [ROOT / "pyproject.toml", *sorted(REQUIREMENTS.iterdir())]
    wanted = hashlib.sha256(bytes(ROOT) + b"".join(p.read_bytes() for p in inputs)).hexdigest()
    stamp, scripts = folder / f"installed-{group}", folder / SCRIPTS.name
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {folder} ...", file=sys.stderr, flush=True)
    if not any(scripts.glob("pip*")):
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    python, requirements = str(scripts / "python"), str(REQUIREMENTS / f"{group}.txt")
    # Compiling every module takes longer than installing it, and few of them are ever imported.
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    run([*pip, "-r", requirements, "--editable", "."], scripts)
    stamp.write_text(wanted)


def lowest_versions() -> list[str]:
    """Each dependency in pyproject.toml, extras included, pinned to its lower bound."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    # The lowest Inspect and lm-eval are the pinned ones, which `tools` tests.
    extras = project["optional-dependencies"]
    groups = [project["dependencies"], *(extras[e] for e in extras.keys() - {"inspect", "lm-eval"})]
    declared = [requirement for group in groups for requirement in group]
    if unbounded := [each for each in declared if ">=" not in each.partition(";")[0]]:
        sys.exit(f"pyproject.toml gives no lowest version (>=) for {', '.join(unbounded)}.")
    return [requirement.replace(">=", "==", 1) for requirement in declared]


def run_on_lowest(arguments: tuple[str, ...]) -> None:
    """Run a few tests in a temporary environment, since .venv holds the newest versions."""
    pins = lowest_versions()
    tools = re.findall(r"(?m)^(?:pytest|hypothesis).*", (REQUIREMENTS / "test.txt").read_text())
    print("Installing", *pins, file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        scripts = Path(folder, SCRIPTS.name)
        python = str(scripts / "python")
        run([python, "-m", "pip", "install", "--quiet", *pins, *tools, "--editable", "."], scripts)
        run([python, "-m", "pytest", *DEPENDENCY_TESTS, *arguments], scripts)


def run_questions(arguments: tuple[str, ...]) -> None:
    """The example runs in an environment of its own, which keeps PyTorch out of .venv."""
    folder = VENV.with_name(f"{VENV.name}-questions")
    install("questions", folder)
    install("dev")
    os.environ["ONETAKE_TEST_MODEL_PYTHON"] = str(folder / SCRIPTS.name / "python")
    run([PYTHON, "-m", "pytest", "tests/examples/test_questions.py", *arguments])


def run_tools(arguments: tuple[str, ...]) -> None:
    folder = VENV.with_name(f"{VENV.name}-tools")
    install("tools", folder)
    scripts = folder / SCRIPTS.name
    run([str(scripts / "python"), "-m", "pytest", "tests/tools", *arguments], scripts)


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script may be started by any Python
        sys.exit("onetake needs Python 3.11 or later.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start thousands of interpreters
    elsewhere = {"lowest": run_on_lowest, "questions": run_questions, "tools": run_tools}
    if task in elsewhere:
        elsewhere[task](arguments)
        return
    if task not in TASKS:
        sys.exit(__doc__)
    group, commands = TASKS[task]
    install(group)
    if task != "test":
        os.environ["ONETAKE_TEST"] = "soak" if task == "soak" else "full"
    for command in commands:
        run([*command, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
