"""A model's API on loopback that limits the rate and charges for each call, and a client."""

import json
import threading
import time
from collections import Counter, deque
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from onetake import RetryLater


def sums(count):
    """Questions in 4 categories and 25 families."""
    return [
        {"id": f"q{n:03}", "a": n, "b": n % 25, "category": "wxyz"[n % 7 % 4], "family": n % 25}
        for n in range(count)
    ]


class PaidApi(ThreadingHTTPServer):
    """It adds two numbers, and on the first call gets some wrong, more in some families.

    Asked again it is always right, so a second roll would raise the score. Prices are eighths,
    which add up exactly.
    """

    request_queue_size = 128

    def __init__(self, per_second):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answered, self.charged, self.refused = Counter(), 0, 0
        self._recent = deque([-1e9] * per_second, per_second)
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def respond(self, row):
        with self._lock:
            if time.monotonic() < self._recent[0] + 1:
                self.refused += 1
                return 429, {"retry_after": 1}
            self._recent.append(time.monotonic())
            self.answered[row["id"]] += 1
            wrong = self.answered[row["id"]] == 1 and is_hard(row)
            self.charged += (cost := price(row))
        return 200, {"reply": row["a"] + row["b"] + wrong, "cost": cost}


def is_hard(row):
    return row["a"] % 11 < row["family"] % 8


def price(row):
    return (1 + row["a"] % 3) / 8


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        row = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.respond(row)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def ask(port, attempt):
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", "/", json.dumps(attempt.item.data))
        with connection.getresponse() as response:
            body = json.load(response)
    finally:
        connection.close()
    if response.status == 429:
        raise RetryLater(after=body["retry_after"])
    return body
