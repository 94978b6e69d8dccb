"""A result or an item's row as a person reads it: labelled values, and chats as their turns."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Kind = Literal["text", "thinking", "call", "result", "data"]

_ROLES = ("system", "developer", "user", "assistant", "tool")
_SAID = ("reasoning_content", "reasoning", "content", "refusal", "tool_calls", "function_call")
_IDS = ("tool_call_id", "tool_use_id", "call_id", "id")
_PLUMBING = ("type", "index", "signature", "cache_control", *_IDS)
_ENCODED = re.compile(r"[A-Za-z0-9+/]{1000,}=*")
_LONGEST_WORDS = 80  # characters of a text that still reads well inside JSON


class Part(NamedTuple):
    """`title` is the name of the tool that was called, or that answered."""

    kind: Kind
    title: str
    text: str


class Turn(NamedTuple):
    role: str
    parts: list[Part]


Field = tuple[str, str | float | list[Turn]]


def fields_of(label: str, value: Any) -> Iterator[Field]:
    """Each value in `value` under its path. A list is JSON, unless it holds turns or prose."""
    if isinstance(value, list) and any(map(_is_message, value)):
        tools: dict[str, str] = {}
        yield label, [_turn(each, tools) for each in value]
    elif _is_message(value) and value["role"] in _ROLES:
        said = {key: inner for key, inner in value.items() if key in ("role", *_SAID)}
        yield label, [_turn(said, {})]
        for key in (key for key in value if key not in said):
            yield from fields_of(f"{label}.{key}", value[key])
    elif value and (isinstance(value, dict) or (isinstance(value, list) and _has_prose(value))):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields_of(f"{label}.{key}", inner)
    elif type(value) in (int, float) and abs(value) < 1e14:  # a larger one may be an id
        yield label, value
    else:
        yield label, _text(value) or '""'


def _is_message(value: Any) -> bool:
    has_role = isinstance(value, dict) and isinstance(value.get("role"), str)
    return has_role and any(key in value for key in _SAID)


def _has_prose(value: Any) -> bool:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return _is_message(value) or any(map(_has_prose, inner))
    return isinstance(value, str) and ("\n" in value or len(value) > _LONGEST_WORDS)


def _turn(message: Any, tools: dict[str, str]) -> Turn:
    """`tools` gathers the name of each call by its id, which is all that a result may give."""
    if not _is_message(message):  # OpenAI's Responses have calls and results between the messages
        parts = list(_parts(message, tools))
        return Turn("assistant" if parts and parts[0].kind in ("call", "thinking") else "", parts)
    rest, parts = dict(message), []
    rest.pop("source", None)  # Inspect's note of who added the message
    if (role := rest.pop("role")) in ("tool", "function"):
        return Turn(role, list(_parts(rest | {"type": "tool_result"}, tools)))
    for key in _SAID:
        found = _parts(rest.pop(key, None), tools, is_call=key.endswith(("call", "calls")))
        parts += (p._replace(kind="thinking") if key.startswith("reason") else p for p in found)
    return Turn(role, [*parts, *_rest(rest)])


def _parts(content: Any, tools: dict[str, str], *, is_call: bool = False) -> Iterator[Part]:
    if isinstance(content, list):
        for each in content:
            yield from _parts(each, tools, is_call=is_call)
        return
    if not isinstance(content, dict):
        yield from [] if content in (None, "") else [Part("text", "", _text(content))]
        return
    rest, kind = dict(content), str(content.get("type"))

    def take(*keys: str) -> Any:
        return next((rest.pop(key) for key in keys if rest.get(key) is not None), "")

    if is_call or kind.endswith(("tool_use", "_call")):
        rest |= rest.pop("function") if isinstance(rest.get("function"), dict) else {}
        tools[_text(take(*_IDS))] = name = _text(take("name", "function"))
        yield Part("call", name, _arguments(take("arguments", "input", "args")))
    elif kind.endswith(("tool_result", "_call_output")):
        name = _text(take("name", "function")) or tools.get(_text(take(*_IDS)), "")
        texts = (part.text for part in _parts(take("content", "output"), tools))
        yield Part("result", name, "\n".join(texts))
    elif kind in ("thinking", "reasoning") and isinstance(rest.get(kind), str):
        yield Part("thinking", "", take(kind))
    elif isinstance(rest.get("text"), str):
        yield Part("text", "", take("text"))
    else:
        yield Part("data", "", _data(content))
        return
    yield from _rest(rest)


def _rest(fields: dict[str, Any]) -> list[Part]:
    """What no known shape accounts for, such as a tool's error, is not lost."""
    told = {key: value for key, value in fields.items() if value and key not in _PLUMBING}
    return [Part("data", "", _data(told))] if told else []


def _arguments(given: Any) -> str:
    """A line for each, so that code among them keeps its own lines."""
    try:
        named = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        named = None
    if not isinstance(named, dict):
        return _text(given)
    texts = ((name, _text(value)) for name, value in named.items())
    return "\n".join(name + (":\n" if "\n" in text else ": ") + text for name, text in texts)


def _data(value: Any) -> str:
    """An image's or a sound's base64 is not for reading."""
    return _ENCODED.sub(lambda run: f"({len(run[0]):,} characters of data)", _text(value))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
