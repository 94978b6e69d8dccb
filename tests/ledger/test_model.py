"""Several workers, driven at random, against a model of R1 to R6."""

import contextlib
import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from onetake import AttemptEnded, InputError, PoolBusy, PoolComplete, Registry
from tests.crashes import SOAK
from tests.support import until

ITEMS = ("a", "b", "c")
workers, participants = st.integers(0, 2), st.sampled_from(["p", "q"])


class Model(dict):
    """Each (participant, item) has its attempts' statuses, in order. The rest follows from that."""

    def __missing__(self, key):
        return self.setdefault(key, [])

    def eligible(self, who):
        return {item for item in ITEMS if not {"running", "completed"} & {*self[who, item]}}

    def rows(self):
        for key, statuses in self.items():
            first = statuses.index("completed") if "completed" in statuses else None
            yield from ((*key, n + 1, status, n == first) for n, status in enumerate(statuses))


class Workers(RuleBasedStateMachine):
    def __init__(self, site, name):
        super().__init__()
        self.site, self.location, self.model = site, site.location(name), Model()
        self.registries = [Registry(self.location, items=ITEMS) for _ in range(3)]
        self.held, self.ended, self.events = [], [], []

    def note(self, attempt, status):
        self.model[attempt.participant, attempt.item.id][attempt.number - 1] = status

    def began(self, worker, attempt):
        self.model[attempt.participant, attempt.item.id].append("running")
        self.held.append((worker, attempt))

    def release(self, worker):
        mine = [attempt for holder, attempt in self.held if holder == worker]
        self.held = [pair for pair in self.held if pair[0] != worker]
        return mine

    @rule(worker=workers, who=participants, item=st.sampled_from([None, *ITEMS]))
    def reserve(self, worker, who, item):
        wanted = {item} if item else set(ITEMS)
        if eligible := self.model.eligible(who) & wanted:
            attempt = self.registries[worker].reserve(who, item=item, seed=1)
            assert attempt.item.id in eligible
            self.began(worker, attempt)
        else:
            done = all("completed" in self.model[who, each] for each in wanted)
            with pytest.raises(PoolComplete if done else PoolBusy):
                self.registries[worker].reserve(who, item=item, seed=1)

    @rule(worker=workers, who=participants, item=st.sampled_from(ITEMS))
    def replay(self, worker, who, item):
        allowed = "completed" in self.model[who, item]
        with contextlib.nullcontext() if allowed else pytest.raises(InputError):
            self.began(worker, self.registries[worker].replay(who, item=item))

    @precondition(lambda self: self.held)
    @rule(pick=st.integers(0), how=st.sampled_from(["complete", "complete", "abort", "fail"]))
    def end(self, pick, how):
        _, attempt = self.held.pop(pick % len(self.held))
        getattr(attempt, how)(1)
        self.note(attempt, {"complete": "completed", "abort": "aborted", "fail": "error"}[how])
        self.ended.append(attempt)

    @precondition(lambda self: self.ended)
    @rule(pick=st.integers(0))
    def end_again(self, pick):
        with pytest.raises(AttemptEnded):
            self.ended[pick % len(self.ended)].complete(2)

    @rule(worker=workers)
    def reopen(self, worker):
        self.registries[worker].close()
        self.registries[worker] = Registry(self.location)
        for attempt in self.release(worker):
            self.note(attempt, "aborted")

    @precondition(lambda self: self.held)
    @rule(pick=st.integers(0), late=st.booleans())
    def die(self, pick, late):
        """The worker's lock goes, as in a crash, while its code runs on to report late."""
        worker = self.held[pick % len(self.held)][0]
        with self.registries[worker] as dead:
            lost = self.release(worker)
            self.site.drop_lock(dead)
            self.registries[worker] = heir = Registry(self.location)
            until(lambda: self.recovered(heir, lost[0]))
            for attempt in lost:
                self.note(attempt, "abandoned")
            if late:
                with pytest.raises(AttemptEnded, match="late"):
                    lost[0].complete(3)
                assert heir.events()[-1].data["score"] == 3

    def recovered(self, heir, attempt):
        with contextlib.suppress(InputError):
            heir.replay("nobody", item="a")  # refused, but whoever reserves looks for the dead
        return any(each.id == attempt.id and each.status != "running" for each in heir.history())

    @invariant()
    def the_history_is_the_models_and_events_are_only_appended(self):
        found = [
            (each.participant, each.item, each.number, each.status, each.canonical)
            for each in self.registries[0].history()
        ]
        assert sorted(found) == sorted(self.model.rows())
        before, self.events = self.events, self.registries[1].events()
        assert self.events[: len(before)] == before

    def teardown(self):
        with contextlib.ExitStack() as stack:
            for registry in self.registries:
                stack.enter_context(registry)
            assert self.registries[0].verify().problems == ()


@pytest.mark.soak
def test_workers_driven_at_random_do_what_the_model_does(site):
    names = map(str, itertools.count())
    run_state_machine_as_test(
        lambda: Workers(site, next(names)),
        settings=settings(max_examples=500 if SOAK else 15, stateful_step_count=40),
    )
