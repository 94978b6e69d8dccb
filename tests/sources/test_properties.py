import contextlib
import csv
import gzip
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onetake import InputError, jsontext
from onetake.sources.documents import read_json
from onetake.sources.pools import read_items
from onetake.sources.scanner import Scanner
from tests.sources.support import ids, rows, write

# A reader turns CR into LF, and takes a BOM at a line's start for a seam between files.
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"), max_size=12)
CELL = TEXT | st.text(',;|\t"\n id', max_size=6)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
ENCODING = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ENCODING,
)
def test_what_a_csv_writer_wrote_is_read_back(cells, delimiter, quoting, encoding):
    table = [{"id": f"r{n}", "a": a, "b": b} for n, (a, b) in enumerate(cells)]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "a", "b"], delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows(table)
    assert rows(write("pool.csv", text.getvalue().encode(encoding))) == table


@given(st.lists(JSON, min_size=1, max_size=4), st.booleans(), st.booleans(), ENCODING)
def test_what_a_json_writer_wrote_is_read_back(values, as_lines, escaped, encoding):
    table = [{"id": n, "value": value} for n, value in enumerate(values)]
    text = "\n".join(json.dumps(v, ensure_ascii=escaped) for v in (table if as_lines else [table]))
    source = write("pool.jsonl" if as_lines else "pool", text.encode(encoding))
    assert [item.data for item in read_items(source)] == table


@given(st.lists(JSON, max_size=5), st.integers(1, 9), st.sampled_from([None, 1]))
def test_json_is_the_same_wherever_its_blocks_are_cut(values, size, indent):
    text = json.dumps({"before": values, "rows": values}, indent=indent)
    blocks = (text[at : at + size] for at in range(0, len(text), size))
    assert [row.data for row in read_json(Scanner(blocks, "x"), lines=False, at="rows")] == values


SEEDS = [
    b'Title,,\n\nid,text,n\na,"x, ""y""\nz",1\nb,\xc3\xa9,2\nTotal,,3\n',
    b"sep=;\r\ntask_id;score\r\n1;0,5\r\n2;TRUE\r\n",
    b'id\ttext\na\t"x" y\nb\t\xe9\n',
    b'{"id": "a", "v": [1, 2.5e3, null]}\n{"id": 2, "v": {"w": "\\ud83d"}}\n',
    b'{"v": [{"id": "a"}, {"id": "b"}], "w": {"0": {"id": 1}, "1": [NaN]}}',
    '["a", "b", 3]'.encode("utf-16"),
    b"one\ntwo\n",
]
PIECES = [*(bytes([byte]) for byte in b'\0\n\r\t ",;:[]{}\\-e0\xff\x81'), b"\xef\xbb\xbf", b"id"]
LAYOUTS = [{}, {}, {}, {"header_line": 2}, {"encoding": "utf-16"}, {"delimiter": " "}]


def mutated(data, chance):
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([b"", chance.randbytes(2), data[at // 2 : at], *PIECES])
        data = data[:at] + piece + data[at + chance.choice([0, 0, 1, 3, 1000]) :]
    return data


@pytest.mark.parametrize("seed", range(4))
def test_any_bytes_give_a_result_or_a_refusal(seed):
    chance, read = random.Random(seed), 0
    for _ in range(250):
        data = mutated(chance.choice(SEEDS), chance)
        if chance.random() < 0.1:
            data = mutated(gzip.compress(data, mtime=0), chance)
        source = write(chance.choice(["f", "f.txt", "f.csv", "f.tsv", "f.json", "f.jsonl"]), data)
        layout = chance.choice(LAYOUTS)
        with contextlib.suppress(InputError):
            assert all(name.encode() for name in ids(source, **layout))
            read += 1
        with contextlib.suppress(InputError):
            assert jsontext.encode(rows(source, at=chance.choice([None, None, "v"]), **layout))
    assert read > 10
