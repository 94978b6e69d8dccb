"""10,000 items and five participants, in Chromium, until the grid is painted."""

import random
import shutil
import time
from statistics import median

from playwright.sync_api import sync_playwright

import onetake
from bench.processes import measured
from bench.table import duration, marked, memory
from tests.report.conftest import OFFLINE

TITLE = "Opening a report"

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def rows(folder, sized):
    page, (seconds, megabytes) = write(folder, sized(10_000), participants=5)
    yield {"Work": "Writing", "Time": duration(seconds), "Memory": memory(megabytes)}
    opening = median(seconds_to_open(page, sized(5, least=1)))
    work = f"Opening {page.stat().st_size / 1e6:.1f} MB"
    yield {"Work": work, "Time": marked(duration(opening), opening >= 2) + " (<2 s)"}


def write(folder, items, participants):
    """A report of attempts with scores, costs and times: its path, and what writing it cost."""
    draw = random.Random(0)
    results = (
        {
            "id": f"item-{item}",
            "model": f"model-{model}",
            "score": int(draw.random() < (model + 1) / (participants + 1)),
            "cost": round(draw.random() / 100, 6),
            "started": "2026-01-01T00:00:00Z",
            "ended": f"2026-01-01T00:00:{draw.uniform(1, 59):06.3f}Z",
        }
        for model in range(participants)
        for item in range(items)
    )
    onetake.import_results(
        location := folder / "results",
        results,
        items=[f"item-{item}" for item in range(items)],
        participant_field="model",
        started_field="started",
        ended_field="ended",
    )
    return (page := folder / "report.html"), measured("report", location, "-o", page)


def seconds_to_open(page, rounds):
    """The seconds from asking for the page in a new tab until its grid is painted."""

    def timed():
        with browser.new_page(offline=True) as tab:
            began = time.perf_counter()
            tab.goto(page.as_uri())
            tab.wait_for_selector("#body [role=row]", state="attached")
            tab.evaluate(_PAINTED)
            return time.perf_counter() - began

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        return [timed() for _ in range(rounds)]
