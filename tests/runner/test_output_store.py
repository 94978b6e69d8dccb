"""A store has each answer's files before its result counts, and is trusted with nothing."""

import io
import os
import re
import shlex
import shutil
import signal
import sys
import tarfile
import threading
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from onetake.evidence.output_store import OutputStore
from tests.runner.support import HANG, ends, heard, history, make, runner, script
from tests.support.processes import ROOT, cli, need, posix_only, until
from tests.support.proxy import Proxy
from tests.support.servers import free_port

WAITING = "waiting to keep the output"


def write(attempt):
    (attempt.folder / "transcript").write_text(attempt.item.id * 2000)
    return 1


def reads(answer):
    return (answer.folder / "transcript").read_text() == answer.item.id * 2000


def archive_of(*members):
    with tarfile.open(fileobj=(made := io.BytesIO()), mode="w") as tar:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            tar.addfile(member)
    return made.getvalue()


def test_a_hostile_or_damaged_archive_gives_nothing_and_writes_nothing(tmp_path):
    def file(name):
        return name, tarfile.REGTYPE, ""

    with Registry("results", items=["a"]) as registry:
        registry.run(write, output="out", store="store")
        shutil.rmtree("out")
        whole = (archive := next(Path("store").glob("*.tar"))).read_bytes()
        names = [
            "../escaped",
            "../../escaped",
            str(tmp_path / "escaped"),
            "..\\escaped",
            "a/" * 1500,
        ]
        hostile = [
            *(archive_of(file(name + "x")) for name in names),
            archive_of(("up", tarfile.SYMTYPE, str(tmp_path)), file("up/escaped")),
            archive_of(("transcript", tarfile.LNKTYPE, str(tmp_path / "results/registry.db"))),
            archive_of(("transcript", tarfile.FIFOTYPE, "")),
            archive_of(file("twice"), file("twice")),
            archive_of(file("a"), file("a/b/c")),
            whole.replace(b"aaaa", b"aaab"),
            whole[:1000],
            b"",
        ]
        Path("into").mkdir()
        before = set(tmp_path.rglob("*"))
        for content in hostile:
            archive.write_bytes(content)
            with pytest.raises(onetake.StorageError, match="differs from what was sealed"):
                registry.fetch("a", "into/copy")
            assert set(tmp_path.rglob("*")) == before
            assert not registry.verify(outputs=True).ok
        archive.write_bytes(whole)
        assert registry.score(reads, scorer="judge").judged == 1


def test_any_file_system_of_fsspecs_is_a_store(tmp_path):
    with Registry("results", items=["a", "b"]) as registry:
        registry.run(write, output="out", store=f"memory://{tmp_path.name}", item="a")
        registry.run(write, output="out", store=f"file://{tmp_path}/store")
        shutil.rmtree("out")
        registry.score(reads, scorer="judge")
        assert [each.score for each in registry.judgements()] == [1, 1]
    assert len(list(Path("store").glob("*.tar"))) == 1


def test_a_store_is_remembered_and_one_that_is_missing_is_refused_unpaid(registry):
    registry.run(write, output="out", store="store", item="a")
    registry.run(write, output="out", item="b")
    assert len(list(Path("store").glob("*.tar"))) == 2
    os.rename("store", "away")
    with pytest.raises(onetake.InputError, match="Mount it"):
        registry.run(write, output="out")
    assert len(registry.history()) == 2


def test_a_folder_that_is_still_being_written_is_stored_as_it_stood(registry, monkeypatch):
    put = OutputStore.put

    def meanwhile(store, folder, digest):
        with open(next(Path("out").glob("default*")) / "log", "a") as log:
            log.write("more")
        put(store, folder, digest)

    monkeypatch.setattr(OutputStore, "put", meanwhile)
    registry.run(write, output="out", store="store", item="a")
    assert len(os.listdir("out")) == 1
    registry.fetch("a", "copy")
    assert Path("copy/log").read_text() == "more"


