"""Reading a history in pages."""

import random
import tracemalloc
from dataclasses import replace

import pytest

import onetake
from onetake.analysis import summarize
from onetake.analysis.figures import summaries_of
from onetake.analysis.metrics import SCORE
from onetake.analysis.status import status_of
from onetake.analysis.tally import Row, Tally
from onetake.ledger import listing, views
from onetake.ledger.records import PoolEntry
from onetake.reader import history_of
from onetake.stores import reads


@pytest.fixture
def mixed(location):
    """Small rows and results, and then large ones."""
    sizes = [1] * 5 + [4000] * 6 + [12_000, 1]
    rows = [{"id": f"i{n}", "text": "x" * size} for n, size in enumerate(sizes)]
    with onetake.Registry(location, items=rows) as registry:
        for attempt in registry.reserve_each(order="pool"):
            attempt.complete(score=1, result=attempt.item.data)
        yield history_of(registry)


def test_a_page_is_cut_short_by_its_bytes_and_never_to_nothing(mixed, monkeypatch):
    monkeypatch.setattr(reads, "PAGE_BYTES", 10_000)
    read = mixed.store.read
    for page in (
        [entry.data for entry in read(lambda db: db.entries(0, 100))],
        [event.body for event in read(lambda db: db.events(0, 100))],
        [attempt.result["text"] for attempt in read(lambda db: db.attempts(0, 100, None))],
    ):
        assert len(page) > 1
        assert sum(map(len, page)) <= 10_000
    assert [entry.id for entry in read(lambda db: db.entries(11, 100))] == ["i11"]


@pytest.mark.parametrize(("rows", "size"), [(1, 10**6), (3, 10**6), (100, 10_000), (100, 1)])
def test_pages_of_any_size_give_the_same_rows_in_and_out_of_a_transaction(
    mixed, monkeypatch, rows, size
):
    events, entries, attempts = map(list, (mixed.events(), mixed.entries(), mixed.attempts()))
    assert len(entries) == len(attempts) == 13
    monkeypatch.setattr(views, "PAGE_ROWS", rows)
    monkeypatch.setattr(reads, "PAGE_BYTES", size)
    assert [*mixed.events(), *mixed.entries(), *mixed.attempts()] == events + entries + attempts
    within = mixed.store.transact(lambda tx: [*views.entries_in(tx), *views.attempts_in(tx)])
    assert within == entries + attempts


def test_a_view_has_no_event_from_after_it_was_taken(registry):
    view = history_of(registry)
    registry.reserve().complete(score=1)
    assert view.event(view.seal.position).hash == view.seal.hash
    assert view.event(view.seal.position + 1) is None


def stir(registry, chance):
    """Play at random, and pause after each step. Some attempts are left running for a while."""
    held = []
    for step in range(70):
        name = chance.choice("pq")
        if step in (30, 50):
            registry.retire(registry.items()[step % 4].id, "faulty")
            registry.add([f"new{step}"])
        elif held and chance.random() < 0.5:
            attempt = held.pop(chance.randrange(len(held)))
            if chance.random() < 0.5:
                attempt.fail(f"at step {step}")
            else:
                attempt.complete(score=chance.choice([0, 1, 0.25, None, 2.0**60]))
        else:
            meta = {"changed": "x" * chance.choice([1, 5000])}
            held += filter(None, [next(registry.reserve_each(name, repeat=3, meta=meta), None)])
        yield


def test_narrow_rows_tell_what_whole_records_do_however_late_they_are_read(registry, monkeypatch):
    monkeypatch.setattr(views, "PAGE_ROWS", 7)
    monkeypatch.setattr(views, "NARROW_PAGES", 1)
    taken = [(history_of(registry), registry.status()) for _ in stir(registry, random.Random(1))]
    assert any(each.failed and each.running for _, then in taken for each in then.participants)
    for view, then in taken[::3]:
        assert status_of(view) == then
        pool = {entry.key: entry.id for entry in view.entries() if not entry.retired}
        assert ({key: view.ids[key] for key in view.keys}, then.pool_size) == (pool, len(pool))
        for standing in then.participants:
            name = standing.participant
            records = list(view.attempts(name))
            last = {(a.item_key, a.trial): a for a in records if a.item_key in pool}.values()
            assert {a.id for a in standing.failed} == {a.id for a in last if a.status == "error"}
            assert list(standing.running) == [a for a in records if a.status == "running"]
            tally = Tally(SCORE, view.added)
            for each in records:
                tally.add(each.item_key, Row.of(each))
            [summary] = summaries_of(view, [name])
            expected = summarize(name, tally, view.ids, view.keys, sorted(view.retired), False)
            assert repr(summary.to_dict()) == repr(
                replace(expected, metrics=summary.metrics).to_dict()
            )
            assert (standing.completed, standing.mean) == (summary.completed, summary.first.mean)


def test_a_status_and_a_summary_fetch_no_result_and_no_row(location):
    text = "x" * 500_000
    with onetake.Registry(location, items=[{"id": n, "text": text} for n in "abc"]) as registry:
        registry.run(lambda attempt: {"score": 1, "text": text}, meta={"changed": False})
        registry.status(), registry.summary()  # so that imports are not counted
        tracemalloc.start()
        try:
            assert registry.status().participants[0].completed == registry.summary().completed == 3
            assert tracemalloc.get_traced_memory()[1] < len(text)
        finally:
            tracemalloc.stop()


def test_a_large_listing_is_kept_out_of_memory_and_can_be_read_twice_at_once(monkeypatch):
    monkeypatch.setattr(listing, "_IN_MEMORY_BYTES", 1000)
    chance = random.Random(1)
    entries = [PoolEntry(n, str(n), "", None, chance.randbytes(50_000).hex()) for n in range(40)]
    tracemalloc.start()
    try:
        held = listing.Listing(entries)
        assert tracemalloc.get_traced_memory()[0] < 1_000_000
    finally:
        tracemalloc.stop()
    assert list(zip(held, held, strict=True)) == [(entry, entry) for entry in entries]
