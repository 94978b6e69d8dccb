"""Printing lines and tables."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from onetake.tables import Block, Table, as_text

if TYPE_CHECKING:
    import rich.table


def show(blocks: Iterable[Block]) -> None:
    """In a terminal, a table's cells wrap to its width."""
    for block in blocks:
        if isinstance(block, Table) and sys.stdout.isatty():
            from rich.console import Console

            Console().print(wrapping(block))
        else:
            print(as_text([block]))


def wrapping(table: Table) -> "rich.table.Table":
    import rich.table
    from rich.text import Text

    header, *rows = table.cells()
    grid = rich.table.Table(box=None, pad_edge=False, header_style="bold")
    for n, name in enumerate(header):
        grid.add_column(
            Text(name), justify="right" if n in table.right else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*map(Text, row))
    return grid
