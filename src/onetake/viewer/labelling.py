"""People's labels: each is an ordinary judgement, which is reserved while its answer is shown.

Until the person moves on, a label is that judgement's saved progress. So it outlives a crash, and
whoever labels next records it.
"""

import contextlib
import random
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as WebRequest
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from onetake.analysis.agreement import agreement_of
from onetake.analysis.figures import Figures
from onetake.analysis.metrics import SCORE, live_scorers
from onetake.errors import AttemptEnded, InputError, OnetakeError, PoolBusy, PoolComplete
from onetake.leaderboards import opened
from onetake.ledger.attempt import Attempt
from onetake.ledger.judgements import LABELS, JudgementRecord
from onetake.ledger.lifecycle import abandon_dead
from onetake.ledger.request import Request, check_scorer, check_whole
from onetake.ledger.reservation import Bookmark
from onetake.ledger.scorers import find_scorer
from onetake.ledger.views import History
from onetake.reader import history_of, name_of
from onetake.registry import Registry
from onetake.report.details import MOST_CHARACTERS, fields_for, fitted
from onetake.report.rendering import fill
from onetake.tables import Table
from onetake.text import legible, notice
from onetake.viewer.blinding import blinded

RELOAD_S = 3.0  # a tab that has left may be back by then
IDLE_S = 900.0  # a browser that crashes does not say that it has left

_ACTIONS = ("show", "give", "next", "skip", "leave")
_LONGEST = {"tab": 100, "visit": 100, "note": 10_000}

Key = tuple[str, int, int]  # an attempt's participant, item key and number


@contextlib.contextmanager
def labelling(
    registries: Any, scorer: str, where: Mapping[str, Any] | None
) -> Iterator[list[BaseRoute]]:
    """The routes of the page `label`. On leaving, each label that was given is recorded."""
    check_scorer(scorer)
    with opened(registries) as readers, contextlib.ExitStack() as stack:
        registry, *others = readers.values()
        if others or not isinstance(registry, Registry):
            raise InputError("--label writes to one registry. Give just that, and not an export.")
        desk = stack.enter_context(contextlib.closing(_Desk(registry, scorer, where)))
        if threading.current_thread() is threading.main_thread():  # so that `kill` records them too
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        files = ("format", "reading", "label"), ("report", "reading", "label")
        page = fill("label.html", *files, served=True, title=name_of(registry), scorer=scorer)

        async def act(request: WebRequest) -> Response:
            return JSONResponse(await run_in_threadpool(desk.act, **await _checked(request)))

        yield [
            Route("/label", lambda _: HTMLResponse(page)),
            Route("/label/tab", act, methods=["POST"]),
            Route("/label/agreement", lambda _: JSONResponse(desk.agreement())),
            Route(
                "/label/given/{id}", lambda asked: JSONResponse(desk.given(asked.path_params["id"]))
            ),
        ]


async def _checked(request: WebRequest) -> dict[str, Any]:
    sent: Any = None
    if request.headers.get("content-type", "").startswith("application/json"):
        with contextlib.suppress(ValueError, RecursionError):
            sent = await request.json()
    if not isinstance(sent, dict) or sent.get("action") not in _ACTIONS:
        raise InputError(f"send a JSON object whose action is one of {', '.join(_ACTIONS)}.")
    sent = {"tab": None, "visit": "", "turn": 0, "score": None, "note": "", **sent}
    for name, most in _LONGEST.items():
        if not isinstance(sent[name], str) or len(sent[name]) > most:
            raise InputError(f"the {name} must be text, of at most {most:,} characters.")
    check_whole(sent["turn"], "the turn", 0)
    if sent["score"] is not None or sent["action"] == "next":
        check_whole(sent["score"], "a label", 0, 9)
    note = legible(sent["note"], keep="\n\t")
    label = {"score": sent["score"]} | ({"note": note} if note.strip() else {})
    return {name: sent[name] for name in ("action", "tab", "visit", "turn")} | {"label": label}


@dataclass
class _Tab:
    """`turn` counts the answers that it was shown. `visit` names one loading of its page."""

    answer: Key | None = None
    judgement: Attempt | None = None
    label: dict[str, Any] = field(default_factory=dict)
    turn: int = 0
    visit: str | None = None
    skipped: set[Key] = field(default_factory=set)
    timer: threading.Timer | None = None


