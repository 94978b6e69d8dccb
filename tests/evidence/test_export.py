import json
import os
import re
import shutil
from pathlib import Path

import pytest

import onetake
from onetake import InputError, Registry
from onetake.evidence.folder import folder_at
from tests.support.processes import cli, python
from tests.support.workers import play, play_all, rows, tree


def convert_line_ends(folder):
    for name, data in tree(folder).items():
        (folder / name).write_bytes(data.replace(b"\n", b"\r\n"))


def test_export_restore_export_gives_the_same_bytes_and_work_goes_on(eventful, site, tmp_path):
    seal = eventful.export("one").seal
    assert onetake.restore("one", site.location("copy")).seal == seal
    with Registry(site.location("copy")) as copy:
        copy.export("two")
        assert tree(tmp_path / "one") == tree(tmp_path / "two")
        assert copy.history() == eventful.history()
        assert copy.verify(seal).ok

        with pytest.raises(InputError, match="another config"):
            copy.reserve("p", config={"m": 1})
        eventful.close()
        assert play(copy, item="B/é", config={"m": 2}).canonical
        assert play_all(copy, "q", repeat=2) == []
        assert copy.verify(seal).ok


def test_an_export_holds_plain_text_of_the_documented_shape(eventful, tmp_path):
    eventful.export("out")
    files = tree(tmp_path / "out")
    attempts = [json.loads(files.pop(name)) for name in list(files) if name.startswith("attempts/")]
    assert sorted(files) == [".gitattributes", "events.jsonl", "pool.jsonl", "summary.json"]
    assert sorted(attempts, key=lambda a: a["position"]) == [
        a.to_dict() for a in eventful.history()
    ]
    stored = json.loads(files["summary.json"])["participants"][0]
    printed = eventful.summary("p").to_dict()
    assert stored == {key: printed[key] for key in stored}
    assert {"attempts", "items", "condition_changes"} <= stored.keys()
    assert b"\n* -text\n" in files[".gitattributes"]


def test_exporting_step_by_step_equals_exporting_once_and_rewrites_nothing(registry, tmp_path):
    play(registry)
    registry.export("steps")
    (first,) = (tmp_path / "steps/attempts").iterdir()
    os.utime(first, (1, 1))
    running = registry.reserve("p")
    assert registry.export("steps").new_events == 1
    running.complete(2)
    registry.add(["d"])
    registry.export("steps")
    registry.export("once")
    assert tree(tmp_path / "steps") == tree(tmp_path / "once")
    assert first.stat().st_mtime == 1


def test_awkward_ids_get_distinct_files_inside_the_folder(location, tmp_path):
    ids = [
        "../x",
        "..",
        "a/b",
        "a\\b",
        "a b",
        "CON",
        "nul.txt",
        "A",
        "a",
        "日本",
        "x" * 1024,
        "a:b",
    ]
    with Registry(location, items=ids) as registry:
        play_all(registry, "../aux")
        registry.export("out")
    names = [name.lower() for name in os.listdir("out/attempts")]
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9-]{1,100}\.json", name) for name in names)
    assert onetake.verify("out").ok


def test_an_export_with_converted_line_ends_verifies_restores_and_grows(eventful, site, tmp_path):
    seal = eventful.export("out").seal
    convert_line_ends(tmp_path / "out")
    assert onetake.verify("out").seal == seal
    assert onetake.restore("out", site.location("copy")).seal == seal
    play(eventful, "r")
    eventful.export("out")
    assert onetake.verify("out", seal=seal).ok


