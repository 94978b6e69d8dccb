"""The one rule for hiding credentials, which is applied to all that is stored.

Both mistakes are permanent. A credential that is stored ends up in git, while a masked answer is
judged wrong and a masked setting can change unseen. So three things are hidden, and no more: the
keys that this process was given, providers' keys at their real length, and the value under a
credential's name. The less certain the name, the more its value must look like a key.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial

TYPE_CHECKING = False  # importing typing would slow a claim down
if TYPE_CHECKING:
    from typing import Any

MASK = "***"

# What a value must be if it is to be hidden: anything, more than a word, or drawn at random.
_ANY, _OPAQUE, _RANDOM, _NEVER = range(4)

_CREDENTIAL = (
    r"(api|access|auth|bearer|private|refresh|secret|subscription"
    r"|anthropic|aws|azure|github|hf|openai) ?(key|token)s?"
    r"|.(pass(word|wd|phrase)|secret)|authorization"
)
# How a name ends, and what its value must be in settings and in data. The first match decides.
_NAMES = (
    (rf"({_CREDENTIAL})$", _ANY, _OPAQUE),
    (r"^pass(word|wd|phrase)$", _ANY, _RANDOM),
    (r"\b(answer|cache|idempotency|page|public|sample) (key|token)s?$", _NEVER, _NEVER),
    (r"(^token|\b(auth|bearer|cookie|credentials?|pass|pwd|secrets?))$", _OPAQUE, _RANDOM),
    (rf"\btoken$|({_CREDENTIAL}) (?!(id|hash|digest|name|file|path|url)$)\w+$", _RANDOM, _RANDOM),
    (r"\b(keys?|tokens|pat|sas)$", _RANDOM, _NEVER),
)
# One of these is in every such name.
_STEMS = (
    "key",
    "token",
    "secret",
    "pass",
    "auth",
    "bearer",
    "cookie",
    "credential",
    "pwd",
    "pat",
    "sas",
)
# A puzzle may ask for these, so in an answer they count only beside other fields or in a URL.
_MAY_BE_THE_ANSWER = r"(?i)-*(pass(word|wd|phrase)?|pwd|secret(_?key)?|token)"
_KEY_FORMS = (
    ("sk-", r"(?:proj|svcacct|admin|or-v1|ant-[a-z]+\d\d)-[\w-]{32,}|[^\W_]{32,}"),
    *((prefix, r"[^\W_]{34,}") for prefix in ("hf_", "ghp_", "gho_", "ghs_", "ghu_", "r8_")),
    *((prefix, r"[^\W_]{48,}") for prefix in ("gsk_", "pplx-", "xai-")),
    ("github_pat_", r"\w{70,}"),
    ("AIza", r"[\w-]{35}(?![\w-])"),
    ("AKIA", r"[A-Z\d]{16}(?<!EXAMPLE)\b"),
    ("xox", r"[abp]-\d{8,}-[\w-]{24,}"),
)
# A key may follow an escape, such as `\n` or `%20`, but not a word, as in `task-`.
_KEY = "(?a)" + "|".join(
    rf"{prefix}(?:(?<![^\W_]{prefix})|(?<=\\[nrt]{prefix})|(?<=%\w\w{prefix}))(?:{rest})"
    for prefix, rest in _KEY_FORMS
)
# Data in which none of these stands, in lower case, needs no closer look. Nor do counts and flags,
# which a table holds as text.
_NO_COUNT_OR_FLAG = r'(?!\w{0,30}": ?(?:[\d.]{1,9}[,}]|true|false|"(?:[\d.]{0,9}|true|false)"))'
_HINTS = {  # each word, and what must follow it
    **dict.fromkeys(("key", "token", "secret", "pass"), _NO_COUNT_OR_FLAG),
    "auth": f"(?!or(?!iz)){_NO_COUNT_OR_FLAG}",
    **dict.fromkeys(("pwd", "cookie", "credential", "bearer"), ""),
    "://": r"[^/\s]*@",
    **{prefix.lower(): f"(?ai:{rest})" for prefix, rest in _KEY_FORMS},
}
_LOGIN = r"(://(?:[^/:@\s]*+:|(?=[\w-]++@)))([^/\s\"]+)(?=@)"
_HEADER = (
    r"(?i)(\b(?:authorization|cookie|x-[\w-]{0,30}(?:key|token)|api-key):[ \t]*+)([^\r\n\"']+)"
)
_SCHEME = r"(?:(?i:basic|bearer|token) )?"
# `name=`, `"name":` and `--name ` announce a value. So may `name:`, `name = ` and prose.
_NAME = (
    r"""(?<![\w.-])(?:([\w.-]++)(?:=|(\\*+["'])\s*+:\s*+|(\\*+["']?\]?[ \t]*+[:=][ \t]*+))"""
    r"|(--?[\w.-]++|(?i:bearer|api key(?: provided| is)?:?))\s++(?!--))"
)
_TOKEN = rf"""(?a)(?:b?\\*+["'])?{_SCHEME}(?P<value>(?:\.?[\w~+/%-]++)++=*+)(?![(\[])"""
# A setting ends where the next begins, as in `api_key=k,temperature=0`, or the JSON around it.
_SETTING = r"""(?P<value>"[^"]*"|'[^']*'|(?:(?![,;][\w.-]{1,80}=|,\s|[\s&]|\\?["'][,}\]]).)++)"""
_JSON_SETTING = r"""(\\?["'])(?P<value>[^"']+?)\1"""
_CUT = r"(?a)(?<![\w+/-])[\w+/-]{10,}+(?=\.\.\.)|(?<=\.\.\.)[\w+/-]{10,}+=*"

_MOST_FOUND = 100  # in one value, which is searched once more for each

_given: set[str] = set()  # the keys in this process's variables, configs and commands
_variables: dict[Any, Any] = {}  # the environment, when it was last read


def mask_data(value: Any, item: Callable[[], str] = str, *, is_answer: bool = False) -> Any:
    """Plain JSON, such as a result or a reason, without its credentials.

    `item` gives the item's own text, if that is needed. What stands there is data, and is left.
    """
    if not quick_test()(json.dumps(value)):
        return value
    return _Masker(is_data=True, item=cache(item), is_answer=is_answer).mask(value)


def quick_test() -> Callable[[str], bool]:
    """A test of JSON text, which is false only if `mask_data` would change nothing in it."""
    signs = [json.dumps(key)[1:-1] for key in _given_keys()]
    signs += ["..."] if signs else []
    return lambda text: _has_hint(text) or any(map(text.__contains__, signs))


def mask_config(value: Any) -> Any:
    """Settings without their credentials, which are from then on hidden wherever they stand."""
    masker = _Masker(is_data=False)
    masked = masker.mask(value)
    _remember(masker.found)
    return masked


def mask_command(argv: Sequence[str]) -> list[str]:
    """A command, fit to store or print."""
    return list(mask_config(list(argv)))


def mask_text(text: str) -> str:
    """A message that may quote a setting, such as a URL."""
    return str(_Masker(is_data=False).mask(text))


def is_secret(name: str) -> bool:
    """Whether a setting of this name may hold a credential."""
    return _needed(name, is_data=False) < _NEVER


def stands_for(stored: Any, given: Any) -> bool:
    """Whether two values differ only where `stored` is masked.

    What is masked depends on the release, and on the keys that the process knew.
    """
    if isinstance(stored, dict) and isinstance(given, dict):
        return stored.keys() == given.keys() and all(stands_for(stored[k], given[k]) for k in given)
    if isinstance(stored, list) and isinstance(given, list):
        return len(stored) == len(given) and all(map(stands_for, stored, given))
    if stored == MASK:
        return given is not None and not isinstance(given, bool | dict | list)
    if stored == given or not (isinstance(stored, str) and isinstance(given, str)):
        return json.dumps(stored) == json.dumps(given)
    if MASK not in stored:
        return False
    # A mask stands for one value, and never for a further setting or argument.
    one = r"""(?:"[^"]*"|'[^']*'|(?:(?![,;&][\w.-]+=|\s-|\n|(?<=\*\*\*)\s).)*?)"""
    pieces = re.split(r"(?<![\w*\n])\*\*\*(?![\w*])", f"{stored}\0")  # but not at Markdown's
    first, *rest = map(re.escape, pieces)
    pattern = first + "".join(f"(?>{one}{piece})" for piece in rest)
    return re.fullmatch(pattern, f"{given}\0") is not None


class _Masker:
    """Masks one value. A key that shows itself in one place is hidden in all the others."""

    def __init__(
        self, *, is_data: bool, item: Callable[[], str] = str, is_answer: bool = False
    ) -> None:
        self._is_data, self._is_answer = is_data, is_answer
        self._is_in_item = cache(lambda text: text in item())
        self.found: set[str] = set()

    def mask(self, value: Any) -> Any:
        named = self._by_name(self._by_value(value, _given_keys()), _NEVER)
        return self._by_value(named, self.found)

    def _by_value(self, value: Any, keys: set[str]) -> Any:
        longest_first = sorted(keys, key=len, reverse=True)
        return _in_each_text(partial(self._without, longest_first), value) if keys else value

    def _without(self, keys: list[str], text: str) -> str:
        """These keys go, and so does what is left of one where a long text was cut short."""
        for key in keys:
            if key in text and not self._is_in_item(key):
                text = text.replace(key, MASK)

        def hide_part(part: re.Match[str]) -> str:
            is_part = any(key.startswith(part[0]) or key.endswith(part[0]) for key in keys)
            return self._hidden(part[0]) if is_part and _is_key(part[0]) else part[0]

        return re.sub(_CUT, hide_part, text) if "..." in text else text

    def _by_name(self, value: Any, needed: int) -> Any:
        if isinstance(value, dict):
            return {
                key: self._by_name(each, self._needed_in(value, key, needed))
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [
                self._in_list(before, each, needed, is_pair=len(value) == 2)
                for before, each in zip([None, *value], value, strict=False)
            ]
        if isinstance(value, str):
            return self._hidden(value) if _qualifies(value, needed) else self._in_text(value)
        return MASK if needed == _ANY and type(value) in (int, float) else value

    def _needed_in(self, fields: dict[str, Any], key: str, outer: int) -> int:
        name = fields.get("name", key) if key == "value" else key
        needed = _needed(name, self._is_data) if isinstance(name, str) else _NEVER
        if len(fields) == 1 and self._may_be_the_answer(key):
            needed = _NEVER
        if key == "password" and not fields.keys().isdisjoint(("host", "user", "username")):
            needed = min(needed, _OPAQUE)  # a login, and no puzzle's answer
        if isinstance(fields[key], dict) and not key.endswith(("s", "S")):
            return outer  # only a plural speaks of all that is in it, as `api_keys` does
        return min(needed, outer)

    def _may_be_the_answer(self, name: str) -> bool:
        return self._is_answer and bool(_compiled(_MAY_BE_THE_ANSWER).fullmatch(name))

    def _in_list(self, before: Any, value: Any, needed: int, *, is_pair: bool) -> Any:
        """It may be a command's word, or the value in a pair that is a header."""
        if not isinstance(value, str):
            return self._by_name(value, needed)
        if before in ("-u", "--user") and (login := re.fullmatch(r"([\w.@-]*:)(\w\S*)", value)):
            return value if login[2].isdigit() else login[1] + self._password(login[2])
        if isinstance(before, str) and _compiled(r"[\w.-]+").fullmatch(before):
            if before.startswith("-") and not value.startswith("--"):
                needed = min(needed, _needed(before, self._is_data))
            elif is_pair:
                needed = min(needed, max(_OPAQUE, _needed(before, self._is_data)))
        setting = not self._is_data and re.fullmatch(r"([\w.-]+)=([^=]+=*)", value)
        if setting and _needed(setting[1], is_data=False) == _ANY:
            return f"{setting[1]}={self._hidden(setting[2])}"
        return self._by_name(value, needed)

    def _in_text(self, text: str) -> str:
        if self._is_data and not _has_hint(text):
            return text
        # Each pattern is compiled only if it could match, since a claim must start fast.
        if any(prefix in text for prefix, _ in _KEY_FORMS):
            text = re.sub(_KEY, lambda key: self._hidden(key[0]), text)
        if "://" in text:
            text = re.sub(_LOGIN, lambda url: url[1] + self._password(url[2], url[1]), text)
        if not _may_name_one(text):
            return text
        if not self._is_data:
            text = re.sub(_HEADER, self._header, text)
        pieces: list[str] = []
        copied = 0
        for name in re.finditer(_NAME, text):
            needed = _needed(name[1] or name[4], self._is_data)
            in_a_url = text[name.start() - 1 : name.start()] in ("?", "&")
            is_answer = not in_a_url and self._may_be_the_answer(name[1] or name[4])
            if needed == _NEVER or name.start() < copied or is_answer:
                continue
            if self._is_data or name[3] or (name[4] and name[4][0] != "-"):  # code, or prose
                needed = max(needed, _RANDOM if self._is_data else _OPAQUE)
            form = _TOKEN if needed > _ANY else _JSON_SETTING if name[2] else _SETTING
            found = _compiled(form).match(text, name.end())
            if found and _qualifies(found["value"], needed) and found[0].rstrip(").") != name[1]:
                pieces += text[copied : found.start("value")], self._hidden(found["value"])
                copied = found.end("value")
        return "".join(pieces) + text[copied:]

    def _header(self, header: re.Match[str]) -> str:
        is_prose = not any(_is_key(word, 6) or word == MASK for word in header[2].split())
        return header[0] if is_prose else header[1] + self._hidden(header[2])

    def _password(self, text: str, before: str = ":") -> str:
        """What stands before a URL's `@`. In data it is as likely to be `pass` or `{password}`."""
        needed = _RANDOM if before == "://" else _OPAQUE if self._is_data else _ANY
        is_template = self._is_data and text.startswith(("{", "$"))
        return self._hidden(text) if _qualifies(text, needed) and not is_template else text

    def _hidden(self, text: str) -> str:
        keys = _keys_in(text)
        if self._is_in_item(text) or (keys and any(map(self._is_in_item, keys))):
            return text
        if len(self.found) < _MOST_FOUND:
            self.found.update(keys[:_MOST_FOUND])
        return MASK


_compiled = cache(re.compile)  # on first use, since a claim's import must be quick


def _has_hint(text: str) -> bool:
    text = text.lower()
    for word in filter(text.__contains__, _HINTS):
        if _compiled(word + _HINTS[word]).search(text):
            return True
    return False


@lru_cache(maxsize=4096)
def _needed(name: str, is_data: bool) -> int:
    """What the value under this name must be, to be taken for a credential."""
    if not _may_name_one(name[-80:]):
        return _NEVER
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[-80:]).lower()
    words = " ".join(re.findall(r"[a-z]+", spaced))
    for ending, in_settings, in_data in _NAMES:
        if re.search(ending, words):
            return in_data if is_data else in_settings
    return _NEVER


def _may_name_one(text: str) -> bool:
    return any(map(text.lower().replace("path", " ").__contains__, _STEMS))  # PATH is no PAT


def _qualifies(value: str, needed: int) -> bool:
    if needed in (_ANY, _NEVER):
        return needed == _ANY and value.strip("\"'") not in ("", "None", "null", "true", "false")
    is_word = re.fullmatch(rf"{_SCHEME}([!-~]+)", value)
    if needed == _OPAQUE:
        return _is_key(is_word[1], 6) if is_word else _is_random(value)
    return bool(is_word) and _is_random(value) and not re.search(r"\.[a-z]{2,7}$", value)


def _is_key(text: str, least: int = 12) -> bool:
    """Whether it may be a key, as `password123`, `not-needed` and `$A_NAME` may not."""
    if re.search(r"\d", text) and re.search(r"[A-Za-z]", text):
        return len(text) >= least or _is_random(text)
    return len(text) >= 16 and not re.search("[A-Z]_", text)


def _is_random(text: str) -> bool:
    """Whether it holds a stretch that is no word, name or number."""
    signs = r"\d[A-Za-z]++\d|[\da-f]{12}|(?:[a-z][A-Z]{1,3}[a-z]?){3}|\w{23}\d|\d\w{23}"
    runs = (run[0] for run in re.finditer(r"[A-Za-z\d]{10,}", text))
    return any(re.search(signs, run) and not run.isdigit() for run in runs) or bool(
        re.search(r"[\da-f]{8}(-[\da-f]{4}){3}-", text)
    )


def _keys_in(value: str) -> list[str]:
    """The keys in a credential's value, which may have quotes or `Bearer`, or be a list."""
    return [part for part in {value, *re.split(r"""[\s,"']+""", value)} if _is_key(part)]


def _remember(keys: Iterable[str]) -> None:
    for key in keys:
        in_a_url = re.sub(r"[^\w.~-]", lambda sign: f"%{ord(sign[0]):02X}", key)
        _given.update((key, in_a_url))


def _given_keys() -> set[str]:
    """The environment is looked at each time, since a program may load its keys late."""
    if (variables := getattr(os.environ, "_data", os.environ)) != _variables:  # spares decoding
        seen = dict(variables)
        _remember(_keys_of_variables(os.environ.copy().items()))
        _variables.clear()
        _variables.update(seen)
    return _given.copy()


def _keys_of_variables(variables: Iterable[tuple[str, str]]) -> Iterable[str]:
    for name, value in variables:
        # The name is judged last: compiling `_NAMES` would slow every claim's start.
        if name != "PWD" and _may_name_one(name) and not os.path.exists(value):
            for key in _keys_in(value):
                if _qualifies(key, max(_OPAQUE, _needed(name, is_data=False))):
                    yield key
        url = re.match(rf"[\w+]++{_LOGIN}", value) if "@" in value else None
        if url and url[1] != "://" and _is_key(url[2]):
            yield url[2]


def _in_each_text(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, list):
        return [_in_each_text(change, each) for each in value]
    if not isinstance(value, dict):
        return change(value) if isinstance(value, str) else value
    fields: dict[str, Any] = {}
    for key, each in value.items():
        name = change(key)
        fields[f"{name}{len(fields)}" if name in fields else name] = _in_each_text(change, each)
    return fields
