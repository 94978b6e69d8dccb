"""Reading a history in pages."""

import pytest

import onetake
from onetake.ledger import views
from onetake.registry import history_of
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
        [attempt.result["text"] for attempt in read(lambda db: db.attempts(0, 100, None, None))],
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
