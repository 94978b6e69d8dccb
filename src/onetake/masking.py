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
)
# Values that no credential looks like: a number, `<|end|>`, `[PAD]`; for a key, a field's name.
_PLAIN = {
    "token": r"\W*|.{1,3}|[\d.]{1,9}|[<\[].*[>\]]",
    "key": r"\W*|.{1,3}|[\d.]{1,9}|[a-z_.]{1,20}",
}
_HINT = r"(?i)key|token|secret|pass|authoriz|bearer|cookie|credential"

# Credentials that show by their form, whatever they are called.
_BY_FORM = (
    r"(?P<before>://[^/:@\s]*:)[^/\s]*(?=@)",
    r"(?P<before>(?i:\b(?:authorization|cookie|x-[\w-]{0,30}(?:key|token)|api-key)):[ \t]*+)"
    r"[^\r\n\"']+",
    r"(?P<before>\bBearer )(?=[a-zA-Z]*[\d._-]\w)[\w.~+/=-]{8,}",
    r"(?P<before>(?<![\w-]))(?:sk-(?=[\w-]{0,200}[A-Z\d]{2})[\w-]{20,}|(?:hf|gh[pousr]|gsk)_[A-Za-z\d]{30,}"
    r"|github_pat_\w{30,}|AKIA[A-Z\d]{16}|AIza[\w-]{35}|xox[abps]-[\w-]{10,})",
)
_NAME = r"""(?<![\w.-])(?:([\w.-]++)(?:=|["']\s*+:\s*+)|(--?[\w.-]++)\s++(?!--))"""
# It ends where the next setting begins, as in `api_key=k,temperature=0`.
_VALUE = r""""[^"]*"|'[^']*'|(?:(?![,;][\w.-]{1,80}=|,\s|[\s&]).)+"""


def is_secret(name: str, value: str | None = None) -> bool:
    """Whether a flag or a setting holds a credential. With no `value`, doubt says that it does."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    before, last = ["", "", *words][-2:]
    if re.fullmatch(_CREDENTIALS, last):
        return True
    if last.removesuffix("s") not in _PLAIN or re.fullmatch(_OF_A_SETTING, before):
        return False
    if re.fullmatch(_OF_A_CREDENTIAL, before) or (before, last) == ("", "token"):
        return True
    return last in _PLAIN and (value is None or not re.fullmatch(_PLAIN[last], value, re.DOTALL))


def mask_text(text: str) -> str:
    """Hide credentials in URLs, headers, JSON, `name=value` and `--flag value`."""
    if re.search(_HINT, text):
        text = _mask_named(text)
    if re.search(r"[:_-]|Bearer|AKIA|AIza", text) and len(text) > 7:
        for form in _BY_FORM:
            text = re.sub(form, rf"\g<before>{MASK}", text)
    return text


def mask_command(argv: Sequence[str]) -> list[str]:
    """A command with its credentials hidden, fit to store or print."""
    masked = []
    for previous, word in zip(["", *argv], argv, strict=False):
        name, equals, value = word.partition("=")
        follows_flag = re.fullmatch(r"-[\w.-]+", previous) and not word.startswith("--")
        if follows_flag and is_secret(previous, word):
            masked.append(MASK)
        elif equals and re.fullmatch(r"[\w.-]+", name) and re.fullmatch(r"[^=]*=*", value):
            masked.append(f"{name}={MASK}" if is_secret(name, value) else mask_text(word))
        else:
            masked.append(mask_text(word))
    return masked


def mask_json(value: object, name: str = "") -> object:
    """Plain JSON with its credentials hidden, at any depth. `name` is the key that holds it."""
    if value is None or isinstance(value, bool) or value == "":
        return value
    if isinstance(value, dict):
        holds_credentials = name and is_secret(name, "") and not name.lower().endswith("token")
        return {
            key: mask_json(each, name if holds_credentials else key) for key, each in value.items()
        }
    if isinstance(value, list):
        if name and is_secret(name, ""):
            return [mask_json(each, name) for each in value]
        words = mask_command([each if isinstance(each, str) else "" for each in value])
        return [
            w if isinstance(v, str) else mask_json(v) for v, w in zip(value, words, strict=True)
        ]
    if name and is_secret(name, str(value)):
        return MASK
    return mask_text(value) if isinstance(value, str) else value


def _mask_named(text: str) -> str:
    pieces, copied, values = [], 0, re.compile(_VALUE)
    for name in re.finditer(_NAME, text):
        label = name[1] or name[2]
        if name.start() < copied or not is_secret(label):
            continue
        value = values.match(text, name.end())
        if value and is_secret(label, value[0].strip("\"'")):
            pieces += [text[copied : value.start()], MASK]
            copied = value.end()
    return "".join(pieces) + text[copied:]
