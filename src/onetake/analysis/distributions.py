"""The three textbook results that onetake needs. The tests check each against SciPy."""

import functools
import math

Z = 1.959963984540054  # the normal distribution's 97.5% point
_SERIES_UP_TO = 500  # degrees of freedom; beyond it the expansion is exact to 13 digits


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    centre = successes + Z * Z / 2
    spread = Z * math.sqrt(successes * (count - successes) / count + Z * Z / 4)
    scale = count + Z * Z
    low = (centre - spread) / scale if successes else 0.0
    return low, (centre + spread) / scale if successes < count else 1.0


@functools.lru_cache
def t_critical(degrees: int) -> float:
    """The 97.5% point of Student's t."""
    if degrees > _SERIES_UP_TO:
        terms = (  # Abramowitz and Stegun 26.7.5
            (Z**3 + Z) / 4,
            (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
            (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
            (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
        )
        return Z + sum(term / degrees**power for power, term in enumerate(terms, start=1))
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _central_share(angle, degrees) < 0.95 else (low, angle)
    return math.sqrt(degrees) * math.tan(angle)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value, were wins and losses equally likely."""
    count, fewer = wins + losses, min(wins, losses)
    if count - 2 * fewer <= 1:
        return 1.0
    term, tail = math.comb(count, fewer) / (1 << count), 0.0
    for k in range(fewer, -1, -1):
        tail += term
        term = term * k / (count - k + 1)
    return 2 * tail


def _central_share(angle: float, degrees: int) -> float:
    """P(|T| < sqrt(degrees) tan(angle)): Abramowitz and Stegun 26.7.3 and 26.7.4."""
    odd, cosine = degrees % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    share = math.sin(angle) * total
    return (angle + share) * 2 / math.pi if odd else share
