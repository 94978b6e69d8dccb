"""How often a verdict, a rank or a gate is wrong.

`python -m tests.analysis.error_rates` prints the tables of docs/statistics.md.
"""

import heapq
import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

from onetake.analysis import betting, compare
from onetake.analysis.distributions import tango_interval
from onetake.analysis.paired import PairedScores
from onetake.analysis.ranking import Ranks
from tests.analysis.support import summary_with

PROMISE = 0.04
MARGINS = (-0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1)
BANDS = (range(5, 10), range(10, 20), range(20, 50), range(50, 150), range(150, 501))
SIZES = (5, 10, 20, 50, 164, 500)
RUNS = 4000


def fewest_wins(size, margin):
    """For 0 losses, 1 loss and so on, the fewest wins that pass. More losses never need fewer."""
    needed, wins = [], 0
    while wins + len(needed) <= size:
        if tango_interval(wins, len(needed), size)[0] > margin:
            needed.append(wins)
        else:
            wins += 1
    return needed


def exact_rates(size, margin, lead, disagreements):
    """The chance of a pass with 0/1 scores, for each share of items on which the two disagree."""
    needed = np.array(fewest_wins(size, margin))
    losses = np.arange(len(needed))
    shares = np.array(disagreements)[:, None]
    win, loss = (shares + lead) / 2, (shares - lead) / 2
    enough = stats.binom.sf(needed - 1, size - losses, np.minimum(win / (1 - loss), 1))
    return (stats.binom.pmf(losses, size, loss) * enough).sum(axis=1)


def worst_exact_rate(size, margin):
    shares = [share / 100 for share in range(101)]
    possible = [share for share in shares if share >= abs(margin)]
    return exact_rates(size, margin, margin, possible).max()


class Case(NamedTuple):
    """`draw` gives A's and B's score on one item, such that A's true lead is `margin`."""

    margin: float
    draw: Callable
    lower_is_better: bool = False
    binary_trials: bool = False


def normal(lead):
    return lambda rng: ((level := rng.random()) + rng.gauss(lead, 0.1), level)


def pass_or_fail(win, loss, worth):
    def draw(rng):
        tie = (worth, worth) if rng.random() < 0.7 else (0, 0)
        return rng.choices([(worth, 0), (0, worth), tie], [win, loss, 1 - win - loss])[0]

    return draw


def trials(ours, theirs):
    return lambda rng: tuple(sum(rng.random() < p for _ in range(4)) / 4 for p in (ours, theirs))


def rare_zero(chance, otherwise):
    """B scores 0.6 to 1, and 0.8 on average. A scores 0 by `chance`, or else `otherwise` more."""

    def draw(rng):
        level = rng.uniform(0.6, 1)
        return (0 if rng.random() < chance else level + otherwise(rng)), level

    return draw


def ratings(rng):
    return rng.randint(1, 5), rng.randint(1, 5)


def durations(rng):
    return rng.lognormvariate(0, 1), rng.lognormvariate(0, 1)


def rare_timeout(rng):
    steps = rng.randint(10, 30)
    return (1020 if rng.random() < 0.002 else steps), steps


KEPT = {
    "Normal differences": Case(0.05, normal(0.05)),
    "Normal differences, lower is better": Case(-0.05, normal(0.05), lower_is_better=True),
    "Ratings from 1 to 5": Case(0, ratings),
    "Log-normal durations, lower is better": Case(0, durations, lower_is_better=True),
    "0 or 100; A loses 2% and wins none": Case(-2, pass_or_fail(0, 0.02, 100)),
    "0 or 100; A wins 15% and loses 10%": Case(5, pass_or_fail(0.15, 0.1, 100)),
    "Means of 4 trials; 97% against 99%": Case(-0.02, trials(0.97, 0.99), binary_trials=True),
    "Means of 4 trials; 60% against 50%": Case(0.1, trials(0.6, 0.5), binary_trials=True),
    "Ties, but A scores 0 on 2.5%": Case(-0.02, rare_zero(0.025, lambda rng: 0)),
    "Noise of 0.0001 on every item, and A scores 0 on 2.5%": Case(
        -0.02, rare_zero(0.025, lambda rng: rng.gauss(0, 0.0001))
    ),
    "Ties, a fifth of them off by 0.01, and A scores 0 on 2.5%": Case(
        -0.02, rare_zero(0.025, lambda rng: rng.choices([0, 0.01, -0.01], [8, 1, 1])[0])
    ),
    "Noise of 0.01 on every item, and A scores 0 on 2.5%": Case(
        -0.02, rare_zero(0.025, lambda rng: rng.gauss(0, 0.01))
    ),
}
MISSED = {
    "Skewed: A scores 1, and B is exponential": Case(0, lambda rng: (1, rng.expovariate(1))),
    "A gains 0.2, but scores 0 on 20%": Case(0, rare_zero(0.2, lambda rng: 0.2)),
    "Ties at 10 to 30 steps, but A takes 1,020 on 0.2%": Case(
        -2, rare_timeout, lower_is_better=True
    ),
}


