import os
import shutil
from pathlib import Path

import pytest

import onetake
from tests.report.conftest import OFFLINE, browser  # noqa: F401
from tests.report.firefox import ESCAPE, running
from tests.report.support import cells, ids, load, overflow, score, words
from tests.report.test_legibility import COLLISIONS
from tests.support.processes import need, until
from tests.viewer.support import Viewer

pytestmark = pytest.mark.browser

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)> ![a](x.png) </template>"


@pytest.fixture
def watch(browser, spawn):  # noqa: F811
    """Any console message, error, dialog or request for something else fails the test."""
    pages, surprises = [], []

    def start(*arguments, link="", chromium=browser):
        viewer = Viewer(spawn, *arguments)
        pages.append(page := chromium.new_page(viewport={"width": 1200, "height": 800}))
        page.viewer, page.surprises = viewer, surprises

        def is_own(request):
            is_asked_for = request.resource_type in ("document", "fetch")
            return is_asked_for and request.url.startswith(viewer.address)

        page.on("console", lambda message: surprises.append(message.text))
        page.on("pageerror", lambda error: surprises.append(error.message))
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: is_own(request) or surprises.append(request.url))
        page.goto(viewer.address + link)
        return page

    yield start
    for page in pages:
        page.close()
    assert surprises == []


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for(state="attached", timeout=20_000)


def test_a_run_is_followed_from_an_empty_registry_and_its_interval_closes(watch):
    with onetake.Registry("results", items=[f"q{n}" for n in range(200)]) as registry:
        page = watch("results")
        shows(page, "#empty", "No attempts yet")
        load(registry, old=[0, 1] * 100)
        shows(page, "#now", "Nothing is running")

        def answer(count):
            for attempt in registry.reserve_each("new", order="pool"):
                attempt.complete(1, result={"cost": 0.25})
                if not (count := count - 1):
                    return

        for count, total, verdict in ((10, 10, "no clear difference"), (90, 100, "better")):
            answer(count)
            shows(page, "#now tbody", f"{total} of 200")
            low, high = registry.compare("new", "old").ci95
            interval = f"{low:+.3f} to {high:+.3f}".replace("-", "−")
            assert words(page, "#now .tag") == [verdict]
            assert interval in page.inner_text("#now tbody")
        registry.reserve("new", item="q150").fail("rate limit")
        registry.reserve("new", item="q151")
        shows(page, ".doings", "runs 1 item: q151")
        assert "the last failure was on q150: rate limit" in words(page, ".doings li")[1]
        assert words(page, "#now [data-label=Spend]") == ["25.00 cost"]
        page.select_option("#metric", "cost")
        shows(page, "#leaderboard .heading", "cost, lower is better")
        assert cells(page, 0) == ["q0", "0.25", "unscored"]
        page.select_option("#metric", "score")
        shows(page, "#leaderboard .heading", "score, higher is better")
        page.select_option("#baseline", "new")
        shows(page, "#pairing .about", "minus new")
        page.viewer.process.crash()
        shows(page, "#stale", "not up to date")
        page.close()
        page.surprises[:] = [each for each in page.surprises if "net::ERR" not in each]


def test_an_update_leaves_the_reader_where_they_are(watch):
    with onetake.Registry("results", items=[f"q{n}" for n in range(300)]) as registry:
        load(registry, old=[0] * 200)
        registry.reserve("new", item="q299").fail("no memory")
        score(registry, "new", 1)
        page = watch("results", link="#which=open&of=new")
        page.click("#failures summary")
        page.evaluate("viewport.scrollTop = 1000; items.scrollIntoView()")
        page.click("#cell_30_1")
        page.keyboard.press("Escape")
        page.focus("#baseline")
        page.evaluate("""items.scrollIntoView(); window.menu = baseline.options[0];
            getSelection().selectAllChildren(document.querySelector("#cell_31_0 bdi"))""")
        place = """() => [
            Math.round(document.querySelector(".cursor").getBoundingClientRect().top),
            document.querySelector(".cursor").parentElement.firstChild.textContent,
            `${getSelection()}`, document.activeElement.id,
            menu.isConnected, failures.open, which.value]"""
        before = page.evaluate(place)
        assert before[1:] == ["q31", "q32", "baseline", True, True, "open"]
        score(registry, "new", *[1] * 9)
        score(registry, "third", None)
        shows(page, ".facts", "3 participants")
        assert (page.evaluate(place), page.inner_text("#count")) == (before, "Showing 290 of 300.")

        long = "\n".join(f"line {n}" for n in range(300))
        registry.reserve("new", item="q31").complete(1, result={"answer": long})
        page.evaluate("getSelection().empty(); location.hash = 'item=q31&left=new'")
        shows(page, "#left-attempts", "line 299")
        page.evaluate("""cell.scrollTop = 500;
            getSelection().selectAllChildren(document.querySelector("#left-attempts .prose"))""")
        load(registry, best=[1] * 300)
        registry.score(lambda _: {"score": 0, "why": "too long"}, "new", scorer="judge", item="q31")
        shows(page, "#left-attempts .judgement", "too long")
        assert page.evaluate("`${getSelection()}`") == long
        assert words(page, "dialog[open] h3") == ["new", "old"]
        assert page.evaluate("cell.scrollTop") >= 500


