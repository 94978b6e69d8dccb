"""The registry, as users hold it."""

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

from onetake.errors import InputError, OnetakeError
from onetake.evidence.export import Export, export
from onetake.evidence.folder import folder_at
from onetake.evidence.open import InStep, open_or_create, remind_of_export
from onetake.importing import Import, ImportOptions, import_into
from onetake.ledger.attempt import Attempt
from onetake.ledger.judgements import Answer
from onetake.ledger.listing import Listing
from onetake.ledger.pool import Pool, entries_of
from onetake.ledger.records import (
    EventBody,
    PoolChange,
)
from onetake.ledger.request import Order, Request, check_name, check_scorer
from onetake.ledger.rounds import Round
from onetake.ledger.scorers import retire_participant, retire_scorer
from onetake.ledger.versions import upgrade
from onetake.ledger.views import History, require_participant
from onetake.ledger.worker import Worker
from onetake.pinning.functions import FunctionCode
from onetake.reader import HistoryReader
from onetake.runner.functions import run_function
from onetake.runner.options import Keywords, Options, check_options, in_turn
from onetake.runner.result import RunResult, combined
from onetake.sources.fields import IdField, one_id_field
from onetake.sources.layout import Layout
from onetake.sources.pools import read_items, remembered
from onetake.sources.rows import Source
from onetake.stores import Location, local_folder
from onetake.system.storage.user_paths import expand_home
from onetake.text import notice

_Code = Callable[..., object] | Mapping[str, Callable[..., object]] | None


