"""Users' text on its way in from bytes, and out to a terminal, a log or a file name."""

import contextlib
import re
import sys
from collections.abc import Iterable

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5hkscs"),
)
_LEAST_CONFIDENCE = 0.04

# Python calls these unprintable, but they are how the text is written, and hide nothing.
_JOINING = "[\u0620-\u06d3\u06d5\u06ee-\u06ff\u0710-\u07ff\u0900-\u0dff]"  # Arabic to Sinhala
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_AS_WRITTEN = (
    "\u3000"  # the full-width space
    f"|(?<={_JOINING})[\u200c\u200d](?={_JOINING})"
    f"|(?:(?<={_EMOJI})|(?<={_EMOJI}\ufe0f))\u200d(?={_EMOJI})"
    "|\U0001f3f4\U000e0067\U000e0062"  # the flags of England, Scotland and Wales
    "(\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074"
    "|\U000e0077\U000e006c\U000e0073)\U000e007f"
    "|[\U0001f300-\U0001faff]"  # emoji that are newer than this Python
)
_SPACES = "\xa0\u202f\u205f" + "".join(map(chr, range(0x2000, 0x200B)))


def detect_encoding(data: bytes) -> str | None:
    """The likeliest of the usual codecs, or None if that is unclear. A first call takes 0.1 s."""
    import chardet

    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data), compat_names=False
    )
    codec = found["encoding"]
    if codec and found["confidence"] < _LEAST_CONFIDENCE:
        # A word or two fits several code pages: `año` could as well be `ańo`.
        return codec if data.decode(codec, "replace") == data.decode("cp1252", "replace") else None
    return codec


def printable(text: str, *, keep: str = "") -> str:
    """Spell out whatever could deceive a reader or act on a terminal, except what is in `keep`."""
    if text.isprintable():
        return text
    if text.translate(dict.fromkeys(map(ord, keep))).isprintable():
        return text
    fit = {at for each in re.finditer(_AS_WRITTEN, text) for at in range(*each.span())}
    return "".join(
        c if c.isprintable() or c in keep or at in fit else ascii(c)[1:-1]
        for at, c in enumerate(text)
    )


def legible(text: str, *, keep: str = "") -> str:
    """`printable`, for text that is there to be read: its no-break and thin spaces stay."""
    return printable(text, keep=keep + _SPACES)


def notice(message: str) -> None:
    """Warn through the logger `onetake`, and on stderr unless logging has dealt with it.

    A closed stderr must not fail the work itself.
    """
    message = printable(message, keep="\n\t")
    with contextlib.suppress(OSError, ValueError, AttributeError):
        # A program that has not imported logging has not configured it, and is spared the import.
        if "logging" not in sys.modules or not _log(message):
            sys.stderr.write(f"onetake: {message}\n")
            sys.stderr.flush()


def _log(message: str) -> bool:
    """Log a warning. True if the program silenced it, redirected it or showed it on the console."""
    import logging

    root, level = logging.root, logging.WARNING
    if "onetake" in root.manager.loggerDict:
        logger = logging.getLogger("onetake")
    else:  # left unregistered, or a later dictConfig would disable it unasked
        logger = logging.Logger("onetake")
        logger.parent = root
    record = logger.makeRecord(logger.name, level, __file__, 0, message, (), None)
    # The root logger's level is not inherited: raising it is no request to hide notices.
    silenced = logger.disabled or logger.level > level or root.manager.disable >= level
    if silenced or not logger.filter(record):
        return True
    if logger.hasHandlers():
        logger.callHandlers(record)
    consoles = (sys.stderr, sys.stdout, sys.__stderr__, sys.__stdout__)
    return bool(logger.handlers) or any(
        getattr(handler, "stream", handler) in consoles or hasattr(handler, "console")  # Rich's
        for handler in root.handlers
        if logger.propagate and handler.level <= level
    )


def counted(count: int, noun: str) -> str:
    """`1 item`, `2,000 items`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], *, most: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    every = list(names)
    shown = ", ".join(quoted(shortened(name)) for name in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def quoted(name: object) -> str:
    """As `repr`, but the spaces and joiners that belong to the writing stay."""
    as_written = isinstance(name, str) and not name.isprintable() and printable(name) == name
    return f"'{name}'" if as_written else repr(name)


def shortened(text: str, width: int = 80) -> str:
    """`text`, cut to `width` characters."""
    return text if len(text) <= width else text[: width - 3] + "..."


def slug(text: str) -> str:
    """A short hint of `text` for a file name. It is not unique: join it to something that is."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:32] or "x"
