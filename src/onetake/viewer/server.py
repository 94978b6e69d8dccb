"""A server that is safe to leave running: for this machine, and for whoever has its address."""

import contextlib
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Sequence

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onetake.errors import InputError, OnetakeError
from onetake.ledger.request import check_whole

# Any port, since a tunnel has its own. Another name could be a stranger's, pointed at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def serve(routes: Sequence[BaseRoute], port: int, first_page: str, *, open_browser: bool) -> None:
    """Until Ctrl-C. The routes lie below the token, so pages must name them by relative paths."""
    check_whole(port, "the port", 0, 65535)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"port {port} cannot be used: {error.strerror}. Choose another.") from None
    token = secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/{first_page}"
    pages = Starlette(
        routes=[Mount(f"/{token}", routes=routes)], exception_handlers={OnetakeError: _refusal}
    )
    settings = uvicorn.Config(
        _Guard(pages, token),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=30,
    )
    with listener, contextlib.suppress(KeyboardInterrupt):
        print(address, flush=True)
        if open_browser:  # which may not return until it is closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        _Server(settings).run([listener])


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A page that waits for news would otherwise be waited for."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400 if isinstance(error, InputError) else 503)


class _Guard:
    """Turns away other sites' pages, which a browser would let ask, and those without the token."""

    def __init__(self, pages: ASGIApp, token: str) -> None:
        self._pages, self._token = pages, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Use the address that `onetake view` printed.", 403)
        await (self._pages if self._admits(scope) else refusal)(scope, receive, with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["raw_path"][1:].partition(b"/")[0]
        return (
            _OWN_HOST.fullmatch(host) is not None
            and headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(token, self._token)
        )
