"""Which way a metric is better: the one rule, for summaries, comparisons and the report."""

import re
from collections.abc import Iterable

from onetake.analysis.metrics import Metric
from onetake.errors import InputError


def _any_of(*lists: str) -> re.Pattern[str]:
    """Matches a whole word of these lists, in a name that `_words` has spelt out."""
    return re.compile(rf"\b(?:{'|'.join(' '.join(lists).split())})\b")


_MONEY = "costs? usd eur dollars? cents price spend spent expenses? fees? credits"
_TIME = (
    "durations? latency latencies time timings? runtime walltime elapsed delay ttft "
    "ms millis milliseconds secs? seconds minutes hours (?<=.)s$"
)
_EFFORT = "tokens token.count usage memory bytes steps turns moves calls retries"
_FAULT = (
    "errors? failures? failed mistakes? violations? hallucinations? toxicity timed.out "
    "loss perplexity ppl bpb bits wer cer mae mse rmse regret"
)
_MERIT = (
    "accuracy acc f1 precision recall reward quality throughput speed speedup tps qps "
    "correct correctness pass passed solved resolved success match valid"
)
# Beside a word for what is spent or goes wrong, these may turn its meaning round.
_TURNING = "score no not free within under on.time saved savings? left remaining efficiency ok"

_IS_MONEY = _any_of(_MONEY)
_IS_SPENT = _any_of(_MONEY, _TIME, _EFFORT)
_IS_LOW = _any_of(_MONEY, _TIME, _EFFORT, _FAULT)
_IS_LOW_AT_ANY_RATE = _any_of(_MONEY, _TIME, _FAULT)
_IS_UNIT = _any_of(_MONEY, _TIME, "s second min minute h hour")
_IS_HIGH = _any_of(_MERIT)
_IS_TURNED = _any_of(_MERIT, _TURNING)


def lower_is_better(metric: Metric, of_scores: bool, *, certain: bool) -> bool:
    """Whether lower is better: as the name tells, or else as for the registry's scores.

    Where the signs conflict, `certain` refuses rather than let a verdict rest on a guess.
    """
    told = _told_by(metric.name if metric.part == "score" else metric.part)
    if metric.part == "score" and told == {not of_scores}:
        told.add(of_scores)  # a scorer called `price` may give a cost, or check a price
    elif metric.part == "score":
        return of_scores
    if certain and len(told) > 1:
        raise InputError(
            f"the name {metric.name!r} does not settle which way is better. Give "
            "--lower-is-better or --higher-is-better (in Python, lower_is_better=True or "
            "higher_is_better=True)."
        )
    return told.pop() if len(told) == 1 else of_scores


def is_spent(name: str) -> bool:
    """Whether a metric's name is that of money, time, tokens or the like."""
    return _told_by(name) == {True} and bool(_IS_SPENT.search(_words(name)))


def is_money(name: str) -> bool:
    return is_spent(name) and bool(_IS_MONEY.search(_words(name)))


def likeliest_costs(names: Iterable[str]) -> list[str]:
    """Those that are money. No name proves which is the whole cost, so the likeliest is first."""

    def likelihood(name: str) -> tuple[bool, bool, int, str]:
        return "usage" not in name.lower(), "total" not in name.lower(), len(name), name

    return sorted(filter(is_money, names), key=likelihood)


def _told_by(name: str) -> set[bool]:
    """Whether lower is better, by each sign in the last part of a path that has any."""
    for part in reversed(re.split(r"\.(?!per)", name)):
        amount, _, unit = _words(part).partition(" per ")
        if _IS_UNIT.search(unit) and not _IS_LOW_AT_ANY_RATE.search(amount):
            return {False}  # tokens per second, and not cost per token
        if _IS_LOW.search(amount):
            return {True, False} if _IS_TURNED.search(amount) else {True}
        if _IS_HIGH.search(amount):
            return {False}
    return set()


def _words(name: str) -> str:
    """`costUSD/hour` is `cost usd per hour`."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"f1|[a-z]+", spaced.lower().replace("/", " per ")))