def simulated_rate(case, size, runs, margin=None):
    rng, passed = random.Random(size), 0
    for _ in range(runs):
        scores = PairedScores(
            [case.draw(rng) for _ in range(size)],
            lower_is_better=case.lower_is_better,
            binary_trials=case.binary_trials,
        )
        passed += scores.leads_by(case.margin if margin is None else margin).shown
    return passed / runs


BETS = np.array(betting._BETS)[:, None]
JOBS = 32


def passes(rng, size, count=2):
    """Equal models' scores of 0 or 1, on items that vary in difficulty."""
    return (rng.random((count, size)) < rng.beta(2, 1, size)).astype(int)


def fractions(rng, size, count=2):
    """The same in 0..1, in sixteenths."""
    return rng.binomial(16, rng.beta(2, 1, size) * rng.random((count, size)) ** 0.5) / 16


def apart(rng, size, lead, disagreement=0.2):
    shares = [(disagreement + lead) / 2, (disagreement - lead) / 2, 1 - disagreement]
    return np.array([[1, 0, 1], [0, 1, 1]])[:, rng.choice(3, size, p=shares)]


def shifted(rng, size, lead):
    level = rng.random(size)
    return np.array([level + rng.normal(lead, 0.2, size), level])


def gains(leads):
    return np.log1p(BETS * leads)


def wealth(log_gains):
    """After each item. This is betting.py's rule for every look at once, as a test checks."""
    return np.exp(np.minimum(log_gains, 100)).mean(axis=0)


def settled_at(leads):
    """The number of items at which a winner is first named, or None."""
    most = np.maximum(*(wealth(gains(side * leads).cumsum(axis=1)) for side in (1, -1)))
    return int(np.argmax(most >= 40)) + 1 if most.max() >= 40 else None


def false_winners(runs, draw, size):
    rng = np.random.default_rng(1)
    return np.mean([bool(settled_at(np.subtract(*draw(rng, size)))) for _ in range(runs)])


def items_to_settle(runs, lead, size=14_000):
    rng = np.random.default_rng(2)
    counts = (settled_at(np.subtract(*apart(rng, size, lead))) for _ in range(runs))
    return np.median([count or size for count in counts])


def order_of_ending(scores):
    """With `JOBS` at once, where a score below a half takes ten times as long."""
    free, ends = [0.0] * JOBS, []
    for index, score in enumerate(scores.tolist()):
        ends.append(free[0] + (10 if score < 0.5 else 1) * (1 + index * 0.618 % 0.2))
        heapq.heapreplace(free, ends[-1])
    return np.argsort(ends)


def false_winners_among_slow_answers(runs, draw, size=400, *, sees_running=True):
    """A plays against a finished B.

    Of all the looks, `compare` is asked at those that favour either side most: with the running
    items at their worst, and without them. It is not asked where the wealth is under half enough.
    """
    rng, wrong = np.random.default_rng(3), 0
    for _ in range(runs):
        ours, theirs = draw(rng, size)
        order, looks = order_of_ending(ours), set()
        last_started = np.minimum(np.arange(size) + JOBS, size - 1)
        for leads, least in ((ours - theirs, -theirs), (theirs - ours, theirs - 1)):
            ended, awaited = gains(leads)[:, order].cumsum(axis=1), gains(least)
            running = awaited.cumsum(axis=1)[:, last_started] - awaited[:, order].cumsum(axis=1)
            for each in (wealth(ended)[:-1], wealth(ended + running)[:-1]):
                looks |= {each.argmax()} if each.max() >= 20 else set()
        for look in sorted(looks):
            done = set(order[: look + 1].tolist())
            scores = [score if n in done else None for n, score in enumerate(ours.tolist())]
            running = set(range(last_started[look] + 1)) - done if sees_running else ()
            a = summary_with(scores, name="A", running=running)
            if compare(a, summary_with(theirs.tolist(), name="B")).better:
                wrong += 1
                break
    return wrong / runs


def tables_that_tell_equals_apart(runs, draw, size=200, copies=1):
    """With `copies`, as many columns hold the same results, and each item is one cluster."""
    rng, wrong = np.random.default_rng(4), 0
    clusters = range(size) if copies > 1 else None
    for _ in range(runs):
        scores = enumerate(draw(rng, size, 12).tolist())
        columns = {str(n): [summary_with(own, clusters=clusters)] * copies for n, own in scores}
        ranks = Ranks(columns)
        wrong += any(ranks.of(name) != (1, 12) for name in columns)
    return wrong / runs


