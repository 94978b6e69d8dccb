"""A test of a mean that holds however often one looks (R15).

It bets on each value in turn: Waudby-Smith and Ramdas, arXiv 2010.09686. If the true mean is no
more than the one that is bet against, the wealth ever reaches 40 with a chance of 2.5% at most.
The order of the values does not matter to the wealth, so they are only counted.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

_BETS = (0.9, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04, 0.02)
_ENOUGH = math.log(40 * len(_BETS))  # the wealth is the mean over the bets
_BITS = 9  # of a value that are kept, so that there are few distinct ones
_HALVINGS = 30


class Bets:
    """Against the mean of values from -`scale` to `scale` being as low as some figure."""

    def __init__(self, values: Iterable[float] = ()) -> None:
        self._counts: Counter[float] = Counter()
        for value, count in Counter(values).items():
            self._counts[_rounded_down(value)] += count
        self._asked, self._wealth = (0.0, 0.0), [0.0] * len(_BETS)

    def add(self, value: float) -> None:
        """The last question to `exceeds` is kept up, so that asking it again takes no longer."""
        self._counts[value := _rounded_down(value)] += 1
        if self._asked[1]:
            gains = _log_wealth({value: 1}, *self._asked)
            self._wealth = [sum(pair) for pair in zip(self._wealth, gains, strict=True)]

    def exceeds(self, mean: float, scale: float) -> bool:
        """Whether the true mean is shown to be above this one."""
        if not -scale < mean < scale:
            return mean < -scale
        if self._asked != (mean, scale):
            self._asked, self._wealth = (mean, scale), _log_wealth(self._counts, mean, scale)
        return _is_enough(self._wealth)

    def lower_bound(self, scale: float, weight: float = 1.0) -> float:
        """The greatest mean that it `exceeds`, with each value of this `weight`. Thread-safe."""
        counts, low, high = dict(self._counts), -1.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            wealth = _log_wealth(counts, middle * scale, scale)
            shown = _is_enough([weight * each for each in wealth])
            low, high = (middle, high) if shown else (low, middle)
        return low * scale


def _log_wealth(counts: Mapping[float, int], mean: float, scale: float) -> list[float]:
    mean /= scale
    gains = [((max(value / scale, -1) - mean) / (1 + mean), n) for value, n in counts.items()]
    return [math.fsum([n * math.log1p(bet * gain) for gain, n in gains]) for bet in _BETS]


def _is_enough(log_wealth: list[float]) -> bool:
    most = max(log_wealth)
    return most + math.log(math.fsum(math.exp(each - most) for each in log_wealth)) >= _ENOUGH


def _rounded_down(value: float) -> float:
    """Down, which can only cost wealth."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(math.floor(fraction * 2**_BITS), exponent - _BITS)
