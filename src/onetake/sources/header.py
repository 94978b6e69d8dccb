"""Working out, from a table's first lines, how its cells are split and where its header is."""

import csv
import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from onetake.jsontext import MAX_BYTES
from onetake.sources.fields import is_plainly_id, names_an_id
from onetake.sources.layout import Layout

# The default limit on a cell refuses long prompts, and `csv.field_size_limit` would change it for
# the whole program. The limit is the state of the `_csv` module, so a second instance has its own.
if TYPE_CHECKING:
    private_csv = csv
else:
    _spec = importlib.util.find_spec("_csv")
    private_csv = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(private_csv)
private_csv.field_size_limit(4 * MAX_BYTES)

DELIMITERS = ",\t;|"
SAMPLE_LINES = 200

_NUMBER = re.compile(r"\s*[-+]?[0-9][0-9.,]*%?\s*")
_Numbered = list[tuple[int, list[str]]]


@dataclass(frozen=True, slots=True)
class Shape:
    """How to read a table. `padded` says that a space follows each delimiter."""

    delimiter: str
    quotes: bool = True
    padded: bool = False
    header_line: int = 1
    names: tuple[str, ...] = ()
    regularity: float = 0.0  # the share of sampled rows that are as wide as the header

    @property
    def names_an_id(self) -> bool:
        return len(self.names) > 1 and any(map(names_an_id, self.names))

    def split(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        return private_csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )


def find_shape(sample: list[str], layout: Layout, usual: str = ",") -> Shape:
    """The reading of `sample` that best makes a table. `usual` is the delimiter that wins ties."""
    skip = (layout.header_line or 1) - 1
    delimiters = layout.delimiter or usual + DELIMITERS
    if sample and (hint := re.fullmatch(r'"?sep=([^"])"?[,;\t]*', sample[0], re.IGNORECASE)):
        delimiters, skip = layout.delimiter or hint[1], max(skip, 1)
    shapes = [_shape(sample, skip, delimiter, layout) for delimiter in delimiters]
    wide = [shape for shape in shapes if len(shape.names) > 1]
    return max(wide, key=lambda shape: (shape.names_an_id, shape.regularity), default=shapes[0])


def is_like_data(header: list[str], sample: list[str], shape: Shape) -> bool:
    """Whether a column's name is a number above numbers, or is one of the column's own values."""
    if any(map(names_an_id, header)):
        return False
    rows = [cells for _, cells in _rows(sample[shape.header_line :], shape) if cells != header]
    columns = zip(header, *(cells for cells in rows if len(cells) == len(header)), strict=True)
    return len(header) > 1 and any(
        name.strip() and below and (name in below or all(map(_NUMBER.fullmatch, [name, *below])))
        for name, *below in columns
    )


def _shape(sample: list[str], skip: int, delimiter: str, layout: Layout) -> Shape:
    lines = sample[skip:]
    shape = Shape(delimiter, quotes=_uses_quotes(lines, delimiter, layout), header_line=skip + 1)
    rows = _rows(lines, shape)
    if not rows:
        return shape
    index = 0 if layout.header_line is not None else _header_index(rows)
    line, names = rows[index]
    if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
        shape = replace(shape, padded=True)
        rows = _rows(lines, shape)
    widths = [len(cells) for number, cells in rows if number >= line]
    if layout.header_line == 0:
        names = [f"column {number}" for number in range(1, max(widths, default=0) + 1)]
    regularity = widths.count(len(names)) / max(len(widths), 1)
    return replace(shape, header_line=skip + line, names=tuple(names), regularity=regularity)


def _uses_quotes(lines: list[str], delimiter: str, layout: Layout) -> bool:
    """Spreadsheets quote the cells of a TSV file, but most programs write quotes as they are."""
    if layout.quotes is not None:
        return layout.quotes
    if delimiter != "\t":
        return True
    try:
        list(Shape(delimiter).split(lines))
    except private_csv.Error as error:
        return "end of data" in str(error)  # the sample may end inside a cell
    return True


def _rows(lines: list[str], shape: Shape) -> _Numbered:
    """The rows that are not blank, each with the line that it starts on."""
    rows, line = [], 1
    for cells in shape.split((text + "\n" for text in lines), strict=False):
        joined = "".join(cells)
        if joined.strip():
            rows.append((line, cells))
        line += 1 + joined.count("\n")
    return rows


def _header_index(rows: _Numbered) -> int:
    """The first row, unless it is a title or a note and a later one is plainly the header.

    That later row names every column in use. It also names an id field and stands below nothing
    but narrower rows, or below a gap; or it stands below nothing but padded titles.
    """
    if any(map(is_plainly_id, rows[0][1])):
        return 0
    filled = [{i for i, cell in enumerate(cells) if cell.strip()} for _, cells in rows]
    counts = Counter(column for columns in filled for column in columns)
    # The first column may be unnamed: pandas and R put the index there.
    used = {column for column, count in counts.items() if column and count * 2 > len(rows)}
    below_a_full_row = False
    for index, (line, cells) in enumerate(rows[:30]):
        if not used <= filled[index]:
            continue
        after_gap = index > 0 and line > rows[index - 1][0] + 1 + _line_breaks(rows[index - 1][1])
        if any(map(names_an_id, cells)) and (after_gap or not below_a_full_row):
            return index
        below_a_full_row = True
    # A spreadsheet pads a title with empty cells, to the table's width.
    titles = takewhile(lambda row: len(row[1]) > 1 and not "".join(row[1][1:]).strip(), rows)
    index = len(list(titles))
    return index if used and index < len(rows) and used <= filled[index] else 0


def _line_breaks(cells: list[str]) -> int:
    return sum(cell.count("\n") for cell in cells)
