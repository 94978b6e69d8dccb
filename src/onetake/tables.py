"""Lines and tables, written for a terminal, a notebook or a document. Cells stay text in each."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from onetake.text import printable

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$@#]|:(?=\w|/)|(?<=www)\.")  # GitHub's links and emoji too
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    **{char: f"{{{char}}}" for char in "[]*"},  # or they would be arguments of the \\ before
    **{char: f"{{{char}}}" for char in "`'"},  # or they would make ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
}


class Table(NamedTuple):
    """`right` has the indices of the columns that are aligned right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    right: frozenset[int]

    @classmethod
    def of(cls, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
        """A column whose name starts with `>` is aligned right."""
        right = frozenset(n for n, name in enumerate(columns) if name.startswith(">"))
        return cls([name.removeprefix(">") for name in columns], list(rows), right)

    def cells(self) -> list[list[str]]:
        """The header, and then the rows."""
        return [[printable(str(cell)) for cell in row] for row in (self.header, *self.rows)]


Block = str | Table


class Printed:
    """A result that prints as its command does, and as a table in a notebook."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return "\n".join(_html(block) for block in self._blocks() if block)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if 1000 <= abs(value) < 1e15:  # ratings, for one, differ only in their last digits
        return f"{value:.1f}".removesuffix(".0")
    return f"{value:.4g}"


def interval(bounds: Sequence[float] | None) -> str:
    return "-" if bounds is None else f"{number(bounds[0])} to {number(bounds[1])}"


def as_text(blocks: Iterable[Block]) -> str:
    return "\n".join(
        printable(block) if isinstance(block, str) else "\n".join(_aligned(block))
        for block in blocks
    )


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_markdown(block) for block in blocks if block)


def as_latex(blocks: Iterable[Block]) -> str:
    """A `tabular` that needs no package. The lines around it become comments."""
    return "\n".join(
        f"% {printable(block)}" if isinstance(block, str) else _latex(block)
        for block in blocks
        if block
    )


def _aligned(table: Table) -> Iterator[str]:
    from rich.cells import cell_len

    lines = table.cells()
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        padded = enumerate(zip(line, gaps, strict=True))
        yield "  ".join(g + c if n in table.right else c + g for n, (c, g) in padded).rstrip()


def _markdown(block: Block) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    if isinstance(block, str):
        return escaped(printable(block))
    header, *rows = ([*map(escaped, row)] for row in block.cells())
    rule = ["---:" if n in block.right else "---" for n in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(char, char) for char in re.sub(r"-(?=-)", "-\0", text))

    lines = (" & ".join(map(escaped, row)).replace("\0", "{}") + r" \\" for row in table.cells())
    header, *rows = lines
    columns = "".join("r" if n in table.right else "l" for n in range(len(table.header)))
    begin = rf"\begin{{tabular}}{{{columns}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])


def _html(block: Block) -> str:
    # These classes keep a notebook from reading dollar signs as mathematics.
    plain = 'class="tex2jax_ignore mathjax_ignore"'
    if isinstance(block, str):
        return f"<div {plain}>{html.escape(printable(block))}</div>"

    def row(tag: str, cells: list[str]) -> str:
        sides = ("right" if n in block.right else "left" for n in range(len(cells)))
        each = zip(sides, map(html.escape, cells), strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in each)

    header, *rows = block.cells()
    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    return (
        f"<table {plain}><thead><tr>{row('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    )
