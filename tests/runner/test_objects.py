"""What client libraries return is stored, as a result, an answer, progress or `meta`."""

import dataclasses
import enum
from collections import deque, namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace
from uuid import UUID

import pytest

from onetake import InputError
from tests.support.workers import rows


@dataclasses.dataclass(slots=True)
class Reply:
    text: object
    score: object = 1


class Model:
    """As pydantic's, which can also be iterated."""

    def model_dump(self, *, mode="python"):
        return {"url": "https://example.org" if mode == "json" else object()}

    def __iter__(self):
        yield "url", None


class OlderModel:
    __fields__ = ("text",)

    def dict(self):
        return {"text": "hi"}


class Document:
    def to_dict(self):
        return {"on": date(2026, 1, 2)}


class Attrs:
    __attrs_attrs__ = (SimpleNamespace(name="text"),)
    text = "hi"


class Opaque:
    def __repr__(self):
        return "<opaque>"


class Broken:
    def to_dict(self):
        raise RuntimeError("it was closed")


Finish = enum.Enum("Finish", {"STOP": "stop"})

STORED_AS = [
    (Reply(Reply("hi")), {"text": {"text": "hi", "score": 1}, "score": 1}),
    (Reply([Opaque(), b"\xff"]), {"text": ["<opaque>", "b'\\xff'"], "score": 1}),
    (Model(), {"url": "https://example.org"}),
    (OlderModel(), {"text": "hi"}),
    (Document(), {"on": "2026-01-02"}),
    (Attrs(), {"text": "hi"}),
    (SimpleNamespace(text="hi"), {"text": "hi"}),
    (namedtuple("Usage", "tokens cost")(5, Decimal("0.25")), {"tokens": 5, "cost": 0.25}),
    ({Finish.STOP: Finish.STOP}, {"stop": "stop"}),
    (
        [datetime(2026, 1, 2, tzinfo=UTC), timedelta(minutes=1)],
        ["2026-01-02T00:00:00+00:00", "PT60S"],
    ),
    ([UUID(int=0), Fraction(1, 4)], ["00000000-0000-0000-0000-000000000000", 0.25]),
    ([{"b", "a", "c"}, frozenset([10, 9]), deque([2, 1])], [["a", "b", "c"], [9, 10], [2, 1]]),
    ({None, "a"}, ["a", None]),
]


@pytest.mark.parametrize(("given", "stored"), STORED_AS)
def test_an_object_is_stored_wherever_json_is(registry, given, stored):
    registry.run(lambda _: given, "answer", limit=1, scorers={})
    registry.run(lambda attempt: attempt.save(given) or 1, "saved", limit=1)
    registry.reserve("own", meta=given).complete(1, given)
    registry.run(lambda _: {"score": 1, "reply": given}, "result", limit=1)
    *bare, inside = registry.history()
    assert [(each.status, each.result) for each in bare] == [("completed", stored)] * 3
    assert bare[-1].meta == inside.result["reply"] == stored


def test_an_object_with_a_score_is_a_result(registry):
    registry.run(lambda _: Reply("hi", Decimal("0.5")), limit=1)
    assert rows(registry, "score", "result") == [(0.5, {"text": "hi", "score": 0.5})]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (Model(), {"url": "https://example.org"}),
        ({"score": 1, "cost": 2, "raw": Opaque()}, {"score": 1, "cost": 2, "raw": "<opaque>"}),
        ("the answer is 42", {"answer": "the answer is 42"}),
    ],
)
def test_what_cannot_count_is_kept_with_its_error(registry, given, kept):
    registry.run(lambda _: given, limit=1)
    assert rows(registry, "status", "result") == [("error", kept)]


def test_one_object_is_not_a_batchs_answers(registry):
    with pytest.raises(InputError, match="returned a Model"):
        registry.run(lambda _: Model(), batch=1, scorers={})


@pytest.mark.parametrize("given", [Opaque(), Broken(), Reply])
def test_what_has_no_json_form_leaves_the_attempt_running(registry, given):
    attempt = registry.reserve()
    with pytest.raises(InputError, match="the result holds a"):
        attempt.complete(1, given)
    assert attempt.status == "running"
