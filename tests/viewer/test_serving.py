import re
import signal
import socket
from pathlib import Path

import psutil
import pytest

import onetake
from onetake.analysis.summary import summarize
from onetake.viewer.following import Followed
from onetake.viewer.pages import registry_page
from tests.report.support import Written, load, score
from tests.support.processes import cli, posix_only, python
from tests.support.sites import ServerSite
from tests.support.workers import hold, tree_with_times
from tests.viewer.support import Served, Viewer

KEY = "sk-" + "aB3dE6gH9j" * 4
WRITER = f"""
    import os, pathlib
    folder = pathlib.Path(os.environ["ONETAKE_DIR"])
    (folder / "sub").mkdir()
    (folder / "sub" / "page.html").write_text("<script>alert(1)</script>")
    (folder / "long.log").write_text("x" * 262_130 + "\\n" + "{KEY[:3]}" + "{KEY[3:]}" + "\\nend")
    print(1)
"""


@pytest.fixture
def results():
    with onetake.Registry("results", items=[*"abcd"]) as registry:
        yield registry


def test_only_its_own_address_is_answered_and_only_on_loopback(results, spawn):
    viewer = Viewer(spawn, "results")
    own = f"127.0.0.1:{viewer.port}"
    for headers in ({}, {"Origin": f"http://{own}"}, {"Host": "localhost:8000"}):
        assert viewer.get("", headers).status == 200
    for path in ("/", "/r/item", viewer.path[:-2] + "/", viewer.path[:-1] + "x/"):
        assert viewer.get(path).status == 403
    for host in ("example.test", "127.0.0.1.example.test", f"{own}.example.test"):
        assert viewer.get("", {"Host": host}).status == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        assert viewer.get("", {"Origin": origin}).status == 403
    sockets = psutil.Process(viewer.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]


