import asyncio
import queue
import sys
import types
from pathlib import Path

import pytest

from onetake import Registry
from tests.runner.terminal import on_terminal
from tests.support.processes import posix_only


@pytest.fixture
def notebook(monkeypatch):
    """Stands in for IPython's display. Returns a function that waits for a text to be shown."""
    shown = queue.SimpleQueue()

    def display(content, *, raw, display_id):
        return types.SimpleNamespace(update=lambda content, raw: shown.put(content))

    def expect(text):
        while (content := shown.get(timeout=60))["text/plain"] != text:
            pass
        return content["text/html"]

    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    return expect


def test_a_notebook_ends_with_a_full_bar_for_the_run_and_for_each_scorer(registry, notebook):
    scorers = {"<b>": lambda answer: answer.result == "a", "fussy": lambda answer: 1 / 0}
    registry.reserve("p", item="a").complete(result="a")
    registry.run(lambda attempt: attempt.item.id, "p", scorers=scorers, progress=True)
    page = notebook("p  3/3\n<b>  3/3  mean 0.3333\nfussy  0/3  3 failed")
    assert '<progress value="3" max="3"></progress> <code>&lt;b&gt;</code>' in page


def test_a_scorers_bar_counts_earlier_verdicts_and_every_trial(registry, notebook):
    async def judge(answer):
        return 1

    for name in ("p", "q"):
        registry.run(lambda attempt: 9, name, repeat=2)
        registry.score(lambda answer: 0, name, scorer="judge", limit=3)
    registry.score(lambda answer: 5, "p", scorer="other")
    asyncio.run(registry.ascore(judge, "p", scorer="judge", progress=True, allow_change=True))
    notebook("judge  6/6  mean 0.5")


def test_nothing_is_drawn_when_stderr_is_a_file(registry, capfd, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert registry.run(lambda attempt: 1, progress=True).completed == 3
    assert capfd.readouterr() == ("", "")


@posix_only("a pseudo-terminal")
def test_a_terminal_shows_the_scorers_bar_and_what_the_function_prints(tmp_path):
    Path("ask.py").write_text(
        "import onetake, sys\n"
        "def ask(attempt):\n"
        "    if attempt.item.id == 'b':\n"
        "        print('[/INST]', end='', flush=True, file=sys.stderr)\n"
        "        input()\n"
        "    return 'yes'\n"
        "scorers = {'exact': lambda answer: 0.25}\n"
        "onetake.Registry('r').run(ask, jobs=2, scorers=scorers, progress=True)\n"
    )
    with Registry("r", items=["a", "b"]) as registry:
        with on_terminal([sys.executable, "ask.py"]) as screen:
            screen.expect("[/INST]")
            screen.expect("1/2  mean 0.25")
            screen.type("\n")
            screen.finish()
        assert [attempt.status for attempt in registry.history()] == ["completed"] * 2
