"""What paired scores show about their mean difference. docs/statistics.md gives the error rates."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from onetake.analysis.distributions import Z, sign_test, tango_interval
from onetake.analysis.statistics import Interval, mean, t_interval
from onetake.text import counted

_ROUNDING = 1e-14  # of a score's size: 0.1 + 0.2 is no better than 0.3
_NEAR_TIE = 0.001  # of the scores' range: jitter this small says no more than a tie does


class Finding(NamedTuple):
    """Whether a lead is shown, and why or why not."""

    shown: bool
    reason: str


class PairedScores:
    """A's and B's score on each item. Differences are A minus B, and a lead is in A's favour.

    `binary_trials` says that each score is a mean of zeros and ones, so that it may be 0 or 1.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[float, float]],
        *,
        lower_is_better: bool,
        binary_trials: bool = False,
    ) -> None:
        self._count = len(pairs)
        self._lower_is_better = lower_is_better
        differences = [0.0 if math.isclose(a, b, rel_tol=_ROUNDING) else a - b for a, b in pairs]
        self._leads = [-d for d in differences] if lower_is_better else differences
        self.wins = sum(lead > 0 for lead in self._leads)
        self.losses = sum(lead < 0 for lead in self._leads)
        self.ties = len(pairs) - self.wins - self.losses
        measurable = bool(pairs) and all(map(math.isfinite, differences))
        self.mean_difference = mean(differences) if measurable else None

        scores = {score for pair in pairs for score in pair}
        self._binary = scores <= {0, 1}
        bounds = scores | {0, 1} if self._binary or binary_trials else scores | {0}
        self._largest_loss = float(max(bounds) - min(bounds))
        self._rounding = _ROUNDING * max(map(abs, bounds))
        self._constant = (
            measurable
            and len(pairs) in (self.wins, self.ties, self.losses)
            and max(differences) - min(differences) <= self._rounding
        )
        self._needs_sign_test = self._constant and not self._binary
        self._step = self._step_of(scores)
        self.interval = self._interval(differences) if measurable and len(pairs) > 1 else None

    @property
    def leader(self) -> Literal["a", "b"] | None:
        """The side that is shown to be better, if either is."""
        if self._needs_sign_test:
            if sign_test(self.wins, self.losses) >= 0.05:
                return None
            return "a" if self.wins else "b"
        if self.interval is None or self.interval[0] <= 0 <= self.interval[1]:
            return None
        return "b" if (self.interval[0] > 0) == self._lower_is_better else "a"

    def leads_by(self, margin: float, name: str = "A") -> Finding:
        """Whether A, called `name`, is shown to lead by more than `margin`, at one-sided 2.5%."""
        if self._count < 2:
            return Finding(False, "an interval needs two items that both have a score for")
        claim = f"favours {name!r}" + (f" by more than {margin:g}" if margin else "")
        if margin < 0:
            claim = f"has {name!r} ahead, or behind by less than {-margin:g}"
        finding = self._test(margin, claim)
        if finding.shown and margin < 0 and self._may_hide_losses():
            floor = _lead_with_unseen_losses(self._leads, self._largest_loss)
            if floor <= margin:
                return Finding(
                    False,
                    f"{counted(self._count, 'item')} with so little spread may hide rare "
                    f"losses of {self._largest_loss:g}, which could put {name!r} behind by "
                    f"{-floor:.4g}",
                )
        return finding

    def _step_of(self, scores: set[float]) -> float | None:
        """What a pass is worth, if the scores are pass or fail in some unit."""
        if self._binary:
            return 1.0
        # Always 3 against always 2 is a constant difference, with no sign of a pass or a fail.
        if len(scores) == 2 and (0 in scores or self.ties or not self._constant):
            return max(scores) - min(scores)
        return None

    def _interval(self, differences: Sequence[float]) -> Interval | None:
        if self._step is None:
            return None if self._constant else t_interval(differences)
        above, below = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
        low, high = tango_interval(above, below, len(differences))
        return (low * self._step, high * self._step) if math.isfinite(self._step) else None

    def _test(self, margin: float, claim: str) -> Finding:
        if self._needs_sign_test:
            equal = "the differences are all equal, and"
            if not all(lead - margin > self._rounding for lead in self._leads):
                return Finding(False, f"{equal} no item {claim}")
            if sign_test(self._count, 0) >= 0.05:
                return Finding(False, f"{equal} {self._count} items are too few for the sign test")
            if self.interval is None:
                return Finding(True, f"{equal} the sign test {claim}")
        if self.interval is None:
            return Finding(False, "the differences are too large to compute an interval")
        shown = (-self.interval[1] if self._lower_is_better else self.interval[0]) > margin
        return Finding(
            shown, f"{'the whole interval' if shown else 'not all of the interval'} {claim}"
        )

    def _may_hide_losses(self) -> bool:
        """Whether "not much worse" rests on items that say nothing of how large a loss is."""
        if self._step == self._largest_loss:  # Tango's interval has allowed for them
            return False
        near_ties = sum(abs(lead) <= _NEAR_TIE * self._largest_loss for lead in self._leads)
        little_spread = self._constant or 2 * near_ties > self._count
        return little_spread and self.leader != "a"


def _lead_with_unseen_losses(leads: Sequence[float], loss: float) -> float:
    """The lowest mean lead that is plausible if the sample has missed some losses of size `loss`.

    A score test, like Wilson's: a lower mean is tested with the variance that the leads would have
    if enough such losses were mixed in to give that mean. The bound is a quadratic's root.
    """
    scaled = [lead / loss for lead in leads]
    centre = mean(scaled)
    if (drop := centre + 1) <= 0:
        return -loss
    variance = mean([(lead - centre) * (lead - centre) for lead in scaled])
    weight = Z * Z / (len(leads) + Z * Z)
    half = weight * (drop - variance / drop) / 2
    return loss * (centre - half - math.sqrt(half * half + weight * variance))
