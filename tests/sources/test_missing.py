"""Missing cells of data frames, in new registries and in those that hold them as "NaN"."""

import numpy as np
import pandas as pd
import pytest

from onetake import Registry, import_results
from onetake.sources.pools import read_items
from tests.sources.support import refused, rows

NAN = float("nan")
FRAME = pd.DataFrame(
    {"id": ["a", "b"], "hint": ["x", NAN], "steps": [[1.0], [2.0, NAN]], "score": [1, 0]}
)
# The rows that onetake 0.1 made of that frame.
AS_TEXT = [
    {"id": "a", "hint": "x", "steps": [1.0], "score": 1},
    {"id": "b", "hint": "NaN", "steps": [2.0, "NaN"], "score": 0},
]
MADE_IDS = pytest.mark.parametrize(
    "rule",
    [{"id_hash": "steps"}, {"id_field": lambda row: f"{row['id']}-{row['hint']}"}],
    ids=["hash", "function"],
)


@pytest.mark.parametrize(
    "missing", [NAN, np.float32(NAN), pd.NA, pd.NaT, np.datetime64("NaT", "s"), None], ids=repr
)
def test_a_missing_value_is_none_at_any_depth(missing):
    deep = {"list": [missing], "tuple": (missing,), "array": np.array([missing], dtype=object)}
    frame = pd.DataFrame([{"id": "a", "cell": missing, "deep": deep}])
    expected = {"id": "a", "cell": None, "deep": {name: [None] for name in deep}}
    for source in (frame, frame.to_dict("records")):
        assert [item.data for item in read_items(source)] == rows(source) == [expected]


@pytest.mark.parametrize("dtype", ["float32", "Int64", "boolean", "string", "category", "M8[s]"])
def test_a_gap_in_a_column_of_any_type_is_none(dtype):
    filled, gap = rows(pd.DataFrame({"cell": pd.Series([1, None], dtype=dtype)}))
    assert filled["cell"] is not None
    assert gap["cell"] is None


def test_the_text_nan_and_infinity_are_not_missing():
    assert rows(pd.DataFrame({"a": ["NaN"], "b": [np.inf]})) == [{"a": "NaN", "b": "Infinity"}]


def test_a_frames_times_are_imported_and_its_gaps_are_none(registry):
    ended = pd.to_datetime(["2024-01-31 14:05", None])
    registry.import_results(FRAME.assign(at=ended), ended_field="at")
    a, b = registry.history()
    assert (a.ended, b.ended) == ("2024-01-31T14:05:00.000000Z", None)
    assert b.result == {"id": "b", "hint": None, "steps": [2.0, None], "score": 0, "at": None}


def test_a_new_pool_holds_none_and_opens_again_in_silence(location, capsys):
    for _ in range(2):
        with Registry(location, items=FRAME) as registry:
            assert registry.items()[1].data["hint"] is None
    assert not capsys.readouterr().err


def test_a_pool_that_holds_the_text_opens_unchanged(location):
    with Registry(location, items=AS_TEXT) as registry:
        before = registry.items(), registry.events()
    with Registry(location, items=FRAME) as registry:
        assert registry.add(FRAME).changed == ()
        assert (registry.items(), registry.events()) == before


@MADE_IDS
def test_a_pool_whose_ids_were_made_from_the_text_opens_without_its_items(rule):
    Registry("results", items=AS_TEXT, **rule).close()
    with refused("1 new", "leave the items out"):
        Registry("results", items=FRAME, **rule)
    with Registry("results") as registry:
        assert [item.data for item in registry.items()] == AS_TEXT


def test_such_an_item_stays_retired_until_it_is_added_alone_and_then_has_none():
    with Registry("results", items=AS_TEXT) as registry:
        registry.retire("b", "its prompt says NaN")
    with Registry("results", items=FRAME) as registry:
        assert registry.add(FRAME).changed == ()
        registry.add(FRAME[1:])
    with Registry("results", items=FRAME) as registry:
        assert [item.data["hint"] for item in registry.items()] == ["x", None]


def test_a_real_change_beside_a_gap_is_still_refused():
    Registry("results", items=AS_TEXT).close()
    for changed in (FRAME.assign(score=[1, 1]), FRAME.assign(hint=NAN)):
        with refused("1 changed"):
            Registry("results", items=changed)


@pytest.mark.parametrize("ids", [["a", NAN], [NAN, NAN]], ids=["once", "twice"])
def test_a_missing_id_is_refused(registry, ids):
    frame = FRAME.assign(id=ids)
    with refused("is empty"):
        Registry("new", items=frame)
    with refused("is empty"):
        registry.add(frame[1:])
    with refused("is empty"):
        registry.import_results(frame)


def test_a_pool_that_took_a_missing_id_for_the_text_opens_once_that_is_filled_in():
    Registry("results", items=[{"id": "a"}, {"id": "NaN"}]).close()
    frame = pd.DataFrame({"id": ["a", NAN]})
    with refused("is empty. Fill it in"):
        Registry("results", items=frame)
    with Registry("results", items=frame.fillna("NaN")) as registry:
        assert [item.id for item in registry.items()] == ["a", "NaN"]


def test_another_id_with_the_same_gaps_is_another_item():
    with Registry("results", items={"a": {"hint": "NaN"}, "b": {"hint": "NaN"}}) as registry:
        assert registry.add({name: {"hint": NAN} for name in "abc"}).changed == ("c",)


@pytest.mark.parametrize("append", [False, True])
def test_a_frame_that_was_imported_with_the_text_adds_nothing(append):
    import_results("results", AS_TEXT)
    again = import_results("results", FRAME, append=append)
    assert (again.imported, again.already_imported, again.new_items) == (0, 2, 0)


@MADE_IDS
def test_nor_does_one_whose_ids_were_made_from_the_text(rule):
    import_results("results", AS_TEXT, **rule)
    with refused("imported before", "would count twice"):
        import_results("results", FRAME, **rule)


def test_such_a_frame_that_has_grown_adds_only_its_new_rows():
    import_results("results", AS_TEXT)
    grown = pd.concat([FRAME, FRAME[1:].assign(score=1)])
    assert import_results("results", grown).imported == 1


def test_scores_keyed_by_id_that_were_imported_with_the_text_add_nothing():
    import_results("results", {"a": [1, "NaN"], "b": "NaN"})
    assert import_results("results", {"a": [1, NAN], "b": NAN}, append=True).imported == 0


def test_a_status_word_for_nan_explains_a_missing_status(registry):
    frame = FRAME.assign(status=["ok", NAN])
    registry.import_results(frame, status_field="status", status_words={"NaN": "aborted"})
    assert [attempt.status for attempt in registry.history()] == ["completed", "aborted"]
