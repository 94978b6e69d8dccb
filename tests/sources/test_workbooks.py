"""Excel workbooks, written here as XML: no library saves formulas' values as Excel does."""

import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from onetake import Layout, Registry, import_results
from onetake.sources import sheet_xml
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
FORMATS = {"plain": 0, "percent": 9, "date": 14, "moment": 22, "clock": 21, "hours": 46, "000": 164}
TABLE = [["id", "score"], [1, 1], [2, 0], [3, 0.5]]
CSV = "id,score\n1,1\n2,0\n3,0.5\n"


def styled(number, style):
    return f's="{list(FORMATS).index(style)}"', f"<v>{number}</v>"


def formula(value, kind="n"):
    return f't="{kind}"', "<f>1/A1</f>" + ("" if value is None else f"<v>{value}</v>")


def cell_xml(place, value):
    if isinstance(value, str):
        value = 't="inlineStr"', f'<is><t xml:space="preserve">{escape(value)}</t></is>'
    elif not isinstance(value, tuple):
        value = f't="{"b" if isinstance(value, bool) else "n"}"', f"<v>{value + 0}</v>"
    return f'<c r="{place}" {value[0]}>{value[1]}</c>'


def workbook(sheets, *, name="book.xlsx", hidden=(), merged=None, stray="", calculation=""):
    sheets = sheets if isinstance(sheets, dict) else {"Sheet1": sheets}
    titles = links = ""
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, (title, table) in enumerate(sheets.items(), 1):
            state = "hidden" if title in hidden else "visible"
            titles += f'<sheet name="{title}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
            links += f'<Relationship Id="r{n}" Type="{LINKS}/worksheet" '
            links += f'Target="worksheets/sheet{n}.xml"/>'
            data = ""
            for row, values in enumerate(table, 1):
                cells = ((f"{chr(65 + i)}{row}", v) for i, v in enumerate(values) if v is not None)
                data += f'<row r="{row}">{"".join(cell_xml(*cell) for cell in cells)}</row>'
            merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
            archive.writestr(
                f"xl/worksheets/sheet{n}.xml",
                f"<worksheet {MAIN}><sheetData>{data}{stray}</sheetData>{merges}</worksheet>",
            )
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook {MAIN} xmlns:r="{LINKS}"><sheets>{titles}</sheets>{calculation}</workbook>',
        )
        archive.writestr(
            "xl/_rels/workbook.xml.rels", f"<Relationships {PACKAGE}>{links}</Relationships>"
        )
        archive.writestr(
            "_rels/.rels",
            f'<Relationships {PACKAGE}><Relationship Id="r1" Type="{LINKS}/officeDocument" '
            'Target="xl/workbook.xml"/></Relationships>',
        )
        styles = "".join(f'<xf numFmtId="{number}"/>' for number in FORMATS.values())
        archive.writestr(
            "xl/styles.xml",
            f'<styleSheet {MAIN}><numFmts><numFmt numFmtId="164" formatCode="000"/></numFmts>'
            f"<cellXfs>{styles}</cellXfs></styleSheet>",
        )
    return name


def scores(source, **options):
    import_results("results", source, **options)
    with Registry("results") as registry:
        return {attempt.item: attempt.score for attempt in registry.history()}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        [["Results"], [], *TABLE],
        [["Results of\nthe second\nround"], *TABLE],
        [[], [], *([None, None, *row] for row in TABLE)],
        [*TABLE[:2], [], [" "], *TABLE[2:], [None, ('s="1"', "")]],
        [[str(cell) for cell in row] for row in TABLE],
        [TABLE[0], *([formula(cell) for cell in row] for row in TABLE[1:])],
    ],
    ids=["plain", "title", "long title", "margins", "empty rows", "text", "formulas"],
)
def test_a_sheet_gives_the_rows_of_its_csv_file(table):
    assert rows(workbook(table)) == rows(write("table.csv", CSV))


def test_a_workbook_and_its_csv_file_are_one_pool_and_one_import():
    with Registry("results", items=write("table.csv", CSV)) as registry:
        assert registry.add(workbook(TABLE)).changed == ()
        assert registry.import_results(workbook(TABLE)).imported == 3
        assert registry.import_results("table.csv").imported == 0
        assert registry.summary().first.mean == 0.5


CELLS = [
    (123456789012345, "123456789012345"),
    (styled(7, "000"), "007"),
    (styled(0.855, "percent"), "0.855"),
    (True, "TRUE"),
    (False, "FALSE"),
    (styled(45322, "date"), "2024-01-31"),
    (styled(45322.5, "moment"), "2024-01-31T12:00:00"),
    (styled(0.25, "clock"), "06:00:00"),
    (styled(1.5, "hours"), "PT129600S"),
    (formula("#REF!", "e"), "#REF!"),
    (formula("", "str"), ""),
    (' a "b";\nc, d ', ' a "b";\nc, d '),
]


@pytest.mark.parametrize(("cell", "text"), CELLS, ids=[text for _, text in CELLS])
def test_each_kind_of_cell_becomes_text(cell, text):
    assert rows(workbook([["id", "a\nb"], ["x", cell]])) == [{"id": "x", "a\nb": text}]


