"""An answer as a person labels it: without whose it is, and without what any judge made of it."""

import contextlib
import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from onetake.errors import InputError
from onetake.evidence.archives import File
from onetake.evidence.outputs import Outputs, Unavailable
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord
from onetake.ledger.result_file import parse_answer
from onetake.ledger.views import History
from onetake.masking import mask_data
from onetake.report.details import MOST_CHARACTERS, Fields, fields_for, fitted
from onetake.runner.folders import STDOUT, end_as_text
from onetake.sources.scores import read_number
from onetake.sources.vocabulary import SCORE_WORDS, names_a_score, plain_name

_SAID = "answer|completion|output|response|resp|prediction|solution|generation|patch|reply|code"
_ASKED = "question|prompt|input|problem|instruction|query|context|doc|var|choice|option"
_EXPECTED = "expected|target|gold|reference|ideal|truth"
_WHOSE = (
    "participant|model|agent|player|solver|llm|engine|provider|checkpoint|fingerprint|config"
    "|host|hostname|folder|dir|path|usage|token|cost"
)
_JUDGE = r"judg[a-z]*|grad(e|er|ing)|scor(e|er|ing)|eval(uation|uator)?|verdict|critic|feedback"
_REASONS = "why|explanation|reason|reasoning|rationale|comment|note|remark|message|status|outcome"
_KINDS = ("assistant", "system", "thinking", "reasoning")  # which may name a participant too
_ARGUMENTS = ("arguments", "args", "input")  # of a tool's call, whose names mean something else
_WORD = re.compile(r"[^\W\d_]{1,5}|.{1,2}|default")  # as a name, it would blot out ordinary text


def blinded(history: History, record: AttemptRecord) -> Fields:
    """An attempt's answer and its sealed stdout, or a judgement's reasons."""
    is_verdict = isinstance(record, JudgementRecord)
    hide, result, stdout = _hider(history, record), record.result, _stdout(history, record)
    with contextlib.suppress(InputError):  # a command's last line may be its score or its result
        above, _, last = stdout.rpartition("\n")
        if isinstance(told := parse_answer(last), dict):
            result, stdout = told if result is None else result, above
        elif record.score is not None and told == record.score:
            stdout = above
    cleaned = _cleaned(result, _says_whose if is_verdict else _tells, hide)
    found = fields_for(history, replace(record, result=cleaned), None, whole=True)
    fields = [field for field in found if field[0].startswith("result")]
    if not is_verdict:
        fields = _answer(fields, is_judged=record.score is not None or record.worker is None)
    return fields + [(STDOUT, fitted(hide(mask_data(stdout)), MOST_CHARACTERS))] * bool(stdout)


def _answer(fields: Fields, *, is_judged: bool) -> Fields:
    """Beside a score, a field of any name may hold a verdict, so only what must be is shown."""

    def is_in(words: str, label: str, value: Any) -> bool:
        return isinstance(value, list) or any(_ends_in(words, key) for key in label.split("."))

    has_answer = any(is_in(_SAID, *field) for field in fields)

    def is_shown(label: str, value: Any) -> bool:
        if is_in(f"{_SAID}|{_ASKED}|{_EXPECTED}", label, value) or not (has_answer or is_judged):
            return True
        is_figure = str(value).lower() in SCORE_WORDS or read_number(str(value), ".") is not None
        return not is_figure and not (is_judged and (has_answer or _has(_REASONS, label)))

    return [field for field in fields if field[1] != "{}" and is_shown(*field)]


def _cleaned(value: Any, tells: Callable[[str], bool], hide: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_cleaned(each, tells, hide) for each in value]
    if not isinstance(value, dict):
        return hide(value) if isinstance(value, str) else value
    kept = {key: inner for key, inner in value.items() if not tells(key) and hide(key) == key}
    return {
        key: _cleaned(inner, (lambda _: False) if key in _ARGUMENTS else tells, hide)
        for key, inner in kept.items()
    } | {key: value[key] for key in ("role", "type") if value.get(key) in _KINDS}


def _tells(key: str) -> bool:
    is_verdict = names_a_score(key) and not _ends_in(f"{_SAID}|{_EXPECTED}", key)
    return is_verdict or _has(_JUDGE, key) or _says_whose(key)


def _says_whose(key: str) -> bool:
    """`model` does, and `model_output` does not."""
    return _has(_WHOSE, key) and not _ends_in(f"{_SAID}|message", key)


def _has(words: str, key: str) -> bool:
    return re.search(f"(?<![a-z])({words})s?(?![a-z])", plain_name(key)) is not None


def _ends_in(words: str, key: str) -> bool:
    return re.search(f"(?<![a-z])({words})s?(_text)?$", plain_name(key)) is not None


def _hider(history: History, record: AttemptRecord) -> Callable[[str], str]:
    """Everyone's name is hidden, or the gap would tell whose answer it is."""
    folder = Outputs(history).folder_of(record)
    names = [*history.participants(), record.provenance.get("host"), folder, folder and folder.name]
    telling = [str(name) for name in names if name and not _WORD.fullmatch(str(name))]
    choices = "|".join(map(re.escape, sorted(telling, key=len, reverse=True))) or "(?!)"
    return lambda text: re.sub(rf"(?<![^\W_])({choices})(?![^\W_])", "[hidden]", text)


def _stdout(history: History, record: AttemptRecord) -> str:
    def end(file: File) -> bytes:
        return b"".join(deque(file.chunks(), maxlen=2)) if file.name == STDOUT else b""

    try:
        parts = Outputs(history).read(record, end) if record.output_digest else []
    except Unavailable:
        return "(The sealed files are not here.)"
    return end_as_text(b"".join(parts))
