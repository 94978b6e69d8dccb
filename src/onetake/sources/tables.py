"""CSV and TSV, read into rows of text cells."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES
from onetake.sources.header import SAMPLE_LINES, Shape, find_shape, is_like_data, private_csv
from onetake.sources.layout import Layout
from onetake.sources.row import Row, over_limit, too_large
from onetake.sources.vocabulary import FOOTER
from onetake.text import counted, listed, notice, shortened

MAX_COLUMNS = 100_000

_Cells = Iterator[tuple[int, list[str]]]


class UnevenRow(InputError):
    """A row that does not fit the header. `where` is its place."""

    where = ""


def take_sample(lines: Iterator[str], layout: Layout) -> list[str]:
    """Enough of the first lines to tell the table's shape from."""
    header_line = layout.header_line or 1
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line)
        enough = size > 1 << 18 or len(sample) >= header_line + SAMPLE_LINES
        if enough and len(sample) >= header_line and line.strip():
            break
    return sample


def read_table(lines: Iterator[str], name: str, layout: Layout, usual: str) -> Iterator[Row]:
    """Each row below the header, as a dict of its cells. Cells are kept exactly as written."""
    sample = take_sample(lines, layout)
    shape = find_shape(sample, layout, usual)
    above = sample[: shape.header_line - 1]
    if layout.header_line is None and any(t.strip(" ,;\t") and "sep=" not in t for t in above):
        notice(f"{name}: taking line {shape.header_line} as the header (see --header-line)")
    rows = _split(islice(chain(sample, lines), len(above), None), name, shape)
    header = list(shape.names) if layout.header_line == 0 else next(rows, (0, []))[1]
    if layout.header_line is None and is_like_data(header, sample, shape):
        raise InputError(
            f"{name} line {shape.header_line} could be the header or a row: {listed(header)}. If "
            "there is no header, give --header-line 0; the columns are then 'column 1', 'column "
            f"2' and so on. If that is the header, give --header-line {shape.header_line}."
        )
    names = _column_names(header, f"{name} line {shape.header_line}")
    unnamed = [names[i] for i in range(len(names)) if not header[i].strip()]
    origin = f"{name} line"
    for line, cells in _without_footer(rows, name, layout.footer_rows):
        if cells == header and len(names) > 1:  # files that were joined with `cat`
            continue
        if len(cells) != len(names):
            cells = _fitted(cells, len(names), f"{origin} {line}", shape)  # noqa: PLW2901
        data = dict(zip(names, cells, strict=True))
        for column in unnamed:
            if not data[column]:
                del data[column]
        yield Row(data, origin, line)


def _split(lines: Iterable[str], name: str, shape: Shape) -> _Cells:
    """The rows that are not blank, each with the line that it starts on."""
    start = line = shape.header_line
    size = 0

    def feed() -> Iterator[str]:
        nonlocal line, size
        for text in lines:
            line += 1
            size += len(text) + 1
            if size > MAX_BYTES + 1:
                raise too_large(f"{name} line {start}", "Is a closing quote missing?")
            yield text + "\n"

    try:
        for cells in shape.split(feed()):
            joined = "".join(cells)
            if size * 4 > MAX_BYTES and over_limit(joined):
                raise too_large(f"{name} line {start}")
            if joined and not joined.isspace():
                yield start, cells
            start, size = line, 0
    except private_csv.Error as error:
        raise InputError(
            f"{name} line {start} has a quoted cell that is not closed properly ({error}). Double "
            "the quotes inside a cell, or give --no-quotes if they are ordinary characters here."
        ) from None


def _column_names(header: list[str], where: str) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{where} is over the limit of {MAX_COLUMNS:,} columns.")
    names = [cell.strip() for cell in header]
    while names and not names[-1]:
        names.pop()
    names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where}, the header, has more than one column named {listed(repeated)}. "
            "Rename one, or give --header-line if the header is on another line, or "
            "--header-line 0 if there is none."
        )
    return names


def _fitted(cells: list[str], width: int, where: str, shape: Shape) -> list[str]:
    """Empty cells at a row's end may be left out, or left over."""
    if "".join(cells[width:]).strip() or (len(cells) == 1 and width > 2):
        error = UnevenRow(
            f"{where} has {counted(len(cells), 'cell')}, but the table that starts on line "
            f"{shape.header_line} has {width}. Put quotes around a cell that holds "
            f"{shape.delimiter!r}, such as a number with a decimal comma. If the table was "
            "misjudged, give --delimiter, --header-line or --footer-rows."
        )
        error.where = where
        raise error
    return cells[:width] + [""] * (width - len(cells))


def _without_footer(rows: _Cells, name: str, footer_rows: int | None) -> _Cells:
    held: deque[tuple[int, list[str]]] = deque()
    count = 1 if footer_rows is None else footer_rows
    for row in rows:
        held.append(row)
        if len(held) > count:
            yield held.popleft()
    if footer_rows is None and held:
        line, cells = held[0]
        words = [cell.strip() for cell in cells if any(map(str.isalpha, cell))]
        if len(cells) > 1 and len(words) == 1 and FOOTER.fullmatch(words[0]):
            raise InputError(
                f"{name} line {line} ({shortened(words[0])!r}) looks like a totals row. "
                "Give --footer-rows 1 to leave it out, or --footer-rows 0 to keep it."
            )
        yield line, cells
