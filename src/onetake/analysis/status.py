"""Reading a history's status: every participant's standing, and each scorer's with them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from onetake.analysis.standing import ScorerStanding, Status, standings
from onetake.analysis.statistics import mean
from onetake.ledger.judged import answer_counts, last_tries
from onetake.ledger.records import AttemptRecord
from onetake.ledger.store import stored_score
from onetake.ledger.views import History


def status_of(history: History) -> Status:
    running = history.store.read(lambda db: db.running())
    absent, elsewhere = unseen(history, running)
    firsts: dict[str, list[float | None]] = {name: [] for name in history.participants()}
    positions = []
    for position, participant, score, canonical in history.standings():
        if canonical:
            firsts[participant].append(stored_score(score, position))
        else:
            positions.append(position)
    unsettled = list(history.attempts_at(positions))
    size, retired = history.pool_size
    scorers = _scorer_standings(history, list(firsts))
    return Status(size, retired, standings(firsts, unsettled, size, absent, elsewhere, scorers))


def unseen(history: History, running: Sequence[AttemptRecord]) -> tuple[set[str], set[str]]:
    """Their workers that show no sign of life: this registry's, and other clones'."""
    absent = history.store.absent({each.worker for each in running if each.worker})
    inherited = history.store.read(lambda db: db.inherited_workers()) if absent else set()
    return absent - inherited, absent & inherited


def _scorer_standings(
    history: History, participants: list[str]
) -> dict[str, tuple[ScorerStanding, ...]]:
    live = [scorer.name for scorer in history.scorers if not scorer.retired]
    if not live:
        return {}
    running = history.store.read(lambda db: db.running_judgements())
    absent, _ = unseen(history, running)
    states: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    scores: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for last in last_tries(history):
        pair = last.participant, last.scorer
        is_gone = last.status == "running" and last.worker in absent
        states[pair]["gone" if is_gone else last.status] += 1
        if last.canonical and last.status == "completed" and last.score is not None:
            scores[pair].append(last.score)
    answers = answer_counts(history)

    def standing(participant: str, scorer: str) -> ScorerStanding:
        counts, own = states[participant, scorer], scores[participant, scorer]
        return ScorerStanding(
            scorer,
            judged=counts["completed"],
            unjudged=answers.get(participant, 0) - counts["completed"],
            running=counts["running"],
            gone=counts["gone"],
            failed=counts["error"] + counts["aborted"] + counts["abandoned"],
            scored=len(own),
            mean=mean(own) if own else None,
        )

    return {name: tuple(standing(name, scorer) for scorer in live) for name in participants}
