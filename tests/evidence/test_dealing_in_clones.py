import shutil

import pytest

import onetake
from onetake import Registry
from tests.support.processes import cli
from tests.support.workers import kinds, once_free, play, play_all, rows

ITEMS = [str(number) for number in range(30)]


def orders_in_clones(site, **options):
    with Registry(site.location("first"), items=ITEMS, export="evidence") as registry:
        play(registry, **options)
    orders = []
    for name in ("one", "two"):
        with Registry(
            site.location(name), export=shutil.copytree("evidence", f"{name}-e")
        ) as clone:
            orders.append([play(clone).item.id, *play_all(clone)])
            planned = kinds(clone).count("planned")
    return orders, planned


def test_clones_of_one_commit_draw_their_own_order_once(site):
    (one, two), planned = orders_in_clones(site)
    assert (one != two, sorted(one) == sorted(two), planned) == (True, True, 2)


@pytest.mark.parametrize("seed", [7, 2**31])
def test_a_seed_that_was_given_holds_in_every_clone(site, seed):
    (one, two), planned = orders_in_clones(site, seed=seed)
    assert (one == two, planned) == (True, 1)


def test_registries_that_share_a_folder_do_not_draw_against_each_other(site):
    with (
        Registry(site.location("one"), items=ITEMS, export="evidence") as one,
        Registry(site.location("two"), export="evidence") as two,
    ):
        for registry in (one, two) * 3:
            play(registry)
        assert kinds(two).count("planned") == 1


@pytest.fixture
def clone(site):
    """Its export came while another clone was running item a, and judging b."""
    with Registry(site.location("first"), items=list("abcd")) as first:
        play(first, item="b")
        with first.reserve("p", item="a"):
            first.score(lambda _: bool(first.export("evidence")), "p", scorer="judge")
            onetake.restore("evidence", site.location("clone"))
            with Registry(site.location("clone")) as registry:
                yield registry


def test_an_attempt_that_runs_in_another_clone_is_dealt_last_and_not_called_dead(clone, capsys):
    clone.reserve("p", item="c").abort("no")
    assert [play(clone).item.id for _ in range(2)] == ["d", "c"]
    play(clone, "other")
    standing = clone.status().participants[1]
    assert ([each.item for each in standing.elsewhere], standing.gone) == (["a"], ())
    assert (standing.scorers[0].running, standing.scorers[0].gone) == (1, 0)
    assert "in another clone" in cli("status", clone.location).stdout
    assert "abandoned" not in kinds(clone)

    assert play_all(clone) == ["a"]
    assert rows(clone, "status", participant="p", item="a") == [("abandoned",), ("completed",)]
    assert "'a' was running in another clone" in capsys.readouterr().err
    assert clone.verify().ok


def test_naming_its_item_takes_it_over(clone):
    assert play(clone, item="a").number == 2


def test_a_judgement_that_runs_in_another_clone_is_made_last(clone):
    play(clone, item="c")
    order = []
    clone.score(
        lambda answer: order.append(answer.item.id) or 1, "p", scorer="judge", allow_change=True
    )
    assert order == ["c", "b"]
    assert rows(clone, "status", item="a") == [("running",)]


def test_an_import_takes_over_only_from_its_own_participant(clone, tmp_path):
    (tmp_path / "old.csv").write_text("id,score\na,1\n")
    clone.import_results("old.csv", participant="model")
    assert rows(clone, "status", participant="p", item="a") == [("running",)]
    assert once_free(lambda: clone.import_results("old.csv", participant="p")).canonical == 1


def test_a_copy_of_an_export_in_use_does_not_call_its_worker_dead():
    with Registry("first", items=["a", "b"], export="evidence") as first, first.reserve("p"):
        onetake.restore("evidence", "copy")
        with Registry("copy") as copy:
            play(copy)
            assert rows(copy, "status") == [("running",), ("completed",)]
