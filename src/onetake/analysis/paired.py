"""What paired scores show about their mean difference. docs/statistics.md gives the error rates."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

from onetake.analysis.distributions import Z, sign_test, tango_interval
from onetake.analysis.statistics import (
    ROUNDING,
    Interval,
    by_cluster,
    clustered_interval,
    mean,
    t_interval,
)
from onetake.text import counted, quoted


class Finding(NamedTuple):
    """Whether a lead is shown, and why or why not."""

    shown: bool
    reason: str


class PairedScores:
    """A's and B's score on each item. Differences are A minus B, and a lead is in A's favour.

    `binary_trials` says that each score is a mean of zeros and ones, so that it may be 0 or 1.
    With `clusters`, one for each pair, it is they and not the items that count as independent.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[float, float]],
        *,
        lower_is_better: bool,
        binary_trials: bool = False,
        clusters: Sequence[Hashable] | None = None,
    ) -> None:
        self._clusters = clusters
        self._count = len(pairs if clusters is None else set(clusters))
        self._unit = "item" if clusters is None else "cluster"
        self._lower_is_better = lower_is_better
        # Most scores take few values, so each pair of values is looked at once.
        counts, sign = Counter(pairs), -1 if lower_is_better else 1
        gaps = {(a, b): 0.0 if math.isclose(a, b, rel_tol=ROUNDING) else a - b for a, b in counts}
        differences = list(map(gaps.__getitem__, pairs))
        self._leads = [-d for d in differences] if lower_is_better else differences
        self.wins = sum(count for pair, count in counts.items() if sign * gaps[pair] > 0)
        self.losses = sum(count for pair, count in counts.items() if sign * gaps[pair] < 0)
        self.ties = len(pairs) - self.wins - self.losses
        measurable = bool(pairs) and all(map(math.isfinite, gaps.values()))
        self.mean_difference = mean(differences) if measurable else None

        self.seen = scores = {score for pair in counts for score in pair}
        self._binary = scores <= {0, 1}
        bounds = scores | {0, 1} if self._binary or binary_trials else scores | {0}
        self._largest_loss = float(max(bounds) - min(bounds))
        self._rounding = ROUNDING * max(map(abs, bounds))
        self._unit_leads = leads = self._leads
        if clusters is not None and measurable:
            means = map(mean, by_cluster(leads, clusters))
            self._unit_leads = leads = [m if abs(m) > self._rounding else 0.0 for m in means]
        self._constant = (
            measurable
            and (min(leads) > 0 or max(leads) < 0 or not any(leads))
            and max(leads) - min(leads) <= self._rounding
        )
        self._needs_sign_test = self._constant and (clusters is not None or not self._binary)
        self._step = self._step_of(scores) if clusters is None else None
        self.interval = self._interval(differences) if measurable and len(pairs) > 1 else None

    @property
    def leader(self) -> Literal["a", "b"] | None:
        """The side that is shown to be better, if either is."""
        if self._needs_sign_test:
            if not (lead := self._unit_leads[0]) or sign_test(self._count, 0) >= 0.05:
                return None
            return "a" if lead > 0 else "b"
        if self.interval is None or self.interval[0] <= 0 <= self.interval[1]:
            return None
        return "b" if (self.interval[0] > 0) == self._lower_is_better else "a"

    def leads_by(self, margin: float, name: str = "A") -> Finding:
        """Whether A, called `name`, is shown to lead by more than `margin`, at one-sided 2.5%."""
        if self._count < 2:
            return Finding(False, f"an interval needs two {self._unit}s that both have a score for")
        claim = f"favours {quoted(name)}" + (f" by more than {margin:g}" if margin else "")
        if margin < 0:
            claim = f"has {quoted(name)} ahead, or behind by less than {-margin:g}"
        finding = self._test(margin, claim)
        if finding.shown and margin < 0 and self._may_hide_losses():
            floor = _lead_with_unseen_losses(self._leads, self._largest_loss, self._count)
            if floor <= margin:
                return Finding(
                    False,
                    f"{counted(self._count, self._unit)} may hide rare losses of "
                    f"{self._largest_loss:g}, which could put {quoted(name)} behind by "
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
            if self._constant:
                return None
            if self._clusters is not None:
                return clustered_interval(differences, self._clusters)
            return t_interval(differences)
        above, below = (self.wins, self.losses)[:: -1 if self._lower_is_better else 1]
        low, high = tango_interval(above, below, len(differences))
        return (low * self._step, high * self._step) if math.isfinite(self._step) else None

    def _test(self, margin: float, claim: str) -> Finding:
        if self._needs_sign_test:
            whose = "" if self._clusters is None else "clusters' mean "
            equal = f"the {whose}differences are all equal, and"
            if not all(lead - margin > self._rounding for lead in self._unit_leads):
                return Finding(False, f"{equal} no {self._unit} {claim}")
            if sign_test(self._count, 0) >= 0.05:
                few = counted(self._count, self._unit)
                return Finding(False, f"{equal} {few} are too few for the sign test")
            if self.interval is None:
                return Finding(True, f"{equal} the sign test {claim}")
        if self.interval is None:
            return Finding(False, "the differences are too large to compute an interval")
        shown = (-self.interval[1] if self._lower_is_better else self.interval[0]) > margin
        return Finding(
            shown, f"{'the whole interval' if shown else 'not all of the interval'} {claim}"
        )

    def _may_hide_losses(self) -> bool:
        """Tango's interval has allowed for rare losses, and whoever is better is not much worse."""
        return self._step != self._largest_loss and self.leader != "a"


def _lead_with_unseen_losses(leads: Sequence[float], loss: float, count: int) -> float:
    """The lowest mean lead that is plausible if the sample has missed some losses of size `loss`.

    A score test, like Wilson's: a lower mean is tested with the variance that the leads would have
    if enough such losses were mixed in to give that mean. The bound is a quadratic's root.
    `count` is how many independent draws the leads amount to.
    """
    scaled = [lead / loss for lead in leads]
    centre = mean(scaled)
    if (drop := centre + 1) <= 0:
        return -loss
    variance = mean([(lead - centre) * (lead - centre) for lead in scaled])
    weight = Z * Z / (count + Z * Z)
    half = weight * (drop - variance / drop) / 2
    return loss * (centre - half - math.sqrt(half * half + weight * variance))
