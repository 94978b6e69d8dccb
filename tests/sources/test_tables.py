import csv
import gzip
import sys

import pytest

from onetake.sources.decoding import BLOCK_CHARACTERS
from onetake.sources.pools import read_items
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write

CLEAN = 'id,prompt,level\ncafé,"Add 1, 2",easy\nb,Say “hi”,hard\nc,"two\nlines",easy\n'
ROWS = [
    {"id": "café", "prompt": "Add 1, 2", "level": "easy"},
    {"id": "b", "prompt": "Say “hi”", "level": "hard"},
    {"id": "c", "prompt": "two\nlines", "level": "easy"},
]


def delimited(mark):
    return CLEAN.replace(", ", "\0").replace(",", mark).replace("\0", ", ")


SAVED = {
    "utf-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "utf-16 from PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 with no BOM": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("easy\n", "easy\n\n,,\n  \n"),
    "gzipped": gzip.compress(CLEAN.encode("utf-16")),
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "pipes": delimited("|"),
    "spaces after commas": delimited(", "),
    "Excel's sep line": "sep=;\n" + delimited(";"),
    "a title": "Our benchmark, June\n\n" + CLEAN,
    "a padded title": "Our benchmark;;\nby the lab;;\n;;\n" + delimited(";"),
    "notes as wide as the table": "made by,the lab,in June\n\n" + CLEAN,
    "spaces in the header": CLEAN.replace("id,prompt", " id ,prompt "),
    "trailing commas": CLEAN.replace("level\n", "level,,\n").replace("easy\n", "easy,,\n"),
    "two files joined": "\ufeff" + CLEAN.replace("\nb,", "\n\ufeffid,prompt,level\nb,"),
}


@pytest.mark.parametrize("name", ["pool.csv", "pool"])
@pytest.mark.parametrize("way", SAVED)
def test_a_table_is_the_same_pool_however_it_was_saved(way, name):
    items = list(read_items(write(name, SAVED[way])))
    assert [item.data for item in items] == ROWS
    assert items == list(read_items(write("clean.csv", CLEAN)))


def test_a_title_that_is_passed_over_is_announced(capsys):
    rows(write("clean.csv", CLEAN))
    assert capsys.readouterr().err == ""
    rows(write("pool.csv", SAVED["a title"]))
    assert "line 3 as the header" in capsys.readouterr().err


def test_a_joined_files_mark_is_dropped_at_the_edge_of_a_block_too():
    before = "".join(f"{n:07}\n" for n in range(BLOCK_CHARACTERS // 8))
    assert ids(write("pool.txt", before + "\ufefflast\n"))[-1] == "last"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет всем", "cp1251"),
        ("日本語の問題", "cp932"),
        ("中文问题", "gb18030"),
        ("한국어 문제", "cp949"),
        ("Która odpowiedź jest właściwa dla każdego użytkownika tej książki", "cp1250"),
        ("Größe für Bäume", "cp1252"),
        ("Größe", "utf-8"),
    ],
)
@pytest.mark.parametrize("above", [1, 20_000])
def test_a_code_page_is_found_and_made_known(text, encoding, above, capsys):
    lines = "".join(f"a{n},1\n" for n in range(above))
    source, found = write("pool.csv", f"id,n\n{lines}{text},2\n".encode(encoding)), set()
    assert list(read_rows(source, encodings=found))[-1].data["id"] == text
    assert found == {encoding}
    assert capsys.readouterr().err == ""
    assert ids(source, encoding=encoding)[-1] == text


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
@pytest.mark.parametrize("between", [0, 20_000])
def test_joined_files_of_two_encodings_are_refused(encodings, between):
    first, last = ("Größe für Bäume\n".encode(each) for each in encodings)
    with refused("--encoding"):
        rows(write("pool.csv", b"id\n" + first + b"plain\n" * between + last))


@pytest.mark.parametrize(
    ("word", "encoding"), [("año", "cp1252"), ("problème", "cp1252"), ("Příliš", "cp1250")]
)
def test_a_word_that_fits_several_code_pages_is_refused_until_one_is_named(word, encoding):
    source = write("pool.csv", f"id,n\n{word},2\n".encode(encoding))
    with refused("--encoding"):
        ids(source)
    assert ids(source, encoding=encoding) == [word]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_that_is_too_short_to_tell_is_refused_until_it_is_named(encoding):
    source = write("pool.txt", "a\n".encode(encoding))
    with refused("--encoding"):
        ids(source, format="ids")
    assert ids(source, format="ids", encoding=encoding) == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["an id", "a" * 255 + "😀", "é<meta charset=cp1252>"], ids=len)
def test_unicode_with_no_mark_is_read_however_short_or_misleading(text, encoding):
    assert ids(write("pool.txt", f"{text}\n".encode(encoding)), format="ids") == [text]


@pytest.mark.parametrize("cell", ["a\0b", "a\0bc"], ids=len)
def test_a_stray_nul_does_not_make_a_file_utf16(cell):
    assert rows(write("pool.csv", f"id,q\none,{cell}\ntwo,x\n"))[0] == {"id": "one", "q": cell}


def test_a_mixture_of_encodings_is_refused():
    with refused("not all UTF-8", "--encoding"):
        ids(write("pool.txt", "é\n".encode() + "ü\n".encode("cp1252")))