class Registry(HistoryReader):
    """A pool of items, and every attempt that was made on them.

    Each participant gets exactly one canonical attempt per item, the first that completes,
    whatever races or crashes happen. Safe to share between threads and tasks.

    Args:
        location: A folder, or `postgresql://...?registry=NAME`.
        items: A folder, a glob, a file, a data frame, or an iterable of ids or rows. A missing
            registry is made from them, and one that exists must hold them, in any order. With
            None, the registry must exist.
        id_field: The field that holds a row's id, a list of fields, or a function of the row.
            With None, it is the one that the registry was made with, or else one that is named
            like an id.
        id_fields: Several fields, whose values are joined by `/`, in place of `id_field`.
        lower_is_better: Whether a lower score is better. It is fixed when the registry is made.
        export: A folder of plain-text evidence to keep in step, in both directions. A handle
            that only reads leaves it as it is, unless it is new or damaged.
        sync: Keep the export in step through git's remote: fetch and merge it, publish each
            reservation before it is handed out, and publish each result.
        id_hash: For rows with no id: the field whose digest serves as one.
        layout: How to read a file that could be read in two ways.
        output: The folder under which commands' attempts keep their files. With None, it is
            `output` in the registry's folder, or `./onetake-output` with PostgreSQL.
        items_at: The dotted path to the rows in a JSON document, in place of the layout's.
        where: Take only the rows of `items` that have these values in these fields, as in
            `{"split": "test"}`. A list allows any of its values.
        path_field: The field that names each row's file, relative to the manifest. The item then
            has both `path` and `data`. With None, this and `sha256_field` are those that the
            registry was made with.
        sha256_field: The field that holds the SHA-256 which that file must have.

    Raises:
        InputError: There is no registry and no items, the items differ from the pool, the
            export has diverged, or the format is newer than this onetake knows.
        PoolBusy: An older onetake made the registry, and has a worker running on it.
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
        items_at: str | None = None,
        where: Mapping[str, Any] | None = None,
        path_field: str | None = None,
        sha256_field: str | None = None,
        id_fields: str | Sequence[str] | None = None,
        sync: bool = False,
    ) -> None:
        if where and items is None:  # or a run that was meant for a few would take them all
            raise InputError(
                "--where (where=) chooses the rows of --items that make the pool, so it needs "
                "--items. To run a part of the pool, give where= to `run`."
            )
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
        self._reading: dict[str, Any] = {
            "id_field": one_id_field(id_field, id_fields),
            "id_hash": id_hash,
            "layout": layout,
            "items_at": items_at,
            "where": where,
            "path_field": path_field,
            "sha256_field": sha256_field,
        }
        self._closed = False

        def read(settings: EventBody) -> Listing | None:
            return None if items is None else self._read(items, settings, self._reading)

        self._store, given = open_or_create(
            location, evidence, read, create=items is not None, sync=sync
        )
        try:
            self._pool = Pool(self._store, self._base, self._own_folders)
            self._mirror = self._store if isinstance(self._store, InStep) else None
            self._worker = Worker(self._store, self._pool, is_synced=sync)
            self._open(given, lower_is_better)
        except BaseException:
            self._store.close()
            raise

    def reserve(
        self,
        participant: str = "default",
        *,
        item: str | None = None,
        repeat: int = 1,
        seed: int | None = None,
        order: Order = "random",
        config: Any = None,
        code: _Code = None,
        meta: Any = None,
        allow_change: bool = False,
        take_over: bool = False,
    ) -> Attempt:
        """Start a first attempt on an item that no live worker of this participant holds.

        Args:
            participant: Who attempts. Participants never affect each other.
            item: An id, a unique file stem or a unique digest prefix. With None, the next item.
            repeat: Also deal further trials, until each item has this many.
            seed: Fixes the random order. With None, the participant's seed stays as it is.
            order: `"random"`, or `"pool"` for the listed order.
            config: Any JSON that describes the participant. It is pinned, with its credentials
                masked, and from then on must be given.
            code: The function that does the work, or several by name. Its source is pinned, as
                `run` pins that of its function. With None, no code is checked.
            meta: Your own JSON, saved with the attempt.
            allow_change: Accept a config or code other than that pinned, and record the change.
            take_over: With `sync`, take the `item` from the clone that holds it.

        Raises:
            PoolComplete: Every item that was asked for has its result.
            PoolBusy: The rest is reserved.
            InputError: The set-up differs, the item is unknown, or its file has changed.

        Example:
            >>> with registry.reserve("model-a") as attempt:
            ...     attempt.complete(score=1, result={"answer": attempt.item.id})
        """
        if take_over and item is None:
            raise InputError("name the item to take over, with item=.")
        return self._worker.reserve(
            Request(
                participant=participant,
                item=item,
                repeat=repeat,
                seed=seed,
                order=order,
                config=config,
                code=_code_of(code, participant),
                meta=meta,
                allow_change=allow_change,
                take_over=take_over,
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
        code: _Code = None,
        meta: Any = None,
        allow_change: bool = False,
        max_attempts: int | None = None,
    ) -> Iterator[Attempt]:
        """Yield attempts until none can be had. End each, best with `with attempt:`.

        A trial that fails is not yielded again by this loop.

        Args:
            participant, seed, order, config, code, meta, allow_change: As for `reserve`.
            items: Only these, in this order. None is the whole pool, and an empty list nothing.
            repeat: The number of trials to fill each item to.
            max_attempts: Pass over a trial that has ended in an error or a crash this often,
                over all runs. None is no limit.

        Raises:
            InputError: An argument is not acceptable, or the set-up differs.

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
            code=_code_of(code, participant),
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
            participant, item, config, meta, allow_change: As for `reserve`, except that the
                config may be left out.

        Raises:
            InputError: The participant has not completed the item, or the set-up differs.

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

        Call it again to resume, or in several processes to share the work. The function's source
        is pinned along with the config, and so is that of your own code that it names.

        Args:
            function: Returns a score, or a mapping with `score`, which is kept as the result. An
                exception records an error, and the run goes on; but see `RetryLater` and `StopRun`.
            participant, seed, order, config, meta, allow_change: As for `reserve`.
            jobs: How many attempts run at a time. With more than one, or with a timeout,
                `function` is called in other threads.
            limit: The most attempts to start, not counting retries. None is no limit.
            item: One item or several, to run only those. None is the whole pool.
            where: Only the items that have these values in these fields, as in `{"split": "dev"}`.
            against: Stop, as `"settled"`, once this participant is shown to be better or worse.
                It may be finished, or be run at the same time. An equal one is called better or
                worse at most 5% of the time.
            metric, margin: What to compare, and the lead to settle, as for `compare`. The default
                metric is the first of `scorers`, or else the score.
            replay: Completed items to play again, once for each time that they are named.
            repeat, max_attempts: As for `reserve_each`.
            timeout: The seconds after which an attempt ends in an error. None is no limit.
            timeout_score: The score with which such an attempt completes instead.
            retries: How often to try an error again in this run, after a delay that doubles.
            max_errors: Stop after this many errors in a row. The default is 10; 0 is never.
            wait: Stay while other workers hold the rest, and pick up after those that die.
            output: A folder in which each attempt gets a `folder`. With None, it gets none.
            store: A path or a URL of fsspec's at which each folder is kept too, before its result
                is recorded. The registry remembers it, without credentials.
            kill_after: For a command, the seconds between SIGTERM and SIGKILL. The default is 2.
            take_over: As for `reserve`.
            scorers: Functions by name, as for `score`. `function` then returns its answer, any
                JSON, which is recorded before any of them is called.
            rescore: A scorer has changed: set its verdicts aside, for everyone, and judge again.
                That is done once for each change, so it may stay on while the work is resumed.
            error_field: A result in which this field is not empty is an error. `"none"` says that
                no field means that.
            without_folders: Give scorers no answer's `folder`, so that they may judge answers
                from other machines.
            batch: Give `function` a list of up to this many attempts. It returns as many
                outcomes, in order; an exception among them is that attempt's error. It may sort
                the list before it reads it. Any other change to the list is refused.
            budget: Start nothing once the participant's total of a metric has reached its limit,
                as in `{"cost": 5}`. It holds across workers and resumes.
            rate: This run's most starts in a time, as in `"20/s"` or `"600/m"`.
            progress: Show a progress bar on stderr, or in the notebook.

        Raises:
            InputError: An option is not acceptable, or the set-up differs.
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
        A plain function, such as a scorer, is called in a thread.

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
        participant: str | None = None,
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
            participant: Whose attempts to judge. None is everyone in turn who is not retired,
                unless one is named `"default"`.
            scorer: The name of this way of judging, and so of its metric.
            jobs, options: As for `run`. `config` is the scorer's, for every participant. `wait`
                also follows a run that is still going. A `budget` is on the scorer's own results.

        Raises:
            InputError: The participant has made no attempt, the scorer is retired or has changed,
                or as for `run`.

        Example:
            >>> registry.score(lambda answer: answer.score == 1, "human", scorer="exact").judged
            2
        """
        results: list[RunResult] = []
        for name, own in self._turns(participant, _named(scorer), options, results):
            chosen = self._checked(check_options(name, jobs, own, scorer=scorer))
            results.append(run_function(self._worker, chosen, function))
        return combined(results)

    async def ascore(
        self,
        function: Callable[[Answer], Awaitable[object]]
        | Callable[[list[Answer]], Awaitable[object]],
        participant: str | None = None,
        *,
        scorer: str,
        jobs: int = 1,
        **options: Unpack[Keywords],
    ) -> RunResult:
        """`score` for an async function, as `arun` is to `run`."""
        import asyncio

        from onetake.runner.coroutines import run_coroutines

        results: list[RunResult] = []
        turns = await asyncio.to_thread(self._turns, participant, _named(scorer), options, results)
        for name, own in turns:
            chosen = check_options(name, jobs, own, scorer=scorer)
            chosen = await asyncio.to_thread(self._checked, chosen)
            results.append(await run_coroutines(self._worker, chosen, function))
        return combined(results)

    def run_command(
        self,
        argv: Sequence[str],
        participant: str | None = None,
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
            participant: As for `run`, or with a `scorer` as for `score`.
            jobs, options: As for `run`. `config` is a mapping, and is pinned along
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
        results: list[RunResult] = []
        for name, own in self._turns(participant, scorer, options, results):
            chosen = self._checked(command.options(name, jobs, own, scorer))
            results.append(command.run(self._worker, chosen))
        return combined(results)

    def upgrade(self) -> bool:
        """Bring the registry to the newest format version, and say whether it was older.

        Its seals still hold, and older versions of onetake can no longer open it.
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

    def add(
        self,
        items: Source,
        *,
        items_at: str | None = None,
        where: Mapping[str, Any] | None = None,
        path_field: str | None = None,
        sha256_field: str | None = None,
    ) -> PoolChange:
        """Add the items that the pool lacks, for every participant.

        Args:
            items: As for `Registry`. Those that the pool holds are passed over.
            items_at, where, path_field, sha256_field: As for `Registry`. With None, each is what
                this handle was opened with. `where={}` takes every row.

        Raises:
            InputError: An id is in the pool with other content. Nothing was added.

        Example:
            >>> registry.add(["b", "c"]).changed
            ('c',)
        """
        given = {
            "items_at": items_at,
            "where": where,
            "path_field": path_field,
            "sha256_field": sha256_field,
        }
        reading = self._reading | {key: value for key, value in given.items() if value is not None}
        change = self._pool.add(self._read(items, self._current().settings, reading))
        if change.changed:
            remind_of_export(self._store)
        return change

    def retire(
        self,
        ids: str | Iterable[str] = (),
        reason: str = "",
        *,
        scorer: str | None = None,
        participant: str | None = None,
    ) -> PoolChange:
        """Take faulty items out of the pool. Their attempts stay, and leave the statistics.

        Args:
            ids: One id, or several.
            reason: Why, for the record. It must be given.
            scorer: A faulty scorer to retire, in place of items. Its judgements stay likewise.
            participant: A botched one to take off every table and page. It can still be named.

        Raises:
            InputError: An id or the name is unknown. Nothing was retired.

        Example:
            >>> registry.retire("b", "it has no solution").changed
            ('b',)
        """
        names = [ids] if isinstance(ids, str) else list(ids)
        for name in names:
            check_name(name, "the item's id")
        self._current()
        if bool(names) + (scorer is not None) + (participant is not None) > 1:
            raise InputError("retire items, a scorer or a participant, one kind at a time.")
        if scorer is not None:
            change = retire_scorer(self._store, _named(scorer), reason)
        elif participant is not None:
            change = retire_participant(self._store, participant, reason)
        else:
            change = self._pool.retire(names, reason)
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
            id_field, id_fields, id_hash, layout: As for `Registry`.
            where: Take only the rows that have these values in these fields.
            wide: Each column but the id's is a participant, and holds its scores.
            score_field: The field that holds the score, or `"none"`. With None, it is `score`,
                or the only one that is named like a score.
            score_words: The score that each of the source's own words or codes stands for, or
                `"error"` for one that stands for a failure.
            blank_score: The score of a completed row that has none, or `"error"`.
            error_field: A row in which this field is not empty is an error. `"none"` says that
                no field means that.
            status_field: The field that says how each attempt ended, or `"none"`.
            status_words: The status that each of the source's own words stands for.
            order_field: The field, of numbers or times, that orders an item's rows. With
                `"none"`, the source's order does; with None too, unless a field contradicts it.
            started_field, ended_field: The fields that hold those times.
            time_format: How times are written, as for `strptime`. With None, they must be clear.
            trials: Rows with one id are trials, though a field seems to say otherwise.
            same_items: The ids name the items imported before, though their inputs differ.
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
                self._mirror.finish()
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
            named = remembered(self._reading)
            self._pool.create_or_match(given, lower_is_better=bool(lower_is_better), **named)
        if lower_is_better and not History(self._store).settings["lower_is_better"]:
            raise InputError(
                f"the registry at {self._store.location} was made with higher scores as better. "
                "Leave out lower-is-better, or make a new registry."
            )

    def _turns(
        self, participant: str | None, scorer: str | None, options: Keywords, done: list[RunResult]
    ) -> Iterator[tuple[str, Keywords]]:
        """Whom to work for, and with what. The caller adds each one's result to `done`."""
        names = ["default" if participant is None else participant]
        if participant is None and scorer is not None:
            everyone = self._current().listed_participants()
            names = names if "default" in everyone else everyone or names
        return in_turn(names, options, done)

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

    def _read(self, items: Source, settings: EventBody, reading: dict[str, Any]) -> Listing:
        if settings and reading["id_field"] is None and reading["id_hash"] is None:
            # Read ids as they were read when the registry was made.
            reading = reading | {k: settings.get(k) for k in ("id_field", "id_fields", "id_hash")}
        if reading["path_field"] is None and "path_field" in settings:
            # Or a manifest's further rows would go in without their files, and unchecked.
            checked = reading["sha256_field"] or settings.get("sha256_field")
            reading = reading | {"path_field": settings["path_field"], "sha256_field": checked}
        return entries_of(read_items(items, exclude=self._own_folders, **reading), self._base)


def _code_of(given: _Code, participant: str) -> FunctionCode | None:
    if given is None:
        return None
    for function in given.values() if isinstance(given, Mapping) else [given]:
        if not callable(function):
            raise InputError(
                f"code is a function, or maps names to functions, unlike {function!r}."
            )
    return FunctionCode(given, participant)


def _named(scorer: str) -> str:
    check_scorer(scorer)  # None would make it a run
    return scorer