def test_an_item_is_whole_and_found_by_its_answer_and_markup_stays_text(watch):
    with onetake.Registry("results", items=[{"id": MARKUP, "question": MARKUP}, {"id": "b"}]) as r:

        def answer(attempt):
            (attempt.folder / "page.html").write_text(MARKUP)
            said = "needle " + "word " * 50_000 + MARKUP if attempt.item.id == MARKUP else "hay"
            return {"score": 1, "messages": [{"role": "assistant", "content": said}]}

        r.run(answer, MARKUP, output="out")
        r.reserve("other", item=MARKUP).fail(MARKUP)
        Path("theirs.csv").write_text("id,score,answer\nb,0,straw\n")
        r.import_results("theirs.csv", participant="other", append=True)
        r.reserve("other", item=MARKUP)
        page = watch("results")
        page.fill("#search", "NEEDLE")
        shows(page, "#count", "Showing 1 of 2")
        page.click("#cell_0_1")
        shows(page, ".turn", "needle")
        assert page.text_content(".turn .prose") == "needle " + "word " * 50_000 + MARKUP
        page.click(".files summary")
        with page.expect_popup() as opened:
            page.click(".files bdi:text('page.html')")
        assert opened.value.inner_text("body") == MARKUP
        page.click("#close")
        page.fill("#search", "straw")
        shows(page, "#count", "Showing 1 of 2")
        assert ids(page) == ["b"]
        page.click("#cell_0_2")
        shows(page, "#left-attempts", "theirs.csv")
        assert page.locator("body img, main script, dialog script").count() == 0


def test_several_registries_make_one_table_with_a_page_behind_each(watch):
    with (
        onetake.Registry("maths", items=[*"ab"]) as maths,
        onetake.Registry("code", items=[*"abcd"]) as code,
    ):
        load(maths, p=[1, 1], q=[0, 1])
        load(code, p=[1, 0, 0, 0])
        page = watch("maths", "code")
        assert words(page, "#table tbody b") == ["0.625", "1.000", "0.250", "0.500"]
        load(code, q=[1, 1, 1, 1])
        shows(page, "#table", "0.750")
        means = [f"{row.mean:.3f}" for row in onetake.leaderboard([maths, code]).rows]
        assert words(page, "#table tbody td:nth-child(2) b") == means
        page.click("#table a:has-text('code')")
        page.click("#cell_3_1")
        shows(page, "#left-attempts", "Attempt 1")
        page.click("#close")
        page.click("nav a")
        shows(page, "h1", "2 registries")


@pytest.mark.parametrize("family", ["DejaVu Sans", "Noto Sans"])
def test_no_text_of_now_runs_into_another_at_any_width(watch, browser, tmp_path, family):  # noqa: F811
    found = next(Path("/usr/share/fonts").rglob(family.replace(" ", "") + "-Bold.ttf"), None)
    need(found, f"the font {family}")
    Path("fonts.conf").write_text(
        f"<fontconfig><dir>{found.parent}</dir><cachedir>{tmp_path.parent}</cachedir><alias>"
        f"<family>system-ui</family><prefer><family>{family}</family></prefer></alias></fontconfig>"
    )
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    fonts = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    chromium = browser.browser_type.launch(executable_path=program, args=OFFLINE, env=fonts)
    name = "meta-llama/Llama-3.1-405B-Instruct-FP8"
    with onetake.Registry("results", items=[f"django__django-{n}" for n in range(20)]) as registry:
        load(registry, old=[0, 1] * 10)
        for _ in range(9):
            registry.reserve(name).complete(1, result={"usage": {"total_cost_usd": 1234.5}})
            registry.reserve(name)
        page = watch("results", chromium=chromium)
        for width in (1200, 1001, 600, 320):
            page.set_viewport_size({"width": width, "height": 800})
            found, _ = page.evaluate(COLLISIONS.replace('"board"', '"now"'))
            found = [(a, b) for a, b in found if a != b]  # a text that is cut short has two boxes
            assert (found, overflow(page)) == ([], 0), width
            assert page.evaluate("now.scrollWidth - now.clientWidth") == 0
        chromium.close()


def test_in_firefox_a_run_is_followed_and_an_answer_is_found_and_read(tmp_path, spawn):
    program = shutil.which("firefox-esr")
    need(program, "firefox-esr on PATH")
    with (
        onetake.Registry("results", items=[*"abcd"]) as registry,
        running(program, tmp_path / "profile") as firefox,
    ):
        load(registry, old=[1, 0, 1, 0])
        firefox.call("Navigate", url=Viewer(spawn, "results").address)
        firefox.type("#search", "paris")
        registry.reserve("new", item="c").complete(1, result={"answer": "It is Paris."})
        until(lambda: firefox.texts("[role=rowheader]") == ["c"])
        until(lambda: "1 of 4" in "".join(firefox.texts("#now tbody")))
        firefox.click("#cell_0_2")
        until(lambda: "It is Paris." in firefox.texts("#left-attempts dd"))
        firefox.type("#close", ESCAPE)
        assert firefox.texts("dialog[open]") == []
