"""Throwaway PostgreSQL servers and poolers, from the binaries that are installed."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import WINDOWS, need, until

_AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_ACCOUNT = {"user": 65534, "group": 65534, "extra_groups": []} if _AS_ROOT else {}


def program(name):
    """A server's program. Debian keeps these off the PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: int(p.parent.name))
    folders = [os.environ.get("PATH", ""), *map(str, reversed(versions)), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def need_servers():
    if WINDOWS:
        pytest.skip("throwaway PostgreSQL servers need POSIX; ONETAKE_TEST_POSTGRES can name one")
    need(program("initdb"), "PostgreSQL's server programs, or a URL in ONETAKE_TEST_POSTGRES")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    """A program that listens on a port, run as an ordinary user in a folder of its own."""

    def __init__(self, host="127.0.0.1"):
        self.folder = Path(tempfile.mkdtemp(prefix="onetake-server-"))
        if _AS_ROOT:
            os.chown(self.folder, _ACCOUNT["user"], _ACCOUNT["group"])
        self.host, self.port, self.process = host, free_port(), None

    def url(self, user="tester", *, port=None):
        return f"postgresql://{user}@{self.host}:{port or self.port}/lab"

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def _launch(self, *command, env=None):
        import psycopg

        def accepts():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            url = f"{self.url()}?connect_timeout=2".encode()
            return psycopg.pq.PGconn.ping(url) == psycopg.pq.Ping.OK

        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, env=env, **_ACCOUNT
            )
        until(accepts)


class Server(Service):
    """`tester` owns the database `lab`, and is no superuser. Only `guarded` needs a password."""

    def __init__(self, host="127.0.0.1", *, durable=False, standby_of=None):
        super().__init__(host)
        self.data = self.folder / "data"
        self._settings = ["-c", f"fsync={'on' if durable else 'off'}", "-c", "max_connections=200"]
        if standby_of:
            self._run("pg_basebackup", "-R", "-c", "fast", "-N", "-d", standby_of.url("admin"))
        else:
            self._run("initdb", "-N", "-U", "admin", "-E", "UTF8", "--locale=C", "-A", "trust")
            (self.data / "pg_hba.conf").write_text(
                "host all guarded all scram-sha-256\nhost all,replication all all trust\n"
            )
        self.start()
        if not standby_of:
            self.sql("CREATE ROLE tester LOGIN", "CREATE DATABASE lab OWNER tester", db="postgres")

    def start(self, env=None):
        place = ["-h", self.host, "-p", str(self.port), "-k", ""]
        self._launch(program("postgres"), "-D", self.data, *place, *self._settings, env=env)

    def stop(self, how=None):
        """At once, as in a crash. SIGINT is the orderly way."""
        super().stop(how or signal.SIGQUIT)

    def sql(self, *statements, db="lab"):
        """Run statements as the superuser, and return the last one's rows."""
        import psycopg

        with psycopg.connect(self.url("admin"), dbname=db, autocommit=True) as connection:
            cursor = [connection.execute(statement) for statement in statements][-1]
            return cursor.fetchall() if cursor.description is not None else []

    def _run(self, name, *arguments):
        command = [program(name), "-D", self.data, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **_ACCOUNT)
        assert done.returncode == 0, done.stderr


class Pooler(Service):
    def __init__(self, server, mode):
        super().__init__()
        (self.folder / "users").write_text('"tester" ""\n')
        (self.folder / "ini").write_text(
            f"[databases]\nlab = host={server.host} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = {self.host}\nlisten_port = {self.port}\n"
            f"unix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = {mode}\n"
        )
        self._launch(program("pgbouncer"), "ini")
