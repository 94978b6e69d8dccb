"""The real command, and ways to ask it things."""

import http.client
import json
import re
from urllib.parse import urlencode, urlsplit

from tests.report.support import Written
from tests.support.processes import ONETAKE


class Viewer:
    def __init__(self, spawn, *arguments):
        self.process = spawn([*ONETAKE, "view", *arguments, "--no-browser"])
        self.address = self.process.hear()
        self.port, self.path = urlsplit(self.address).port, urlsplit(self.address).path

    def send(self, path="", headers=None, **query):
        """A path that begins with a slash lacks the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=50)
        target = path if path.startswith("/") else self.path + path
        connection.request("GET", f"{target}?{urlencode(query)}", headers=headers or {})
        return connection

    def get(self, *request, **query):
        connection = self.send(*request, **query)
        answer = connection.getresponse()
        answer.body = answer.read()
        connection.close()
        return answer

    def json(self, path, **query):
        answer = self.get(path, **query)
        assert answer.status == 200, answer.body
        return json.loads(answer.body)

    def page(self, **query):
        answer = self.get(**query)
        assert answer.status == 200, answer.body
        return Served(answer.body.decode())


class Served(Written):
    def __init__(self, source):
        self.source = source
        self.version = re.search(r'data-version="(.*?)"', source)[1]