def test_a_port_in_use_and_a_metric_that_nobody_has_are_refused_before_any_address(results):
    score(results, "p", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("view", "results", "--no-browser", "--port", taken.getsockname()[1], status=2)
    assert (done.stdout, "Choose another" in done.stderr) == ("", True)
    done = cli("view", "results", "--no-browser", "--metric", "bleu", status=2)
    assert (done.stdout, "no metric 'bleu'" in done.stderr) == ("", True)


@posix_only("SIGINT for one child")
def test_it_writes_nothing_and_ctrl_c_ends_it_quietly_while_a_page_waits(results, spawn):
    score(results, "p", 1, 0)
    results.export("evidence")
    before = results.verify().seal, tree_with_times(Path("evidence"))
    for location in ("results", "evidence"):
        viewer = Viewer(spawn, location)
        page = viewer.page()
        assert "verified" not in page.source.partition("<body>")[2].partition("<script")[0]
        assert page.markup("damage") is None
        waiting = viewer.send(after=page.version)
        assert viewer.json("r/item", key=1, of="p")["attempts"][0][0]["status"] == "completed"
        viewer.process.send_signal(signal.SIGINT)
        assert viewer.process.finish() == ("", "")
        waiting.close()
    assert (results.verify().seal, tree_with_times(Path("evidence"))) == before


def test_after_each_kind_of_change_it_shows_what_a_new_report_does(results, spawn):
    load(results, old=[1, 0, 1, 0])
    viewer = Viewer(spawn, "results")
    page = viewer.page()

    def judge(answer):
        return 1 / (answer.item.id != "b")

    changes = (
        lambda: (results.reserve("new", item="a").fail("no memory"), score(results, "new", 0, 1)),
        lambda: results.score(judge, scorer="judge"),
        lambda: results.reserve("new", item="d").fail("no time"),
        lambda: results.retire("b", reason="unclear"),
        lambda: results.add(["e"]),
    )
    for change in changes:
        change()
        page, report = viewer.page(after=page.version), Written(results)
        for section in ("leaderboard", "timeline", "time"):
            assert page.text(section) == report.text(section)
        for part in ("columns", "ids", "retired"):
            assert page.grid()[part] == report.grid()[part]
    asked = viewer.page(metric="judge", baseline="new").grid()
    assert (asked["metric"], asked["metrics"][0]) == ("judge", "score")
    assert [asked["columns"][each[0]]["name"] for each in asked["pairings"]["first"]] == ["new"]


def test_a_large_registry_comes_in_two_steps_whose_figures_agree(spawn):
    ids = [f"q{n}" for n in range(10_001)]
    with onetake.Registry("results", items=ids) as registry:
        registry.reserve("p", item="q0").fail("no memory")
        rows = [{"id": each, "score": n % 2, "cost": 0.5} for n, each in enumerate(ids[:-1])]
        registry.import_results(rows, participant="p", append=True)
    viewer = Viewer(spawn, "results")
    first = viewer.page()
    second = viewer.page(after=first.version)
    assert first.grid() == second.grid()
    assert ("10,001 attempts" in first.source, "10,001 attempts" in second.source) == (True, True)
    assert "Reading" in first.text("now")
    assert "10,000 of 10,001 5,000.0 cost stopped" in second.text("now")


@pytest.mark.parametrize("store", ["sqlite", "server"])
def test_a_worker_is_seen_to_start_and_to_die(store, request, spawn):
    location = "results"
    if store == "server":
        site = ServerSite(request.getfixturevalue("server_url"))
        request.getfixturevalue("_round_trip").append(site)
        location = site.location("results")
    onetake.Registry(location, items=[*"abcd"]).close()
    viewer = Viewer(spawn, location)
    page = viewer.page()
    assert "No attempts yet" in page.text("empty")
    worker = hold(spawn, location, "p", "c")
    page = viewer.page(after=page.version)
    assert re.search(r"pid \d+, runs 1 item: c", page.text("now"))
    assert viewer.json("r/item", key=3, of="p")["attempts"][0][0]["status"] == "running"
    worker.crash()
    assert "is gone, and left 1 item: c" in viewer.page(after=page.version).text("now")


def test_progress_is_of_the_items_that_were_chosen(spawn):
    items = [{"id": n, "split": "test" if n < 3 else "dev"} for n in range(10)]
    with onetake.Registry("results", items=items) as registry:
        registry.run(lambda attempt: 1, "p", item=["0", "8", "9"])
    assert "1 of 3" in Viewer(spawn, "results", "--where", "split=test").page().text("now")


def test_an_export_is_followed_and_so_is_a_merge(results, spawn):
    score(results, "p", 1)
    results.export("evidence")
    cli("restore", "evidence", "clone")
    viewers = [Viewer(spawn, name) for name in ("evidence", "clone")]
    with onetake.Registry("clone") as clone:
        score(clone, "q", 1, 1)
    pages = [viewer.page() for viewer in viewers]
    score(results, "p", 0, 0)
    results.export("evidence")
    assert "3 of 4" in viewers[0].page(after=pages[0].version).rows("leaderboard")[0]
    cli("merge", "clone", "evidence")
    with onetake.Registry("clone") as clone:
        merged = Written(clone).rows("leaderboard")
    assert viewers[1].page(after=pages[1].version).rows("leaderboard") == merged
    assert len(merged) == 2


def test_only_an_attempts_own_sealed_files_are_served_and_never_as_html(results, spawn):
    cli("run", "results", "--as", "p", "--item", "a", "--", *python(WRITER))
    (record,) = results.history()
    viewer, which = Viewer(spawn, "results"), {"key": 1, "of": "p", "id": record.id}
    listed = viewer.json("r/output", **which)
    assert (["sub/page.html", 25] in listed["files"], listed["fields"]) == (True, [["stdout", "1"]])
    page = viewer.get("r/file", **which, name="sub/page.html")
    assert page.getheader("content-type") == "text/plain; charset=utf-8"
    assert page.getheader("x-content-type-options") == "nosniff"
    assert viewer.get("r/file", **which, name="long.log").body.split()[1:] == [b"***", b"end"]
    saved = viewer.get("r/file", **which, name="long.log", download=1)
    assert (KEY.encode() in saved.body, saved.getheader("content-disposition")[:10]) == (
        True,
        "attachment",
    )
    database = Path("results/registry.db").resolve()
    for name in ("../../registry.db", str(database), "sub", ""):
        assert viewer.get("r/file", **which, name=name).status == 400
    for odd in ({"key": "0"}, {"key": "9" * 30}, {"key": "²"}, {"of": "q"}, {"id": ""}):
        assert viewer.get("r/file", **which | odd, name="stdout").status == 400
    Path("results", record.provenance["output"], "stdout").write_text("0\n")
    altered = viewer.get("r/file", **which, name="stdout")
    assert (altered.status, b"differs from what was sealed" in altered.body) == (503, True)
    results.export("evidence")
    assert Viewer(spawn, "evidence").get("r/output", **which).status == 400


def test_a_running_attempts_files_come_from_its_folder(results, spawn):
    viewer = Viewer(spawn, "results")

    def work(attempt):
        (attempt.folder / "notes.txt").write_text("half way")
        which = {"key": 1, "of": "p", "id": results.history()[0].id}
        return {"score": 1, "seen": viewer.get("r/file", **which, name="notes.txt").body.decode()}

    results.run(work, "p", item="a", output="out")
    assert results.history()[0].result["seen"] == "half way"


def test_search_finds_text_in_any_case_and_script_and_goes_on_where_it_stopped(results, spawn):
    answers = {"a": 'Die "STRAßE"', "b": "line one\nline two", "c": "日本語"}
    for item, answer in answers.items():
        results.reserve("p", item=item).complete(1, result={"answer": [{"text": answer}]})
    results.reserve("q", item="d").fail("Rate limit on line 3")
    viewer = Viewer(spawn, "results")
    found = {
        "strasse": [1],
        '"straße"': [1],
        "LINE": [2, 4],
        "本": [3],
        "answer": [],
        "completed": [],
    }
    assert {text: viewer.json("r/answers", text=text)["keys"] for text in found} == found
    first = viewer.json("r/answers", text="line", of="q")
    results.reserve("q", item="a").complete(1, result="a line")
    more = viewer.json("r/answers", text="line", of="q", after=first["after"])
    assert (first["keys"], more["keys"], more["isFresh"], more["isDone"]) == ([4], [1], False, True)
    assert viewer.json("r/answers", text="line", of="q", after="3:of another")["keys"] == [1, 4]
    results.score(lambda answer: {"score": 0, "why": "Off by one"}, "q", scorer="judge")
    assert viewer.json("r/answers", text="off by")["keys"] == [1]


def test_time_is_charted_for_those_who_have_it_and_not_read_for_the_others(results, monkeypatch):
    results.import_results([{"id": each, "score": 1} for each in "abcd"], participant="untimed")
    for name in ("one", "other"):
        results.run(lambda attempt: 1, name)
    summarized = []

    def noting(name, tally, *rest):
        summarized.append((name, tally.metric.name))
        return summarize(name, tally, *rest)

    monkeypatch.setattr("onetake.analysis.figures.summarize", noting)
    followed, frame = Followed(results, {}), {"title": "t", "links": {}, "version_shown": "v"}
    page = Served(registry_page(followed, followed.moment(), {}, {}, whole=True, **frame).decode())
    assert {name for name, metric in summarized if metric == "duration"} == {"one", "other"}
    assert [name in page.text("time") for name in ("one", "other", "untimed")] == [1, 1, 0]
