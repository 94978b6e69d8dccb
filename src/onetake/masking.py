"""The one rule for hiding credentials, in configs, command lines and messages.

Both mistakes are permanent: a credential that is stored ends up in git, and a setting that is
masked can change unseen. So `api_key` is masked, `eos_token` is not, and where the name does not
tell, the value does.
"""

import re
from collections.abc import Sequence

MASK = "***"

_CREDENTIALS = (
    r"\w*(password|passwd|passphrase|secret|apikey|apitoken|accesskey|accesstoken|authtoken)s?"
    r"|authorization|bearer|cookie|credentials?"
)
# The word before `key` or `token`.
_OF_A_CREDENTIAL = (
    "access|account|admin|anthropic|api|app|auth|aws|azure|bearer|bot|client|deploy|encryption|gh"
    "|github|gitlab|google|hf|hub|huggingface|licen[cs]e|master|oauth|openai|private|refresh|sas"
    "|secret|security|service|session|signing|ssh|subscription|wandb"
)
_OF_A_SETTING = (
    "answer|begin|bos|cache|choices?|cls|column|completion|context|data|dataset|doc|end|eod|eos"
    "|eot|field|first|gold|group|image|index|input|item|label|last|mask|max|metric|min|new|next"
    "|num|output|pad|padding|per|prefix|primary|prompt|query|question|reference|response|result"
    "|reward|score|sep|separator|sort|special|split|start|stop|suffix|target|task|text|think|unk"
    "|false|model|negative|no|object|partition|positive|rubric|true|yes"
)
# After a credential's name these say something about it, as in `api_key_file`. `_prod` does not.
_ABOUT_IT = (
    "count|dir|env|expiry|field|file|header|id|length|limit|mode|name|path|policy|prompt|source"
    "|ttl|type|uri|url|var|word"
)
_MAYBE = ("key", "token", "keys", "tokens", "auth", "pass", "pwd", "pat", "sas")
# Values that no credential looks like: a number, `<|end|>`, `[PAD]`, a word, a file's name.
_PLAIN = r"\W*|.{1,3}|[\d.]{1,9}|[<\[].*[>\]]|\W?[A-Z]?[a-z_.]{1,20}\W?|[\w./-]+\.[a-z]{2,7}|/.*"
_HINT = r"(?i)key|token|secret|pass|pwd|pat|sas|auth|bearer|cookie|credential"

# Credentials that show by their form, whatever they are called.
_BY_FORM = (
    r"(?P<before>://[^/:@\s]*:)[^/\s]*(?=@)",
    r"(?P<before>https?://)(?=[a-zA-Z_-]{0,99}\d)[\w-]{12,}(?=@)",
    r"(?P<before>(?i:api_key|password|_token):[ \t]++)(?=[a-zA-Z_-]{0,99}\d)[\w.~+/=-]{7,}",
    r"(?P<before>(?i:\b(?:authorization|cookie|x-[\w-]{0,30}(?:key|token)|api-key)):[ \t]*+)"
    r"[^\r\n\"']+",
    r"(?P<before>\bBearer )(?=[a-zA-Z]*[\d._-]\w)[\w.~+/=-]{8,}",
    r"(?P<before>(?<![\w-]))(?:sk-(?=[\w-]{0,200}[A-Z\d]{2})[\w-]{20,}|(?:hf|gh[pousr]|gsk)_[A-Za-z\d]{30,}"
    r"|github_pat_\w{30,}|AKIA[A-Z\d]{16}|AIza[\w-]{35}|xox[abps]-[\w-]{10,})",
)
_NAME = r"""(?<![\w.-])(?:([\w.-]++)(?:=|(\\?["'])\s*+:\s*+)|(--?[\w.-]++)\s++(?!--))"""
# It ends where the next setting begins, as in `api_key=k,temperature=0`, or the JSON around it.
_VALUE = r""""[^"]*"|'[^']*'|(?:(?![,;][\w.-]{1,80}=|,\s|[\s&]|\\?["'][,}\]]).)+"""
_JSON_VALUE = r"""(\\?["'])[^"']*?\1|[^\s,{}\[\]]+"""

_SHORTEST_KNOWN = 8
_MOST_KNOWN = 1000
_known: set[str] = set()  # the credentials that this process has masked by their names


def is_secret(name: str, value: str | None = None) -> bool:
    """Whether a flag or a setting holds a credential. With no `value`, doubt says that it does."""
    words = ["", "", *re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())]
    before, last = words[-2:]
    if re.fullmatch(_CREDENTIALS, last):
        return True
    if last not in _MAYBE:
        qualified = len(words) > 3 and not re.fullmatch(_ABOUT_IT, last)
        return qualified and _names_a_credential(words[:-1]) and not _is_plain(value)
    if re.fullmatch(_OF_A_SETTING, before):
        return False
    if _names_a_credential(words) or (before, last) == ("", "token"):
        return value is None or not re.fullmatch(r"\d{1,6}", value)
    return not _is_plain(value)


