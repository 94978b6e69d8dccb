"""URLs, passwords, accounts and poolers."""

import json
import random
import sys
import threading

import pytest

import onetake
from onetake import InputError, Registry, StorageError
from tests.support.processes import cli, need, python
from tests.support.servers import Pooler, free_port, program
from tests.support.workers import play, play_all, tree

PASSWORD = "s3cr3t-word"


@pytest.fixture
def guarded(server):
    """An account that needs a password, and owns nothing but one empty schema."""
    server.sql(
        "DROP ROLE IF EXISTS guarded",
        f"CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'",
        "CREATE SCHEMA onetake_default AUTHORIZATION guarded",
    )
    return server


def test_one_database_holds_several_registries_whatever_their_names(server):
    names = [
        "a",
        "A",
        "x%22%3B%20DROP%20SCHEMA%20public%3B--",
        "it%27s",
        "%C3%A9t%C3%A9",
        "%24user",
    ]
    for size, name in enumerate(names, start=1):
        with Registry(f"{server.url()}?registry={name}", items=map(str, range(size))) as registry:
            play_all(registry)
    for size, name in enumerate(names, start=1):
        with Registry(f"{server.url()}?registry={name}") as registry:
            assert registry.summary("p").completed == size


def test_looking_at_a_missing_registry_does_not_make_it(server):
    assert "there is no registry at" in cli("status", server.url(), status=2).stderr
    assert server.sql("SELECT 1 FROM pg_namespace WHERE nspname ~ '^onetake'") == []


def test_a_newer_format_is_refused_by_name(server):
    Registry(server.url(), items=["a"]).close()
    server.sql("UPDATE onetake_default.format SET version = 99")
    with pytest.raises(InputError, match="format version 99"):
        Registry(server.url())


def encode_database(server, encoding):
    create = f"CREATE DATABASE lab OWNER tester ENCODING '{encoding}' TEMPLATE template0"
    server.sql("DROP DATABASE lab", create, db="postgres")


@pytest.mark.parametrize("encoding", ["WIN1252", "LATIN1", "EUC_JP"])
def test_a_database_that_cannot_hold_all_text_is_refused_at_the_start(server, encoding):
    encode_database(server, encoding)
    with pytest.raises(InputError, match=f"{encoding}.*UTF8"):
        Registry(server.url(), items=["a"]).close()
    assert server.sql("SELECT 1 FROM pg_namespace WHERE nspname ~ '^onetake'") == []


def test_a_database_that_converts_nothing_holds_all_text(server):
    encode_database(server, "SQL_ASCII")
    with Registry(server.url(), items=["名"]) as registry:
        registry.reserve("é").fail("a → b")
        assert registry.history()[0].reason == "a → b"
        assert registry.verify().ok


def test_a_registry_in_such_a_database_can_be_read_and_moved_but_starts_nothing(
    server, monkeypatch
):
    encode_database(server, "WIN1252")
    with monkeypatch.context() as earlier:
        earlier.setattr("onetake.stores.postgres.session._ENCODINGS", ["WIN1252"])
        with Registry(server.url(), items=["é", "b"]) as registry:
            play(registry, item="é")
    with Registry(server.url(), items=["é", "b"]) as registry:
        with pytest.raises(InputError, match=r"WIN1252.*onetake export"):
            registry.reserve("p")
        assert registry.status().participants
        assert registry.verify().ok
        assert registry.export("out").seal == onetake.restore("out", "results").seal


@pytest.mark.parametrize("made", [True, False], ids=["a registry", "an empty schema"])
def test_an_account_that_may_not_use_the_schema_is_told_so(server, made):
    if made:
        Registry(server.url(), items=["a"]).close()
        server.sql("ALTER SCHEMA onetake_default OWNER TO admin")
    else:
        server.sql("CREATE SCHEMA onetake_default")
    with pytest.raises(StorageError, match='GRANT USAGE ON SCHEMA "onetake_default" TO "tester"'):
        Registry(server.url(), items=["a"])


@pytest.mark.parametrize("form", ["guarded:{}@{}/lab", "guarded@{1}/lab?password={0}"])
def test_a_password_is_never_printed_or_stored(guarded, tmp_path, form):
    url = "postgresql://" + form.format(PASSWORD, f"{guarded.host}:{guarded.port}")
    (tmp_path / "ids.txt").write_text("a\n")
    runs = [
        cli("init", url, "--items", "ids.txt"),
        cli("run", url, "--export", "evidence", "--", *python("print(1)", url)),
        cli("log", url, "--events", "--json"),
        cli("report", url, "-o", "report.html"),
        cli("status", url.replace("/lab", "/nowhere"), status=74),
        cli("status", url.replace(PASSWORD, PASSWORD + "x"), status=74),
        cli("status", url, url, status=2),
    ]
    assert "***" in runs[0].stdout
    assert "password authentication failed" in runs[-2].stderr
    assert not [run for run in runs if PASSWORD in run.stdout + run.stderr]
    assert not [name for name, data in tree(tmp_path).items() if PASSWORD.encode() in data]