class _Desk:
    """One server's tabs. The ledger alone decides who gets an answer."""

    def __init__(self, registry: Registry, scorer: str, where: Mapping[str, Any] | None) -> None:
        self._registry, self._scorer, self._where = registry, scorer, where
        self._worker, self._store = registry._worker, registry._store
        self._tabs: dict[str, _Tab] = {}
        self._lock = threading.Lock()
        if (found := self._store.read(lambda db: find_scorer(db, scorer))) and not found.is_labels:
            raise InputError(
                f"the verdicts of {scorer!r} were not given with --label, and labels must not be "
                "mixed with them. Give --label another name."
            )
        self._list_answers()
        self._recover()

    def act(
        self, action: str, tab: str, visit: str, turn: int, label: dict[str, Any]
    ) -> dict[str, Any]:
        """What is sent for an earlier `turn` is ignored: it was meant for another answer."""
        with self._lock:
            own = self._tabs.setdefault(tab, _Tab())
            if action == "show" or (action == "leave" and visit == own.visit):
                own.visit = visit if action == "show" else None
            self._wait_for(own)
            if own.answer and not own.judgement:  # it was released while the tab was silent
                own.judgement = self._reserve(own.answer)
            if is_current := own.judgement is not None and action != "show" and turn == own.turn:
                self._give(own, action, label)
            if action == "leave" or (action == "give" and is_current):
                return {}
            if not own.judgement:
                self._deal(own, again=action == "show")
            history = history_of(self._registry)
            done = len(self._answers & self._labels(history).keys())
            return {
                "turn": own.turn,
                "label": own.label,
                "labelled": done,
                "left": len(self._answers) - done,
                "answer": own.answer and self._reading(history, own.answer),
                "was_late": action != "show" and not is_current,
            }

    def agreement(self) -> list[dict[str, Any]]:
        """With each other scorer and the score, on what is labelled. Nobody is named."""
        history, found = history_of(self._registry), []
        names, labels = history.listed_participants(), self._labels(history)
        ids = {(j.participant, j.item, j.number): j.id for j in labels.values()}
        others = [name for name in live_scorers(history) if name != self._scorer]
        for other in others + ["score"] * any(map(history.has_score, names)) if labels else ():
            both = agreement_of(history, self._scorer, other, names, self._where)
            figures = takewhile(
                lambda block: not isinstance(block, Table) or block.header[0] != "participant",
                both._blocks(),
            )
            differing = [(ids[each[:3]], each.item, each.a, each.b) for each in both.disagreements]
            differing.sort(
                key=lambda each: (-abs(each[2] - each[3]), each[0])
            )  # not by participant
            blocks = [b.cells() if isinstance(b, Table) else b for b in figures if b]
            found.append({"other": other, "figures": blocks, "disagreements": differing})
        return found

    def given(self, label_id: str) -> dict[str, Any]:
        """An answer with its verdicts, which can be had only once it has its label."""
        history = history_of(self._registry)
        for answer, label in self._labels(history).items():
            if label.id == label_id:
                tries = history.judgements(label.participant, label.item)
                own = (j for j in tries if j.canonical and j.attempt == label.attempt)
                live = (j for j in own if j.scorer in live_scorers(history))
                verdicts = [(j.scorer, j.score, blinded(history, j)) for j in live]
                return self._reading(history, answer) | {"verdicts": verdicts}
        raise InputError("there is no such label.")

    def close(self) -> None:
        with self._lock, contextlib.ExitStack() as stack:
            for tab in self._tabs.values():
                if tab.timer:
                    tab.timer.cancel()
                stack.callback(self._settle, tab)

    def _give(self, tab: _Tab, action: str, label: dict[str, Any]) -> None:
        tab.label = label | {"score": None} if action == "skip" else label
        if action == "skip" and tab.answer:
            tab.skipped.add(tab.answer)
        if action in ("next", "skip"):
            self._settle(tab)
        elif tab.judgement:
            tab.judgement.save(label)

    def _settle(self, tab: _Tab) -> None:
        """Record the tab's label or, if it has none, release its answer."""
        if not (tab.judgement and tab.answer):
            return
        try:
            if tab.label.get("score") is None:
                tab.judgement.abort("it was shown, and not labelled", tab.label)
            else:
                tab.judgement.complete(tab.label["score"], tab.label)
        except AttemptEnded:  # this server was cut off, and taken for dead
            self._record(tab.answer, tab.label)
        tab.judgement = None

    def _wait_for(self, tab: _Tab) -> None:
        def give_up() -> None:
            with self._lock:
                try:
                    if tab.timer is threading.current_thread():
                        self._settle(tab)
                except OnetakeError as error:
                    notice(f"a closed tab's answer is still reserved: {error}")

        if tab.timer:
            tab.timer.cancel()
        tab.timer = threading.Timer(RELOAD_S if tab.visit is None else IDLE_S, give_up)
        tab.timer.daemon = True
        tab.timer.start()

    def _deal(self, tab: _Tab, *, again: bool) -> None:
        """Asked `again`, it also deals what the tab has skipped."""
        tab.answer, tab.label, tab.turn = None, {}, tab.turn + 1
        tab.skipped = set() if again else tab.skipped
        self._recover()
        passed = tab.skipped | self._labels(history_of(self._registry)).keys()
        if time.monotonic() > self._listed_until or self._answers <= passed:
            self._list_answers()
        left = list(self._answers - passed)
        while left and not tab.judgement:
            answer = left.pop(random.randrange(len(left)))
            tab.judgement = self._reserve(answer)
            tab.answer = answer if tab.judgement else None

    def _list_answers(self) -> None:
        """Those that `agree` would count. A run may add to them, and a long list is slow."""
        began, history = time.monotonic(), history_of(self._registry)
        figures = Figures(history, history.listed_participants(), where=self._where)
        self._ids = history.ids
        self._answers = {
            (name, key, row.number)
            for name, tally in (figures.tallies(SCORE) if figures.participants else {}).items()
            for key in figures.selection.keys
            for row in tally.rows(key)
            if row.status == "completed" and not row.rival_of
        }
        self._listed_until = began + 50 * (time.monotonic() - began)

    def _reserve(self, answer: Key) -> Attempt | None:
        name, key, number = answer
        if self._worker.is_retired(item := self._ids[key]):
            return None
        request = Request(participant=name, scorer=self._scorer, item=item, config=LABELS)
        start = self._worker.prepare(request, Bookmark(), retry=number)
        if start.named is None or start.named.key != key:  # its id has gone to a new item
            return None
        try:
            dealt = self._worker.commit((), [start]).dealt[start]
        except BaseException as error:
            self._worker.withdraw([start], error)
            raise
        if dealt.refusal and not isinstance(dealt.refusal, PoolBusy | PoolComplete):
            raise dealt.refusal
        return next(iter(self._worker.attempts_of(start, dealt)), None)

    def _record(self, answer: Key, label: dict[str, Any]) -> None:
        if label.get("score") is not None and (judgement := self._reserve(answer)):
            judgement.complete(label["score"], label)

    def _recover(self) -> None:
        """Record the labels that were given to a server that has died."""
        if self._store.read(lambda db: db.running_judgements()):
            self._store.transact(partial(abandon_dead, home=self._store.folder), durable=False)
        last = self._last_tries(history := history_of(self._registry))
        if lost := {a: j.result for a, j in last.items() if j.status == "abandoned" and j.result}:
            self._ids = history.ids
            for answer, label in lost.items():
                self._record(answer, label)

    def _last_tries(self, history: History) -> dict[Key, JudgementRecord]:
        tries = history.judgements(scorer=self._scorer)
        return {(j.participant, j.item_key, j.number): j for j in tries if not j.set_aside}

    def _labels(self, history: History) -> dict[Key, JudgementRecord]:
        return {answer: j for answer, j in self._last_tries(history).items() if j.canonical}

    def _reading(self, history: History, answer: Key) -> dict[str, Any]:
        attempt = history.attempt(*answer)
        (entry,) = (e for e in history.entries_with_id(attempt.item) if e.key == attempt.item_key)
        asked = fields_for(history, entry, None, whole=True)
        with contextlib.suppress(InputError, OSError, UnicodeError):  # the question may be a file
            item = self._worker.pool.item(entry)
            if item.path and item.path.stat().st_size <= MOST_CHARACTERS:
                self._worker.pool.check(item)
                asked.append(("text", fitted(item.path.read_text("utf-8"), None)))
        return {"id": legible(entry.id), "item": asked, "fields": blinded(history, attempt)}