def mask_text(text: str) -> str:
    """Hide credentials in URLs, headers, JSON, `name=value` and `--flag value`."""
    if re.search(_HINT, text):
        text = _mask_named(text)
    if re.search(r"[:_-]|Bearer|AKIA|AIza", text) and len(text) > 7:
        for form in _BY_FORM:
            text = re.sub(form, rf"\g<before>{MASK}", text)
    return text


def mask_known(text: str) -> str:
    """Hide the credentials that were masked elsewhere, as an API's error may quote its key.

    Never for a config, whose masking must not depend on what came before.
    """
    for value in sorted(_known.copy(), key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def mask_command(argv: Sequence[str]) -> list[str]:
    """A command with its credentials hidden, fit to store or print."""
    masked = []
    for previous, word in zip(["", *argv], argv, strict=False):
        name, equals, value = word.partition("=")
        follows_flag = re.fullmatch(r"-[\w.-]+", previous) and not word.startswith("--")
        if follows_flag and is_secret(previous, word):
            masked.append(_hide(word))
        elif previous in ("-u", "--user") and (
            login := re.fullmatch(r"([\w.@-]*:)(?!\d+$)\w\S*", word)
        ):
            masked.append(login[1] + MASK)
        elif equals and re.fullmatch(r"[\w.-]+", name) and re.fullmatch(r"[^=]*=*", value):
            masked.append(f"{name}={_hide(value)}" if is_secret(name, value) else mask_text(word))
        else:
            masked.append(mask_text(word))
    return masked


def mask_json(value: object, name: str = "") -> object:
    """Plain JSON with its credentials hidden, at any depth. `name` is the key that holds it."""
    if value is None or isinstance(value, bool) or value == "":
        return value
    if isinstance(value, dict):
        # In `keys: {vendor: ...}` the outer name says it, and in `{name: ..., value: ...}` a value.
        outer = name if is_secret(name) and not name.lower().endswith(("token", "auth")) else ""
        label = {"value": value["name"]} if isinstance(value.get("name"), str) else {}
        return {
            key: mask_json(each, outer or str(label.get(key, key))) for key, each in value.items()
        }
    if isinstance(value, list):
        if is_secret(name):
            return [mask_json(each, name) for each in value]
        if (
            len(value) == 2
            and re.fullmatch(r"\w[\w-]*", str(value[0]))
            and is_secret(str(value[0]), "")
        ):
            return [value[0], mask_json(value[1], str(value[0]))]  # a header and its value
        words = mask_command([each if isinstance(each, str) else "" for each in value])
        pairs = zip(value, words, strict=True)
        return [word if isinstance(each, str) else mask_json(each) for each, word in pairs]
    if name and is_secret(name, str(value)):
        return _hide(str(value))
    return mask_text(value) if isinstance(value, str) else value


def masked_in_doubt(text: str) -> list[str]:
    """The names in a masked config's JSON that were masked for the look of their values."""
    names = re.findall(r"""(?<![\w.-])([\w.-]++)[\\"':,= ]{1,8}\*\*\*""", text)
    return sorted({name for name in names if is_secret(name) and not is_secret(name, "")})


def _names_a_credential(words: list[str]) -> bool:
    before, last = words[-2:]
    qualified = last.removesuffix("s") in ("key", "token") and re.fullmatch(
        _OF_A_CREDENTIAL, before
    )
    return bool(qualified or re.fullmatch(_CREDENTIALS, last))


def _is_plain(value: str | None) -> bool:
    return value is not None and re.fullmatch(_PLAIN, value, re.DOTALL) is not None


def _hide(value: str) -> str:
    if len(value) >= _SHORTEST_KNOWN and len(_known) < _MOST_KNOWN:
        _known.add(value)
    return MASK


def _mask_named(text: str) -> str:
    pieces, copied = [], 0
    for name in re.finditer(_NAME, text):
        label = name[1] or name[3]
        if name.start() < copied or not is_secret(label):
            continue
        value = re.compile(_JSON_VALUE if name[2] else _VALUE).match(text, name.end())
        bare = value[0].strip("\\\"'") if value else ""
        if value and bare not in ("null", "true", "false", "None") and is_secret(label, bare):
            quote = (name[2] and value[1]) or ""
            pieces += [text[copied : value.start()], quote, _hide(bare), quote]
            copied = value.end()
    return "".join(pieces) + text[copied:]
