"""Several workers, driven at random, against a model of R1 to R6."""

import contextlib
import itertools
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

from onetake import AttemptEnded, InputError, PoolBusy, PoolComplete, Registry
from tests.support.length import SOAK
from tests.support.processes import until

ITEMS = ("a", "b", "c")
workers, participants = st.integers(0, 2), st.sampled_from(["p", "q"])
items, repeats = st.sampled_from(ITEMS), st.integers(1, 3)
configs = st.sampled_from([None, 1, 2])


def stated(config):
    return config and {"rules": config}


@dataclass
class Try:
    trial: int | None
    status: str = "running"
    imported: bool = False


class Model(dict):
    """Each (participant, item) has its attempts, in order. The rest follows from that."""

    def __init__(self):
        self.pool, self.configs = set(ITEMS), {}

    def __missing__(self, key):
        return self.setdefault(key, [])

    def trials(self, who, item, *statuses):
        return {each.trial for each in self[who, item] if each.trial and each.status in statuses}

    def has_result(self, who, item):
        return item in self.pool and 1 in self.trials(who, item, "completed")

    def open_trials(self, who, item, repeat=1):
        taken = self.trials(who, item, "running", "completed")
        if item not in self.pool or len(taken) >= repeat:
            return set()
        return set(range(1, repeat + 1 if self.has_result(who, item) else 2)) - taken

    def eligible(self, who, repeat=1):
        return {item for item in ITEMS if self.open_trials(who, item, repeat)}

    def refuses(self, who, config):
        """An attempt that has completed, or still may, pins a config. To give none is a change."""
        tries = (each for item in ITEMS for each in self[who, item] if not each.imported)
        pinned = any(each.status in ("running", "completed") for each in tries)
        return pinned and self.configs.get(who) not in (None, config)

    def rows(self):
        for key, tries in self.items():
            for number, each in enumerate(tries, 1):
                canonical = (each.trial, each.status) == (1, "completed")
                yield *key, number, each.trial, each.status, canonical


