import pytest

import onetake
from tests.report.support import cells, ids, load, overflow, words

# Whether all of each one's text lies inside it.
UNCUT = """boxes => boxes.every((box) => {
    const range = document.createRange();
    range.selectNodeContents(box);
    const [text, room] = [range, box].map((each) => each.getBoundingClientRect());
    return text.right <= room.right && text.bottom <= room.bottom + 1 && text.top >= room.top - 1;
})"""

# The pairs of texts in sight that lie on each other, and the texts that leave their section. The
# points of a chart lie where their values put them.
COLLISIONS = """() => {
    const shared = (a, b) => Math.min(
        Math.min(a.right, b.right) - Math.max(a.left, b.left) - 0.5,
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) - 3,
    ) > 0;
    const [boxes, found, outside] = [[], [], []];
    const board = document.getElementById("board");
    const walker = document.createTreeWalker(board, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
        const parent = node.parentElement;
        if (!node.data.trim() || parent.closest(".point")) continue;
        if (!parent.checkVisibility({ visibilityProperty: true })) continue;
        const range = document.createRange();
        range.selectNodeContents(node);
        let seen = [...range.getClientRects()];
        for (let above = parent; !above.matches("section"); above = above.parentElement) {
            if (getComputedStyle(above).overflow === "visible") continue;
            seen = seen.filter((box) => shared(box, above.getBoundingClientRect()));
        }
        const { left, right } = parent.closest("section").getBoundingClientRect();
        for (const box of seen) {
            if (box.left < left || box.right > right) outside.push(node.data);
            for (const [other, text] of boxes) {
                if (shared(box, other)) found.push([text.data, node.data]);
            }
            boxes.push([box, node]);
        }
    }
    return [found, outside];
}"""

# Whether each axis shows the labels between its ends.
FULL = """axes => axes.map((axis) => {
    axis.scrollIntoView({ block: "center" });
    const label = axis.querySelector(".between span:nth-child(2)");
    const { x, y, width, height } = label.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2) === label;
})"""


def space_letters(page, extra):
    """As if the reader had a wider or a narrower font."""
    page.evaluate(f"document.body.style.letterSpacing = '{extra}px'")
    page.evaluate("dispatchEvent(new Event('resize'))")


def test_long_names_and_ids_that_differ_at_the_end_are_told_apart_on_a_phone(view):
    names = [f"meta-llama/Llama-3.1-70B-Instruct-Turbo-v{n}" for n in range(15)]
    stems = ("django__django", "scikit-learn__scikit-learn", "tests/unit/test_long.py::a-" * 5)
    pool = [f"{stem}-1205{n}" for stem in stems for n in range(2)]
    with onetake.Registry("results", items=pool) as registry:
        load(registry, **dict.fromkeys(names, (1,) * 6))
        page = view(registry, width=390)
    assert words(page, "[role=columnheader]")[1:] == sorted(names)
    assert ids(page)[:2] == pool[:2]
    assert [text[-12:] for text in ids(page)] == [id_[-12:] for id_ in pool]
    boxes = page.locator("[role=columnheader], [role=rowheader], #leaderboard tbody th")
    assert (boxes.evaluate_all(UNCUT), overflow(page)) == (True, 0)


def test_text_in_any_script_shows_as_written_and_is_found(view):
    pool = ["日本語\u3000テスト", "می\u200cخواهم", "👩\u200d💻"]
    with onetake.Registry("results", items=[*pool, "pay\u200bpal\u202e"]) as registry:
        load(registry, **{pool[1]: [1]})
        page = view(registry)
    assert ids(page) == [*pool, r"pay\u200bpal\u202e"]
    assert page.text_content("#leaderboard tbody .name") == pool[1]
    for typed, found in (*zip(pool, pool, strict=True), ("語 テ", pool[0]), ("میخواهم", pool[1])):
        page.fill("#search", typed)
        assert ids(page) == [found]
    page.fill("#search", "pay\u200bpal\u202e")
    assert ids(page) == [r"pay\u200bpal\u202e"]


def test_large_scores_that_differ_a_little_do_not_look_the_same(view):
    with onetake.Registry("results", items=["a"]) as registry:
        load(registry, high=[1509.9], low=[1509.6])
        page = view(registry)
        assert words(page, "#leaderboard b[data-n]") == cells(page, 0)[1:] == ["1,509.9", "1,509.6"]
        load(registry, close=[1509.62])
        assert words(view(registry), "#leaderboard b[data-n]")[1:] == ["1,509.62", "1,509.60"]


@pytest.mark.parametrize(("base", "unit"), [(1509.1, 1), (0.1, 0.25), (-0.00041, 1e-5), (2e6, 1e5)])
def test_no_text_runs_into_another_in_any_font_at_any_width(view, base, unit):
    cost = "usage.WWWWWWWWWW.MMMMMMMMMM.WWWWWWWWWW.cost"
    with onetake.Registry("results", items=[*"abcd"]) as registry:
        for n, name in enumerate(("b", "c", "meta-llama/Llama-3.1-405B-Instruct-FP8")):
            for _ in range(2):
                values = {id_: base + unit * (n / 4 + k / (9 + n)) for k, id_ in enumerate("abcd")}
                rows = [{"id": id_, "score": v, cost: abs(v)} for id_, v in values.items()]
                registry.import_results(rows, participant=name, append=True)
        page = view(registry)
    for extra in (0, -1, 1, 3):
        space_letters(page, extra)
        for width in (1200, 1100, 1001, 861, 600, 390, 320):
            page.set_viewport_size({"width": width, "height": 800})
            collisions, outside = page.evaluate(COLLISIONS)
            assert (collisions, overflow(page)) == ([], 0), (extra, width)
            assert extra > 0 or outside == [], width  # in a wider font, a table may have to scroll


def test_an_axis_has_all_its_labels_on_their_ticks_if_they_fit_and_otherwise_its_ends(view):
    with onetake.Registry("results", items=[*"abcd"]) as registry:
        load(registry, a=[110, 120, 130, 140], b=[100, 125, 120, 110])
        page = view(registry, width=600)
    axes = page.locator(".axis")
    assert axes.evaluate_all(FULL) == [True, True]
    ticks = page.locator("#leaderboard tbody tr").first.locator(".tick").all()
    labels = page.locator("#leaderboard .between span").all()
    for label, tick in list(zip(labels, ticks, strict=True))[1:-1]:
        ours, theirs = label.bounding_box(), tick.bounding_box()
        assert ours["x"] + ours["width"] / 2 == pytest.approx(theirs["x"], abs=1.5)
    space_letters(page, 40)
    assert axes.evaluate_all(FULL) == [False, False]
    assert words(page, "#leaderboard .axis > span") == ["90", "150"]


@pytest.mark.parametrize("extra", [0, 3])
def test_the_grid_cuts_neither_the_end_of_an_id_nor_a_score_in_any_font(view, extra):
    pool = [f"{letter * 70}-{n}" for letter in "Wi" for n in range(2)]
    with onetake.Registry("results", items=pool) as registry:
        load(registry, **{f"model {n}": [-123_456_789.5, 1, 2, 3] for n in range(8)})
        page = view(registry, width=390)
    space_letters(page, extra)
    assert [text[-3:] for text in ids(page)] == [id_[-3:] for id_ in pool]
    assert page.locator("[role=rowheader], [role=gridcell]").evaluate_all(UNCUT)
