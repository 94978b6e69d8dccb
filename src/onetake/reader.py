"""The reading methods, which a registry and an export share."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NoReturn
from urllib.parse import parse_qs

from onetake.analysis import Comparison, Summary, compare
from onetake.analysis.agreement import Agreement, agreement_of
from onetake.analysis.comparison import Listing
from onetake.analysis.doubt import check_allowed
from onetake.analysis.figures import announce_limits, say_if_retired, summaries_of
from onetake.analysis.frame import frame_of
from onetake.analysis.gates import threshold
from onetake.analysis.leaderboard import Leaderboard, leaderboard_of
from onetake.analysis.selection import attempts_where
from onetake.analysis.status import Status, status_of
from onetake.analysis.summary import AttemptCounts
from onetake.errors import InputError, Misuse
from onetake.evidence.output_store import OutputStore
from onetake.evidence.outputs import Outputs
from onetake.evidence.verification import Verification
from onetake.evidence.verify_store import verify_store
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.pool import Pool, entries_named
from onetake.ledger.records import (
    ENDINGS,
    AttemptRecord,
    AttemptStatus,
    Event,
)
from onetake.ledger.request import check_name
from onetake.ledger.store import Store
from onetake.ledger.views import History, require_participant
from onetake.sources.item import Item
from onetake.system.storage.user_paths import expand_home
from onetake.text import listed, notice, quoted


class HistoryReader:
    """A pool and its attempts, to look at."""

    _store: Store
    _pool: Pool

    @property
    def location(self) -> str:
        """The folder, or the URL with its password masked."""
        return self._store.location

    def __reduce__(self) -> NoReturn:
        raise Misuse(
            f"{self!r} is open in this process, and cannot be pickled or copied. Pass its location "
            "to the other process, and open it there."
        )

    def items(self) -> list[Item]:
        """The pool in its listed order, without the retired items."""
        entries = History(self._store).entries()
        return [self._pool.item(entry) for entry in entries if not entry.retired]

    def participants(self) -> list[str]:
        """Everyone who has an attempt, by name."""
        return History(self._store).participants()

    def history(
        self,
        participant: str | None = None,
        *,
        item: str | None = None,
        status: AttemptStatus | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> list[AttemptRecord]:
        """Every attempt, oldest first. `judgements` has what scorers made of them.

        Args:
            participant: Only this one's. None is everyone.
            item: Only those on the item with this id. None is every item.
            status: Only those that are `"running"`, `"completed"`, `"aborted"`, `"error"` or
                `"abandoned"`. None is all.
            where: Only those with these values of a metric, as in `{"exact": 0}`, or of a field
                of their item or their result.

        Raises:
            InputError: There is no such status or field.

        Example:
            >>> [(each.number, each.status) for each in registry.history("human", item="a")]
            [(1, 'completed')]
        """
        return list(self.iter_history(participant, item=item, status=status, where=where))

    def iter_history(
        self,
        participant: str | None = None,
        *,
        item: str | None = None,
        status: AttemptStatus | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Iterator[AttemptRecord]:
        """`history`, in flat memory."""
        for name in filter(None, (participant, item)):
            check_name(name, "a participant's name or an item's id")
        if status not in (None, *(known := ("running", *ENDINGS))):
            raise InputError(f"there is no status {status!r}. The statuses are {listed(known)}.")
        attempts = (history := History(self._store)).attempts(participant, item)
        if where:
            found = attempts_where(history, history.judged(participant, item), where)
            attempts = (copy.deepcopy(judged.attempt) for judged in found)  # they share details
        return (attempt for attempt in attempts if status in (None, attempt.status))

    def to_frame(self, participant: str | None = None) -> Any:
        """Every attempt as a row of a pandas frame, oldest first.

        The columns are those of `onetake log --csv`, with times as UTC datetimes; `item_key`;
        `contested` and `retired`, for attempts that statistics leave out; one for each metric;
        and `data.FIELD` for each field of the items.
        What is missing is NaN. A metric whose name is taken has
        `result.` or `scorer.` before it. `attrs` holds `pool_size` and `lower_is_better`.

        Args:
            participant: Only this one's. None is everyone.

        Raises:
            InputError: pandas is not installed. It comes with the extra `pandas`.

        Example:
            >>> frame = registry.to_frame("human")
            >>> float(frame[frame.canonical & ~frame.retired].score.mean())
            0.5
        """
        if participant is not None:
            check_name(participant, "the participant's name")
        return frame_of(History(self._store), participant)

    def judgements(
        self, participant: str | None = None, *, item: str | None = None, scorer: str | None = None
    ) -> list[JudgementRecord]:
        """Every try at a judgement, oldest first: those `set_aside` or of retired scorers too.

        Args:
            participant, item: As for `history`.
            scorer: Only this scorer's. None is every scorer.
        """
        for name in filter(None, (participant, item, scorer)):
            check_name(name, "a name or an id")
        return list(History(self._store).judgements(participant, item, scorer))

    def events(self) -> list[Event]:
        """The whole chain, oldest first."""
        return list(self.iter_events())

    def iter_events(self) -> Iterator[Event]:
        """`events`, in flat memory."""
        return History(self._store).events()

    def status(self) -> Status:
        """Every participant's progress, who is running what, and what has failed.

        Each standing's `scorers` says how far each scorer has come. Looking writes nothing.

        Example:
            >>> [(each.participant, each.completed) for each in registry.status().participants]
            [('human', 2)]
        """
        return status_of(History(self._store))

    def summary(
        self,
        participant: str = "default",
        *,
        metric: str | None = None,
        lower_is_better: bool | None = None,
        higher_is_better: bool | None = None,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
        fail_under: float | None = None,
        fail_over: float | None = None,
        allow: Iterable[str] = (),
    ) -> Summary:
        """A participant's statistics. An attempt whose worker has died counts as abandoned.

        Args:
            participant: Whose. One who has made no attempt gets an empty summary.
            metric: `"score"`, `"duration"` (seconds), a number or bool in the result by its dotted
                path, or a scorer's name, alone or before a path in its result. With None, it is
                the score or, where no attempt has one, the first scorer that is not retired.
                Of several participants, it is that scorer if twice as many have its verdicts.
            lower_is_better, higher_is_better: The metric's direction. With None, it is what the
                name tells, as for a cost, and otherwise the registry's.
            by: A field of the item's row, or else of the result. Each of its values gets a
                summary in `groups`, and `macro_mean` weighs them equally.
            cluster: A field whose value related items share. The intervals then allow for that.
            where: Fields, and the value that an item must have in each, or a list of values.
            fail_under, fail_over: Give it a `gate`, which passes if the mean over the whole pool
                is at least the one and at most the other. Items that are undone or doubtful are
                taken at their worst, but for the kinds in `allow`, which is as for `compare`.

        Raises:
            InputError: The metric is unknown, is text or is a retired scorer's; a field is
                unknown; or no item matches `where`.

        Example:
            >>> registry.summary("human").first.mean
            0.5
            >>> registry.summary("human", metric="duration").lower_is_better
            True
        """
        check_name(participant, "the participant's name")
        (summary,) = summaries_of(
            history := History(self._store),
            [participant],
            metric=metric,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            by=by,
            cluster=cluster,
            where=where,
            certain=False,
        )
        announce_limits(summary, summary.clusters)
        if summary.attempts == AttemptCounts():
            known = history.participants()
            if known and participant not in known:
                notice(
                    f"{quoted(participant)} has made no attempt. The participants are "
                    f"{listed(known)}."
                )
        if fail_under is None and fail_over is None:
            return summary
        return replace(
            summary, gate=threshold(summary, fail_under, fail_over, check_allowed(allow))
        )

    def compare(
        self,
        a: str,
        b: str,
        *,
        on: Literal["first", "trials"] = "first",
        margin: float = 0.0,
        allow: Iterable[str] = (),
        fail_if_worse: bool = False,
        detect: float | None = None,
        list: Listing | None = None,
        metric: str | None = None,
        lower_is_better: bool | None = None,
        higher_is_better: bool | None = None,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Comparison:
        """A minus B, paired over the items that both have a canonical score for.

        Nobody is `better`, and the gate does not pass, if the leader's `doubts` could explain its
        lead. The gate also waits until both have done the whole pool. It is safe to look before
        then, however often: the interval allows for that.

        Args:
            a, b: Two participants. `b` is the baseline.
            on: `"first"` compares each item's canonical score, and `"trials"` its mean.
            margin: The lead, in the metric's units, that the gate asks of A. Below 0, it is how
                far behind A may be.
            allow: The doubts not to hold against the lead: `"failed"`, `"restarted"`,
                `"contested"` or `"retired"`. `"unfinished"` lets the gate judge part of the pool.
            fail_if_worse: The gate passes unless A's lead is shown to be below the margin, with
                all that A has left undone or doubtful taken at its worst.
            detect: The difference that `items_needed` is for. With None, it is the one seen.
            list: Give the `items` that are A's `"wins"`, `"losses"` or `"ties"`.
            metric, lower_is_better, higher_is_better, by, cluster, where: As for `summary`, and
                the same for both. With `by`, `groups` has a comparison for each value.

        Raises:
            InputError: One of them has made no attempt, their results disagree on a field that
                items are chosen or grouped by, the metric's name points both ways, or as for
                `summary`.

        Example:
            >>> registry.compare("human", "human").ties
            2
        """
        history = History(self._store)
        for name in (a, b):
            require_participant(name, history.participants())
        say_if_retired(history, (a, b))
        ours, theirs = summaries_of(
            history,
            [a, b],
            metric=metric,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            by=by,
            cluster=cluster,
            where=where,
        )
        asked: dict[str, Any] = {"fail_if_worse": fail_if_worse, "detect": detect, "listing": list}
        found = compare(ours, theirs, on=on, margin=margin, allow=allow, **asked)
        announce_limits(ours, found.clusters)
        return found

    def leaderboard(
        self,
        participants: str | Iterable[str] | None = None,
        *,
        baseline: str | None = None,
        metric: str | None = None,
        lower_is_better: bool | None = None,
        higher_is_better: bool | None = None,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Leaderboard:
        """Everyone's mean, and the range of ranks that the results allow.

        Participants who are equally good are told apart in at most 5% of tables.

        Args:
            participants: Only these. None is everyone who is not retired.
            baseline: Also give each one's difference from this participant.
            by: A column for each value of this field. The ranks are then by the columns' mean.
            metric, lower_is_better, higher_is_better, cluster, where: As for `summary`.

        Raises:
            InputError: As for `compare`.

        Example:
            >>> [(row.participant, row.rank) for row in registry.leaderboard().rows]
            [('human', (1, 1))]
        """
        return leaderboard_of(
            {name_of(self): History(self._store)},
            participants,
            baseline,
            metric=metric,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            by=by,
            cluster=cluster,
            where=where,
        )

    def agree(
        self,
        a: str,
        b: str,
        participant: str | None = None,
        *,
        where: Mapping[str, Any] | None = None,
    ) -> Agreement:
        """How far two metrics agree, over the completed attempts that have both.

        Args:
            a, b: Metrics, as for `summary`: as a rule two scorers, such as a judge and a person.
            participant: Only this one's attempts. None is everyone who is not retired.
            where: As for `summary`.

        Raises:
            InputError: A metric or the participant is unknown.

        Example:
            >>> registry.agree("score", "score").agreement
            1.0
        """
        history = History(self._store)
        if participant is None:
            return agreement_of(history, a, b, history.listed_participants(), where)
        require_participant(participant, history.participants())
        return agreement_of(history, a, b, [participant], where)

    def fetch(
        self,
        item: str,
        output: str | os.PathLike[str],
        participant: str | None = None,
        *,
        store: str | os.PathLike[str] | None = None,
    ) -> AttemptRecord:
        """Copy the files of an item's canonical attempt, check them, and return that attempt.

        They come from its own folder if that is here and unchanged, and otherwise from a store.

        Args:
            item: An id, a unique file stem or a unique digest prefix.
            output: A new or an empty folder.
            participant: Whose. It may be left out if only one has completed the item.
            store: Look here first, as when the store has moved.

        Raises:
            InputError: There is no such attempt, or it has no sealed output.
            StorageError: No place has the files as they were sealed.
        """
        entry = entries_named(history := History(self._store), item)[-1]
        if participant is not None:
            require_participant(participant, history.participants())
        attempts = history.attempts(participant, entry.id)
        found = {a.participant: a for a in attempts if a.canonical and a.item_key == entry.key}
        if len(found) != 1 and "default" not in found:
            whose = (
                f"has results of {listed(found)}. Choose one with --as"
                if found
                else "has no result"
            )
            raise InputError(f"item {quoted(entry.id)} {whose}.")
        attempt = found.get("default") or next(iter(found.values()))
        Outputs(history, None if store is None else OutputStore(store)).fetch(
            attempt, Path(os.path.abspath(expand_home(output)))
        )
        return attempt

    def verify(self, seal: str | None = None, *, outputs: bool = False) -> Verification:
        """Check that the history is whole. Damage is returned as `problems`, not raised.

        Args:
            seal: One that was noted earlier, to check also that the history has only grown.
            outputs: Also check each attempt's sealed files, wherever they can be reached.

        Raises:
            InputError: `seal` is not a seal.

        Example:
            >>> registry.verify(registry.verify().seal).ok
            True
        """
        found = verify_store(self._store, None if seal is None else Seal.parse(seal))
        history = History(self._store)
        return Outputs(history).check(history, found) if outputs and found.ok else found


def history_of(registry: HistoryReader) -> History:
    """A registry as it stands now, for the layers above that read more than its methods give."""
    return History(registry._store)


def name_of(registry: HistoryReader) -> str:
    """Its name, without the path or the server, which a shared table or page should not tell."""
    if folder := registry._store.folder:
        return folder.name
    return parse_qs(registry.location.partition("?")[2]).get("registry", ["results"])[-1]
