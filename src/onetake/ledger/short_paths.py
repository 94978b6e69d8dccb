"""Taking this machine's absolute paths out of text that will be shared."""

import contextlib
import os
import re
import sys

_SLASH = r"[/\\]+"  # `repr` doubles a backslash
_START = r"(?:(?<=file://)|(?<![\w./\\~-]))"
_ABSOLUTE = rf"""{_START}((?:[A-Za-z]:)?[/\\]{{1,2}}[\w.-]+)((?:{_SLASH}[^\s/\\"':,;)\]]+){{2,}})"""
_SYSTEM = ("bin", "dev", "etc", "lib", "proc", "sbin", "sys", "usr")


def with_short_paths(text: str) -> str:
    """Paths start at the current folder, where Python imports from, or `~`. Others keep their end.

    What names no folder here, such as `/v1/chat/completions`, is left.
    """
    if "/" not in text and "\\" not in text:
        return text
    roots = dict.fromkeys(map(str, sys.path), "") | {os.path.expanduser("~"): "~"}
    with contextlib.suppress(OSError):
        roots[os.getcwd()] = ""
    for root in sorted(filter(os.path.isabs, roots), key=len, reverse=True):
        if os.path.dirname(root) != root:
            pattern = _START + _SLASH.join(map(re.escape, re.split(_SLASH, root.rstrip("/\\"))))
            pattern = pattern.replace(_SLASH, "/", 1) if root.startswith("/") else pattern
            if not roots[root]:
                text = re.sub(rf"{pattern}{_SLASH}(?=\S)", "", text)
            text = re.sub(rf"{pattern}(?![\w-]|\.\w)", roots[root] or ".", text)
    return re.sub(_ABSOLUTE, _end_of, text)


def _end_of(path: re.Match[str]) -> str:
    top, (*folders, name) = path[1], re.split(_SLASH, path[2])
    if top[1:] in _SYSTEM or not os.path.isdir(top):
        return path[0]
    return "/".join(["...", *folders[2:][-1:], name])  # the second is often the user's name
