"""Users' text on its way to a terminal, a file name or a stored record."""

import contextlib
import re
import sys
from collections.abc import Iterable


def printable(text: str, *, keep: str = "") -> str:
    """Spell out whatever a terminal would act on, except the characters in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def notice(message: str) -> None:
    """Tell the user something on stderr. A closed stderr must not fail the work itself."""
    line = "onetake: " + printable(message, keep="\n\t") + "\n"
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(line)
        sys.stderr.flush()


def counted(count: int, noun: str) -> str:
    """`1 item`, `2,000 items`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], *, most: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    every = list(names)
    shown = ", ".join(repr(shortened(name)) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def shortened(text: str, width: int = 80) -> str:
    """`text`, cut to `width` characters."""
    return text if len(text) <= width else text[: width - 3] + "..."


def slug(text: str) -> str:
    """A short hint of `text` for a file name. It is not unique: join it to something that is."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:32] or "x"
