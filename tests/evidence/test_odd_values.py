"""An export is written from a store's rows and verified from its events. Both must agree."""

import pytest

import onetake
from onetake import Registry
from tests.support.workers import play

SCORES = [-0.0, True, 2.0, 0.1 + 0.2, 5e-324, 1e15, 2**53 + 1, 1e22, -1.7e308, 1.7e308, None]
TEXT = 'a\0b\ud800\r\n\u2028"changed":{"after":"x"}'
LOOK_ALIKES = {"changed": {"after": "x"}, "merged": {"trial": 1}, "z": [], "a": {}, TEXT: 1.0}


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_an_export_of_odd_values_verifies(location, lower_is_better):
    items = [str(number) for number in range(len(SCORES))]
    with Registry(location, items=items, lower_is_better=lower_is_better) as registry:
        for name in ("Z", "a", "é", "\uff5e", "\U0001f600"):  # each collation has its own order
            registry.reserve(name, item="0", meta=LOOK_ALIKES).fail(TEXT, LOOK_ALIKES)
            for item, score in zip(items, SCORES, strict=True):
                registry.reserve(name, item=item, meta=LOOK_ALIKES).complete(score, LOOK_ALIKES)
        registry.replay("a", item="1", meta=LOOK_ALIKES).complete(-0.0)
        seal = registry.export("evidence").seal
    assert onetake.verify("evidence").seal == seal


def test_a_summary_is_verified_as_of_its_own_seal(location):
    with Registry(location, items=["a", "b", "c"], export="evidence") as registry:
        play(registry, item="a")
        running = registry.reserve("p", item="b")
        registry.export("evidence")
        running.complete(0)
        play(registry, "q")
        registry.retire("a", "faulty")
        found = onetake.verify("evidence")
    assert found.ok
    assert "summary.json is right, but" in found.notes[0]
