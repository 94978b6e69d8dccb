import csv
import html
import json
import math
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import onetake
from onetake import InputError, Registry
from tests.analysis.test_doubt import ERROR, SEVENTY, play, pool
from tests.report.support import Written
from tests.support.processes import cli

HOSTILE = [
    "a|b \\| *c* _d_ `e` ~~f~~",
    "<img src=x onerror=alert(1)> &amp; [x](y) ![z](w)",
    '=cmd|"/c calc",1',
    "[1cm] \\input{x} 100% $a^b$ #1 --- !` ''",
    "*é\x1b[2J",
]
SHOWN = sorted(name.replace("\x1b", "\\x1b") for name in HOSTILE)


def filled(location, scores, **options):
    """Items are in two halves, and each has a `twin` in the other."""
    size = max(map(len, scores.values()))
    items = [{"id": str(n), "half": 2 * n // size, "twin": n % (size // 2)} for n in range(size)]
    with Registry(location, items=items, **options) as registry:
        for name, own in scores.items():
            rows = [{"id": str(n), "score": score} for n, score in enumerate(own)]
            registry.import_results(rows, participant=name)
    return location


@pytest.fixture
def two(site):
    small = {"good": [1] * 20, "fair": [1, 0] * 10, "twin": [0, 1] * 10, "part": [1] * 20}
    large = {"good": [1] * 54 + [0] * 6, "fair": [1, 0, 0] * 20, "twin": [0, 0, 1] * 20}
    return filled(site.location("small"), small), filled(site.location("large"), large)


def test_registries_weigh_the_same_and_one_who_lacks_a_column_has_no_mean_or_rank(two):
    board = onetake.leaderboard({"small": two[0], "large": two[1]}, baseline="fair")
    assert [(r.participant, r.rank, r.count, r.verdict) for r in board.rows] == [
        ("good", (1, 1), 80, "better"),
        ("fair", (2, 3), 80, None),
        ("twin", (2, 3), 80, "unclear"),
        ("part", None, 20, None),
    ]
    good, *_, part = board.rows
    assert (good.mean, good.difference) == pytest.approx((0.95, 0.95 - (1 / 2 + 1 / 3) / 2))
    arms = [cell.mean - cell.ci95[0] for cell in good.cells.values()]
    assert good.ci95[0] == pytest.approx(0.95 - math.hypot(*arms) / 2)
    assert (part.mean, part.cells["small"].mean, part.cells["large"].count) == (None, 1, 0)
    frame = board.to_frame()
    assert frame.loc["good", ["best_rank", "large", "verdict"]].tolist() == [1, 0.9, "better"]
    assert math.isnan(frame.loc["part", "mean"])


def test_the_command_prints_what_the_library_gives_for_exports_too(two):
    board = onetake.leaderboard(two, ["good", "twin"], by="half")
    assert [name[-8:] for name in board.columns] == ["small: 0", "small: 1", "large: 0", "large: 1"]
    assert cli("table", *two, "--as", "good", "twin", "--by", "half").stdout == f"{board}\n"
    with Registry(two[1]) as registry:
        registry.export("evidence")
        board = registry.leaderboard(by="half", baseline="twin")
    printed = cli("table", "evidence", "--by", "half", "--baseline", "twin", "--json").stdout
    assert json.loads(printed) == board.to_dict()


def test_one_column_has_the_summarys_and_the_comparisons_figures(two):
    with Registry(two[1]) as registry:
        row = registry.leaderboard(baseline="fair", where={"half": 1}).rows[0]
        first = registry.summary("good", where={"half": 1}).first
        found = registry.compare("good", "fair", where={"half": 1})
    assert (row.mean, row.ci95, row.count) == (first.mean, first.ci95, 30)
    assert (row.difference, row.difference_ci95) == (found.mean_difference, found.ci95)


def test_the_same_questions_in_two_columns_are_not_twice_the_evidence():
    scores = {"a": ([1] * 3 + [0, 1] * 14) * 2, "b": ([0] * 3 + [0, 1] * 14) * 2}
    with Registry(filled("results", scores)) as registry:
        unrelated = registry.leaderboard(by="half").rows[0]
        related = registry.leaderboard(by="half", cluster="twin").rows[0]
    assert (unrelated.rank, related.rank) == ((1, 1), (1, 2))
    assert related.ci95 == pytest.approx(related.cells["0"].ci95)


def test_lower_is_better_turns_the_table_and_mixed_directions_are_refused():
    scores = {"high": [1] * 10, "low": [0] * 10}
    up, down = filled("a/results", scores), filled("b/results", scores, lower_is_better=True)
    assert [row.participant for row in onetake.leaderboard(down).rows] == ["low", "high"]
    assert "lower is better in 'b/results'" in cli("table", up, down, status=2).stderr
    board = onetake.leaderboard([up, down], higher_is_better=True)
    assert (board.columns, board.rows[0].participant) == (("a/results", "b/results"), "high")


def test_registries_that_have_the_same_scorers_are_not_shown_in_different_ones():
    scorers = {"exact": lambda answer: 0, "judge": lambda answer: 1}
    for place, names in {"one": ["exact", "judge"], "two": ["judge", "exact"]}.items():
        with Registry(place, items=["a"]) as registry:
            registry.run(str, "p", scorers={name: scorers[name] for name in names})
    with pytest.raises(InputError, match=r"'exact' in one and 'judge' in two.*--metric"):
        onetake.leaderboard(["one", "two"])
    assert onetake.leaderboard(["one", "two"], metric="judge").rows[0].mean == 1


def test_unknown_names_and_a_registry_that_is_given_twice_are_refused(two):
    for wrong in ({"participants": "nobody"}, {"baseline": "nobody"}, {"metric": "nothing"}):
        with pytest.raises(InputError, match=r"'no(body|thing)'"):
            onetake.leaderboard(two, **wrong)
    with pytest.raises(InputError, match="each of them once"):
        onetake.leaderboard([two[0], two[0]])


def test_it_says_who_is_in_doubt_and_how_many_were_retired(location):
    with pool(location, 60) as registry:
        assert registry.leaderboard().rows == ()
        play(registry, "A", [1, [ERROR, 1]] * 30)
        play(registry, "B", SEVENTY)
        play(registry, "botched", [1])
        registry.retire(participant="botched", reason="wrong prompt")
        board = registry.leaderboard(baseline="B")
        assert len(registry.leaderboard(["A", "botched"]).rows) == 2
    assert [(row.rank, row.verdict) for row in board.rows] == [((1, 2), "doubtful"), ((1, 2), None)]
    assert "doubtful items could explain a lead of 'A'" in str(board)
    assert "1 participant retired" in str(board)


def first_names(markup):
    rows = re.findall(r"<tr>\s*<td.*?</td>\s*<td[^>]*>(.*?)</td>", markup, flags=re.DOTALL)
    assert not any("<" in cell for cell in rows)
    return sorted(map(html.unescape, rows))


def test_names_stay_text_in_every_format():
    filled("results", dict.fromkeys(HOSTILE, (0, 1)))
    board = onetake.leaderboard("results", baseline=HOSTILE[1])
    markdown = MarkdownIt().enable(["table", "strikethrough"]).render(board.to_markdown())
    assert first_names(markdown) == first_names(board._repr_html_()) == SHOWN
    assert "<img" not in markdown + board._repr_html_()
    assert "\x1b" not in str(board)

    latex = board.to_latex()
    assert (
        r"{[}1cm{]} \textbackslash{}input\{x\} 100\% \$a\textasciicircum{}b\$ \#1 -{}-{}-" in latex
    )
    assert [line.count(" & ") for line in latex.splitlines() if line.endswith(r"\\")] == [7] * 6
    for form, text in (("latex", latex), ("md", board.to_markdown())):
        cli("table", "results", "--baseline", HOSTILE[1], "--format", form, "-o", form)
        assert Path(form).read_text("utf-8") == f"{text}\n"

    cli("table", "results", "--format", "csv", "-o", "table.csv")
    with open("table.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["participant"] for row in rows] == ["'" * (n[0] == "=") + n for n in SHOWN]
    assert {(row["mean"], row["worst_rank"]) for row in rows} == {("0.5", "5")}


def test_the_report_has_the_tables_ranks_and_no_word_against_them():
    scores = {"top": [1] * 40, "next": [0] * 5 + [1] * 35, "part": [1], "last": [0] * 40}
    scores |= {"third": [1] * 35 + [0] * 5}
    with Registry(filled("results", scores)) as registry:
        page, board = Written(registry), registry.leaderboard()
        assert registry.compare("top", "next").better == "top"
    expected = [["1–3", "top"], ["1–3", "next"], ["1–3", "third"], ["4", "last"]]
    assert [row.split()[:2] for row in page.rows("leaderboard")[:4]] == expected
    assert [line.split()[:2] for line in str(board).splitlines()[1:5]] == expected
    assert "Taken alone, top is better than next." in page.text("leaderboard")
    assert "their ranks still overlap" in page.text("leaderboard")
    assert "Each pair stands alone" in page.text("pairs")


def test_a_row_says_how_many_items_failed_and_a_retired_name_is_said_to_be(tmp_path, capsys):
    with onetake.Registry(tmp_path / "r", items=list("abcd")) as registry:
        registry.run(lambda attempt: 1 / (attempt.item.id != "a"), "p")
        registry.retire(participant="p", reason="a bad key")
        board = registry.leaderboard(["p"])
    assert (board.rows[0].failed, "3 of 4, 1 failed" in str(board)) == (1, True)
    assert "'p' was retired" in capsys.readouterr().err
