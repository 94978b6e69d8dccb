"""`onetake view --label`, through real servers: by plain HTTP, and in Chromium."""

import json
import signal
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

import onetake
from onetake.analysis.doubt import doubts_of
from onetake.viewer.labelling import labelling
from tests.report.conftest import browser  # noqa: F401
from tests.support.processes import posix_only, python, until

SERVER = """
    import json, sys
    from onetake.viewer import labelling, server
    labelling.RELOAD_S, labelling.IDLE_S, where = json.loads(sys.argv[2])
    with labelling.labelling(sys.argv[1], "human", where) as routes:
        server.serve(routes, 0, "label", open_browser=False)
"""
MODELS = ("north-7b", "south-9b")
MARKUP = "<img src=x onerror=alert(1)>"


def fetch(url, data=None, kind="application/json"):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = direct.open(urllib.request.Request(url, data, {"content-type": kind}))
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode()


class Tab:
    def __init__(self, server, name="one"):
        self.address, self.name, self.shown, self.heard = server.address, name, {}, []
        self.send("show")

    def ask(self, path, data=None):
        status, text = fetch(self.address + path, data)
        assert status == 200, text
        self.heard.append(text)
        return text

    def send(self, action, score=None, **more):
        sent = {"action": action, "tab": self.name, "turn": self.shown.get("turn", 0)}
        reply = self.ask("/tab", json.dumps(sent | {"score": score} | more).encode())
        self.shown = json.loads(reply) or self.shown
        return self.shown

    @property
    def fields(self):
        return dict(self.shown["answer"]["fields"])


@pytest.fixture
def serve(spawn):
    def start(location, *, reload_s=60, idle_s=60, where=None):
        server = spawn(python(SERVER, location, json.dumps([reload_s, idle_s, where])))
        server.address = server.hear()
        return server

    return start


def answered(location, count=3):
    """Each answer is a number of its own, and the judge passes the even ones."""
    rows = [{"id": f"q{n}", "question": f"What is {n}?", "odd": n % 2} for n in range(count)]
    registry = onetake.Registry(location, items=rows)
    for offset, name in zip((100, 200), MODELS, strict=True):
        for attempt in registry.reserve_each(name):
            number = offset + int(attempt.item.id[1:])
            attempt.complete(result={"answer": number, "output": MARKUP, "model": name})
    registry.score(judge, scorer="judge")
    return registry


def judge(answer):
    return {"score": 1 - answer.result["answer"] % 2, "explanation": "by its parity"}


@pytest.fixture
def results(location):
    with answered(location) as registry:
        yield registry


def labels(registry):
    answers = {attempt.id: attempt.result["answer"] for attempt in registry.history()}
    given = (each for each in registry.judgements(scorer="human") if each.canonical)
    return {answers[each.attempt]: each.result for each in given}


def statuses(registry):
    return [each.status for each in registry.judgements(scorer="human")]


def test_two_servers_with_two_tabs_each_are_never_shown_the_same_answer(location, serve):
    def label_all(tab):
        seen = []
        while tab.shown["answer"]:
            seen.append(tab.fields["result.answer"])
            tab.send("next", seen[-1] % 10)
        return seen

    with answered(location, 15) as registry, ThreadPoolExecutor(4) as threads:
        servers = serve(location), serve(location)
        tabs = [Tab(server, name) for server in servers for name in ("one", "two")]
        each_saw = list(threads.map(label_all, tabs))
        every = [offset + n for offset in (100, 200) for n in range(15)]
        assert sorted(number for seen in each_saw for number in seen) == every
        assert any(seen != sorted(seen) for seen in each_saw)
        assert labels(registry) == {number: {"score": number % 10} for number in every}
        assert (tabs[0].send("show")["labelled"], tabs[0].shown["left"]) == (30, 0)
        assert registry.verify().ok


def test_a_label_outlives_a_kill_and_an_answer_that_was_only_seen_is_no_failure(
    location, results, serve
):
    server = serve(location)
    given, taken_back, skipped = (Tab(server, name) for name in "abc")
    given.send("give", 7, note="nearly")
    taken_back.send("give", 3)
    taken_back.send("give", None)
    skipped.send("skip", 5)
    server.crash()

    tab = Tab(serve(location))
    until(lambda: tab.send("skip") and labels(results))  # a server's worker is given its grace
    assert labels(results) == {given.fields["result.answer"]: {"score": 7, "note": "nearly"}}
    assert {"aborted", "abandoned"} < set(statuses(results))
    assert not any(doubts_of(results.summary(name, metric="human")) for name in MODELS)
    standings = [s for each in results.status().participants for s in each.scorers]
    assert [s.failed for s in standings] == [0] * 4