def flattered_by_errors(runs, draw, size=300):
    """A's lowest tenth ends in errors, so that it looks better on the rest."""
    rng, wrong = np.random.default_rng(7), 0
    for _ in range(runs):
        ours, theirs = draw(rng, size).tolist()
        failed = set(np.argsort(ours, kind="stable")[: size // 10].tolist())
        ours = [None if index in failed else score for index, score in enumerate(ours)]
        found = compare(summary_with(ours, name="a", failed=failed), summary_with(theirs))
        wrong += found.better == "a"
    return wrong / runs


def red_nights(runs, draw, size):
    rng = np.random.default_rng(5)
    nights = (map(summary_with, draw(rng, size).tolist()) for _ in range(runs))
    return np.mean([not compare(*sides, fail_if_worse=True).gate.passed for sides in nights])


def power(runs, draw, lead):
    """Each run asks a pilot of 300 items how many the lead needs, and then draws so many."""
    rng = np.random.default_rng(6)

    def scores(size):
        pairs = list(zip(*draw(rng, size, lead).tolist(), strict=True))
        return PairedScores(pairs, lower_is_better=False)

    return np.mean([scores(scores(300).items_needed(lead)).leader == "a" for _ in range(runs)])


class Promise(NamedTuple):
    """Each of `rates` takes a number of runs: for scores of 0 or 1, and for other scores."""

    least: float
    most: float
    runs: int
    rates: list[Callable]


def both(rate, **options):
    return [partial(rate, draw=draw, **options) for draw in (passes, fractions)]


def powers(lead):
    return [partial(power, draw=draw, lead=lead) for draw in (apart, shifted)]


PROMISES = {
    "A winner among equals, looking after each of 1,000 items": Promise(
        0, 0.05, 2000, both(false_winners, size=1000)
    ),
    "The same on 14,000 items": Promise(0, 0.05, 1000, both(false_winners, size=14_000)),
    "The same on 400, with 32 jobs and wrong answers ten times as slow": Promise(
        0, 0.05, 1000, both(false_winners_among_slow_answers)
    ),
    "An equal called better, whose lowest tenth of 300 items ends in errors": Promise(
        0, 0.04, 2000, both(flattered_by_errors)
    ),
    "Any two of 12 equals told apart, on 200 items": Promise(
        0, 0.05, 1000, both(tables_that_tell_equals_apart)
    ),
    "`--fail-if-worse` red for an unchanged model, on 20 items": Promise(
        0, 0.04, 2000, both(red_nights, size=20)
    ),
    "The same on 300": Promise(0, 0.04, 2000, both(red_nights, size=300)),
    "A lead of 0.05 shown on `items_needed`, from a pilot of 300": Promise(
        0.75, 0.85, 1000, powers(0.05)
    ),
    "The same for 0.15": Promise(0.75, 0.85, 1000, powers(0.15)),
}


def print_promises():
    print(row("How often", "Aim", "0 or 1", "Other scores", "Runs"))
    print("|---" * 5 + "|")
    for name, (least, most, runs, rates) in PROMISES.items():
        aim = f"{least:.0%}–{most:.0%}" if least else f"≤{most:.0%}"
        print(row(name, aim, *(f"{rate(runs):.1%}" for rate in rates), f"{runs:,}"))
    medians = (f"{items_to_settle(300, lead):,.0f}" for lead in (0.02, 0.05, 0.1))
    print("\nItems to settle leads of 2, 5 and 10 points:", *medians, end="\n\n")


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def percent(rate):
    return f"**{rate:.1%}**" if rate > PROMISE else f"{rate:.1%}"


def exact_cell(band, margin):
    sizes = [size for size in band if size < 150 or size % 25 == 0 or size in SIZES]
    return percent(max(worst_exact_rate(size, margin) for size in sizes))


def main():
    print_promises()
    print(row("Margin", *(f"{band[0]} to {band[-1]} items" for band in BANDS)))
    print("|---" * (len(BANDS) + 1) + "|")
    for margin in MARGINS:
        print(row(margin, *(exact_cell(band, margin) for band in BANDS)))
    print()
    sizes = (5, 20, 164, 500)
    print(row("Scores", "Margin", f"{sizes[0]} items", *sizes[1:]))
    print("|---" * (len(sizes) + 2) + "|")
    for name, case in (KEPT | MISSED).items():
        print(row(name, case.margin, *(percent(simulated_rate(case, n, RUNS)) for n in sizes)))


if __name__ == "__main__":
    main()
