"""What a store keeps about a name's set-up, and about the order in which it deals."""

import onetake
from onetake import Registry
from onetake.ledger.events import new_event
from tests.evidence.test_merge import does, merged, on, split
from tests.support.workers import play


def exclusively(registry, work):
    return registry._store.transact(lambda tx: tx.lock_exclusive() or work(tx))


def test_each_event_sets_both_config_and_code_and_a_plan_keeps_them(site, registry):
    def after(kind, **fields):
        exclusively(registry, lambda tx: tx.append(new_event(kind, participant="p", **fields)))
        assert registry.verify().problems == ()
        return exclusively(registry, lambda tx: tx.plan("p"))[2:]

    assert after("planned", seed=1, trials=1) == (None, None)
    assert after("configured", config=1, code={"b": "2", "a": "1"}) == ("1", '{"a":"1","b":"2"}')
    assert after("reconfigured", config=2) == ("2", None)
    assert after("reconfigured", config=None, code={}) == (None, "{}")
    assert after("planned", seed=2, trials=2) == (None, "{}")
    onetake.restore(registry.export("out").folder, site.location("copy"))
    with Registry(site.location("copy")) as copy:
        assert exclusively(copy, lambda tx: tx.plan("p")).code == "{}"


def test_only_a_workers_running_or_completed_work_pins_a_name(registry):
    def pinned():
        return registry._store.read(lambda db: (db.has_worked("p"), db.has_judged("j")))

    registry.import_results([{"id": "a", "score": 1}], participant="p")
    registry.import_results([{"id": "a", "score": 1}], participant="p", scorer="j")
    registry.reserve("p", item="b").fail("by chance")
    assert pinned() == (False, False)
    play(registry, item="b")
    assert pinned() == (True, False)
    registry.score(lambda answer: 1, "p", scorer="j")
    assert pinned() == (True, True)


def own_seed(location):
    with Registry(location) as registry:
        return exclusively(registry, lambda tx: tx.own_seed())


def test_a_registrys_own_seed_lasts(location, registry):
    assert own_seed(location) == own_seed(location)


def test_a_clone_has_another_seed_and_keeps_it_through_a_merge():
    split(before=lambda registry: exclusively(registry, lambda tx: tx.own_seed()))
    seed = own_seed("results")
    on("theirs", does("a"))
    on("results", does("b"))
    done, registry = merged()
    registry.close()
    assert done.backup
    assert own_seed("theirs") != seed == own_seed("results")
