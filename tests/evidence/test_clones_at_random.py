"""R10: three clones of a baseline work, pull, merge and push in a seeded random order."""

import contextlib
import random
from collections import Counter

import pytest

import onetake
from onetake import PoolComplete
from tests.support.clones import clones_of
from tests.support.length import FULL, SOAK
from tests.support.workers import tree

PARTICIPANTS = ("human", "model")
DETAILS = ("participant", "item", "status", "score", "result", "reason", "started", "ended")
DETAILS += ("worker", "config", "meta", "provenance")


class Baseline:
    """Remembers all that was ever recorded, as its own clone saw it."""

    def __init__(self, folder, seed):
        def make(clone):
            clone.open(items=list("abcde")).close()

        self.clones = clones_of(folder, 3, make)
        self.random = random.Random(seed)
        self.made, self.verdicts, self.pushed = {}, {}, set()
        self.added, self.retired = set("abcde"), set()
        self.holding = {}

    def step(self):
        clone = self.random.choice(self.clones)
        actions = [self.play] * 5 + [self.share] * 4 + [self.replay, self.score, self.pull] * 2
        self.let_go(clone)
        self.random.choice([*actions, self.hold, self.hold, self.add, self.retire])(clone)

    @contextlib.contextmanager
    def opened(self, clone):
        with clone.open() as registry, contextlib.suppress(PoolComplete):
            yield registry
        clone.commit()

    def reserve(self, registry):
        name = self.random.choice(PARTICIPANTS)
        details = {"config": {"of": name}, "meta": self.random.random()}
        details["seed"] = self.random.randrange(100)  # or each clone would draw its own
        return registry.reserve(name, repeat=self.random.choice([1, 1, 2]), **details)

    def end(self, registry, attempt):
        if self.random.random() < 0.25:
            attempt.abort("gave up")
        else:
            attempt.complete(self.random.randrange(10), {"cost": self.random.random()})
        (self.made[attempt.id],) = (each for each in registry.history() if each.id == attempt.id)

    def play(self, clone):
        with self.opened(clone) as registry:
            self.end(registry, self.reserve(registry))

    def hold(self, clone):
        """Share an attempt while it is running."""
        self.pull(clone)
        registry = clone.open()
        try:
            self.holding[clone] = registry, self.reserve(registry)
        except PoolComplete:
            registry.close()
        clone.commit()
        self.push(clone)

    def let_go(self, clone):
        if held := self.holding.pop(clone, None):
            self.end(*held)
            held[0].close()
            clone.commit()

    def replay(self, clone):
        with self.opened(clone) as registry:
            live = {item.id for item in registry.items()}
            if done := [
                each for each in registry.history() if each.canonical and each.item in live
            ]:
                first = self.random.choice(sorted(done, key=lambda a: (a.participant, a.item)))
                self.end(registry, registry.replay(first.participant, item=first.item))

    def score(self, clone):
        with self.opened(clone) as registry:
            before = {each.id for each in registry.judgements()}
            for name in registry.participants():
                registry.score(lambda _: self.random.random(), name, scorer="judge", config=[1])
            self.verdicts |= {j.id: j for j in registry.judgements() if j.id not in before}

    def add(self, clone):
        with self.opened(clone) as registry:
            name = self.random.choice("xyz")
            if name not in self.retired:
                registry.add([name])
                self.added.add(name)

    def retire(self, clone):
        with self.opened(clone) as registry:
            self.retired.add(name := self.random.choice("ab"))
            registry.retire(name, "faulty")

    def pull(self, clone):
        clone.sync(self.random.choice(["--rebase", "--no-rebase"]))

    def push(self, clone):
        clone.git("push")
        self.pushed.add(seal := onetake.verify(clone.evidence).seal)
        assert seal

    def share(self, clone):
        self.pull(clone)
        self.push(clone)


def first_id(record):
    return (record.merged or {}).get("id", record.id)


def details(record):
    return {name: getattr(record, name) for name in DETAILS}


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(100 if SOAK else 3 if FULL else 1))
def test_clones_always_end_with_one_history_that_has_every_attempt_once(tmp_path, seed):
    baseline = Baseline(tmp_path, seed)
    for _ in range(60):
        baseline.step()
    for clone in baseline.clones * 2:
        baseline.let_go(clone)
        baseline.share(clone)

    one, *others = baseline.clones
    for clone in baseline.clones:
        with clone.open() as registry:
            assert registry.verify().seal == onetake.verify(one.evidence).seal
    assert all(tree(clone.evidence) == tree(one.evidence) for clone in others)
    assert all(onetake.verify(one.evidence, seal=seal).ok for seal in baseline.pushed)
    with one.open() as registry:
        history, judgements, events = registry.history(), registry.judgements(), registry.events()
        pool = {item.id for item in registry.items()}
        contested = {name: registry.summary(name).contested for name in PARTICIPANTS}
    assert pool == baseline.added - baseline.retired

    assert len({each.id for each in history}) == len(history)
    assert {first_id(each) for each in history} == baseline.made.keys()
    late = {e.data["attempt"]: e.data["status"] for e in events if e.kind == "late"}
    for name, made in baseline.made.items():
        found = [each for each in history if first_id(each) == name and each.status != "abandoned"]
        if found:
            assert [details(each) for each in found] == [details(made)]
            assert made.trial or found[0].trial is None  # a replay stays one
        else:  # another clone took it over, and it was aborted in its own
            assert made.status == late[name] == "aborted"

    firsts = Counter((a.participant, a.item) for a in baseline.made.values() if a.canonical)
    assert sorted((a.participant, a.item) for a in history if a.canonical) == sorted(firsts)
    completed = (each for each in baseline.made.values() if each.status == "completed")
    trials = Counter((each.participant, each.item, each.trial) for each in completed if each.trial)
    twice = {(name, item) for (name, item, _), count in trials.items() if count > 1}
    for name in PARTICIPANTS:
        assert contested[name] == sum((name, item) in twice for item in pool)

    answers = {each.id: first_id(each) for each in history}
    displaced = [event.data for event in events if event.kind == "judgement-displaced"]
    kept = [(each.id, answers[each.attempt], each.score) for each in judgements]
    kept += [(each["judgement"], answers[each["attempt"]], each["score"]) for each in displaced]
    made = baseline.verdicts.values()
    assert sorted(kept) == sorted((j.id, answers.get(j.attempt, j.attempt), j.score) for j in made)
