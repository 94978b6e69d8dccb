"""A TCP proxy on loopback that can delay, cut, and lose a commit or its answer."""

import contextlib
import queue
import re
import socket
import threading
import time

_COMMIT = re.compile(rb";COMMIT(;EXECUTE flush\w+)?\0\Z")


class Proxy:
    """Set `at_commit` to a function to have it handle the next commit in the proxy's place.

    It is given the client's socket, the server's, and the bytes that the client sent.
    New connections wait while `admitting` is cleared.
    """

    def __init__(self, port, *, round_trip_s=0):
        self.at_commit = None
        self.admitting = threading.Event()
        self.admitting.set()
        self._target = ("127.0.0.1", port)
        self._delay_s = round_trip_s / 2
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        _start(self._accept)

    def cut(self):
        """End every connection that is open now."""
        for each in self._sockets[:]:
            hang_up(each)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        hang_up(self._listener)
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._sockets.append(client := self._listener.accept()[0])
                self.admitting.wait()
                try:
                    self._sockets.append(server := socket.create_connection(self._target))
                except OSError:
                    hang_up(client)
                    continue
                severed = threading.Event()
                for source, sink in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    on_the_wire = queue.SimpleQueue()
                    _start(self._receive, source, sink, on_the_wire, severed)
                    _start(self._deliver, sink, on_the_wire, severed)

    def _receive(self, source, sink, on_the_wire, severed):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if _COMMIT.search(data) and (handle := self.at_commit):
                    self.at_commit = None
                    severed.set()
                    handle(source, sink, data)
                    break
                on_the_wire.put((time.monotonic() + self._delay_s, data))
        on_the_wire.put(None)

    def _deliver(self, sink, on_the_wire, severed):
        with contextlib.suppress(OSError):
            for due, data in iter(on_the_wire.get, None):
                if self._delay_s:
                    time.sleep(max(0, due - time.monotonic()))
                if not severed.is_set():
                    sink.sendall(data)
        hang_up(sink)


def without_flush(commit):
    """The message as far as its COMMIT, as if the server got no further."""
    query = _COMMIT.sub(b";COMMIT\0", commit[5:])
    return b"Q" + (len(query) + 4).to_bytes(4) + query


def hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
