import shutil
import subprocess
from pathlib import Path

import pytest

from onetake import InputError, PoolComplete, Registry
from tests.support.processes import need
from tests.support.workers import kinds, play, play_all, rows


@pytest.fixture
def maps(tmp_path):
    folder = tmp_path / "project" / "maps"
    folder.mkdir(parents=True)
    for name in ("m1.csv", "m2.csv", "m2.txt"):
        (folder / name).write_bytes(f"{name}\n1,2\n".encode())
    return folder


def test_reordered_items_are_fine_and_results_stay_with_their_ids(location, registry):
    play(registry, item="a", score=7)
    with Registry(location, items=["c", "b", "a"]) as again:
        assert sorted(play_all(again)) == ["b", "c"]
        assert again.summary("p").items[0].first == 7


def test_other_items_are_refused_with_the_difference(location, registry):
    with pytest.raises(InputError) as refusal:
        Registry(location, items=[{"id": "a"}, {"id": "b", "x": 1}, {"id": "d"}])
    for part in ("1 new: 'd'. `onetake add`", "1 missing: 'c'", "2 changed: 'a', 'b'"):
        assert part in str(refusal.value)
    assert kinds(registry) == ["created", "added"]


def test_a_missing_registry_is_not_made_without_good_items(location, tmp_path):
    for items, why in [(["a", "a"], "'a'"), ([], ""), (None, "no registry")]:
        with pytest.raises(InputError, match=why or None):
            Registry(location, items=items)
    assert not list(tmp_path.iterdir())


def test_added_items_join_every_participants_queue(registry):
    play_all(registry, repeat=2)
    change = registry.add(["a", "d"])
    assert (change.changed, change.unchanged) == (("d",), ("a",))
    assert play_all(registry, repeat=2) == ["d", "d"]
    assert registry.add(["d"]).changed == ()
    assert kinds(registry).count("added") == 2


def test_adding_an_id_with_other_content_adds_nothing(registry):
    with pytest.raises(InputError, match="retire"):
        registry.add(["d", {"id": "a", "x": 1}])
    assert [item.id for item in registry.items()] == ["a", "b", "c"]


def test_a_retired_item_leaves_the_statistics_and_may_come_back_as_a_new_one(location, registry):
    play(registry, item="a", score=100)
    running = registry.reserve("p", item="b")
    registry.retire(["a", "b"], "both are broken")
    running.fail("too late")
    assert play_all(registry) == ["c"]
    summary = registry.summary("p")
    assert (summary.pool.size, summary.retired, summary.first.mean) == (1, 2, 0)
    with pytest.raises(InputError, match="was retired"):
        registry.replay("p", item="a")
    for items in (["c"], ["a", "b", "c"]):
        Registry(location, items=items).close()

    registry.add(["a"])
    assert play(registry, item="a").canonical
    assert rows(registry, "number", "canonical", item="a") == [(1, True), (1, True)]
    assert registry.verify().ok


def test_adding_the_whole_source_again_does_not_bring_back_a_retired_item(registry, capsys):
    registry.retire("a", "broken")
    assert registry.add(["a", "b", "c", "d"]).changed == ("d",)
    assert "left retired: 'a'" in capsys.readouterr().err


def test_retiring_is_all_or_nothing_and_may_be_repeated(registry):
    for ids, reason in [(["a", "z"], "why"), (["a"], " "), ([], "why")]:
        with pytest.raises(InputError):
            registry.retire(ids, reason)
    assert registry.retire(["a", "b", "c"], "why").changed == ("a", "b", "c")
    assert registry.retire("a", "why").unchanged == ("a",)
    with pytest.raises(PoolComplete):
        registry.reserve("p")


def test_an_item_is_named_by_its_id_a_unique_stem_or_a_digest_prefix(location, maps):
    with Registry(location, items=maps) as registry:
        first = play(registry, item="m1").item
        assert (first.id, first.path) == ("m1.csv", maps / "m1.csv")
        assert registry.replay("p", item=first.digest[:8].upper()).item == first
        with pytest.raises(InputError, match=r"fits 'm2\.csv', 'm2\.txt'"):
            registry.reserve("p", item="m2")


