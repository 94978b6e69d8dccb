"""What an editor, a shell or a formatter has done to an export's file, where the bytes show it."""

import codecs
import json

_MARKS = {
    codecs.BOM_UTF8: "it starts with a byte-order mark",
    codecs.BOM_UTF16_LE: "it was saved as UTF-16",
    codecs.BOM_UTF16_BE: "it was saved as UTF-16",
}


def resaved(text: bytes) -> str | None:
    """How a file, or a line of one, was changed in saving it. None if nothing shows that."""
    for mark, how in _MARKS.items():
        if text.startswith(mark):
            return how
    if b"\0{\0" in b"\0" + text[:4]:
        return "it was saved as UTF-16"
    if b"\r" in text.rstrip(b"\r\n"):
        return "its lines end in CR alone"
    return None


def only_reformatted(text: bytes, expected: bytes) -> bool:
    """Whether both are the same JSON, but for encoding, spacing and the order of keys."""
    try:
        return len({json.dumps(json.loads(each), sort_keys=True) for each in (text, expected)}) == 1
    except (ValueError, RecursionError):
        return False
