from itertools import pairwise

import onetake
from tests.report.support import cells, ids, load, overflow, words

# Whether all of each one's text lies inside it.
UNCUT = """boxes => boxes.every((box) => {
    const range = document.createRange();
    range.selectNodeContents(box);
    const [text, room] = [range, box].map((each) => each.getBoundingClientRect());
    return text.right <= room.right && text.bottom <= room.bottom + 1 && text.top >= room.top - 1;
})"""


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


def test_the_labels_of_an_axis_never_run_into_each_other(view):
    with onetake.Registry("results", items=[*"abcd"]) as registry:
        for n, name in enumerate(("b", "c", "meta-llama/Llama-3.1-405B-Instruct-FP8")):
            for _ in range(2):
                load(registry, **{name: [1509.1 + n / 4 + item / 9 for item in range(4)]})
        page = view(registry)
    most = 0
    for width in (1200, 1001, 861, 390):
        page.set_viewport_size({"width": width, "height": 800})
        for axis in page.locator("thead .plot:visible").all():
            boxes = [label.bounding_box() for label in axis.locator("text:visible").all()]
            assert len(boxes) >= 2
            assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes)), width
            most = max(most, len(boxes))
    assert most > 2
