"""Each outcome of a batch lands on its own item, or the batch is refused."""

import asyncio
import random

import pytest

from onetake import InputError, Registry, RetryLater
from tests.support.workers import rows

RIGHT = [(str(number), number) for number in range(8)]


@pytest.fixture
def pool():
    with Registry("results", items=[item for item, _ in RIGHT]) as registry:
        yield registry


@pytest.fixture(params=["run", "arun"])
def run(request, pool):
    def run(function):
        async def awaited(batch):
            return function(batch)

        if request.param == "run":
            return pool.run(function, batch=8, order="pool")
        return asyncio.run(pool.arun(awaited, batch=8, order="pool"))

    return run


def truth(attempt):
    return int(attempt.item.id)


def sorts_first(batch):
    batch.sort(key=truth, reverse=True)
    return map(truth, batch)


def sorts_a_copy(batch):
    scores = {each.id: truth(each) for each in sorted(batch, key=truth, reverse=True)}
    return [scores[each.id] for each in batch]


def pops_and_completes(batch):
    while batch:
        attempt = batch.pop()
        attempt.complete(truth(attempt))


@pytest.mark.parametrize("function", [sorts_first, sorts_a_copy, pops_and_completes])
def test_outcomes_in_an_order_that_is_clear_land_on_their_items(pool, run, function):
    assert run(function).completed == 8
    assert rows(pool, "item", "score") == RIGHT


def test_a_scorer_may_sort_its_batch(pool):
    pool.run(truth)
    pool.score(sorts_first, scorer="j", batch=8)
    assert sorted((each.item, each.score) for each in pool.judgements()) == RIGHT


@pytest.mark.parametrize("look", [list, list.copy, reversed, lambda batch: batch[:]])
def test_a_batch_that_is_sorted_after_it_was_read_is_refused(pool, run, look):
    def keeps_the_first_order(batch):
        scores = sorted(map(truth, batch.copy() if look is list.copy else look(batch)))
        batch.sort(key=truth, reverse=True)
        return scores

    with pytest.raises(InputError, match="changed the list"):
        run(keeps_the_first_order)
    assert rows(pool, "status", "score") == [("error", None)] * 8
    assert pool.history()[0].result["returned"] == list(range(8))


@pytest.mark.parametrize(
    "function",
    [
        lambda batch: batch.reverse() or map(truth, batch),
        lambda batch: random.Random(1).shuffle(batch) or map(truth, batch),
        lambda batch: [truth(batch.pop()) for _ in range(8)],
        lambda batch: (truth(batch.pop()) for _ in range(8)),
        lambda batch: [truth(batch.pop(0)) for _ in range(8)],
        lambda batch: batch.sort(key=truth) or [truth(batch.pop()) for _ in range(8)],
        lambda batch: set(map(truth, batch)),
    ],
)
def test_outcomes_in_an_order_that_is_not_clear_are_refused(pool, run, function):
    with pytest.raises(InputError):
        run(function)
    assert rows(pool, "status", "score") == [("error", None)] * 8


def test_a_batch_of_one_has_only_one_order(pool):
    assert pool.run(lambda batch: [truth(batch.pop())], batch=1).completed == 8


@pytest.mark.parametrize("returns", [False, True])
def test_retry_later_hands_back_only_the_attempts_that_are_running(pool, run, returns):
    sizes = []

    def limited(batch):
        sizes.append(len(batch))
        if returns and len(batch) <= 3:
            return map(truth, batch)
        for attempt in batch[:3]:
            attempt.complete(truth(attempt))
        raise RetryLater(0)

    assert run(limited).completed == 8
    assert (sizes, rows(pool, "item", "score")) == ([8, 5, 2], RIGHT)


def test_a_scorers_batches_of_named_items_are_full(pool):
    pool.run(truth)
    pool.score(lambda batch: [len(batch)] * len(batch), scorer="j", batch=3, item=list("012345"))
    assert [each.score for each in pool.judgements()] == [3] * 6
