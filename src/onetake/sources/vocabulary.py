"""The names by which an import knows a field that no flag has named. All are plain names."""

import re
from functools import lru_cache
from typing import Any

_ITEM = "task|problem|question|instance|item|sample|example|case|test|test_case|puzzle|challenge"
_HASH = "_?(hash|digest|sha|sha1|sha256|md5|checksum|fingerprint)"
_TRIAL = "trial|epoch|attempt"

TRUTH_FIELDS = ("correct", "is_correct", "passed", "resolved", "solved", "success")
SCORE_FIELDS = ("reward", *TRUTH_FIELDS, "accuracy", "acc", "exact_match", "value")

SCORE_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct", "c"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "i"), 0.0),
    **dict.fromkeys(("success", "successful", "succeeded", "solved", "resolved"), 1.0),
    **dict.fromkeys(("failure", "unsuccessful", "unsolved", "unresolved", "wrong"), 0.0),
}

ID_NAME = re.compile(
    r"(?i:(?:\w[\w -]*[_ -])?id|uu?id|qid|(?:(?:task|item|problem|test|case|file)[_ -]?)?name)"
    r"|\w*[a-z]I[dD]"
)
ENTRY_NAMES = ("name", "name.name", "metric", "metric_name", "key", "scorer", "label", "type")
ITEM_ID = re.compile(f"({_ITEM})_?id|({_ITEM}|doc)_?(idx|index)|qid")
ITEM_NAME = re.compile(f"({_ITEM}|doc|prompt|scenario|level)(_?(id|name|idx|index|key|slug))?|qid")
PARTICIPANT = re.compile("participant|model|model_name|agent|player|solver")
ORDER = re.compile(f"({_TRIAL})(_(idx|index|no|num|number))?|number")
FIRST = re.compile("(is_)?(canonical|first)|first_attempt")
KIND = re.compile("(event_|record_|row_)?type|kind|event")

# What may set apart the rows of one id.
COUNTER = re.compile(
    f"({_TRIAL}|seed|run|repeat|repetition|rep|replicate|rollout|try|iteration|sample|number"
    "|completion|generation)(_(id|idx|index|no|num|number))?|random_seed"
)
DIGEST = re.compile(f"(doc|document|question|problem|task|item|instance|example){_HASH}")
QUESTION = re.compile("(question|problem)(_text|_statement)?")
INPUT = re.compile(f"(user_)?(inputs?|query|instruction)(_text|{_HASH})?")
PROMPT = re.compile(f"(user_)?prompt(_text|{_HASH})?")
SUBJECT = re.compile("(subject|subset|subtask|task|dataset|benchmark|suite|split|domain)(_name)?")
PART = re.compile("(subject|subset|task|dataset|benchmark|suite|question|problem)_id|topic")
MEASURE = re.compile("(filter|metric|measure|scorer|grader|judge|evaluator|extractor)(_name|_id)?")
PLAYER = re.compile(
    "(participant|model|agent|player|solver|llm|system|engine|provider|team|submission|checkpoint)"
    "(_info)?(_id|_name|_name_or_path)?"
)
OUTPUT = re.compile(
    r"(.*_)?(status|error|first|canonical|response|output|prediction|answer|completion|result"
    r"|solution|generation|token)s?(_.*)?"
)

# What may say that an attempt broke down.
ERROR_NAME = re.compile(
    r"((is|has|api|run|agent|infra|system|runtime|harness)_)?(err|error|errored|exception|exc)s?"
    r"(_(message|msg|type|info|text|code|reason|name|details?))?|traceback|stack_?trace|crashed"
)
ERROR_TEXT = re.compile(r"\w+_(err|error|exception)s?(_message|_msg)?")
ERROR_TRUTH = re.compile(
    r"(?!tests?_|n_|num_)(\w+_)?(fail(ed|ure)?|errored|crash(ed)?|invalid|timed?_?out|killed|oom"
    r"|aborted|cancell?ed|skipped)(_(to_\w+|judg\w+|grad\w+|eval\w*|pars\w+))?"
)
SOUND = re.compile(r"(judg|grad|eval|pars)[a-z]*_(ok|success|succeeded|valid)")
STATE = re.compile(r"state|outcome|(\w+_)?status")
BROKE_DOWN = re.compile(
    r"(\w+_)?(error|errored|exception|crash(ed)?|killed|cancell?ed|timed?[_ ]?out)|\w+_failed"
)
STATUS_WORDS = {
    "completed": "completed complete success successful succeeded ok done finished pass passed",
    "aborted": "aborted abort cancelled canceled interrupted stopped quit skipped pending queued",
    "error": "error errored exception crash crashed killed timeout timedout fail failed failure",
    "abandoned": "abandoned started running inprogress incomplete unfinished",
}