def test_percentages_and_booleans_are_scores_and_na_is_none():
    cells = [styled(0.85, "percent"), True, False, formula("#N/A", "e")]
    source = workbook([TABLE[0], *enumerate(cells)])
    assert scores(source) == {"0": 0.85, "1": 1, "2": 0, "3": None}


def test_an_error_is_not_taken_for_an_empty_score():
    with refused("book.xlsx sheet 'Sheet1' line 5", "#DIV/0!"):
        scores(workbook([*TABLE, [4, formula("#DIV/0!", "e")]]))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_number_is_itself_beside_text_with_a_decimal_comma(decimal):
    source = workbook([TABLE[0], ["a", "0,5"], ["b", 1.234]])
    assert scores(source, layout=Layout(decimal=decimal)) == {"a": 0.5, "b": 1.234}


@pytest.mark.parametrize("value", [None, "", 0])
def test_a_formula_that_was_never_calculated_is_refused_unless_it_is_left_out(value):
    source = workbook([*TABLE, [4, formula(value)]], calculation='<calcPr fullCalcOnLoad="1"/>')
    with refused("line 5", "column 'score'", "never calculated"):
        ids(source)
    assert ids(source, footer_rows=1) == ["1", "2", "3"]


def test_such_a_formula_is_no_columns_name():
    with refused("in the header", "never calculated"):
        ids(workbook([["id", formula(None)], [1, 1]]))


def test_a_totals_row_is_asked_about():
    with refused("line 5", "--footer-rows"):
        ids(workbook([*TABLE, ["Total", formula(1.5)]]))


def test_a_sheet_may_have_no_header():
    expected = rows(write("table.csv", "1,1\n2,0\n3,0.5\n"), header_line=0)
    assert rows(workbook(TABLE[1:]), header_line=0) == expected
    assert expected[0] == {"column 1": "1", "column 2": "1"}


def test_lines_are_the_sheets_row_numbers():
    source = workbook([[], ["Two\nlines"], ["n", "text"], [1, "a\nb"], [], [2, "c"]])
    assert [row.number for row in read_rows(source, layout=Layout(header_line=3))] == [4, 6]


def test_a_merged_value_is_in_its_first_row_only_and_that_is_said(capsys):
    source = workbook([["id", "model"], [1, "a"], [2]], merged="B2:B3")
    assert [row["model"] for row in rows(source)] == ["a", ""]
    assert "merged over several rows, from line 2" in capsys.readouterr().err


def test_empty_and_hidden_sheets_are_passed_over():
    source = workbook({"Empty": [], "Lists": [["id"], ["x"]], "Data": TABLE}, hidden=["Lists"])
    assert ids(source) == ["1", "2", "3"]
    assert ids(source, items_at="Lists") == ["x"]
    with refused("has no items"):
        ids(source, items_at="Empty")


def test_several_sheets_with_data_need_a_choice():
    source = workbook({"Notes": [["Read me"]], "Empty": [], "Run 1.5": TABLE})
    with refused("sheets 'Notes', 'Run 1.5'.", "--at", "--items-at"):
        ids(source)
    with refused("no sheet 'Run 2'", "'Run 1.5'"):
        rows(source, at="Run 2")
    assert ids(source, items_at="run 1.5") == ["1", "2", "3"]
    assert scores(source, at="Run 1.5") == {"1": 1, "2": 0, "3": 0.5}


def test_a_workbook_with_nothing_in_it_is_refused():
    with refused("no visible sheet with data"):
        ids(workbook([]))


def test_a_stray_cell_in_the_far_corner_is_refused_before_room_is_made_for_it():
    source = workbook(TABLE, stray=f'<row r="1048576">{cell_xml("XFD1048576", 1)}</row>')
    with refused("row 1,048,576", "20,000,000 cells"):
        ids(source)


def test_a_sheet_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sheet_xml, "MAX_XML_BYTES", 2000)
    with refused("256 MiB"):
        ids(workbook(TABLE * 20))


def test_a_workbook_is_known_by_its_content():
    assert ids(workbook(TABLE, name="download")) == ["1", "2", "3"]


def test_what_is_not_a_whole_workbook_is_named():
    content = Path(workbook(TABLE)).read_bytes()
    for damaged in (content[:-40], content[:80] + bytes(20) + content[100:], b"", CSV):
        with refused("book.xlsx", "damaged"):
            ids(write("book.xlsx", damaged))
    with refused("damaged"):
        ids(workbook(TABLE, stray="<row>"))
    with refused("password", ".xls"):
        ids(write("book.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600)))
    with zipfile.ZipFile("book.ods", "w") as archive:
        archive.writestr("content.xml", "")
    with refused("save it as .xlsx"):
        ids("book.ods")


def test_a_workbook_that_pandas_wrote_gives_the_rows_of_its_csv_file():
    pytest.importorskip("openpyxl")
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"id": [1, 2], "text": ["é\n_x", None], "score": [0.1, 1e-7]})
    frame.to_excel("book.xlsx")
    frame.to_csv("table.csv")
    assert rows("book.xlsx") == rows("table.csv")