@posix_only("signal that another process can handle")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_server_records_what_was_given(serve, stop):
    with answered("results") as registry:
        server = serve("results")
        tab, _ = Tab(server), Tab(server, "two")
        tab.send("give", 1)
        server.send_signal(stop)
        assert server.finish() == ("", "")
        assert statuses(registry) == ["completed", "aborted"]
        assert labels(registry) == {tab.fields["result.answer"]: {"score": 1}}


def test_a_slow_reader_gets_the_released_answer_back_and_a_repeated_key_labels_no_other(serve):
    with answered("results") as registry:
        tab = Tab(serve("results", idle_s=0.2, where={"odd": 1}))
        number, turn = tab.fields["result.answer"], tab.shown["turn"]
        until(lambda: statuses(registry) == ["aborted"])
        assert not tab.send("next", 4)["was_late"]
        assert tab.send("next", 4, turn=turn)["was_late"]
        assert labels(registry) == {number: {"score": 4}}
        assert {number, tab.fields["result.answer"]} == {101, 201}
        assert (tab.shown["labelled"], tab.shown["left"]) == (1, 1)


def test_nothing_hidden_is_in_any_response(location, serve):
    call = {"function": {"name": "open", "arguments": {"path": "notes.txt"}}}
    chat = [
        {"role": "assistant", "content": "I am north-7b", "model": "SECRET", "tool_calls": [call]}
    ]
    plain = {"model_output": "plain", "modelName": "SECRET", "tries": 0.8125, "grade": "SECRET"}
    script = (
        "import os; print('in', os.path.dirname(os.environ['ONETAKE_RESULT']));"
        "print('first', *range(30), sep='\\n'); print('{\"score\": 0.8125, \"why\": \"SECRET\"}')"
    )
    row = {"id": "q", "completion": "imported", "correct": "0.8125", "remark": "SECRET"}
    with onetake.Registry(location, items=[{"id": "q", "question": "Why?"}]) as registry:
        scored = {"messages": chat, "score": 0.8125, "explanation": "SECRET", "ok": True}
        registry.reserve(MODELS[0]).complete(0.8125, scored)
        registry.reserve(MODELS[1]).complete(None, plain | {"usage": {"SECRET": "x"}})
        registry.import_results([row], participant="paper-2", score_field="correct")
        registry.run_command([sys.executable, "-c", script], "script-3", output="kept-here")
        registry.score(lambda _: {"score": 0.6875, "why": "judged so"}, scorer="judge")
        command = registry.history("script-3")[0]

        tab, shown = Tab(serve(location)), {}
        tab.ask("")
        assert tab.ask("/agreement") == "[]"
        while tab.shown["answer"]:
            shown |= tab.fields
            assert tab.shown["answer"]["item"] == [["data.question", "Why?"]]
            tab.send("next", 1)
    names = [*MODELS, "paper-2", "script-3", "SECRET", "kept-here", command.id]
    names.append(f'"{command.provenance["host"]}"')
    assert [word for word in (*names, "8125", "6875", "judged so") if word in str(tab.heard)] == []
    said = [["text", "", "I am [hidden]"], ["call", "open", "path: notes.txt"]]
    assert shown.pop("stdout").split("\n") == ["in [hidden]", "first", *map(str, range(30))]
    assert shown == {
        "result.messages": [["assistant", said]],
        "result.model_output": "plain",
        "result.completion": "imported",
    }

    with_judge, with_score = json.loads(tab.ask("/agreement"))
    assert [len(each["disagreements"]) for each in (with_judge, with_score)] == [4, 3]
    for label_id, *_ in with_judge["disagreements"]:
        verdicts = json.loads(tab.ask(f"/given/{label_id}"))["verdicts"]
        assert verdicts == [["judge", 0.6875, [["result.why", "judged so"]]], ["human", 1, []]]
    assert [word for word in names if word in str(tab.heard)] == []


def test_bad_input_is_refused_and_writes_nothing(serve):
    with answered("results") as registry:
        tab = Tab(server := serve("results"))
        seal, url = registry.verify().seal, f"{server.address}/tab"
        good = {"action": "next", "tab": "one", "turn": tab.shown["turn"], "score": 1}
        faults = [{"score": bad} for bad in (None, 10, -1, 0.5, True, "1", float("nan"))]
        faults += [{"action": []}, {"tab": {}}, {"turn": "1"}, {"note": 3}, {"note": "x" * 10_001}]
        bodies = [json.dumps(good | fault).encode() for fault in faults]
        for body in (*bodies, b"", b"[]", b"\xff", b"[" * 100_000):
            assert fetch(url, body)[0] == 400, body[:100]
        assert fetch(url, json.dumps(good).encode(), "text/plain")[0] == 400
        assert fetch(url)[0] == 405
        unlabelled = registry.judgements(scorer="human")[0].id
        assert fetch(f"{server.address}/given/{unlabelled}")[0] == 400
        assert registry.verify().seal == seal


