"""What paired scores show about their mean difference. docs/statistics.md gives the error rates."""

import math
from collections.abc import Hashable, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from onetake.analysis.betting import Bets
from onetake.analysis.distributions import Z, sign_test, tango_interval
from onetake.analysis.statistics import (
    ROUNDING,
    Interval,
    by_cluster,
    clustered_interval,
    mean,
    stdev,
    t_interval,
)
from onetake.text import counted, quoted

if TYPE_CHECKING:
    from onetake.analysis.summary import Summary

Scores = Sequence[float | None]

_Z_OF_POWER = 0.8416212335729143  # the normal distribution's 80% point


class Finding(NamedTuple):
    """Whether a lead is shown, and why or why not."""

    shown: bool
    reason: str


class Pairs(NamedTuple):
    """The two values of each item that has both, and `options` for the `PairedScores` of them."""

    is_paired: list[bool]
    values: list[tuple[float, float]]
    options: dict[str, Any]

    def and_with(self, retired: Sequence[tuple[float, float, Hashable]]) -> "list[Pairs]":
        """These, and if there are retired pairs, each with its cluster, these with them."""
        values, options = self.values + [each[:2] for each in retired], self.options
        if options["clusters"] is not None:
            options = options | {"clusters": options["clusters"] + [each[2] for each in retired]}
        return [self, Pairs(self.is_paired, values, options)] if retired else [self]

    @property
    def lead(self) -> float:
        """That of the first values' mean, whichever way is better."""
        means = map(mean, zip(*self.values, strict=True))
        return gap(*means) * (-1 if self.options["lower_is_better"] else 1)


def paired(a: "Summary", b: "Summary", ours: Scores, theirs: Scores) -> Pairs:
    """The scores are one for each item of the two summaries' pool."""
    is_paired = [x is not None and y is not None for x, y in zip(ours, theirs, strict=True)]
    values: list[Any] = list(compress(zip(ours, theirs, strict=True), is_paired))
    clusters = a._item_clusters
    options = {
        "lower_is_better": a.lower_is_better,
        "binary_trials": bool(a.pass_at and b.pass_at),
        "clusters": None if clusters is None else list(compress(clusters, is_paired)),
    }
    return Pairs(is_paired, values, options)


def gap(a: float, b: float) -> float:
    return 0.0 if a == b or math.isclose(a, b, rel_tol=ROUNDING) else a - b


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
        differences = [gap(a, b) for a, b in pairs]
        self._leads = [-d for d in differences] if lower_is_better else differences
        self.wins = len([lead for lead in self._leads if lead > 0])
        self.losses = len([lead for lead in self._leads if lead < 0])
        self.ties = len(pairs) - self.wins - self.losses
        measurable = bool(pairs) and all(map(math.isfinite, differences))
        self.mean_difference = mean(differences) if measurable else None

        self.seen = scores = set(chain.from_iterable(pairs))
        self._binary = scores <= {0, 1}
        bounds = [*scores, 0, int(self._binary or binary_trials)]
        low, high = min(bounds), max(bounds)
        self._largest_loss, self._rounding = float(high - low), ROUNDING * max(-low, high)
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

    def items_needed(self, difference: float | None) -> int | None:
        """How many pairs would show that difference, or the one seen, four times in five."""
        difference = abs(difference or self.mean_difference or 0)
        if self.mean_difference is None or not difference or (spread := stdev(self._leads)) is None:
            return None
        spread /= difference
        if self._step:  # Miettinen's formula. Passes and fails that differ so much have a spread.
            square = max(spread * spread + 1, self._step / difference, 1)
            disagreeing = square * (difference / self._step) * (difference / self._step)
            rest = max(square - 0.75 / disagreeing - 0.25, 0)
            root, more = Z * math.sqrt(square) + _Z_OF_POWER * math.sqrt(rest), 0.0
        else:
            root, more = (Z + _Z_OF_POWER) * spread, Z * Z / 2  # for Student's wider interval
        needed = root * root * self._design_effect() + more
        return math.ceil(needed) if needed < 1e15 and not self._needs_sign_test else None

    def _design_effect(self) -> float:
        """How many items in clusters are worth one that is independent."""
        if self._clusters is None or self.mean_difference is None or len(self._leads) < 2:
            return 1.0
        plain, wide = t_interval(self._leads), clustered_interval(self._leads, self._clusters)
        if self._constant or not (plain and wide and plain[0] < plain[1]):
            return len(self._leads) / self._count
        return max(1.0, ((wide[1] - wide[0]) / (plain[1] - plain[0])) ** 2)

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
        least = -self.interval[1] if self._lower_is_better else self.interval[0]
        return _finding(least > margin, claim)

    def _may_hide_losses(self) -> bool:
        """Tango's interval has allowed for rare losses, and whoever is better is not much worse."""
        return self._step != self._largest_loss and self.leader != "a"


class EarlyScores(PairedScores):
    """The same for an unfinished comparison, by an interval that holds however often one looks.

    Quick answers differ from slow ones. So the items that are under way count too: with the
    `least` and the `most` that their leads can be. No lead is larger than `scale`.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[float, float]],
        *,
        scale: float,
        least: Sequence[float] = (),
        most: Sequence[float] = (),
        **options: Any,
    ) -> None:
        super().__init__(pairs, **options)
        self.interval = self._lead = None
        if self.mean_difference is not None and self._count > 1 and 0 < scale < math.inf:
            weight = 1 / self._design_effect()
            low = Bets([*self._leads, *least]).lower_bound(scale, weight)
            high = -Bets([-lead for lead in (*self._leads, *most)]).lower_bound(scale, weight)
            self._lead = low, high
            self.interval = (-high, -low) if self._lower_is_better else (low, high)

    @property
    def leader(self) -> Literal["a", "b"] | None:
        low, high = self._lead or (0, 0)
        return "a" if low > 0 else "b" if high < 0 else None

    def _test(self, margin: float, claim: str) -> Finding:
        return _finding(self._lead is not None and self._lead[0] > margin, claim)

    def _may_hide_losses(self) -> bool:
        return False  # the bets allow for them


def _finding(shown: bool, claim: str) -> Finding:
    return Finding(shown, f"{'the whole interval' if shown else 'not all of the interval'} {claim}")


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
