"""The registry, as users hold it."""

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

from onetake.analysis import Comparison, Summary, compare
from onetake.analysis.frame import frame_of
from onetake.analysis.standing import Status
from onetake.analysis.status import status_of
from onetake.analysis.summary import AttemptCounts
from onetake.errors import InputError, OnetakeError
from onetake.evidence.export import Export, export
from onetake.evidence.folder import folder_at
from onetake.evidence.founding import open_or_create
from onetake.evidence.metric_summaries import announce_limits, metric_summaries
from onetake.evidence.mirror import MirroredStore
from onetake.evidence.opening import remind_of_export
from onetake.evidence.verification import Verification
from onetake.evidence.verify_store import verify_store
from onetake.importing import Import, ImportOptions, import_into
from onetake.ledger.attempt import Attempt
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import Answer, JudgementRecord
from onetake.ledger.listing import Listing
from onetake.ledger.pool import Pool, entries_of
from onetake.ledger.records import (
    ENDINGS,
    AttemptRecord,
    AttemptStatus,
    Event,
    EventBody,
    PoolChange,
)
from onetake.ledger.request import Order, Request, check_name, check_scorer
from onetake.ledger.rounds import Round
from onetake.ledger.scorers import retire_scorer
from onetake.ledger.versions import upgrade
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.functions import run_function
from onetake.runner.options import Keywords, Options, check_options
from onetake.runner.result import RunResult
from onetake.sources import IdField, Item, Layout, Source, read_items
from onetake.stores import Location, local_folder
from onetake.system.storage.user_paths import expand_home
from onetake.text import listed, notice