def test_what_cannot_take_labels_is_refused_before_anything_is_served():
    with answered("results") as registry, answered("other"):
        registry.export("evidence")
        registry.import_results([{"id": "q0", "score": 1}], participant=MODELS[0], scorer="paper")
        registry.score(judge, scorer="old")
        registry.retire(scorer="old", reason="faulty")
        seal = registry.verify().seal
        for sources, scorer, where, said in [
            (["results", "other"], "human", None, "one registry"),
            ("evidence", "human", None, "not an export"),
            ("results", "judge", None, "must not be mixed"),
            ("results", "paper", None, "must not be mixed"),
            ("results", "old", None, "was retired"),
            ("results", "score", None, "already names a metric"),
            ("results", "human", {"odd": 5}, "no item in the pool"),
        ]:
            with pytest.raises(onetake.InputError, match=said), labelling(sources, scorer, where):
                pass
        assert registry.verify().seal == seal


def test_labels_give_way_to_a_later_judge_which_cannot_take_their_name(registry, location, serve):
    registry.reserve("model-a").complete(result={"answer": 2})
    Tab(serve(location)).send("next", 0)
    assert registry.summary("model-a").metric == "human"
    with pytest.raises(onetake.InputError, match="would be mixed"):
        registry.score(judge, scorer="human")
    registry.score(judge, scorer="judge")
    assert registry.summary("model-a").metric == "judge"


@pytest.fixture
def open_page(browser):  # noqa: F811
    """Any console message, error or dialog fails the test."""
    surprises = []

    def open_at(server, **options):
        page = context.new_page() if not options else browser.new_page(**options)
        page.on("console", lambda message: surprises.append(message.text))
        page.on("pageerror", lambda error: surprises.append(error.message))
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.goto(server.address)
        return page

    with browser.new_context() as context:
        yield open_at
    assert surprises == []


def on_screen(page, labelled):
    page.get_by_text(f"{labelled} labelled").wait_for()
    return int(page.locator("dt[title='result.answer'] + dd").inner_text())


@pytest.mark.browser
def test_a_person_labels_by_keyboard_and_reads_the_disagreements(
    location, results, serve, open_page
):
    page = open_page(serve(location))
    first = on_screen(page, 0)
    assert MARKUP in page.inner_text("#reading")
    for key in ("Enter", "7", "Backspace", "Enter", "3", "c", *"say 1"):
        page.keyboard.press(key)
    running = results.judgements(scorer="human")[0].id
    until(
        lambda: (results._store.read(lambda db: db.progress(running)) or {}).get("note") == "say 1"
    )
    page.reload()
    assert on_screen(page, 0) == first
    assert page.inner_text("#scores [aria-pressed=true]") == "3"
    assert labels(results) == {}

    page.keyboard.press("Enter")
    for done in range(1, 6):
        page.keyboard.press("yn"[on_screen(page, done) % 2])
        page.keyboard.press("Enter")
    page.get_by_text("human and judge agree on 5 of 6 attempts (83.3%).").wait_for()
    assert str(results.agree("human", "judge")).splitlines()[1] in page.inner_text("#agreement")
    assert labels(results)[first] == {"score": 3, "note": "say 1"}
    page.click("summary")
    page.get_by_text("by its parity").wait_for()
    assert on_screen(page, 6) == first


@pytest.mark.browser
def test_keys_typed_while_the_server_is_slow_go_as_one_request(location, results, serve, open_page):
    page = open_page(serve(location))
    first, held = on_screen(page, 0), []
    page.route("**/label/tab", lambda route: (held.append(route), held[1:] and route.continue_()))
    for key in ("3", "c", *"a long note", "Enter"):
        page.keyboard.press(key)
    until(lambda: page.title() and held)[0].continue_()  # the page is asked, so that events arrive
    on_screen(page, 1)
    assert [route.request.post_data_json["action"] for route in held] == ["give", "next"]
    assert labels(results) == {first: {"score": 3, "note": "a long note"}}


@pytest.mark.browser
def test_on_a_phone_buttons_do_it_and_closing_the_tab_records_the_label(serve, open_page):
    with answered("results") as registry:
        phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
        page = open_page(serve("results", reload_s=0.1), **phone)
        skipped = on_screen(page, 0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.tap("#skip")
        number = until(lambda: (now := on_screen(page, 0)) != skipped and now)
        page.tap("[data-key='9']")
        page.close(run_before_unload=True)
        assert until(lambda: labels(registry)) == {number: {"score": 9}}
