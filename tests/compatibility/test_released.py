"""This code beside the released commit, which `python dev.py released` puts in ONETAKE_RELEASED."""

import json
import os
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support import cli, json_lines, python
from tests.workers import HOLDER, kinds, play, tree

STORE = """
    import sys, onetake
    assert not hasattr(onetake.Registry, "upgrade"), "this is not the release"
    with onetake.Registry(sys.argv[1], items=["a", "b", "c", "\\xe9"], export="out") as registry:
        registry.reserve("p", item="a", config={"rules": 1}).fail("by chance")
        registry.run(lambda attempt: {"score": attempt.number / 8}, "p", repeat=2, jobs=2)
        registry.replay("p", item="a").complete(1)
        next(registry.reserve_each("p", repeat=3, config={"rules": 2}, allow_change=True)).fail("x")
        registry.reserve("q", item="b").abort("enough")
        registry.import_results([{"id": "a", "score": 1}, {"id": "a", "score": 0}], participant="q")
        registry.add(["d"])
        registry.retire("c", "faulty")
        print(registry.verify().seal)
"""
CLAIM = """
    import sys, onetake
    with onetake.claim_area("area", "judge", writes=["bundles"]):
        input("held\\n")
"""


@pytest.fixture
def release():
    """The environment in which a process runs the released code."""
    if not (folder := os.environ.get("ONETAKE_RELEASED")):
        pytest.skip("needs the released commit: python dev.py released")
    return os.environ | {"PYTHONPATH": str(Path(folder, "src"))}


@pytest.fixture
def seal(release, location, spawn):
    """Of the registry and the export, `out`, that the release has just made."""
    return spawn(python(STORE, location), env=release).finish()[0].strip()


def test_what_the_release_stored_opens_whole_and_the_two_work_on_it_in_turns(
    release, location, seal
):
    assert onetake.verify("out").seal == seal
    log = json_lines(cli("log", location, "--json", env=release).stdout)
    with Registry(location) as registry:
        assert registry.verify().seal == seal
        for record, line in zip(registry.history(), log, strict=True):
            assert record.to_dict().items() >= line.items()
        registry.export("again")
    assert tree(Path("again")) == tree(Path("out"))
    with Registry(location, export="out") as registry:
        assert registry.run(lambda _: 1, "q", jobs=4).completed == 3
    for place in (location, "out"):
        cli("verify", place, "--seal", seal, env=release)


def test_the_release_deals_and_checks_items_that_were_added_from_a_manifest(
    release, location, seal
):
    for name in "xy":
        Path(name).write_bytes(b"1")
    with Registry(location, export="out") as registry:
        registry.add([{"id": name, "file": name, "n": 2} for name in "xy"], path_field="file")
    Path("y").write_bytes(b"5")
    code = "import sys; print(int(open(sys.argv[1]).read()) + int(sys.argv[2]))"
    run = ["run", location, "--as", "r", "--export", "out", "--item"]
    command = ["--", *python(code, "{path}", "{data.n}")]
    cli(*run, "x", *command, env=release)
    assert "has changed" in cli(*run, "y", *command, env=release, status=None).stderr
    cli("verify", "out", "--seal", seal, env=release)
    with Registry(location) as registry:
        assert [(a.item, a.score) for a in registry.history("r", status="completed")] == [("x", 3)]


def test_the_release_refuses_an_upgraded_registry_and_export_by_name(release, location, seal):
    cli("upgrade", location, "--export", "out")
    after = tree(Path("out"))
    run = ["run", location, "--", *python("print(1)")]
    for command in (["status", location], run, ["verify", "out"]):
        refusal = cli(*command, env=release, status=None)
        assert refusal.returncode
        said = refusal.stdout + refusal.stderr
        assert "format version 2" in said or "upgraded-to-format-2" in said
    assert tree(Path("out")) == after
    assert onetake.verify(location, seal=seal).seal == onetake.verify("out", seal=seal).seal
    assert json.loads(after["summary.json"])["format"] == 2


def test_the_release_refuses_a_new_registry_by_name(release, location, registry):
    assert "format version 2" in cli("status", location, env=release, status=None).stderr


def test_a_worker_of_the_release_keeps_its_item_and_holds_off_an_upgrade(
    release, location, seal, spawn
):
    worker = spawn(python(HOLDER, location, "q", "b"), env=release)
    assert worker.hear() == "b"
    with Registry(location) as registry:
        with pytest.raises(onetake.PoolBusy, match="reserved"):
            registry.reserve("q", item="b")
        with pytest.raises(onetake.PoolBusy, match="older onetake"):
            registry.upgrade()
        worker.crash()
    cli("upgrade", location)
    with Registry(location) as registry:
        assert play(registry, "q", item="b").number == 3
        assert kinds(registry).count("abandoned") == 1
        assert registry.verify(seal).problems == ()


def test_a_handle_of_the_release_that_was_open_before_an_upgrade_does_no_harm(
    release, location, seal, spawn
):
    code = """
        import contextlib, sys, onetake
        with contextlib.suppress(onetake.OnetakeError), onetake.Registry(sys.argv[1]) as registry:
            input("open\\n")
            registry.reserve("q", item="b").complete(1)
    """
    idle = spawn(python(code, location), env=release)
    assert idle.hear() == "open"
    cli("upgrade", location)
    idle.say()
    idle.finish()
    assert onetake.verify(location, seal=seal).problems == ()


@pytest.mark.parametrize("holder", ["the release", "this code"])
def test_the_two_exclude_each_others_claims_and_take_over_after_a_kill(release, spawn, holder):
    first, second = (release, None) if holder == "the release" else (None, release)
    child = spawn(python(CLAIM), env=first)
    assert child.hear() == "held"
    nothing = ["--", *python("pass")]
    for wish in (["--tool", "judge"], ["--tool", "other", "--reads", "bundles"]):
        assert "judge" in cli("hold", "area", *wish, *nothing, env=second, status=75).stderr
    cli("hold", "area", "--tool", "other", *nothing, env=second)
    child.crash()
    cli("hold", "area", "--tool", "judge", *nothing, env=second)


@pytest.mark.parametrize("has_anchors", [True, False])
def test_the_release_is_kept_out_until_the_last_slot_is_free(release, monkeypatch, has_anchors):
    if not has_anchors:  # as on macOS, on Windows, and from another machine
        monkeypatch.setattr("onetake.claims.slots.HAS_ANCHORS", False)
        monkeypatch.setattr("onetake.claims.claim.HeldLocks.take_anchors", lambda _: None)
    old = ["hold", "area", "--tool", "judge", "--", *python("pass")]
    claims = [onetake.claim_area("area", "judge", slots=2) for _ in range(2)]
    seen = json.loads(cli("who", "area", "--json", env=release).stdout)
    assert [each["tool"] for each in seen if each["state"] == "live"] == ["judge@0", "judge@1"]
    for claim in claims:
        assert cli(*old, env=release, status=None).returncode in (74, 75)
        claim.release()
    cli(*old, env=release)


def test_a_claim_of_the_release_keeps_out_every_slot_and_is_waited_for(release, spawn):
    child = spawn(python(CLAIM), env=release)
    assert child.hear() == "held"
    with pytest.raises(onetake.AreaHeld, match="held by pid"):
        onetake.claim_area("area", "judge", slots=2, wait=0.01)
    child.say()
    onetake.claim_area("area", "judge", slots=2, wait=60).release()
