"""JSON text of any length, read one value at a time."""

import contextlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import over_limit, too_large

MOST_KEYS = 50  # the shape of an object is judged by so many of its members

_NOT_BLANK = re.compile(r"[^ \t\n]")
_MARGIN = 16  # a number or a word that ends this close to the buffer's end may be cut short


class _RepeatedKey(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


def _float(text: str) -> object:
    number = float(text)
    return number if math.isfinite(number) else text


_STRICT = json.JSONDecoder(object_pairs_hook=_object, parse_constant=str, parse_float=_float)
_LENIENT = json.JSONDecoder()


class Scanner:
    """A position in a JSON text. It holds little more than the value being read."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self.name = name
        self._blocks = blocks
        self._text = ""
        self._at = 0
        self._line = 1
        self._counted_to = 0

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted_to, self._at)
        self._counted_to = self._at
        return self._line

    def peek(self) -> str:
        """Move to the next character that is not blank and return it; "" at the end."""
        while not (found := _NOT_BLANK.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        """Read the next value, as plain JSON within the limits of a row."""
        self.peek()
        decoded = self._decode(_STRICT)
        if decoded is None or over_limit(text := self._text[self._at : decoded[1]]):
            raise too_large(
                f"{self.name} line {self.line}",
                "If it holds the rows, name it with --items-at (for import, --at).",
            )
        value, end = decoded
        if len(text) > jsontext.MAX_DEPTH < text.count("[") + text.count("{"):
            jsontext.plain(value, f"{self.name} line {self.line}")
        self._at = end
        return value

    def preview(self) -> tuple[Any, bool]:
        """The next value (None if too large for a row) and whether more follows, without moving."""
        self.peek()
        value, end = self._decode(_LENIENT) or (None, 0)
        length = end - self._at
        while value is not None and not _NOT_BLANK.search(self._text, self._at + length):
            if not self._read_more():
                return value, False
        return value, value is not None

    def start(self, depth: int) -> tuple[Any, bool]:
        """The next value and True; or False, after as much of its start as can be read."""
        with contextlib.suppress(InputError):
            return self.value(), True
        opener, members = self.peek(), {}
        if not depth or opener not in ("[", "{"):
            return None, False
        with contextlib.suppress(InputError):
            for index, key in enumerate(islice(self.members(), MOST_KEYS)):
                members[index if key is None else key], is_whole = self.start(depth - 1)
                if not is_whole:
                    break
        return (members if opener == "{" else [*members.values()]), False

    def members(self) -> Iterator[str | None]:
        """Step through an array or an object, giving each key. The caller reads each value."""
        closer = "]" if self._take("[{") == "[" else "}"
        if self.peek() == closer:
            self._take(closer)
            return
        while True:
            key = None
            if closer == "}":
                if self.peek() != '"':
                    raise self.invalid("Expecting a name in double quotes")
                key = self.value()
                self._take(":")
            yield key
            if self._take("," + closer) == closer:
                return

    def skip(self, depth: int = 0) -> None:
        """Pass over the next value, however large."""
        if decoded := self.peek() and self._decode(_LENIENT):
            self._at = decoded[1]
        elif self.peek() in ("[", "{") and depth < jsontext.MAX_DEPTH:
            for _ in self.members():
                self.skip(depth + 1)
        else:
            self.value()

    def invalid(self, problem: str, at: int | None = None) -> InputError:
        """The refusal of the text at `at`, naming the usual causes."""
        at = self._at if at is None else at
        start = self.line
        line = start + self._text.count("\n", self._at, at)
        rest = self._text[at : at + 40].lstrip()
        if rest.startswith(("//", "/*", "#")):
            problem = "JSON has no comments"
        elif rest.startswith("```"):
            problem = "remove the Markdown code fence"
        elif rest.startswith(("'", "True", "False", "None")):
            problem = "this is how Python prints values; write them with json.dumps"
        elif not rest:
            problem = "it ends too soon, so it may have been cut off"
        elif rest[0] in "]}," and problem.startswith(("Expecting", "Illegal trailing")):
            problem += "; look for a stray comma"
        within = f", in the value that starts on line {start}" if line != start else ""
        near = f" near {rest.splitlines()[0]!r}" if rest else ""
        return InputError(f"{self.name} line {line} is not valid JSON{near}{within}: {problem}.")

    def _take(self, allowed: str) -> str:
        character = self.peek()
        if not character or character not in allowed:
            raise self.invalid("Expecting " + " or ".join(map(repr, allowed)))
        self._at += 1
        return character

    def _decode(self, decoder: json.JSONDecoder) -> tuple[Any, int] | None:
        """The value here and where it ends, or None if it is too large for a row."""
        while True:
            try:
                value, end = decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos + _MARGIN > len(self._text) or error.msg.startswith("Unterminated")
                if cut and len(self._text) - self._at > jsontext.MAX_BYTES:
                    return None
                if not cut or not self._read_more():
                    raise self.invalid(error.msg.removesuffix(" at"), error.pos) from None
            except (ValueError, RecursionError) as error:
                raise InputError(f"{self.name} line {self.line} {_explain(error)}") from None
            else:
                length = end - self._at
                if end + _MARGIN <= len(self._text) or not self._read_more():
                    return value, self._at + length

    def _read_more(self) -> bool:
        """Double the unread text, so that a long value is parsed only a few times over."""
        wanted, blocks = min(len(self._text) - self._at, jsontext.MAX_BYTES // 2), []
        for block in self._blocks:
            blocks.append(block)
            wanted -= len(block)
            if wanted <= 0:
                break
        if blocks:
            self._line = self.line
            self._text = "".join([self._text[self._at :], *blocks])
            self._at = self._counted_to = 0
        return bool(blocks)


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"is nested deeper than the limit of {jsontext.MAX_DEPTH} levels."
    if isinstance(error, _RepeatedKey):
        return f"has the key {error.args[0]!r} twice in one object. Remove one."
    return "holds a number with thousands of digits. Write it as text."
