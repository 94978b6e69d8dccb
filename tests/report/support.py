"""Filling a registry, and reading a report without a browser."""

import html
import json
import re
from pathlib import Path

import onetake
from tests.support.workers import hold, once_free, play


def score(registry, participant, *scores, **options):
    """Play the first items of the pool, in order."""
    for value in scores:
        play(registry, participant, value, order="pool", **options)


def load(registry, **scores):
    """Import each participant's scores on the first items of the pool. None is no attempt."""
    pool = [item.id for item in registry.summary(next(iter(scores))).items]
    for name, own in scores.items():
        pairs = zip(pool, own, strict=False)
        rows = [{"id": id_, "score": value} for id_, value in pairs if value is not None]
        registry.import_results(rows, participant=name, append=True)


def ids(page):
    return page.locator("#body [role=rowheader]").all_text_contents()


def cells(page, row):
    return page.locator("#body [role=row]").nth(row).locator("> *").all_text_contents()


def words(page, selector):
    """What each match shows, on one line."""
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def crash(spawn, registry, location, participant, item, then):
    """Kill a worker in the middle of an item, and then complete it."""
    hold(spawn, location, participant, item).crash()
    once_free(lambda: registry.reserve(participant, item=item)).complete(then)


class Written:
    """A registry's report, as text."""

    def __init__(self, registry, **options):
        self.report = onetake.write_report(registry, "report.html", **options)
        self.source = Path("report.html").read_text(encoding="utf-8")

    def markup(self, section):
        found = re.search(rf'<section id="{section}">(.*?)</section>', self.source, re.DOTALL)
        return found and found[1]

    def text(self, section):
        markup = self.markup(section)
        return markup and _words(markup)

    def rows(self, section):
        bodies = re.findall(r"<tbody>(.*?)</tbody>", self.markup(section), re.DOTALL)
        return [_words(row) for body in bodies for row in body.split("<tr>")[1:]]

    def grid(self):
        return json.loads(re.search(r'id="grid-data">(.*?)</script>', self.source)[1])


def _words(markup):
    joined = re.sub(r"</?(?:b|bdi|q|code)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", joined)).split())
