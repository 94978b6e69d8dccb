"""`onetake view` on 10,000 items and 20 participants, in a Chromium that is already open.
The first new result brings a metric that nobody had, so everyone's figures are read again.
"""

import random
import shutil
import subprocess
import sys
import time
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

import onetake
from bench.table import duration, marked
from tests.report.conftest import OFFLINE

TITLE = "The viewer"

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# From the click until the answer is painted, by the page's own clock.
_OPEN = """async (row) => {
    const began = performance.now();
    document.getElementById(`cell_${row}_1`).click();
    while (!document.querySelector("[open] article")) await new Promise(requestAnimationFrame);
    await PAINTED;
    return (performance.now() - began) / 1000;
}""".replace("PAINTED", _PAINTED)
_IDLE_S = 4


def rows(folder, sized):
    _fill(location := folder / "results", sized(10_000, least=20))
    command = [sys.executable, "-m", "onetake", "view", location, "--no-browser"]
    with sync_playwright() as playwright, onetake.Registry(location) as registry:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab = browser.new_page()
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
            try:
                tab.goto(viewer.stdout.readline().strip())
                tab.wait_for_selector("#body [role=row]", state="attached")
                tab.evaluate(_PAINTED)
                yield _row("From the command to the first screen", time.perf_counter() - began, 3)
                tab.wait_for_selector("#cost", state="attached")
                yield _row("Until costs and times are there too", time.perf_counter() - began)
                yield _row("Opening an item", median(_open(tab, row) for row in range(5)), 0.2)
                cost = _processor_seconds(psutil.Process(viewer.pid), tab) / _IDLE_S
                yield _row("Processor time in an idle second", cost, 0.01)
                first, *later = (_follow(registry, tab) for _ in range(4))
                yield _row("Showing a result with a new metric", first, 2)
                yield _row("Showing the next results", median(later), 2)
            finally:
                viewer.kill()


def _row(work, seconds, target=None):
    cell = marked(duration(seconds), target is not None and seconds >= target)
    return {"Work": work, "Time": cell, "Target": f"<{duration(target)}" if target else ""}


def _open(tab, row):
    seconds = tab.evaluate(_OPEN, row)
    tab.keyboard.press("Escape")
    return seconds


def _processor_seconds(process, tab):
    before = sum(process.cpu_times()[:2])
    tab.wait_for_timeout(1000 * _IDLE_S)
    return sum(process.cpu_times()[:2]) - before


def _follow(registry, tab):
    before = " ".join(tab.text_content("#now").split())
    registry.reserve("new").complete(1, result={"cost": 0.01})
    began = time.perf_counter()
    while "runs 1 item" in (now := " ".join(tab.text_content("#now").split())) or now == before:
        tab.wait_for_timeout(50)
    return time.perf_counter() - began


def _fill(location, items):
    draw = random.Random(0)
    results = (
        {
            "id": f"item-{item}",
            "model": f"model-{model}",
            "score": int(draw.random() < (model + 1) / 21),
            "cost": round(draw.random() / 100, 6),
            "answer": "word " * 16,
        }
        for model in range(20)
        for item in range(items)
    )
    ids = [f"item-{item}" for item in range(items)]
    onetake.import_results(location, results, items=ids, participant_field="model")
