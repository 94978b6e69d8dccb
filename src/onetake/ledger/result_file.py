"""Reading the file that a command knows as `ONETAKE_RESULT`."""

import locale
import os
import re
import stat
from pathlib import Path
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES, parse, storable
from onetake.text import detect_encoding

RESULT = "result.json"

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def left_result(folder: Path) -> Any:
    """The storable result in an attempt's folder, or None if there is none that can be read."""
    try:
        text = read_result(folder / RESULT)
        return parse_answer(text) if text else None
    except (InputError, OSError):
        return None


def read_result(path: str | Path) -> str:
    """The text of a result file, or "" if there is none."""
    if not (size := regular_size(path)):
        return ""
    if size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 16 MiB. Keep large data in another file.")
    with open(path, "rb") as file:
        return decode_output(file.read(size)).strip()


def parse_answer(text: str) -> Any:
    """JSON, or a number or a bool as any language prints it; or else the text itself."""
    if not text:
        return text
    if text[:6].lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        value = parse(text, "the result")
    except InputError:
        value = float(text) if len(text) < 400 and _NUMBER.fullmatch(text) else text
    return storable(value, "the result")


def decode_output(data: bytes) -> str:
    """What a command wrote, as text. A byte that makes no sense becomes U+FFFD."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        encoding, system = detect_encoding(data) or "cp1252", locale.getencoding()
    # Most programs write the system's encoding, so it is preferred wherever it shows. NULs with no
    # byte-order mark are more often binary output than UTF-16.
    in_system = not encoding.startswith("utf") and not data.decode(system, "ignore").isascii()
    if in_system or encoding in ("utf-16-le", "utf-16-be"):
        encoding = system
    return data.decode(encoding, "replace")


def regular_size(path: str | Path) -> int:
    """0 for anything but a regular file: opening a FIFO would hang."""
    try:
        facts = os.stat(path)
    except (OSError, ValueError):  # ValueError: a NUL in the path
        return 0
    return facts.st_size if stat.S_ISREG(facts.st_mode) else 0
