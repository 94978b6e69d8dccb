"""A cycle does the same work in a pool of any size. The database counts it; nothing is timed."""

import contextlib

import pytest

from onetake import PoolComplete, Registry
from tests.support.sites import FolderSite
from tests.support.workers import play, play_all

WAYS = {
    "at random": lambda registry, item: play(registry),
    "as listed": lambda registry, item: play(registry, order="pool"),
    "by name": lambda registry, item: play(registry, item=item),
    "refused by name": lambda registry, item: registry.reserve("p", item="first"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_cycle_does_no_more_work_in_a_large_pool(site, way):
    work = {}
    for size in (50, 5000):
        with Registry(location := site.location(str(size)), items=["first"]) as registry:
            play(registry)
            site.gather_statistics(location)  # which are then out of date
            registry.add(map(str, range(size)))
            with site.counting(registry) as counts, contextlib.suppress(PoolComplete):
                WAYS[way](registry, str(size - 1))
            work[size] = sum(counts)
    assert 0 < work[5000] < 3 * work[50]


def test_finding_a_pool_complete_does_no_more_work_after_a_long_history(site):
    work = {}
    for size in (20, 400):
        with Registry(site.location(str(size)), items=map(str, range(size))) as registry:
            play_all(registry)
            registry.add(["last"])
            with site.counting(registry) as counts:
                play_all(registry)
            work[size] = sum(counts)
    assert 0 < work[400] < 2 * work[20]


@pytest.mark.parametrize("options", [{}, {"item": "last"}])
def test_a_judgement_is_no_more_work_among_many_answers(site, options):
    work = {}
    for size in (20, 1000):
        ids = ["first", *map(str, range(size)), "last"]
        with Registry(location := site.location(str(size)), items=ids) as registry:
            play(registry, item="first")
            registry.score(bool, "p", scorer="j")
            site.gather_statistics(location)  # which are then out of date
            registry.import_results(({"id": id, "score": 1} for id in ids[1:]), participant="p")
            with site.counting(registry) as counts:
                assert registry.score(bool, "p", scorer="j", limit=1, **options).judged == 1
            work[size] = sum(counts)
    assert 0 < work[1000] < 3 * work[20]


def test_one_more_judged_answer_is_no_more_work_after_a_long_history(tmp_path):
    site, work, scorers = FolderSite(tmp_path), {}, {"judge": bool}
    for size in (20, 400):
        with Registry(site.location(str(size)), items=map(str, range(size + 1))) as registry:
            registry.run(str, limit=size, jobs=8, scorers=scorers)
            with site.counting(registry) as counts:
                assert registry.run(str, limit=1, scorers=scorers).judged == 1
            work[size] = len(counts)
    assert 0 < work[400] < 1.2 * work[20]


def test_a_new_scorer_with_nothing_to_judge_does_no_work_on_other_answers(tmp_path):
    site, work = FolderSite(tmp_path), {}
    for size in (20, 1000):
        with Registry(site.location(str(size)), items=map(str, range(size))) as registry:
            registry.import_results(({"id": n, "score": 1} for n in range(size)), participant="q")
            play(registry, item="0")
            with site.counting(registry) as counts:
                assert not registry.score(bool, "p", scorer="j", item=["1", "2"]).judged
            work[size] = len(counts)
    assert 0 < work[1000] < 2 * work[20]


def test_failed_judgements_do_not_slow_the_later_ones(tmp_path):
    site, work = FolderSite(tmp_path), {}
    scorers = {"judge": lambda answer: 1 / (int(answer.item.id) % 2)}
    for size in (100, 800):
        with Registry(site.location(str(size)), items=map(str, range(size))) as registry:
            with site.counting(registry) as counts:
                done = registry.run(str, scorers=scorers, jobs=4, max_errors=0)
            work[size] = len(counts) / size
            assert done.judged == size // 2
    assert work[800] < 1.6 * work[100]


@pytest.mark.parametrize("options", [{}, {"item": "a"}, {"order": "pool"}])
@pytest.mark.parametrize("failing", [False, True])
def test_a_run_does_no_more_work_for_each_attempt_as_it_grows(tmp_path, options, failing):
    """On SQLite, whose count of instructions is exact."""
    site, work = FolderSite(tmp_path), {}
    for size in (200, 1200):
        items, repeat = (map(str, range(size // 2)), 2) if "order" in options else (["a"], size)
        with Registry(site.location(str(size)), items=items) as registry:

            def answer(attempt):
                fails = failing and (attempt.trial + attempt.item_key) % 2
                return {"status": "error"} if fails else 1

            with site.counting(registry) as counts:
                done = registry.run(answer, repeat=repeat, max_errors=0, jobs=4, **options)
            work[size] = len(counts) / done.started
    assert work[1200] < 1.6 * work[200]


def test_adding_an_item_does_no_more_work_in_a_large_pool(tmp_path):
    site, work = FolderSite(tmp_path), {}
    for size in (50, 5000):
        with Registry(site.location(str(size)), items=map(str, range(size))) as registry:
            with site.counting(registry) as counts:
                registry.add(["new"])
            work[size] = len(counts)
    assert 0 < work[5000] < 2 * work[50]