def test_a_wrong_encoding_is_refused():
    with refused("not valid utf-8"):
        ids(write("pool.txt", "é\n".encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"PK\x03\x04....", "Excel workbook"),
        (b"PAR1\x15....", "Parquet"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut-off gzip"),
        (b"```csv\nid\na\n```\n", "code fence"),
        (b"", "has no items"),
        (b"id,score\n", "has no items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_named(content, words):
    with refused("pool.csv", words):
        ids(write("pool.csv", content))


def test_cells_are_text_as_written_and_ids_lose_only_their_padding():
    source = write("pool.csv", "id,value\n007,1.50\n 1e3 , TRUE\nNA,=1+1\n")
    assert ids(source) == ["007", "1e3", "NA"]
    assert [row["value"] for row in rows(source)] == ["1.50", " TRUE", "=1+1"]


def test_a_cell_may_be_longer_than_the_csv_modules_default():
    assert rows(write("pool.csv", f"id,prompt\na,{'x' * 200_000}\n"))[0]["prompt"] == "x" * 200_000


def test_rows_know_the_line_they_start_on():
    source = write("pool.csv", 'Title\n\nid,text\na,"1\n2"\n\nb,3\n')
    assert [row.where for row in read_rows(source)] == ["pool.csv line 4", "pool.csv line 7"]


def test_the_index_that_pandas_writes_is_not_the_id():
    source = write("pool.csv", ",task_id,n\n0,x,5\n1,y,6\n")
    assert ids(source) == ["x", "y"]
    assert rows(source)[0] == {"column 1": "0", "task_id": "x", "n": "5"}


def test_a_padded_title_is_passed_over_whatever_the_columns_are_called():
    source = write("pool.csv", "Results,,\nJune,,\nmap,moves,who\nm1,4,x\nm2,5,y\nm3,6,z\n")
    assert ids(source, id_field="map") == ["m1", "m2", "m3"]


def test_a_title_that_cannot_be_told_from_a_header_asks_for_the_line():
    source = write("pool.csv", "Results\nmap,moves\nm1,4\n")
    with refused("--header-line"):
        ids(source, id_field="map")
    assert ids(source, id_field="map", header_line=2) == ["m1"]


def test_a_table_of_one_column_is_not_split_at_what_its_cells_hold():
    source = write("pool.tsv", "prompt\nred, green\nup, down\n")
    assert rows(source) == [{"prompt": "red, green"}, {"prompt": "up, down"}]


def test_a_table_with_no_header_is_refused_and_can_be_read_as_ids():
    source = write("pool.csv", "m1\nm2\n")
    with refused("no id field", "--format"):
        ids(source)
    assert ids(source, format="ids") == ["m1", "m2"]


def test_an_unquoted_decimal_comma_is_refused():
    with refused("line 3", "3 cells", "decimal comma"):
        rows(write("pool.csv", "id,score\na,1\nb,0,5\n"))


def test_empty_cells_may_be_left_off_a_rows_end():
    assert rows(write("pool.csv", "id,n,note\na,1\n")) == [{"id": "a", "n": "1", "note": ""}]


def test_an_unclosed_quote_does_not_swallow_the_rows_below_it():
    source = write("pool.csv", 'id,text\na,"open\nb,x\n')
    with refused("line 2", "--no-quotes"):
        ids(source)
    assert ids(source, quotes=False) == ["a", "b"]


def test_quotes_that_a_program_wrote_into_a_tsv_file_are_kept():
    assert rows(write("pool.tsv", 'id\ttext\na\t"Hi" she said\n'))[0]["text"] == '"Hi" she said'


def test_two_columns_of_one_name_are_refused():
    with refused("more than one column named 'n'"):
        rows(write("pool.csv", "id,n,n\na,1,2\n"))


def test_a_totals_row_is_asked_about():
    source = write("pool.csv", "id,score\na,1\nb,2\nTotal,3\n")
    with refused("line 4", "--footer-rows"):
        ids(source)
    assert ids(source, footer_rows=1) == ["a", "b"]
    assert ids(source, footer_rows=0) == ["a", "b", "Total"]


def test_a_given_delimiter_is_used():
    assert ids(write("pool.txt", "id n\na 1\n"), delimiter=" ") == ["a"]


@pytest.mark.parametrize(
    "layout",
    [
        {"format": "yaml"},
        {"delimiter": "::"},
        {"header_line": -1},
        {"footer_rows": -1},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
    ],
    ids=str,
)
def test_an_impossible_layout_is_refused(layout):
    with refused():
        ids(write("pool.csv", CLEAN), **layout)


def test_the_programs_own_csv_limit_is_neither_changed_nor_felt():
    source = write("long.csv", "id,prompt\n" + "".join(f"{n},{'x' * 200_000}\n" for n in range(3)))
    usual, seen = csv.field_size_limit(10), set()
    try:
        # The limit at every call and return, as another thread could find it.
        sys.setprofile(lambda *_: seen.add(csv.field_size_limit()))
        found = rows(source)
    finally:
        sys.setprofile(None)
        csv.field_size_limit(usual)
    assert seen == {10}
    assert [len(row["prompt"]) for row in found] == [200_000] * 3
