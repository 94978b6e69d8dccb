"""`export=`: a folder of evidence that is kept in step, and carried between clones by git."""

import json
import shutil
import subprocess

import pytest

import onetake
from onetake import InputError, PoolComplete, Registry
from tests.support import cli, need, python
from tests.workers import play, rows, tree


def test_the_export_follows_each_start_and_end_and_its_summary_follows_closing(location, tmp_path):
    def statuses():
        return [json.loads(p.read_text())["status"] for p in (tmp_path / "out/attempts").iterdir()]

    with Registry(location, items=["a", "b"], export="out") as registry:
        attempt = registry.reserve("p")
        assert statuses() == ["running"]
        attempt.complete(1)
        assert statuses() == ["completed"]
        found = onetake.verify("out")
        assert (found.seal, len(found.notes)) == (registry.verify().seal, 1)
        registry.add(["c"])
        assert onetake.verify("out").seal == registry.verify().seal
    assert onetake.verify("out").notes == ()


def test_a_result_is_recorded_even_if_the_export_cannot_follow(location, tmp_path, capsys):
    registry = Registry(location, items=["a", "b"], export="out")
    attempt = registry.reserve("p")
    with open("out/events.jsonl", "a") as log:
        log.write("someone else's line\n")
    attempt.complete(1)
    assert "recorded, but the export was not refreshed" in capsys.readouterr().err
    with pytest.raises(InputError, match="lacks"):
        registry.reserve("p")
    assert rows(registry, "canonical") == [(True,)]
    with pytest.raises(InputError, match="lacks"):
        registry.close()


class Clone:
    def __init__(self, folder, site):
        self.folder, self.location = folder, site.location(f"{folder.name}-registry")

    def git(self, *words, check=True):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        command = ["git", *identity, "-c", "core.autocrlf=true", *words]
        return subprocess.run(command, cwd=self.folder, check=check, capture_output=True)

    def open(self):
        return Registry(self.location, items=["a", "b", "c"], export=self.folder / "evidence")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "play")

    def pull(self, other, **options):
        return self.git("pull", "--no-rebase", "--no-edit", other.folder, **options)


@pytest.fixture
def clones(tmp_path, site):
    """Two clones of a baseline in which one item has been played."""
    need(shutil.which("git"), "git")
    one, two = Clone(tmp_path / "one", site), Clone(tmp_path / "two", site)
    one.folder.mkdir()
    one.git("init")
    with one.open() as registry:
        play(registry, "human")
    one.commit()
    one.git("clone", ".", two.folder)
    return one, two


def test_two_clones_take_turns_on_one_baseline(clones):
    one, two = clones
    with two.open() as registry:  # a new registry
        play(registry, "human")
    two.commit()
    one.pull(two)
    options = ["--as", "human", "--export", one.folder / "evidence"]
    cli("run", one.location, *options, "--", *python("print(1)"))  # an older one
    one.commit()

    with two.open() as registry:  # one that is open during the pull
        two.pull(one)
        with pytest.raises(PoolComplete):
            registry.reserve("human")
        assert sorted(rows(registry, "item", "canonical")) == [(item, True) for item in "abc"]
    assert tree(one.folder / "evidence") == tree(two.folder / "evidence")
    assert two.git("status", "--porcelain").stdout == b""


def test_when_both_clones_played_neither_history_is_overwritten(clones):
    one, two = clones
    for clone in clones:
        with clone.open() as registry:
            play(registry, "human")
        clone.commit()
    seal = onetake.verify(one.location).seal

    assert one.pull(two, check=False).returncode == 1
    for why in ("git conflict", "diverged"):
        before = tree(one.folder / "evidence")
        with pytest.raises(InputError, match=why):
            one.open()
        assert tree(one.folder / "evidence") == before
        assert onetake.verify(one.location).seal == seal
        one.git("checkout", "--theirs", "evidence/events.jsonl", "evidence/summary.json")
