"""What calamine does not tell about a workbook, read from its XML.

It gives an error such as #REF!, and a formula that was never calculated, as an empty cell. And it
makes room for every cell between a sheet's corners, which ends the process if they are far apart.
"""

import functools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

from onetake.errors import InputError

MAX_CELLS = 20_000_000
MAX_XML_BYTES = 256 * 1024 * 1024
UNCALCULATED = "\uffff"  # XML forbids this character, so no cell holds it

_MOST_HELD = 2_000_000
_WORKBOOK = "xl/workbook.xml"
_SHARED = "xl/sharedstrings.xml"


@dataclass(slots=True)
class Survey:
    """A sheet's size from A1, and the text of the cells that calamine would misread."""

    height: int = 0
    width: int = 0
    texts: dict[int, dict[int, str]] = field(default_factory=dict)


class Package:
    """The files inside a workbook. `sheets` has the file of each, by its title."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        if _WORKBOOK not in archive.namelist():
            raise InputError(
                f"{name} is a zip archive, but not an Excel workbook of the .xlsx kind. "
                "Unpack it; or, if it is a spreadsheet, save it as .xlsx or CSV."
            )
        if any(f.file_size > MAX_XML_BYTES for f in archive.infolist() if ".xml" in f.filename):
            raise _too_large(name)
        book, links = (
            self._parse(_WORKBOOK, "workbook"),
            self._parse("xl/_rels/workbook.xml.rels", "Relationships"),
        )
        files = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self.sheets: dict[str, str] = {}
        self.visible: list[str] = []
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            about = {key.rpartition("}")[2]: value for key, value in sheet.items()}
            self.sheets[about["name"]] = posixpath.normpath(files[about["id"]]).lstrip("/")
            if about.get("state", "visible") == "visible":
                self.visible.append(about["name"])
        # A library that cannot calculate asks for it to be done on opening, and may save 0s.
        asked = (each.get("fullCalcOnLoad") for each in book.iterfind("{*}calcPr"))
        self._stand_ins = ("", "0") if {"1", "true"} & set(asked) else ("",)
        self._shared = self._shared_lengths()
        self._digits = self._padded_styles() if "xl/styles.xml" in archive.namelist() else {}

    def has_data(self, title: str) -> bool:
        return any(self._cells(title))

    def survey(self, title: str, where: str) -> Survey:
        found, size = Survey(), 0
        for row, column, text, shared in self._cells(title):
            if (size := size + shared) > MAX_XML_BYTES:  # calamine copies it for each cell
                raise _too_large(where)
            found.height, found.width = max(found.height, row + 1), max(found.width, column + 1)
            if found.height * found.width > MAX_CELLS:
                raise InputError(
                    f"{where} reaches row {found.height:,} and column {found.width:,}, which is "
                    f"over the limit of {MAX_CELLS:,} cells. Clear any stray cell far from the "
                    "table, or save it as CSV."
                )
            if text is not None:
                found.texts.setdefault(row, {})[column] = text
        return found

    def _cells(self, title: str) -> Iterator[tuple[int, int, str | None, int]]:
        """Each filled cell's row, column, text if calamine lacks it, and shared string's size."""
        row = -1
        for element in self._elements(self.sheets[title], "row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            space = element.tag.removesuffix("row")
            for cell in element:
                if place := cell.get("r"):
                    letters = place.rstrip("0123456789")
                    row, column = int(place[len(letters) :]) - 1, _column_number(letters)
                else:
                    column += 1
                if len(cell):
                    index = cell.findtext(space + "v") if cell.get("t") == "s" else None
                    shared = self._shared[int(index)] if index else 0
                    yield row, column, self._text(cell, space), shared

    def _text(self, cell: ElementTree.Element, space: str) -> str | None:
        kind, value = cell.get("t", "n"), cell.findtext(space + "v", "")
        if kind == "e":
            return value
        if kind == "n" and value in self._stand_ins and cell.find(space + "f") is not None:
            return UNCALCULATED
        if kind == "n" and (digits := self._digits.get(cell.get("s", "0"))) and value.isdigit():
            return value.zfill(digits)
        return None

    def _shared_lengths(self) -> list[int]:
        """The bytes of each string that is stored once, however many cells show it."""
        lengths = []
        for part in (name for name in self._archive.namelist() if name.lower() == _SHARED):
            for element in self._elements(part, "si", "sst"):
                if int(element.get("uniqueCount") or 0) > MAX_CELLS:  # calamine makes room for them
                    raise ValueError(f"it claims over the limit of {MAX_CELLS:,} strings")
                lengths.append(len("".join(element.itertext()).encode()))
        return lengths

    def _padded_styles(self) -> dict[str, int]:
        """The styles that show 7 as 007, each with its number of digits."""
        styles = self._parse("xl/styles.xml", "styleSheet")
        digits = {
            each.get("numFmtId"): len(code)
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
            if re.fullmatch("00+", code := each.get("formatCode", ""))
        }
        formats = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(style): digits[each] for style, each in enumerate(formats) if each in digits}

    def _parse(self, part: str, root: str) -> ElementTree.Element:
        for element in self._elements(part, root):
            return element
        raise ValueError(f"{part} has no {root}")

    def _elements(self, part: str, *tags: str) -> Iterator[ElementTree.Element]:
        """Those with these tags, each emptied when the next is asked for."""
        held = 0
        with self._archive.open(part) as xml:
            for _, element in ElementTree.iterparse(xml):
                if element.tag.rpartition("}")[2] in tags:
                    yield element
                    element.clear()
                    held = 0
                elif (held := held + 1) > _MOST_HELD:
                    raise InputError(
                        f"{self._name} is over the limit of {_MOST_HELD:,} XML elements in one "
                        "row or list of styles. Save it as CSV."
                    )


def _too_large(where: str) -> InputError:
    return InputError(
        f"{where} is over the limit of 256 MiB for a sheet, unpacked. Save it as CSV."
    )


@functools.cache
def _column_number(letters: str) -> int:
    """A is 0, and AA is 26."""
    if not re.fullmatch("[A-Z]{1,3}", letters.upper()):
        raise ValueError(f"{letters!r} is not a column")
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(letters.upper()[::-1])) - 1