@pytest.mark.parametrize("name", ["events.jsonl", "pool.jsonl", "summary.json"])
def test_the_next_export_mends_one_that_was_cut_off(eventful, tmp_path, name):
    eventful.export("out")
    whole = tree(tmp_path / "out")
    for size in (len(whole[name]) - 1, len(whole[name]) - 9, len(whole[name]) // 2, 3, 0):
        os.truncate(tmp_path / "out" / name, size)
        assert onetake.verify("out").ok == (size == len(whole[name]) - 1)
        eventful.export("out")
        assert tree(tmp_path / "out") == whole


def test_a_folder_with_history_that_the_registry_lacks_is_refused_untouched(
    registry, site, tmp_path
):
    play(registry)
    registry.export("old")
    for name in ("behind", "diverged"):
        onetake.restore("old", site.location(name))
    play(registry)
    registry.export("out")
    before = tree(tmp_path / "out")
    with Registry(site.location("diverged")) as diverged:
        play(diverged)
    Registry(site.location("stranger"), items=["a", "b", "c"]).close()

    for name, why in [("behind", "later"), ("diverged", "diverged"), ("stranger", "another")]:
        with Registry(site.location(name)) as other, pytest.raises(InputError, match=why):
            other.export("out")
    with pytest.raises(InputError, match="diverged"):
        onetake.restore("out", site.location("diverged"))
    assert tree(tmp_path / "out") == before
    assert onetake.restore("out", site.location("behind")).new_events == 2
    assert onetake.restore("old", site.location("behind")).new_events == 0


def test_attempt_files_are_history_even_when_the_events_are_gone(registry, site, tmp_path):
    play(registry)
    registry.export("out")
    (tmp_path / "out/events.jsonl").write_bytes(b"")
    with (
        Registry(site.location("other"), items=["a", "b", "c"]) as other,
        pytest.raises(InputError, match="unknown attempts"),
    ):
        other.export("out")


def test_a_folder_in_other_use_is_refused(registry, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/summary.json").write_text("{}")
    with pytest.raises(InputError, match="folder of its own"):
        registry.export("theirs")
    assert tree(tmp_path / "theirs") == {"summary.json": b"{}"}


def test_a_damaged_export_is_restored_only_from_its_events_and_only_on_request(
    eventful, site, tmp_path
):
    seal = eventful.export("out").seal
    next((tmp_path / "out/attempts").iterdir()).unlink()
    copy = site.location("copy")
    assert "--from-events" in cli("restore", "out", copy, status=2).stderr
    assert "no registry" in cli("status", copy, status=2).stderr
    assert seal in cli("restore", "out", copy, "--from-events").stdout


def test_two_exporters_and_a_verifier_are_safe_beside_workers(location, spawn, tmp_path):
    with Registry(location, items=map(str, range(120))) as registry:
        registry.export("out")
        worker = "for a in onetake.Registry(sys.argv[1]).reserve_each('p'): a.complete(1)"
        exporter = (
            "r = onetake.Registry(sys.argv[1])\n"
            "while r.summary('p').remaining:\n"
            "    r.export('out')\n"
            "    assert onetake.verify('out').ok and r.verify().ok\n"
            "r.export('out')"
        )
        codes = (exporter, exporter, worker, worker)
        for child in [spawn(python(f"import sys, onetake\n{code}", location)) for code in codes]:
            child.finish()
        registry.export("once")
        assert rows(registry, "canonical") == [(True,)] * 120
    assert tree(tmp_path / "out") == tree(tmp_path / "once")


@pytest.mark.parametrize("name", ["pool.jsonl", "events.jsonl"])
def test_a_users_own_one_line_file_is_not_taken_for_a_torn_export(registry, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text('{"id": "a"}')
    with pytest.raises(InputError, match="holds other things"):
        registry.export("mine")
    assert tree(tmp_path / "mine") == {name: b'{"id": "a"}'}


def test_a_result_that_only_an_attempts_file_holds_is_not_overwritten(registry, site, tmp_path):
    attempt = registry.reserve("p")
    registry.export("early")
    attempt.complete(7)
    registry.export("late")
    shutil.copytree("late/attempts", "early/attempts", dirs_exist_ok=True)
    before = tree(tmp_path / "early")
    with pytest.raises(InputError, match="the end of attempts/"):
        Registry(site.location("clone"), export="early")
    assert tree(tmp_path / "early") == before
    assert registry.export("early").new_events == 1


def test_a_long_verification_shows_a_waiting_exporter_that_it_is_at_work(registry, monkeypatch):
    registry.export("out")
    os.utime("out/.gitattributes", (0, 0))
    monkeypatch.setattr("onetake.evidence.folder._SHOW_LIFE_EVERY_S", -1)
    before = folder_at("out").activity()
    assert onetake.verify("out").ok
    assert folder_at("out").activity() != before


def test_a_url_is_never_taken_for_a_folder(registry, tmp_path):
    url, before = "postgresql://me:hunter2@db.invalid/lab", set(tmp_path.iterdir())
    for call in (
        lambda: Registry(Path(url), items=["a"]),
        lambda: registry.export(url),
        lambda: onetake.restore(url, "copy"),
    ):
        with pytest.raises(InputError, match="a PostgreSQL URL was given") as refusal:
            call()
        assert "hunter2" not in str(refusal.value)
    assert set(tmp_path.iterdir()) == before


def test_an_attempts_file_is_json_with_an_indent_of_two(registry, tmp_path):
    registry.reserve("p").complete(1e-7, [{}, [], {"é\n": [0, 0.0, "", None, [False]]}, 10**30])
    registry.export("out")
    (text,) = tree(tmp_path / "out/attempts").values()
    assert text.decode() == json.dumps(registry.history()[0].to_dict(), indent=2) + "\n"