# What may be no item.
FOOTER = re.compile(r"((?i:(grand |sub)?totals?|average|overall)|Sum|SUM|Mean|MEAN):?")
ABOUT = {
    *("version", "schema_version", "timestamp", "date", "created", "created_at", "run_id", "seed"),
    *("config", "meta", "metadata", "model", "summary", "stats", "total", "count", "accuracy"),
    *("mean", "average", "overall", "duration", "successes", "failures", "results"),
    *("train", "test", "validation", "dev"),
}
_PASSED = "resolved|solved|pass(ed|es|ing)?|correct|success(es|ful)?|succeeded"
_LIST = r"(?:\w+_)??(?:{})(?:_(?:ids?|tasks|tests|items|instances|problems|questions|cases|list))?"
FAILED_IDS = re.compile(_LIST.format(rf"(un|in|not_)({_PASSED})|fail(ed|s|ures?|ing)?|wrong"))
PASSED_IDS = re.compile(_LIST.format(_PASSED))
BROKEN_IDS = re.compile(
    _LIST.format(r"error(ed|s)?|timed?_?outs?|crashed|empty_patch|no_(generation|logs|apply)")
)

_SCORE = re.compile(
    r"(?<![a-z])(scores?|rewards?|correct|pass(ed)?|resolved|solved|success|acc(uracy)?"
    r"|exact_match|em|f1|grade|rating|verdict)(?![a-z])"
)
_TIME = re.compile(
    r"(?<![a-z])(date(time)?|time(stamp)?|ts|day|created|updated|start(ed)?|end(ed)?|finished)"
    r"(?![a-z])|_at$"
)
_TOTAL = re.compile(
    r"((grand|sub|macro|micro|weighted|final|number|num|percent|pass|success|solve|win) ?)?"
    r"(totals?|overall|all|average|avg|mean|median|sum|accuracy|acc|rate|correct|passed|solved)"
    r"( (total|average|avg|mean|accuracy|acc|rate|correct|pass(ed)?|solved|resolved|success|score"
    r"|reward|tasks|items|questions|models))*"
)
_WRITTEN_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}")
_COMPACT_OR_UNIX = re.compile(r"(20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?|1\d{9}(\d{3}){0,3})(\.\d*)?")


def folded(name: str) -> str:
    """A field's name without the differences that spreadsheets and people bring in."""
    return name.strip().casefold().replace(" ", "_")


@lru_cache(maxsize=1024)
def plain_name(text: str) -> str:
    """`Is First`, `is-first` and `isFirst` as `is_first`."""
    return folded(re.sub("(?<=[a-z])(?=[A-Z])|-", "_", text))


def last_name(path: str) -> str:
    """The plain name that a path ends in. `config.model.name` is `model_name`."""
    *outer, last = plain_name(path).split(".")
    return f"{outer[-1]}_{last}" if outer and last in ("id", "name", "hash") else last


def names_a_score(path: str) -> bool:
    return _SCORE.search(plain_name(path)) is not None


def names_a_time(path: str) -> bool:
    return _TIME.search(last_name(path)) is not None


def names_a_total(label: str) -> bool:
    """`Avg.`, `Pass rate`, `TOTAL (n=3)`."""
    words = re.sub(r"\(.*\)|[\W_]", " ", label[:100].casefold()).split()
    return _TOTAL.fullmatch(" ".join(words)) is not None


def is_date(path: str, value: Any) -> bool:
    """A number is one only under a name such as `created`."""
    text = str(value).strip()
    is_stamp = _COMPACT_OR_UNIX.fullmatch(text) and names_a_time(path)
    return bool(is_stamp or _WRITTEN_DATE.match(text))