class Registry:
    """A pool of items, and every attempt that was made on them.

    Each participant gets exactly one canonical attempt per item, the first that completes,
    whatever races or crashes happen. Safe to share between threads and tasks.

    Args:
        location: A folder, or `postgresql://...?registry=NAME`.
        items: A folder, a glob, a file, a data frame, or an iterable of ids or rows. A missing
            registry is made from them, and one that exists must hold them, in any order. With
            None, the registry must exist.
        id_field: The field that holds a row's id, or a function of the row. With None, it is
            the one that the registry was made with, or else one that is named like an id.
        lower_is_better: Whether a lower score is better. It is fixed when the registry is made.
        export: A folder of plain-text evidence to keep in step, in both directions.
        id_hash: For rows with no id: the field whose digest serves as one.
        layout: How to read a file that could be read in two ways.
        output: The folder under which commands' attempts keep their files. With None, it is
            `output` in the registry's folder, or `./onetake-output` with PostgreSQL.

    Raises:
        InputError: There is no registry and no items, the items differ from the pool, the
            export has diverged, or the format is newer than this onetake knows.
        StorageError: The disk or the database failed. Any method may raise this.

    Example:
        >>> with Registry("results", items=["a", "b"]) as registry:
        ...     registry.run(lambda attempt: 1.0, "model-a").completed
        2
    """

    def __init__(
        self,
        location: Location,
        *,
        items: Source | None = None,
        id_field: IdField = None,
        lower_is_better: bool = False,
        export: str | os.PathLike[str] | None = None,
        id_hash: str | None = None,
        layout: Layout | None = None,
        output: str | os.PathLike[str] | None = None,
    ) -> None:
        home = local_folder(location)
        location = home or location
        output = output and expand_home(output)
        evidence = None if export is None else folder_at(export)
        self._base = home or Path.cwd()
        self._output = Path(output or (home / "output" if home else "onetake-output")).resolve()
        self._own_folders = {
            self._output,
            *filter(None, (home, evidence.path if evidence else None)),
        }
        self._reading: dict[str, Any] = {"id_field": id_field, "id_hash": id_hash, "layout": layout}
        self._closed = False

        def read(settings: EventBody) -> Listing | None:
            given = None if items is None else self._read(items, settings)
            if given is not None and not settings:
                given.check_new(given)
            return given

        self._store, given = open_or_create(location, evidence, read, create=items is not None)
        try:
            self._pool = Pool(self._store, self._base, self._own_folders)
            self._mirror = self._store if isinstance(self._store, MirroredStore) else None
            self._worker = Worker(self._store, self._pool)
            self._open(given, lower_is_better)
        except BaseException:
            self._store.close()
            raise

    @property
    def location(self) -> str:
        """The folder, or the URL with its password masked."""
        return self._store.location

    def reserve(
        self,
        participant: str = "default",
        *,
        item: str | None = None,
        repeat: int = 1,
        seed: int | None = None,
        order: Order = "random",
        config: Any = None,
        meta: Any = None,
        allow_change: bool = False,
    ) -> Attempt:
        """Start a first attempt on an item that no live worker of this participant holds.

        Args:
            participant: Who attempts. Participants never affect each other.
            item: An id, a unique file stem or a unique digest prefix. With None, the next item.
            repeat: Also deal further trials, until each item has this many.
            seed: Fixes the random order. With None, the participant's seed stays as it is.
            order: `"random"`, or `"pool"` for the listed order.
            config: Any JSON that describes the participant. It is pinned, with its credentials
                masked. None states nothing, and is not checked.
            meta: Your own JSON, saved with the attempt.
            allow_change: Accept a config other than the one pinned, and record the change.

        Raises:
            PoolComplete: Every item that was asked for has its result.
            PoolBusy: The rest is reserved.
            InputError: The config differs, the item is unknown, or its file has changed.

        Example:
            >>> with registry.reserve("model-a") as attempt:
            ...     attempt.complete(score=1, result={"answer": attempt.item.id})
        """
        return self._worker.reserve(
            Request(
                participant=participant,
                item=item,
                repeat=repeat,
                seed=seed,
                order=order,
                config=config,
                meta=meta,
                allow_change=allow_change,
            )
        )

    def reserve_each(
        self,
        participant: str = "default",
        *,
        items: str | Iterable[str] | None = None,
        repeat: int = 1,
        seed: int | None = None,
        order: Order = "random",
        config: Any = None,
        meta: Any = None,
        allow_change: bool = False,
        max_attempts: int | None = None,
    ) -> Iterator[Attempt]:
        """Yield attempts until none can be had. End each, best with `with attempt:`.

        A trial that fails is not yielded again by this loop.

        Args:
            participant, seed, order, config, meta, allow_change: As for `reserve`.
            items: Only these, in this order. None is the whole pool, and an empty list nothing.
            repeat: The number of trials to fill each item to.
            max_attempts: Pass over a trial that has ended in an error or a crash this often,
                over all runs. None is no limit.

        Raises:
            InputError: An argument is not acceptable, or the config differs.

        Example:
            >>> for attempt in registry.reserve_each("model-a", repeat=2):
            ...     with attempt:
            ...         attempt.complete(attempt.trial)
        """
        request = Request(
            participant=participant,
            repeat=repeat,
            seed=seed,
            order=order,
            config=config,
            meta=meta,
            allow_change=allow_change,
            max_attempts=max_attempts,
        )
        if items is None:
            return Round(self._worker, request).each([None])
        names = [items] if isinstance(items, str) else list(items)
        for name in names:
            check_name(name, "the item's id")
        return Round(self._worker, request).each([self._pool.find(name).id for name in names])

    def replay(
        self,
        participant: str = "default",
        *,
        item: str,
        config: Any = None,
        meta: Any = None,
        allow_change: bool = False,
    ) -> Attempt:
        """Play a completed item again. A replay is never canonical, and is not a trial.

        Args:
            participant, item, config, meta, allow_change: As for `reserve`.

        Raises:
            InputError: The participant has not completed the item, or the config differs.

        Example:
            >>> registry.replay("human", item="a").complete(1)
        """
        return self._worker.reserve(
            Request(
                participant=participant,
                item=item,
                replay=True,
                config=config,
                meta=meta,
                allow_change=allow_change,
            )
        )

    def run(
        self,
        function: Callable[[Attempt], object] | Callable[[list[Attempt]], object],
        participant: str = "default",
        *,
        jobs: int = 1,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """Call `function(attempt)` on each item that has no result yet.

        Call it again to resume, or in several processes to share the work.

        Args:
            function: Returns a score, or a mapping with `score`, which is kept as the result. An
                exception records an error, and the run goes on; but see `RetryLater` and `StopRun`.
            participant, seed, order, config, meta, allow_change: As for `reserve`.
            jobs: How many attempts run at a time. With more than one, or with a timeout,
                `function` is called in other threads.
            limit: The most attempts to start, not counting retries. None is no limit.
            item: One item or several, to run only those. None is the whole pool.
            replay: Completed items to play again, once for each time that they are named.
            repeat, max_attempts: As for `reserve_each`.
            timeout: The seconds after which an attempt ends in an error. None is no limit.
            timeout_score: The score with which such an attempt completes instead.
            retries: How often to try an error again in this run, after a delay that doubles.
            max_errors: Stop after this many errors in a row. The default is 10; 0 is never.
            wait: Stay while other workers hold the rest, and pick up after those that die.
            output: A folder in which each attempt gets a `folder`. With None, it gets none.
            scorers: Functions by name, as for `score`. `function` then returns its answer, any
                JSON, which is recorded before any of them is called.
            batch: Give `function` a list of up to this many attempts. It returns as many
                outcomes, in order; an exception among them is that attempt's error.
            budget: Start nothing once the participant's total of a metric has reached its limit,
                as in `{"cost": 5}`. It holds across workers and resumes.
            rate: This run's most starts in a time, as in `"20/s"` or `"600/m"`.
            progress: Show a progress bar on stderr, or in the notebook.

        Raises:
            InputError: An option is not acceptable, or the config differs.
            StorageError: Results could not be stored. Its `unrecorded` then lists them.
            KeyboardInterrupt: Passed on, once the attempts that it aborts are recorded.

        Example:
            >>> registry.run(lambda attempt: len(attempt.item.id), "model-a", jobs=8).ending
            'complete'
        """
        return run_function(self._worker, check_options(participant, jobs, options), function)

    async def arun(
        self,
        function: Callable[[Attempt], Awaitable[object]]
        | Callable[[list[Attempt]], Awaitable[object]],
        participant: str = "default",
        *,
        jobs: int = 1,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """`run` for an async function, with the same arguments and errors.

        Each attempt is a task of the caller's loop, which never waits for the database. A
        timeout cancels its task. Cancelling `arun` cancels them all, and records them as aborted.

        Example:
            >>> async def answer(attempt):
            ...     return 1
            >>> asyncio.run(registry.arun(answer, "model-a", jobs=200, timeout=60)).ending
            'complete'
        """
        from onetake.runner.coroutines import run_coroutines  # asyncio is slow to import

        chosen = check_options(participant, jobs, options)
        return await run_coroutines(self._worker, chosen, function)

    def score(
        self,
        function: Callable[[Answer], object] | Callable[[list[Answer]], object],
        participant: str = "default",
        *,
        scorer: str,
        jobs: int = 1,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """Call `function(answer)` on each completed attempt that this scorer has not judged yet.

        Each gets one judgement, whatever races or crashes happen, and is never altered or made
        again. A judgement that fails stays open, as an item does.

        Args:
            function: Gets an `Answer`, and returns a score or a mapping with `score`.
            participant: Whose attempts to judge.
            scorer: The name of this way of judging, and so of its metric.
            jobs, options: As for `run`. `config` is the scorer's, for every participant. `wait`
                also follows a run that is still going. A `budget` is on the scorer's own results.

        Raises:
            InputError: The participant has made no attempt, the scorer is retired or has another
                config, or as for `run`.

        Example:
            >>> registry.score(lambda answer: answer.score == 1, "human", scorer="exact").judged
            2
        """
        chosen = self._checked(check_options(participant, jobs, options, scorer=_named(scorer)))
        return run_function(self._worker, chosen, function)

    async def ascore(
        self,
        function: Callable[[Answer], Awaitable[object]]
        | Callable[[list[Answer]], Awaitable[object]],
        participant: str = "default",
        *,
        scorer: str,
        jobs: int = 1,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """`score` for an async function, as `arun` is to `run`."""
        import asyncio

        from onetake.runner.coroutines import run_coroutines

        chosen = check_options(participant, jobs, options, scorer=_named(scorer))
        return await run_coroutines(
            self._worker, await asyncio.to_thread(self._checked, chosen), function
        )

    def run_command(
        self,
        argv: Sequence[str],
        participant: str = "default",
        *,
        jobs: int = 1,
        score: Literal["output", "exit", "none"] = "output",
        interactive: bool = False,
        scorer: str | None = None,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """Run a command on each item that has no result yet, as `onetake run` does.

        Args:
            argv: The program and its arguments, which may hold `{id}`, `{path}`, `{number}`,
                `{trial}`, `{dir}` and `{data.FIELD}`. It runs without a shell.
            participant, jobs, options: As for `run`. `config` is a mapping, and is pinned along
                with the command. `output` defaults to the registry's.
            score: `"output"` takes it from the file that ONETAKE_RESULT names, or else from the
                last line of stdout. With `"exit"`, status 0 scores 1 and status 1 scores 0.
                With `"none"` there is none.
            interactive: Give the command the terminal, and play one item unless `limit` says more.
            scorer: Judge the participant's answers under this name, as `onetake score` does.

        Raises:
            InputError: The command cannot be run, or as for `run`.

        Example:
            >>> registry.run_command([sys.executable, "-c", "print(1)"], "script").completed
            2
        """
        from onetake.runner.commands import Command  # subprocess is slow to import

        command = Command(argv, score, interactive=interactive)
        options["output"] = options.get("output") or self._output
        return command.run(
            self._worker, self._checked(command.options(participant, jobs, options, scorer))
        )

    def upgrade(self) -> bool:
        """Bring the registry to the newest format version, and say whether it was older.

        Its seals still hold, and older versions of onetake can no longer open it.

        Raises:
            PoolBusy: A worker of an older onetake is alive.
        """
        if upgraded := upgrade(self._store):
            remind_of_export(self._store)
        return upgraded

    def abort_running(self, reason: str = "it was dropped") -> int:
        """Abort every attempt that this process holds here, through any handle, and count them.

        For attempts whose handles are lost, as when a notebook's cell dies in the middle.

        Args:
            reason: Why, for the record.
        """
        return self._worker.abort_running(reason, of_any_handle=True)

    def add(self, items: Source) -> PoolChange:
        """Add the items that the pool lacks, for every participant.

        Args:
            items: As for `Registry`. Those that the pool holds are passed over.

        Raises:
            InputError: An id is in the pool with other content. Nothing was added.

        Example:
            >>> registry.add(["b", "c"]).changed
            ('c',)
        """
        change = self._pool.add(self._read(items, self._current().settings))
        if change.changed:
            remind_of_export(self._store)
        return change

    def retire(
        self, ids: str | Iterable[str] = (), reason: str = "", *, scorer: str | None = None
    ) -> PoolChange:
        """Take faulty items out of the pool. Their attempts stay, and leave the statistics.

        Args:
            ids: One id, or several.
            reason: Why, for the record. It must be given.
            scorer: A faulty scorer to retire, in place of items. Its judgements stay likewise.

        Raises:
            InputError: An id or the scorer is unknown. Nothing was retired.

        Example:
            >>> registry.retire("b", "it has no solution").changed
            ('b',)
        """
        names = [ids] if isinstance(ids, str) else list(ids)
        for name in names:
            check_name(name, "the item's id")
        self._current()
        if scorer is None:
            change = self._pool.retire(names, reason)
        elif names:
            raise InputError("retire items or a scorer, not both at once.")
        else:
            change = retire_scorer(self._store, _named(scorer), reason)
        if change.changed:
            remind_of_export(self._store)
        return change

    def import_results(self, source: Source, **options: Unpack[ImportOptions]) -> Import:
        """Record another tool's results as attempts: all of them or none, and no row twice.

        An item's rows are taken in order, and the first completed is canonical unless the item has
        a result already.

        Args:
            source: A file, a glob, a folder of JSON files, a data frame, or an iterable of rows.
            participant: Whose results they are. None is `"default"`.
            participant_field: The field that names each row's participant, in place of that.
            scorer: Take the rows for this scorer's verdicts on attempts that exist already. One
                row for an item judges its canonical attempt, unless a `trial`, `number` or
                `attempt_id` field picks another.
            at: The dotted path to the rows in a JSON document.
            id_field, id_hash, layout: As for `Registry`.
            score_field: The field that holds the score, or `"none"`. With None, it is `score`,
                or the only one that is named like a score.
            status_field: The field that says how each attempt ended, or `"none"`.
            status_words: The status that each of the source's own words stands for.
            order_field: The field, of numbers or times, that orders an item's rows. With None,
                the source's order does.
            started_field, ended_field: The fields that hold those times.
            time_format: How times are written, as for `strptime`. With None, they must be clear.
            append: Take every row for a further attempt, even one that was imported before.
            dry_run: Say what would be imported, and write nothing.

        Raises:
            InputError: A row cannot be read, or could be read in two ways.
            PoolBusy: A live worker has reserved one of the items, or is judging its attempt.

        Example:
            >>> registry.import_results([{"id": "a", "score": 1}], participant="paper").imported
            1
        """
        return import_into(self._current(), source, options)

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
    ) -> list[AttemptRecord]:
        """Every attempt, oldest first. `judgements` has what scorers made of them.

        Args:
            participant: Only this one's. None is everyone.
            item: Only those on the item with this id. None is every item.
            status: Only those that are `"running"`, `"completed"`, `"aborted"`, `"error"` or
                `"abandoned"`. None is all.

        Raises:
            InputError: There is no such status.

        Example:
            >>> [(each.number, each.status) for each in registry.history("human", item="a")]
            [(1, 'completed')]
        """
        return list(self.iter_history(participant, item=item, status=status))

    def iter_history(
        self,
        participant: str | None = None,
        *,
        item: str | None = None,
        status: AttemptStatus | None = None,
    ) -> Iterator[AttemptRecord]:
        """`history`, in flat memory."""
        for name in filter(None, (participant, item)):
            check_name(name, "a participant's name or an item's id")
        if status not in (None, *(known := ("running", *ENDINGS))):
            raise InputError(f"there is no status {status!r}. The statuses are {listed(known)}.")
        attempts = History(self._store).attempts(participant, item)
        return (attempt for attempt in attempts if status in (None, attempt.status))

    def to_frame(self, participant: str | None = None) -> Any:
        """Every attempt as a row of a pandas frame, oldest first.

        The columns are those of `onetake log --csv`, with times as UTC datetimes; `item_key`;
        `retired`, for attempts that statistics leave out; one for each metric; and `data.FIELD`
        for each field of the items. What is missing is NaN. A metric whose name is taken has
        `result.` or `scorer.` before it. `attrs` holds `pool_size` and `lower_is_better`.

        Args:
            participant: Only this one's. None is everyone.

        Raises:
            InputError: pandas is not installed. It comes with `onetake[pandas]`.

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
        """Every try at a judgement, oldest first, those of retired scorers included.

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
    ) -> Summary:
        """A participant's statistics: a function of the history alone.

        Args:
            participant: Whose. One who has made no attempt gets an empty summary.
            metric: `"score"`, `"duration"` (seconds), a number or bool in the result by its dotted
                path, or a scorer's name, alone or before a path in its result. With None, it is
                the score or, where no attempt has one, the newest scorer that is not retired.
            lower_is_better, higher_is_better: The metric's direction. With None, it is the
                registry's, and lower for a duration.
            by: A field of the item's row, or else of the result. Each of its values gets a
                summary in `groups`, and `macro_mean` weighs them equally.
            cluster: A field whose value related items share. The intervals then allow for that.
            where: Fields, and the value that an item must have in each, or a list of values.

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
        (summary,) = metric_summaries(
            history := History(self._store),
            [participant],
            metric=metric,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            by=by,
            cluster=cluster,
            where=where,
        )
        announce_limits(summary, summary.clusters)
        if summary.attempts == AttemptCounts():
            known = history.participants()
            if known and participant not in known:
                notice(
                    f"{participant!r} has made no attempt. The participants are {listed(known)}."
                )
        return summary

    def compare(
        self,
        a: str,
        b: str,
        *,
        on: Literal["first", "trials"] = "first",
        margin: float = 0.0,
        metric: str | None = None,
        lower_is_better: bool | None = None,
        higher_is_better: bool | None = None,
        by: str | None = None,
        cluster: str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Comparison:
        """A minus B, paired over the items that both have a canonical score for.

        The gate passes only once both have a value for every item.

        Args:
            a, b: Two participants. `b` is the baseline.
            on: `"first"` compares each item's canonical score, and `"trials"` its mean.
            margin: The lead, in the metric's units, that the gate asks of A. Below 0, it is how
                far behind A may be.
            metric, lower_is_better, higher_is_better, by, cluster, where: As for `summary`, and
                the same for both. With `by`, `groups` has a comparison for each value.

        Raises:
            InputError: One of them has made no attempt, their results disagree on a field that
                items are chosen or grouped by, or as for `summary`.

        Example:
            >>> registry.compare("human", "human").ties
            2
        """
        history = History(self._store)
        for name in (a, b):
            require_participant(name, history.participants())
        ours, theirs = metric_summaries(
            history,
            [a, b],
            metric=metric,
            lower_is_better=lower_is_better,
            higher_is_better=higher_is_better,
            by=by,
            cluster=cluster,
            where=where,
        )
        found = compare(ours, theirs, on=on, margin=margin)
        announce_limits(ours, found.clusters)
        return found

    def verify(self, seal: str | None = None) -> Verification:
        """Check that the history is whole. Damage is returned as `problems`, not raised.

        Args:
            seal: One that was noted earlier, to check also that the history has only grown.

        Raises:
            InputError: `seal` is not a seal.

        Example:
            >>> registry.verify(registry.verify().seal).ok
            True
        """
        return verify_store(self._store, None if seal is None else Seal.parse(seal))

    def export(self, folder: str | os.PathLike[str]) -> Export:
        """Write the history as plain text. The same history always gives the same bytes.

        Args:
            folder: A new folder, or an earlier export of this history.

        Raises:
            InputError: The folder holds something that the registry lacks.

        Example:
            >>> registry.export("evidence").seal == registry.verify().seal
            True
        """
        return export(self._store, folder_at(folder))

    def close(self) -> None:
        """Abort the attempts that this handle still holds, and let go. May be repeated."""
        if self._closed:
            return
        try:
            self._worker.abort_running("its registry was closed")
            if self._mirror:
                self._mirror.reconcile()
            elif self._worker.has_reserved:
                remind_of_export(self._store)
        finally:
            self._store.close()
            self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.close()
        except OnetakeError as failure:
            if error is None:
                raise
            notice(f"while closing: {failure}")

    def __repr__(self) -> str:
        return f"<Registry {self._store.location}>"

    def _open(self, given: Listing | None, lower_is_better: bool) -> None:
        if given is not None:
            named = {k: v for k, v in self._reading.items() if isinstance(v, str)}
            self._pool.create_or_match(given, lower_is_better=bool(lower_is_better), **named)
        if lower_is_better and not History(self._store).settings["lower_is_better"]:
            raise InputError(
                f"the registry at {self._store.location} was made with higher scores as better. "
                "Leave out lower-is-better, or make a new registry."
            )

    def _checked(self, options: Options) -> Options:
        """A scorer that does not wait needs something to judge: a mistyped name has nothing."""
        if options["request"].scorer and not options["wait"]:
            require_participant(options["request"].participant, self._current().participants())
        return options

    def _current(self) -> History:
        """The history, after catching up from the export."""
        if self._mirror:
            self._mirror.refresh()
        return History(self._store)

    def _read(self, items: Source, settings: EventBody) -> Listing:
        reading = self._reading
        if settings and reading["id_field"] is None and reading["id_hash"] is None:
            # Read ids as they were read when the registry was made.
            reading = reading | {key: settings.get(key) for key in ("id_field", "id_hash")}
        return entries_of(read_items(items, exclude=self._own_folders, **reading), self._base)


def _named(scorer: str) -> str:
    check_scorer(scorer)  # None would make it a run
    return scorer


def history_of(registry: Registry) -> History:
    """A registry as it stands now, for the layers above that read more than its methods give."""
    return History(registry._store)


def require_participant(name: str, known: list[str]) -> None:
    if name not in known:
        others = f"The participants are {listed(known, most=20)}." if known else "Nobody has."
        raise InputError(f"{name!r} has made no attempt. {others}")
