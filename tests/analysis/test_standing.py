from tests.support.workers import play


def test_a_failure_stands_until_its_item_is_completed_or_retired(registry):
    for item in "abc":
        registry.reserve("p", item=item).fail("first try")
    registry.reserve("p", item="a").fail("second try")
    play(registry, score=4, item="b")
    registry.replay("p", item="b").fail("a failed replay reopens nothing")
    registry.retire("c", "broken")
    (standing,) = registry.status().participants
    assert [(each.item, each.reason) for each in standing.failed] == [("a", "second try")]
    assert (standing.completed, standing.remaining, standing.mean) == (1, 1, 4)


def test_replays_that_run_at_once_are_each_shown(registry):
    play(registry, score=None, item="a")
    for _ in range(2):
        registry.replay("p", item="a")
    (standing,) = registry.status().participants
    assert ([each.number for each in standing.running], standing.mean) == ([2, 3], None)
