"""The viewer's addresses: a page that can be waited for, and what it loads on demand."""

import asyncio
import contextlib
import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route

from onetake.errors import InputError
from onetake.evidence.outputs import Outputs
from onetake.export_reader import ExportReader
from onetake.leaderboards import Source, opened
from onetake.ledger.records import AttemptRecord
from onetake.reader import history_of
from onetake.viewer import files
from onetake.viewer.following import Followed, Moment
from onetake.viewer.items import attempts_on, item_content, search
from onetake.viewer.pages import registry_page, table_page

_LOOK_S, _LEAST_REST_S, _LONGEST_WAIT_S = 0.3, 0.5, 25.0
_SMALL = 20_000  # events, which are read whole sooner than a second page would arrive
_PARTIAL = "-part"

Make = Callable[[Sequence[Moment], Mapping[str, str], bool, str], bytes]


@contextlib.contextmanager
def site(
    registries: Source | Iterable[Source] | Mapping[str, Source],
    options: Mapping[str, Any],
    *,
    has_labels: bool,
) -> Iterator[list[BaseRoute]]:
    """Options that cannot be met are refused here, before anything is served."""
    links = {"Label answers": "label"} if has_labels else {}
    with opened(registries) as readers, contextlib.ExitStack() as stack:
        # An item takes many short reads, and after each must wait for the thread that makes a page.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0005)
        every = {name: Followed(reader, options) for name, reader in readers.items()}
        for each in every.values():
            stack.callback(each.close)
        turns = _Turns()

        def own_page(title: str, links: Mapping[str, str]) -> _Page:
            def make(
                at: Sequence[Moment], asked: Mapping[str, str], whole: bool, version: str
            ) -> bytes:
                frame = {"title": title, "links": links, "version_shown": version}
                return registry_page(every[title], at[0], options, asked, whole=whole, **frame)

            return _Page([every[title]], make, turns)

        def table(at: Sequence[Moment], _: object, whole: bool, version: str) -> bytes:
            moments = {name: (every[name], m) for name, m in zip(every, at, strict=True)}
            frame = {"title": f"{len(every)} registries", "links": links, "version_shown": version}
            return table_page(moments, options, places=list(every), **frame)

        if len(every) == 1:
            ((name, followed),) = every.items()
            first, rest = own_page(name, links), _on_demand(followed)
        else:
            first, rest = _Page(list(every.values()), table, turns), []
            back = {"All registries": "../../"} | {
                text: f"../../{to}" for text, to in links.items()
            }
            for n, (name, followed) in enumerate(every.items()):
                own = [Route("/", own_page(name, back).answer), *_on_demand(followed)]
                rest.append(Mount(f"/r/{n}", routes=own))
        first.made({}, whole=False)
        yield [Route("/", first.answer), *rest]


class _Turns:
    """One page is made at a time, and news waits twice as long again: about a third of a core."""

    def __init__(self) -> None:
        self.lock, self.rested_at, self._last_s = threading.Lock(), 0.0, 0.0

    def rest_after(self, work_s: float) -> None:
        """One slow page, as when a new metric is read, does not hold up the next."""
        self.rested_at = time.monotonic() + max(2 * min(work_s, self._last_s), _LEAST_REST_S)
        self._last_s = work_s


class _Page:
    """With `after`, a request is answered once the page is of another version than that."""

    def __init__(self, sources: Sequence[Followed], make: Make, turns: _Turns) -> None:
        self._sources, self._make, self._turns = sources, make, turns
        self._last: tuple[str, Mapping[str, str], bytes] = ("", {}, b"")

    async def answer(self, request: Request) -> Response:
        query, deadline = request.query_params, time.monotonic() + _LONGEST_WAIT_S
        after = query.get("after")
        while after is not None and not after.endswith(_PARTIAL):
            began = time.monotonic()
            if began >= self._turns.rested_at and await run_in_threadpool(self._differs, after):
                break
            if began > deadline or await request.is_disconnected():
                return Response(status_code=204)
            await asyncio.sleep(min(max(_LOOK_S, 20 * (time.monotonic() - began)), 1))
        asked = {name: query[name] for name in ("metric", "baseline") if query.get(name)}
        return HTMLResponse(await run_in_threadpool(self.made, asked, whole=bool(query)))

    def made(self, asked: Mapping[str, str], *, whole: bool) -> bytes:
        """The first of a large registry's pages is not `whole`, and the next follows at once."""
        with self._turns.lock:
            began = time.thread_time()
            for each in self._sources:
                each.catch_up()
            moments = [each.moment() for each in self._sources]
            version, (last, last_asked, page) = _version(moments), self._last
            if not whole and last.endswith(_PARTIAL):
                return page
            if (version, asked) == (last, last_asked):
                return page
            whole = whole or bool(last) or moments[0].history.seal.position < _SMALL
            version += "" if whole else _PARTIAL
            try:
                page = self._make(moments, asked, whole, version)
            finally:
                is_starting = not last or last.endswith(_PARTIAL)  # which happens only once
                self._turns.rest_after(0 if is_starting else time.thread_time() - began)
            self._last = version, asked, page
            return page

    def _differs(self, version: str) -> bool:
        is_behind = any(each.is_behind() for each in self._sources)
        return is_behind or _version([each.moment() for each in self._sources]) != version


def _version(moments: Sequence[Moment]) -> str:
    return "".join(each.version for each in moments)


def _on_demand(followed: Followed) -> list[BaseRoute]:
    def item(request: Request) -> Response:
        key, names = request.query_params.get("key", ""), request.query_params.getlist("of")
        return _json(item_content(history_of(followed.reader), key, names))

    def answers(request: Request) -> Response:
        words = (request.query_params.get(name, "") for name in ("text", "of", "after"))
        return _json(search(history_of(followed.reader), *words))

    def named(request: Request) -> tuple[Outputs, AttemptRecord]:
        if isinstance(followed.reader, ExportReader):  # or it could choose which files are read
            raise InputError("an export holds no output files.")
        history = history_of(followed.reader)
        key, name, wanted = (request.query_params.get(each, "") for each in ("key", "of", "id"))
        for attempt, tries in attempts_on(history, key, name):
            for record in (each for each in (attempt, *tries) if each.id == wanted):
                return Outputs(history), record
        raise InputError("there is no such attempt.")

    def output(request: Request) -> Response:
        return _json(files.listing(*named(request)))

    def file(request: Request) -> Response:
        copy = files.copy_of(*named(request), name := request.query_params.get("name", ""))
        headers = {"content-security-policy": "default-src 'none'"}
        if "download" not in request.query_params:
            return StreamingResponse(files.as_text(copy), 200, headers, "text/plain")
        saved_as = quote(name.rpartition("/")[2], safe="")
        headers["content-disposition"] = f"attachment; filename*=UTF-8''{saved_as}"
        return StreamingResponse(files.as_bytes(copy), 200, headers, "application/octet-stream")

    return [Route(f"/r/{each.__name__}", each) for each in (item, answers, output, file)]


def _json(value: Any) -> Response:
    text = json.dumps(value, default=datetime.isoformat, allow_nan=False)
    return Response(text, media_type="application/json")