@pytest.mark.parametrize(
    "rest",
    [
        "u:se@cret@h/db",
        "u:se/cret@h/db",
        "u:se%zzcret@h/db",
        "u:se/c?ret@h/db",
        "u:secret@h/d?x=1",
        "h?password=sec@ret",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(rest):
    with pytest.raises(InputError, match="malformed") as refusal:
        Registry(f"postgresql://{rest}")
    assert "ret" not in str(refusal.value)
    assert refusal.value.__cause__ is None


@pytest.mark.parametrize("query", ["grace=soon", "cutoff=-1", "registry=", "registry=" + "x" * 56])
def test_a_bad_setting_is_refused_before_connecting(query):
    with pytest.raises(InputError, match=query.partition("=")[0]):
        Registry(f"postgresql://127.0.0.1:{free_port()}/lab?{query}")


def test_libpqs_variables_and_password_file_are_honoured(guarded, tmp_path, monkeypatch):
    (passwords := tmp_path / "pgpass").write_text(f"*:*:*:guarded:{PASSWORD}\n")
    passwords.chmod(0o600)
    place = {"HOST": guarded.host, "PORT": guarded.port, "DATABASE": "lab"}
    for name, value in (place | {"USER": "guarded", "PASSFILE": passwords}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    with Registry("postgresql://", items=["a"]) as registry:
        assert play(registry).canonical


def test_a_server_that_is_not_there_is_reported_at_once():
    with pytest.raises(StorageError, match="could not be read or written: connection"):
        Registry(f"postgresql://tester@127.0.0.1:{free_port()}/lab", items=["a"])


def test_without_psycopg_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "onetake.stores.postgres.store", raising=False)
    with pytest.raises(InputError, match=r'pip install "\.\[postgres\]"'):
        Registry(f"postgresql://127.0.0.1:{free_port()}/lab")


def test_the_accounts_own_defaults_cannot_weaken_a_guarantee(server):
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
        server.sql(f"ALTER DATABASE lab SET {setting}")
    with Registry(server.url(), items=["a"]) as registry, registry._store._session() as session:
        shown = session.execute_batch([b"SHOW synchronous_commit", b"SHOW transaction_isolation"])
    assert shown == [[("on",)], [("read committed",)]]


@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_pgbouncer_in_transaction_mode_is_refused_at_the_start(server, mode):
    need(program("pgbouncer"), "pgbouncer")
    with Pooler(server, mode) as pooler:
        with pytest.raises(InputError, match=r"transaction mode, such as PgBouncer"):
            Registry(pooler.url(), items=["a"])
        assert server.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") == []
    assert server.sql("SELECT 1 FROM pg_namespace WHERE nspname ~ '^onetake'") == []


def test_pgbouncer_in_session_mode_works(server):
    need(program("pgbouncer"), "pgbouncer")
    with Pooler(server, "session") as pooler:
        for name in ("p", "q"):
            with Registry(pooler.url(), items=["a", "b"]) as registry:
                assert sorted(play_all(registry, name)) == ["a", "b"]


def test_64_jobs_need_only_a_few_connections(server):
    together, counts = threading.Barrier(64), []

    def solve(attempt):
        if together.wait() == 0:
            counts.extend(
                server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'tester'")
            )
        return 1

    with Registry(server.url(), items=map(str, range(192))) as registry:
        assert registry.run(solve, jobs=64).completed == 192
    assert len(counts) == 3
    assert max(counts) <= (4,)


def test_the_same_seed_gives_the_same_order_in_both_stores(server):
    items, orders = [*map(str, range(40)), "é", "名", "a:b"], []
    for location in ("results", server.url()):
        with Registry(location, items=items) as registry:
            orders.append([play_all(registry, f"p{seed}", seed=seed) for seed in (-5, 2**62)])
    assert orders[0] == orders[1]


def test_the_longest_id_and_name_fit(server):
    text = "".join(map(chr, random.Random(1).choices(range(0x20000, 0x2A000), k=1024)))
    with Registry(server.url(), items=[text]) as registry:
        assert play(registry, text[:256], item=text).canonical
        with pytest.raises(InputError, match="256 characters"):
            registry.reserve(text[:257])


def test_a_registry_moves_to_the_server_and_back_with_its_seal(server, tmp_path):
    with Registry("results", items=["a", "b", "c"]) as registry:
        play(registry, item="a", score=0.1)
        registry.reserve("p", item="b").fail("broke", {"nul": "\0"})
        seal = registry.export("out").seal
    assert onetake.restore("out", server.url()).seal == seal
    with Registry(server.url()) as registry:
        assert registry.export("same").seal == seal
        assert sorted(play_all(registry)) == ["b", "c"]
        later = registry.export("back").seal
    assert tree(tmp_path / "same") == tree(tmp_path / "out")
    onetake.restore("back", "results")
    assert onetake.verify("results", seal=seal).seal == later


def test_another_machine_plays_its_own_copy_of_the_files(server, tmp_path):
    for copy in ("here/maps", "there/data/maps", "damaged"):
        (tmp_path / copy).mkdir(parents=True)
        (tmp_path / copy / "m1").write_text("7" if copy != "damaged" else "8")
    cli("init", server.url(), "--items", "maps", cwd="here")
    solve = python("import sys; print(open(sys.argv[1]).read())", "{path}")
    refused = cli("run", server.url(), "--items", "damaged", "--", *solve, status=2)
    assert "1 changed: 'm1'" in refused.stderr
    assert "--items" in cli("run", server.url(), "--", *solve, cwd="there", status=1).stderr
    cli("run", server.url(), "--items", "data/maps", "--", *solve, cwd="there")
    attempt = json.loads(cli("log", server.url(), "--json").stdout.splitlines()[-1])
    assert (attempt["score"], attempt["canonical"]) == (7, True)
    assert attempt["provenance"]["host"]
    assert attempt["provenance"]["output"].startswith(str(tmp_path / "there" / "onetake-output"))


def test_a_host_name_that_cannot_be_one_is_bad_input():
    with pytest.raises(InputError, match="valid host"):
        Registry("postgresql://a..b/lab")