@pytest.mark.parametrize("ends_itself", [False, True])
def test_an_outage_is_waited_out_and_nothing_is_asked_twice(registry, caplog, ends_itself):
    asked = []

    def ask(attempt):
        asked.append(attempt.item.id)
        if len(asked) == 1:
            os.rename("store", "away")
        return attempt.complete(write(attempt)) if ends_itself else write(attempt)

    options = {"output": "out", "store": "store", "order": "pool", "timeout": 30}
    (run := threading.Thread(target=registry.run, args=[ask], kwargs=options, daemon=True)).start()
    until(lambda: WAITING in caplog.text or not run.is_alive())
    assert [each.status for each in registry.history()] == ["running"]
    os.rename("away", "store")
    run.join()
    shutil.rmtree("out")
    assert (asked, registry.score(reads, scorer="judge").judged) == (["a", "b", "c"], 3)


def test_slow_commands_do_not_pile_up_during_an_outage(spawn):
    make("results", list("abcdef"))
    code = """
        if ID == "b":
            os.rename("store", "away")
        if ID == "d":
            sys.exit(os.path.exists("away"))
        time.sleep(0.5 * (ID < "d"))
    """
    child = spawn(runner("results", code, "--store", "store", "--order", "pool", "--score", "exit"))
    assert WAITING in child.stderr.readline()
    # c has started in the moment for which b's result is held back.
    with pytest.raises(AssertionError, match="never came true"):
        until(lambda: len(history("results")) > 3, timeout_s=1.2)
    os.rename("away", "store")
    child.finish()
    assert ends("results") == [(name, "completed", 1) for name in "abcdef"]


@posix_only("SIGINT for one process")
@pytest.mark.parametrize("comes_back", [True, False])
def test_ctrl_c_during_an_outage_waits_for_the_result_or_prints_it(spawn, comes_back):
    make("results")
    code = "os.rename('store', 'away'); print(0.75)"
    child = spawn(runner("results", code, "--store", "store", "--order", "pool"))
    assert WAITING in child.stderr.readline()
    child.send_signal(signal.SIGINT)
    if comes_back:
        os.rename("away", "store")
        child.finish(None)
        assert ends("results") == [("a", "completed", 0.75)]
    else:
        assert "Ctrl-C again gives up" in child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert "score 0.75, output in" in child.finish(None)[1]
        assert not history("results")[0].canonical


def test_a_stop_waits_until_a_large_output_is_kept(registry, monkeypatch):
    put = OutputStore.put

    def slowly(*arguments):
        threading.Event().wait(1)
        put(*arguments)

    def stops(attempt):
        write(attempt)
        raise KeyboardInterrupt

    monkeypatch.setattr(OutputStore, "put", slowly)
    monkeypatch.setattr("onetake.runner.scheduler._ABORTS_S", 0.6)
    with pytest.raises(KeyboardInterrupt):
        registry.run(stops, output="out", store="store")
    (record,) = registry.history()
    assert (record.status, Path(f"store/{record.output_digest}.tar").exists()) == ("aborted", True)


def test_a_login_in_the_url_reaches_no_record_and_no_message(registry, monkeypatch, tmp_path):
    import fsspec
    from fsspec.implementations.memory import MemoryFileSystem

    class Guarded(MemoryFileSystem):
        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.rpartition("@")[2].removeprefix("guarded://"))

    def refuses(*_, **__):
        raise OSError("me:pass/word@host refuses")

    fsspec.register_implementation("guarded", Guarded, clobber=True)
    url, said = f"guarded://me:pass/word@{tmp_path.name}", []
    registry.run(write, output="out", store=url, item="a")
    shutil.rmtree("out")
    registry.fetch("a", "copy")
    monkeypatch.setattr(Guarded, "_open", refuses)
    for faulty in (url, "nothing://me:pass/word@host", "memory://place?sig=pass/word"):
        with pytest.raises(onetake.OnetakeError, match="the store at") as refusal:
            registry.run(write, output="out", store=faulty)
        said.append(str(refusal.value))
    said += [each.body for each in registry.events()]
    assert [each for each in said if "pass/word" in each] == []


