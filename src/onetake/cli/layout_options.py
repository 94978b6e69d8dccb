"""The options that settle how a file is read, for every command that takes a source."""

import argparse

from onetake.sources.layout import FORMATS, TOOLS, Layout

# Words, because shells make some of these characters hard to type.
_MARKS = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
    "point": ".",
}


def add_layout_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `layout_from` reads."""
    group = parser.add_argument_group("reading files (needed only when a message asks for one)")
    add = group.add_argument
    add("--format", choices=FORMATS + TOOLS, help="`ids` is one id a line; a tool is for import")
    add("--encoding", metavar="NAME", help="its text encoding, such as cp1251 or shift_jis")
    add("--delimiter", metavar="CHAR", type=_mark, help="what separates cells: a character, or tab")
    add("--no-quotes", action="store_true", help="double quotes in a table are ordinary characters")
    add("--header-line", metavar="N", type=int, help="the line that names the columns; 0: none")
    add("--footer-rows", metavar="N", type=int, help="rows to leave out at the table's end")
    add("--decimal", metavar="point|comma", type=_mark, help="the decimal mark of scores")
    add("--items-at", metavar="PATH", help="the items' dotted path in JSON, or a workbook's sheet")


def layout_from(args: argparse.Namespace) -> Layout:
    """The layout that the command line gives."""
    return Layout(
        format=args.format,
        encoding=args.encoding,
        delimiter=args.delimiter,
        quotes=False if args.no_quotes else None,
        header_line=args.header_line,
        footer_rows=args.footer_rows,
        decimal=args.decimal,
        items_at=args.items_at,
    )


def _mark(word: str) -> str:
    return _MARKS.get(word, word)
