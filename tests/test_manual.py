"""The manual's commands are run, its links followed, and its references checked."""

import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

import onetake
from onetake.cli import COMMANDS, build_parser, parse
from tests.support.processes import ONETAKE, ROOT, WINDOWS, cli, need

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """Run a page's sessions. `...` in the output that it shows stands for anything."""
    steps = re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]
    assert steps
    for line, _, shown in (step.partition("\n") for step in steps):
        status = re.search(r"# exits (\d+)$", line)
        program, *words = shlex.split(line, comments=True)
        assert program == "onetake"
        words = [sys.executable if word == "python" else word for word in words]
        done = cli(*words, status=int(status[1]) if status else 0, cwd=folder)
        printed = re.sub(r'"[^"]*python[^"]*",', '"python",', done.stderr + done.stdout)
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.search(pattern, printed, flags=re.DOTALL), f"$ {line}\n{printed}"


def run(code, folder=None):
    return subprocess.check_output([sys.executable, "-c", code], text=True, cwd=folder)


@pytest.fixture
def puzzles(tmp_path):
    """Where the guides' examples run."""
    return shutil.copytree(ROOT / "examples", tmp_path / "examples") / "puzzles"


def test_the_manual_is_short_enough_to_finish():
    assert len(MANUAL.split()) <= 27_000


def test_each_guide_begins_with_code():
    index = PAGES[0].read_text("utf-8").partition("## Guides")[2].partition("## Reference")[0]
    guides = re.findall(r"\((docs/\w+\.md)\)", index)
    assert "docs/tutorial.md" in guides
    for guide in guides:
        before, fence, _ = (ROOT / guide).read_text("utf-8").partition("```")
        assert fence, guide
        assert len(before.split()) <= 70, guide


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tutorial.md", "docs/running.md", "docs/sources.md"]
)
def test_the_commands_print_what_the_page_shows(page, puzzles):
    follow(page, puzzles)


def test_the_guide_to_deciding_prints_what_it_shows(tmp_path):
    (code,) = blocks("docs/deciding.md", "python")
    run(code)
    follow("docs/deciding.md", tmp_path)


def test_the_readmes_evaluation_ends_in_its_verdict_and_two_guides_go_on_from_it(tmp_path):
    (code,) = blocks("README.md", "python")
    assert [run(code)] == blocks("README.md", "text")
    follow("docs/evidence.md", tmp_path)
    follow("docs/looking.md", tmp_path)
    pytest.importorskip("pandas")
    (frame,) = blocks("docs/looking.md", "python")
    assert re.search(r"large +0.90\nsmall +0.67", run(frame))


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("docs/claims.md", ["rebuilding\njudge is already running"]),
        ("docs/functions.md", ["2 []", "1 0 1 stopped", "c 2; a 1; a 2;"]),
        ("docs/importing.md", ["2\n"]),
        ("docs/metrics.md", ["0.25"]),
        ("docs/outputs.md", ["True"]),
        ("docs/scoring.md", ["'4': 1.0", "4.0"]),
    ],
)
def test_the_python_examples_run(page, printed):
    for code, expected in zip(blocks(page, "python"), printed, strict=True):
        assert expected in run(code)


def test_the_guide_to_clones_publishes_a_result(puzzles, tmp_path):
    need(shutil.which("git"), "git")
    for line in (
        "init --bare ../remote.git",
        "init --initial-branch main",
        "config user.name Ada",
        "config user.email ada@example.org",
        "remote add origin ../remote.git",
        "add .",
        "commit --message start",
        "push --set-upstream origin main",
    ):
        subprocess.run(["git", *line.split()], cwd=puzzles, check=True, capture_output=True)
    follow("docs/clones.md", puzzles)
    subprocess.run(["git", "clone", "-b", "main", puzzles.parent / "remote.git", "bob"], check=True)
    with onetake.open_export(tmp_path / "bob" / "evidence") as evidence:
        assert [each.status for each in evidence.history()] == ["completed"]


def test_the_command_for_a_cluster_completes_the_pool(puzzles, location):
    words = shlex.split(blocks("docs/postgresql.md", "sh")[0].replace("\\\n", ""))
    words = [sys.executable if word == "python" else word for word in words]
    assert "20/20 items completed" in cli("run", location, *words[3:], cwd=puzzles).stdout


def test_the_guide_to_pytest_records_a_suite(tmp_path):
    (line,) = blocks("docs/pytest.md", "sh")
    (tmp_path / "test_model.py").write_text("def test_answer(): assert 2 + 2 == 4")
    subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
    with onetake.Registry("results") as registry:
        assert [each.score for each in registry.history("model-a")] == [1]