@pytest.mark.parametrize("recipe", ["Slurm", "Kubernetes"])
def test_three_pre_emptions_do_not_make_a_recipe_skip_an_item(spawn, recipe):
    page = (ROOT / "docs/postgresql.md").read_text("utf-8").partition(f"## {recipe}")[2]
    flags = re.search(r"--wait.*?(?=--,? python)", page, re.DOTALL)[0]
    words = shlex.split(re.sub(r"[,\\]", " ", flags))
    words[words.index("--store") + 1] = "store"
    assert "--kill-after" in words
    make("results", ["a"])
    command = runner("results", f"if NUMBER < 4: announce(str(NUMBER)); {HANG}print(1)", *words)
    for number in "123":
        child = spawn(command)
        heard(number)
        child.crash()
    spawn(command).finish()
    assert ends("results") == [*[("a", "abandoned", None)] * 3, ("a", "completed", 1)]


@pytest.fixture
def s3(spawn, monkeypatch, tmp_path):
    """A proxy to an S3 server on loopback with the bucket `evals`, for child processes."""
    if sys.platform != "linux" or sys.version_info >= (3, 12):
        pytest.skip("requirements/dev.txt has an S3 server for one platform and version")
    from http.client import HTTPConnection
    from importlib.util import find_spec

    need(find_spec("moto") and find_spec("s3fs"), "moto and s3fs")
    port = free_port()
    with Proxy(port) as proxy, open("moto.log", "w") as log:
        for name in [name for name in os.environ if re.match("(?i)aws_|fsspec_|.*_proxy$", name)]:
            monkeypatch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "not-a-key",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.port}",
            "AWS_CONFIG_FILE": str(tmp_path / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
            "FSSPEC_CONFIG_DIR": str(tmp_path / "none"),
        }.items():
            monkeypatch.setenv(name, value)
        spawn([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], stderr=log)
        until(lambda: "Running on" in Path("moto.log").read_text())
        (connection := HTTPConnection("127.0.0.1", port)).request("PUT", "/evals")
        assert connection.getresponse().status == 200
        connection.close()
        yield proxy


@pytest.mark.parametrize("site", ["postgres"], indirect=True)
def test_workers_that_share_no_disk_meet_in_s3_and_postgresql(s3, location, spawn):
    make(location, list("abcd"))
    code = """
        size = 9_000_000 if ID == "a" else 10  # several parts, and one
        pathlib.Path(env["ONETAKE_DIR"], "transcript").write_text(ID * size)
        announce("ready")
        await_file("../go")
    """
    flags = ["--score", "none", "--store", "s3://evals/mazes", "--limit", 2]
    for node in ("one", "two", "judge"):
        Path(node).mkdir()
    workers = [spawn(runner(location, code, *flags), cwd=node) for node in ("one", "two")]
    heard("one/ready"), heard("two/ready")
    s3.admitting.clear()
    s3.cut()
    Path("go").touch()
    with pytest.raises(AssertionError, match="never came true"):
        until(lambda: any(each.canonical for each in history(location)), timeout_s=1)
    s3.admitting.set()
    for worker, node in zip(workers, ("one", "two"), strict=True):
        worker.finish()
        shutil.rmtree(node)
    judge = script("print(open(env['ONETAKE_ANSWER_DIR'] + '/transcript').read().count(ID))")
    cli("score", location, "--scorer", "size", "--", *judge, cwd="judge")
    with Registry(location) as registry:
        assert [each.status for each in registry.history()] == ["completed"] * 4
        sizes = {each.item: each.score for each in registry.judgements()}
    assert sizes == {"a": 9_000_000, "b": 10, "c": 10, "d": 10}
    assert "4 outputs checked" in cli("verify", location, "--outputs").stdout
    typo = ["--as", "other", "--store", "s3://evlas/mazes", "--", *script("print(1)")]
    assert "could not be written" in cli("run", location, *typo, status=74).stderr


def test_a_store_that_has_moved_can_be_named():
    with Registry("results", items=["a"]) as registry:
        registry.run(write, output="out", store="store")
        shutil.rmtree("out")
        os.rename("store", "moved")
        (note,) = registry.verify(outputs=True).notes
    assert note.endswith(f"in their own folders or in {os.path.abspath('store')}")
    cli("fetch", "results", "a", "-o", "copy", "--store", "moved")
    assert Path("copy", "transcript").read_text() == "a" * 2000