def test_a_changed_file_is_refused_when_it_comes_up_and_the_rest_goes_on(location, maps):
    with Registry(location, items=maps) as registry:
        (maps / "m1.csv").write_text("edited")
        with pytest.raises(InputError, match="changed"):
            registry.reserve("p", order="pool")
        assert play(registry, order="pool").item.id == "m2.csv"
        assert rows(registry, "status", item="m1.csv") == [("error",)]


def test_a_pool_whose_line_ends_git_changed_is_refused_saying_so(location, maps):
    Registry(location, items=maps).close()
    (maps / "m1.csv").write_bytes(b"m1.csv\r\n1,2\r\n")
    with pytest.raises(InputError, match=r"only line ends differ.*\.gitattributes"):
        Registry(location, items=maps)


@pytest.mark.parametrize(("made_with", "autocrlf"), [(b"\n", "true"), (b"\r\n", "input")])
def test_converted_line_ends_are_refused_before_any_attempt_and_the_advice_works(
    location, made_with, autocrlf
):
    def git(*words):
        settings = ["user.name=t", "user.email=t@example.invalid", f"core.autocrlf={autocrlf}"]
        options = [word for each in settings for word in ("-c", each)]
        subprocess.run(["git", *options, *words], check=True, capture_output=True)

    def check_out():
        Path("pool/m1.txt").unlink()
        git("restore", "pool/m1.txt")

    need(shutil.which("git"), "git")
    Path("pool").mkdir()
    Path("pool/m1.txt").write_bytes(b"one" + made_with)
    Registry(location, items="pool").close()
    git("init")
    git("add", "pool")
    check_out()
    with Registry(location) as registry:
        with pytest.raises(InputError, match="line ends differ") as refusal:
            registry.run(lambda attempt: 1)
        Path("pool/.gitattributes").write_text(str(refusal.value).split("`")[1])
        check_out()
        assert registry.run(lambda attempt: 1).completed == len(registry.history()) == 1


def test_items_may_point_at_a_local_copy(location, maps, tmp_path):
    Registry(location, items=maps).close()
    copy = maps.rename(tmp_path / "elsewhere")
    with Registry(location) as registry, pytest.raises(InputError, match="--items"):
        registry.reserve("p")
    with Registry(location, items=copy) as registry:
        assert play(registry, item="m1").item.path == copy / "m1.csv"


def test_moving_the_project_changes_nothing(maps, tmp_path):
    with Registry(maps.parent / "results", items=maps) as registry:
        play(registry, item="m1")
    moved = shutil.move(maps.parent, tmp_path / "moved")
    with Registry(moved / "results") as registry:
        assert play(registry).item.path.parent == moved / "maps"


def test_a_registry_inside_the_pool_is_neither_an_item_nor_hashed(maps):
    (maps / "deep").mkdir()
    (maps / "deep" / "task.txt").write_text("x")
    for inside in (maps / "results", maps / "deep" / "results"):
        for _ in range(2):
            with Registry(inside, items=maps, export=maps / "evidence") as registry:
                play_all(registry)
                assert registry.summary("p").completed == len(registry.items()) == 4
        shutil.rmtree(inside)
        shutil.rmtree(maps / "evidence")


def test_ids_are_read_later_as_they_were_read_at_first(location):
    with Registry(location, items=[{"id": "x", "code": "a"}], id_field="code"):
        pass
    with Registry(location, items=[{"id": "x", "code": "a"}]) as registry:
        assert registry.add([{"id": "y", "code": "b"}]).changed == ("b",)


def test_the_direction_of_scores_cannot_change(location, registry):
    with pytest.raises(InputError, match="higher scores"):
        Registry(location, lower_is_better=True)
