from hashlib import sha256

import pytest

from onetake import InputError, PoolBusy, Registry
from tests.support.workers import hold, kinds, play, play_all, rows

IDS = [f"é{n}" for n in range(30)]


@pytest.fixture
def pool(location):
    with Registry(location, items=IDS) as registry:
        yield registry


def ranked(seed, ids):
    return sorted(ids, key=lambda item: sha256(f"{seed}:{item}".encode()).digest())


@pytest.mark.parametrize("seed", [0, 7, -(2**63)])
def test_a_seed_gives_the_documented_order(pool, seed):
    assert play_all(pool, seed=seed) == ranked(seed, IDS)


def test_the_first_reservation_records_a_random_seed_that_later_ones_keep(pool):
    first = play(pool).item.id
    (seed,) = [event.data["seed"] for event in pool.events() if event.kind == "planned"]
    assert [first, *play_all(pool)] == ranked(seed, IDS)


def test_participants_share_an_order_unless_a_seed_is_given_and_registries_differ(
    pool, site, location
):
    assert play_all(pool, "seeded", seed=1) == ranked(1, IDS)
    order = play_all(pool)
    with Registry(location) as again:
        assert play_all(again, "other") == order != ranked(1, IDS)
    with Registry(site.location("second"), items=IDS) as second:
        assert play_all(second) != order


def test_another_seed_reranks_what_is_left_as_an_event(pool):
    done = [play(pool, seed=1).item.id for _ in range(5)]
    assert play_all(pool, seed=2) == ranked(2, set(IDS) - set(done))
    assert kinds(pool).count("planned") == 2


def test_two_loops_with_different_seeds_do_not_keep_reranking(pool):
    for pair in zip(pool.reserve_each("p", seed=1), pool.reserve_each("p", seed=2), strict=True):
        for attempt in pair:
            attempt.complete()
    assert kinds(pool).count("planned") == 2


def test_pool_order_keeps_the_listed_order(pool):
    assert play_all(pool, order="pool") == IDS


@pytest.mark.parametrize("order", ["random", "pool"])
def test_items_that_come_back_go_to_the_end_in_turn(pool, order):
    one, two = pool.reserve("p", order=order), pool.reserve("p", order=order)
    two.fail("x")
    one.abort("x")
    assert play_all(pool, order=order, seed=5)[-2:] == [two.item.id, one.item.id]


def test_reserve_each_never_loops_on_a_failing_item(registry):
    for attempt in registry.reserve_each("p", repeat=2):
        attempt.fail("always") if attempt.item.id == "b" else attempt.complete(1)
    assert sorted(rows(registry, "item", "trial", "status")) == [
        ("a", 1, "completed"),
        ("a", 2, "completed"),
        ("b", 1, "error"),
        ("c", 1, "completed"),
        ("c", 2, "completed"),
    ]
    assert play_all(registry, repeat=2) == ["b", "b"]


def test_max_attempts_counts_over_all_runs(registry):
    for _ in range(4):
        for attempt in registry.reserve_each("p", max_attempts=2):
            attempt.fail("always")
    assert len(registry.history()) == 6


def test_a_further_trial_waits_for_the_canonical_attempt(registry):
    firsts = list(registry.reserve_each("p", repeat=3))
    assert [attempt.trial for attempt in firsts] == [1, 1, 1]
    firsts[0].complete(1)
    further = list(registry.reserve_each("p", repeat=3))
    assert [(a.item, a.trial) for a in further] == [(firsts[0].item, 2), (firsts[0].item, 3)]
    further[0].complete(1)
    assert not further[0].canonical
    with pytest.raises(PoolBusy):
        registry.reserve("p")


def test_trials_fill_up_to_k_and_no_further(registry):
    assert [len(play_all(registry, repeat=k)) for k in (2, 2, 1, 4)] == [6, 0, 0, 6]
    registry.replay("p", item="a").complete(1)
    assert rows(registry, "trial", item="a") == [(1,), (2,), (3,), (4,), (None,)]


def test_a_smaller_k_does_not_refill_a_gap_that_later_trials_made_up_for(registry):
    for attempt in registry.reserve_each("p", repeat=3):
        attempt.fail("x") if attempt.trial == 2 else attempt.complete(1)
    assert play_all(registry, repeat=2) == []
    assert len(play_all(registry, repeat=3)) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"participant": ""},
        {"participant": 3},
        {"participant": "nul\0"},
        {"seed": "7"},
        {"seed": 2**63},
        {"order": "best"},
        {"item": "z"},
        {"item": 1},
        {"config": {"model": object()}},
        {"meta": object()},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_request_writes_nothing(registry, options):
    with pytest.raises(InputError):
        registry.reserve(**options)
    assert kinds(registry) == ["created", "added"]


@pytest.mark.parametrize("item", [None, "a"])
def test_an_interruption_does_not_count_towards_max_attempts_and_a_crash_does(
    location, spawn, item
):
    def interrupted(attempt):
        raise KeyboardInterrupt

    with Registry(location, items=["a"]) as registry:
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                registry.run(interrupted, "p", max_attempts=1, item=item)
        hold(spawn, location).crash()
        result = registry.run(lambda attempt: 1, "p", max_attempts=1, item=item, wait=True)
        assert (result.started, result.ending, len(registry.history())) == (0, "failures", 4)


def test_a_huge_repeat_is_planned_in_steps(site, location):
    with Registry(location, items=map(str, range(1000))) as registry:
        assert registry.run(lambda attempt: 1, "p", repeat=100_000, limit=3).completed == 3
        named = registry.run(lambda attempt: 1, "q", item="7", repeat=100_000, limit=30)
        assert [a.trial for a in registry.history("q")] == list(range(1, named.completed + 1))
        assert site.sql(location, "SELECT count(*) FROM queue")[0][0] < 50_000
        assert registry.verify().ok


def test_trials_beyond_the_first_step_are_all_dealt(registry, monkeypatch):
    monkeypatch.setattr("onetake.ledger.reservation._TRIALS_AT_A_TIME", 2)
    registry.run(lambda a: 1 / (a.item.id != "b"), "p", repeat=7, jobs=3)
    assert registry.summary("p").trial_counts == {"7": 2}
    assert play_all(registry, repeat=7) == ["b"] * 7
    assert registry.verify().ok


def test_attempts_that_this_process_dropped_are_named_and_can_be_released(location, capsys):
    with Registry(location, items=["a", "b"]) as lost, Registry(location) as registry:
        lost.reserve("p", item="a")
        assert play_all(registry) == ["b"]
        assert "this process itself has reserved 'a'" in capsys.readouterr().err
        assert registry.run(lambda attempt: 1, "p").ending == "busy"
        assert "abort_running()" in capsys.readouterr().err
        with pytest.raises(PoolBusy, match="this process itself"):
            lost.reserve("p")
        assert registry.abort_running() == 1
        assert play_all(registry) == ["a"]


def test_a_loop_that_holds_its_own_attempts_is_not_told_to_release_them(registry, capsys):
    assert len(list(registry.reserve_each("p"))) == 3
    assert capsys.readouterr().err == ""


def test_a_changed_file_does_not_end_reserve_each(location, tmp_path, capsys):
    (tmp_path / "maps").mkdir()
    for name in "abc":
        (tmp_path / "maps" / name).write_text(name)
    with Registry(location, items="maps") as registry:
        (tmp_path / "maps/a").write_text("changed")
        assert play_all(registry, order="pool") == ["b", "c"]
        assert rows(registry, "status", item="a") == [("error",)]
    assert "on item 'a' failed" in capsys.readouterr().err
