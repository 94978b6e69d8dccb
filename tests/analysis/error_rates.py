"""How often the gate passes a model whose true lead is exactly the margin.

`python -m tests.analysis.error_rates` prints the tables of docs/statistics.md.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from onetake.analysis.distributions import tango_interval
from onetake.analysis.paired import PairedScores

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
    rng, passes = random.Random(size), 0
    for _ in range(runs):
        scores = PairedScores(
            [case.draw(rng) for _ in range(size)],
            lower_is_better=case.lower_is_better,
            binary_trials=case.binary_trials,
        )
        passes += scores.leads_by(case.margin if margin is None else margin).shown
    return passes / runs


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def percent(rate):
    return f"**{rate:.1%}**" if rate > PROMISE else f"{rate:.1%}"


def exact_cell(band, margin):
    sizes = [size for size in band if size < 150 or size % 25 == 0 or size in SIZES]
    return percent(max(worst_exact_rate(size, margin) for size in sizes))


def main():
    print(row("Margin", *(f"{band[0]} to {band[-1]} items" for band in BANDS)))
    print("|---" * (len(BANDS) + 1) + "|")
    for margin in MARGINS:
        print(row(margin, *(exact_cell(band, margin) for band in BANDS)))
    print()
    print(row("Scores", "Margin", f"{SIZES[0]} items", *SIZES[1:]))
    print("|---" * (len(SIZES) + 2) + "|")
    for name, case in (KEPT | MISSED).items():
        print(row(name, case.margin, *(percent(simulated_rate(case, n, RUNS)) for n in SIZES)))


if __name__ == "__main__":
    main()