class Workers(RuleBasedStateMachine):
    """A run's threads end in any order, so the state may differ when Hypothesis repeats its steps.

    It takes that for a fault if a precondition depends on it. So rules that do not apply return.
    """

    def __init__(self, site, name):
        super().__init__()
        self.site, self.location, self.model = site, site.location(name), Model()
        self.registries = [Registry(self.location, items=ITEMS) for _ in range(3)]
        self.held, self.ended, self.events = [], [], []

    def note(self, attempt, status):
        self.model[attempt.participant, attempt.item.id][attempt.number - 1].status = status

    def began(self, worker, attempt, repeat=1):
        """`repeat` is None for a replay."""
        key = attempt.participant, attempt.item.id
        assert attempt.trial in (self.model.open_trials(*key, repeat) if repeat else [None])
        self.model[key].append(Try(attempt.trial))
        self.held.append((worker, attempt))

    def as_before(self, who):
        return {"config": stated(self.model.configs.get(who)), "seed": 1}

    def release(self, worker):
        mine = [attempt for holder, attempt in self.held if holder == worker]
        self.held = [pair for pair in self.held if pair[0] != worker]
        return mine

    @rule(worker=workers, who=participants, item=st.sampled_from([None, *ITEMS]))
    def reserve(self, worker, who, item):
        wanted = {item} if item else self.model.pool
        if eligible := self.model.eligible(who) & wanted:
            attempt = self.registries[worker].reserve(who, item=item, **self.as_before(who))
            assert attempt.item.id in eligible
            self.began(worker, attempt)
        else:
            done = all(self.model.has_result(who, each) for each in wanted)
            refusal = PoolComplete if done else PoolBusy
            with pytest.raises(refusal if wanted <= self.model.pool else InputError):
                self.registries[worker].reserve(who, item=item, **self.as_before(who))

    @rule(worker=workers, who=participants, repeat=repeats)
    def reserve_a_trial(self, worker, who, repeat):
        attempts = self.registries[worker].reserve_each(who, repeat=repeat, **self.as_before(who))
        if attempt := next(attempts, None):
            self.began(worker, attempt, repeat)
        else:
            assert not self.model.eligible(who, repeat)

    @rule(worker=workers, who=participants, config=configs, allow=st.booleans())
    def reserve_with_a_config(self, worker, who, config, allow):
        if not self.model.eligible(who):
            return
        options = {"config": stated(config), "allow_change": allow, "seed": 1}
        if self.model.refuses(who, config) and not allow:
            with pytest.raises(InputError, match="another config"):
                self.registries[worker].reserve(who, **options)
        else:
            self.began(worker, self.registries[worker].reserve(who, **options))
            self.model.configs[who] = config

    @rule(
        worker=workers,
        who=participants,
        repeat=repeats,
        jobs=st.integers(1, 4),
        failing=st.sets(items),
    )
    def run_in_batches(self, worker, who, repeat, jobs, failing):
        """A failing item's first trial is tried once. All else that is open gets completed."""
        calls = []

        def function(attempt):
            calls.append(attempt)
            if attempt.trial == 1 and attempt.item.id in failing:
                raise ValueError("by chance")
            return 1

        failed = self.model.eligible(who) & failing
        result = self.registries[worker].run(
            function, who, repeat=repeat, jobs=jobs, **self.as_before(who)
        )
        for attempt in sorted(calls, key=lambda attempt: attempt.number):
            self.began(worker, attempt, repeat)
            self.note(attempt, "error" if attempt.item.id in failed else "completed")
            self.ended.append(self.held.pop()[1])
        assert (result.started, result.failed) == (len(calls), len(failed))
        assert self.model.eligible(who, repeat) == failed

    @rule(worker=workers, who=participants, item=items, ok=st.booleans())
    def import_a_row(self, worker, who, item, ok):
        status = "completed" if ok else "error"
        row = {"id": item, "score": 1, "status": status, "serial": len(self.events)}
        busy = item in self.model.pool and 1 in self.model.trials(who, item, "running")
        with pytest.raises(PoolBusy) if busy else contextlib.nullcontext():
            self.registries[worker].import_results(
                [row],
                participant=who,
                status_field="status",
                status_words={"error": "error"},
                append=True,
            )
        if item in self.model.pool and not busy:
            taken = self.model.trials(who, item, "running", "completed")
            trial = next(trial for trial in itertools.count(1) if trial not in taken)
            self.model[who, item].append(Try(trial, status, imported=True))

    @rule(worker=workers, item=st.sampled_from(ITEMS[1:]))
    def retire(self, worker, item):
        if item in self.model.pool and len(self.events) > 12:  # or little would be left to play
            assert self.registries[worker].retire(item, "faulty").changed
            self.model.pool.remove(item)

    @rule(worker=workers, who=participants, item=items)
    def replay(self, worker, who, item):
        allowed = self.model.has_result(who, item)
        with contextlib.nullcontext() if allowed else pytest.raises(InputError):
            self.began(worker, self.registries[worker].replay(who, item=item), repeat=None)

    @rule(pick=st.integers(0), how=st.sampled_from(["complete", "complete", "abort", "fail"]))
    def end(self, pick, how):
        if not self.held:
            return
        _, attempt = self.held.pop(pick % len(self.held))
        getattr(attempt, how)(1)
        self.note(attempt, {"complete": "completed", "abort": "aborted", "fail": "error"}[how])
        self.ended.append(attempt)

    @rule(pick=st.integers(0))
    def end_again(self, pick):
        if self.ended:
            with pytest.raises(AttemptEnded):
                self.ended[pick % len(self.ended)].complete(2)

    @rule(worker=workers)
    def reopen(self, worker):
        self.registries[worker].close()
        self.registries[worker] = Registry(self.location)
        for attempt in self.release(worker):
            self.note(attempt, "aborted")

    @rule(pick=st.integers(0), late=st.booleans())
    def die(self, pick, late):
        """The worker's lock goes, as in a crash, while its code runs on to report late."""
        if not self.held:
            return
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
            (each.participant, each.item, each.number, each.trial, each.status, each.canonical)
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
