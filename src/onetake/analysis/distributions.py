"""The textbook results that onetake needs. The tests check each with SciPy.

A summary must be the same bytes on every machine (R7). So the intervals use only operations that
IEEE 754 rounds one way: not `**`, `sin` or `sum`, whose last digit depends on the platform.
"""

import functools
import math

Z = 1.959963984540054  # the normal distribution's 97.5% point
_SERIES_UP_TO = 500  # degrees of freedom; beyond it the expansion is exact to 13 digits
_INTEGERS_UP_TO = 10_000  # pairs; the binomial coefficient of a million takes many seconds


def wilson_interval(successes: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    centre = successes + Z * Z / 2
    spread = Z * math.sqrt(successes * (count - successes) / count + Z * Z / 4)
    scale = count + Z * Z
    low = (centre - spread) / scale if successes else 0.0
    return low, (centre + spread) / scale if successes < count else 1.0


def tango_interval(above: int, below: int, count: int) -> tuple[float, float]:
    """Tango's 95% score interval for the mean of `count` differences that are 1, -1 or 0.

    Statistics in Medicine 17 (1998), 891-908.
    """
    return _tango_lower(above, below, count), -_tango_lower(below, above, count)


@functools.lru_cache
def t_critical(degrees: int) -> float:
    """The 97.5% point of Student's t."""
    if degrees > _SERIES_UP_TO:
        q = Z * Z
        terms = (  # Abramowitz and Stegun 26.7.5
            1,
            (q + 1) / 4,
            ((5 * q + 16) * q + 3) / 96,
            (((3 * q + 19) * q + 17) * q - 15) / 384,
            ((((79 * q + 776) * q + 1482) * q - 1920) * q - 945) / 92160,
        )
        return Z * math.fsum(term / degrees**power for power, term in enumerate(terms))
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _central_share(angle, degrees) < 0.95 else (low, angle)
    sine, cosine = _sine_and_cosine(angle)
    return math.sqrt(degrees) * sine / cosine


def t_test(t: float, degrees: float) -> float:
    """The two-sided p-value of Student's t. With infinite `degrees`, that of a normal score."""
    if degrees <= _SERIES_UP_TO:
        return max(1 - _central_share(math.atan(abs(t) / math.sqrt(degrees)), int(degrees)), 0)
    z = abs(t) * (1 - 1 / (4 * degrees)) / math.sqrt(1 + t * t / (2 * degrees))  # 26.7.8
    return math.erfc(z / math.sqrt(2))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value, were wins and losses equally likely."""
    count, fewer = wins + losses, min(wins, losses)
    if count - 2 * fewer <= 1:
        return 1.0
    if count <= _INTEGERS_UP_TO:
        term = math.comb(count, fewer) / (1 << count)
    else:
        ways = math.lgamma(count + 1) - math.lgamma(fewer + 1) - math.lgamma(count - fewer + 1)
        term = math.exp(ways - count * math.log(2))
    tail = 0.0
    for k in range(fewer, -1, -1):
        tail += term
        term = term * k / (count - k + 1)
    return 2 * tail


def _tango_lower(above: int, below: int, count: int) -> float:
    """The least mean that the score test does not reject."""
    low, high = -1.0, (above - below) / count
    while low < (mean := (low + high) / 2) < high:
        # The likeliest share of -1, given this mean, is a quadratic's root.
        linear = (2 * count - above + below) * mean - above - below
        discriminant = linear * linear + 8 * count * below * mean * (1 - mean)
        share = (math.sqrt(max(discriminant, 0)) - linear) / (4 * count)
        excess = above - below - count * mean
        rejected = excess * excess > Z * Z * count * (2 * share + mean * (1 - mean))
        low, high = (mean, high) if rejected else (low, mean)
    return low


def _central_share(angle: float, degrees: int) -> float:
    """P(|T| < sqrt(degrees) tan(angle)): Abramowitz and Stegun 26.7.3 and 26.7.4."""
    odd, (sine, cosine) = degrees % 2, _sine_and_cosine(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return (angle + sine * total) * 2 / math.pi if odd else sine * total


def _sine_and_cosine(angle: float) -> tuple[float, float]:
    """Taylor's series, for an angle of up to a quarter turn."""
    terms = [1.0]
    for power in range(1, 26):
        terms.append(terms[-1] * angle / (power if power % 2 else -power))
    return math.fsum(terms[1::2]), math.fsum(terms[::2])
