"""A sheet of an Excel workbook, read as the same table would be if it were saved as CSV."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.json_forms import as_text
from onetake.sources.layout import Layout
from onetake.sources.row import Row, over_limit, too_large
from onetake.sources.sheet_xml import UNCALCULATED, Package, Survey
from onetake.sources.tables import UnevenRow, read_table
from onetake.sources.vocabulary import folded
from onetake.text import listed, notice, shortened

_DECIMAL_COMMA = re.compile(r"\s*[-+−]?[\d. ]*,\d+\s*%?\s*")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    LookupError,
    RuntimeError,
    ValueError,
)


def read_workbook(file: IO[bytes], name: str, layout: Layout, at: str | None) -> Iterator[Row]:
    """The rows of the sheet named `at`, or of the only one that shows any data."""
    with needs_extra("formats", f"Reading {name}", "python-calamine"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(file) as archive:
            package = Package(archive, name)
            title = _choose(package, name, at)
            where = f"{name} sheet {shortened(title)!r}"
            survey = package.survey(title, where)
        if not survey.width:
            return
        file.seek(0)
        sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_name(title)
    except InputError:
        raise
    except MemoryError:
        raise too_large(f"A row of {name}") from None
    except (CalamineError, *_DAMAGE) as error:
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({shortened(str(error), 200)}). It may be "
            "cut off or damaged: get it again, or open it and save it as .xlsx."
        ) from None
    if tall := [top + 1 for (top, _), (end, _) in sheet.merged_cell_ranges or () if end > top]:
        notice(
            f"{where} has cells that are merged over several rows, from line {min(tall)}. Only "
            "the first row of each has the value; to give it to all, unmerge and fill them."
        )
    lines = _lines(sheet, survey, layout.decimal, where)
    for row in _rows(lines, where, layout):
        data = {k.replace("\r", "\n"): cell.replace("\r", "\n") for k, cell in row.data.items()}
        if UNCALCULATED in data:
            raise _uncalculated(f"{where}, in the header,")
        if columns := [column for column, cell in data.items() if cell == UNCALCULATED]:
            raise _uncalculated(f"{row.where}, in the column {listed(columns)},")
        yield row._replace(data=data)


def _rows(lines: Iterator[str], where: str, layout: Layout) -> Iterator[Row]:
    try:
        yield from read_table(lines, where, replace(layout, delimiter=",", quotes=True), ",")
    except UnevenRow as error:
        raise InputError(
            f"{error.where} has a cell in a column that the header does not name. A header is one "
            "row: if it is merged or spread over two, give each column one name of its own, in one "
            "row. If the header is on another line, give --header-line."
        ) from None


def _uncalculated(where: str) -> InputError:
    return InputError(
        f"{where} has a formula that was never calculated. Open the workbook in a spreadsheet "
        "program, recalculate it and save it."
    )


def _choose(package: Package, name: str, at: str | None) -> str:
    if at is None:
        titles = [title for title in package.visible if package.has_data(title)]
        if len(titles) > 1:
            raise InputError(
                f"{name} has data on the sheets {listed(titles, most=30)}. Choose one with "
                "--at SHEET (at=) for an import, or --items-at SHEET (items_at=) for a pool."
            )
        if titles:
            return titles[0]
    elif at in package.sheets:
        return at
    elif len(alike := [title for title in package.sheets if folded(title) == folded(at)]) == 1:
        return alike[0]
    problem = "no visible sheet with data" if at is None else f"no sheet {at!r}"
    raise InputError(f"{name} has {problem}. Its sheets are {listed(package.sheets, most=30)}.")


def _lines(sheet: Any, survey: Survey, decimal: str | None, where: str) -> Iterator[str]:
    """A line of CSV for each row. A break in a cell is `\\r`, so that line 7 is still row 7."""
    commas = {
        column
        for cells in _grid(sheet, survey)
        for column, cell in enumerate(cells)
        if isinstance(cell, str) and "," in cell and _DECIMAL_COMMA.fullmatch(cell)
    }
    for row, cells in enumerate(_grid(sheet, survey)):
        texts = [_text(cell, decimal, column in commas) for column, cell in enumerate(cells)]
        for column, text in survey.texts.get(row, {}).items():
            texts[column] = text
        if over_limit("".join(texts)):
            raise too_large(f"{where} line {row + 1}")
        joined = '","'.join(text.replace('"', '""') for text in texts)
        yield '"' + joined.replace("\r\n", "\r").replace("\n", "\r") + '"' if any(texts) else ""


def _grid(sheet: Any, survey: Survey) -> Iterator[list[Any]]:
    """Every row from A1 on. calamine leaves out the empty columns on the left."""
    rows = sheet.iter_rows() if sheet.start else iter(())
    margin = [""] * (sheet.start[1] if sheet.start else 0)
    for row in range(survey.height):
        cells = margin + next(rows, [])
        is_empty = cells.count("") == len(cells) and row not in survey.texts
        yield [] if is_empty else cells + [""] * (survey.width - len(cells))


def _text(cell: object, decimal: str | None, beside_commas: bool) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, date | time | timedelta):
        return as_text(cell)
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    if beside_commas and _LIKE_THOUSANDS.fullmatch(text):
        text += "0"  # beside the text 0,5 the number 1.234 would be read as over a thousand
    return text.replace(".", decimal or ".")