def test_the_evaluation_recipe_keeps_its_answers_when_its_scorer_fails():
    recipe = blocks("docs/scoring.md", "python")[0]
    faulty = recipe.replace('data["answer"]', 'data["typo"]').replace(
        '"retries": 3', '"retries": 0'
    )
    subprocess.run([sys.executable, "-c", faulty], capture_output=True)
    subprocess.run([sys.executable, "-c", recipe], check=True)
    with onetake.Registry("evaluation") as registry:
        assert [each.status for each in registry.history()] == ["completed"] * 4
        assert [each.status for each in registry.judgements()] == ["error"] * 4 + ["completed"] * 4


def test_the_gpu_recipe_gives_each_command_a_gpu_that_nobody_else_has(tmp_path):
    (recipe,) = (each for each in blocks("docs/claims.md", "sh") if "--slot-env" in each)
    (tmp_path / "questions.jsonl").write_text("".join(f'{{"id": {n}}}\n' for n in range(8)))
    (tmp_path / "evaluate.py").write_text(
        "import os\nos.mkdir(gpu := os.environ['CUDA_VISIBLE_DEVICES'])\nos.rmdir(gpu)\nprint(gpu)"
    )
    names = {"onetake": ONETAKE, "python": [sys.executable], "/srv/gpus": ["gpus"]}
    words = shlex.split(recipe.replace("\\\n", ""))[1:]
    with onetake.claim_area("gpus", "gpu", slots=4), onetake.claim_area("gpus", "gpu", slots=4):
        cli(*(part for word in words for part in names.get(word, [word])))
    with onetake.Registry("results") as registry:
        assert [each.score in (2, 3) for each in registry.history()] == [True] * 8


def test_every_command_line_in_the_manual_and_in_the_help_parses():
    scripts = [block for page in PAGES for block in blocks(page, "sh")]
    scripts += [command.epilog for command in commands().values()]
    lines = re.findall(r"(?<![\w(/.-])onetake ([a-z]+ .*)", "\n".join(scripts).replace("\\\n", ""))
    assert len(lines) > len(COMMANDS)
    for line in lines:
        if "[" not in line:  # not a synopsis
            words = shlex.split(re.sub(r'"\$\w+"', "1", line.partition(" > ")[0]), comments=True)
            assert parse(words).handler, line


def commands():
    return build_parser()._subparsers._group_actions[0].choices


def test_every_command_has_an_example_and_the_manual_has_every_flag_and_name():
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    for name, command in commands().items():
        assert f"onetake {name}" in command.format_help().partition("example:")[2]
        assert f"`onetake {name} " in reference
        flags = {flag for action in command._actions for flag in action.option_strings}
        assert flags - set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", MANUAL)) <= {"-h"}, name
    api = (ROOT / "docs" / "api.md").read_text("utf-8")
    for name in (*onetake.__all__, *(n for n in dir(onetake.Registry) if n[0] != "_")):
        assert re.search(rf"`(await )?{name}\b", api), name


def test_every_link_leads_somewhere():
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), flags=re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_the_readme_leads_to_every_page_and_names_every_extra():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert [name for name in project["optional-dependencies"] if f"`{name}`" not in readme] == []


def test_the_steps_that_rebuild_a_database_keep_its_judgements(tmp_path):
    (steps,) = blocks("docs/registry.md", "text")
    (header,) = re.findall(r'mended/registry.db "(.*)"', steps)
    with onetake.Registry(tmp_path / "results", items=["one"]) as registry:
        registry.run(lambda attempt: "answer", scorers={"exact": lambda answer: 1})
    (tmp_path / "mended").mkdir()
    with (
        closing(sqlite3.connect(tmp_path / "results" / "registry.db")) as old,
        closing(sqlite3.connect(tmp_path / "mended" / "registry.db")) as new,
    ):
        new.executescript("\n".join([*old.iterdump(), header]))
    assert onetake.verify(tmp_path / "mended").ok


def test_every_test_that_the_manual_names_exists():
    suite = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", MANUAL)
    assert named
    assert [name for name in named if f"def {name}(" not in suite] == []


@pytest.mark.skipif(WINDOWS, reason="Windows has no bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ret", "retire"), ("run results --max-e", "--max-errors"), ("verify evi", "evidence")],
)
def test_bash_completes_commands_flags_and_paths(tmp_path, typed, offered):
    need(shutil.which("bash"), "bash")
    (tmp_path / "evidence").mkdir()
    script = f"""eval "$({shlex.join(ONETAKE)} completion bash)"
        COMP_WORDS=(onetake {typed}); COMP_CWORD={len(typed.split())}
        _shtab_onetake 2>/dev/null; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [offered]
