"""Opening a report in Chromium."""

import random
import shutil
import time

from playwright.sync_api import sync_playwright

import onetake
from bench.processes import measured
from tests.report.conftest import OFFLINE

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def write(folder, items, participants):
    """A report of attempts with scores, costs and times: its path, and what writing it cost."""
    draw = random.Random(0)
    rows = (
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
        rows,
        items=[f"item-{item}" for item in range(items)],
        participant_field="model",
        started_field="started",
        ended_field="ended",
    )
    return (page := folder / "report.html"), measured("report", location, "-o", page)


def seconds_to_open(pages, rounds):
    """For each page, the seconds from asking for it in a new tab until its grid is painted."""

    def timed(page):
        with browser.new_page(offline=True) as tab:
            began = time.perf_counter()
            tab.goto(page.as_uri())
            tab.wait_for_selector("#body [role=row]", state="attached")
            tab.evaluate(_PAINTED)
            return time.perf_counter() - began

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        return zip(*([timed(page) for page in pages] for _ in range(rounds)), strict=True)
