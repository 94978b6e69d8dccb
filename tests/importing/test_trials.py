"""Rows that share an id are trials only if nothing says otherwise."""

import uuid

import pytest

from onetake import Registry, import_results
from tests.importing.support import followed, imported, notices, offered, refusal, saved
from tests.sources.support import refused, write

FORMATS = pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])


def grid(field, values, **more):
    """Two items under each value. The first value scores 0, and the second 1."""
    return [
        {"item_id": n, field: value, "acc": score, **more}
        for score, value in enumerate(values)
        for n in range(2)
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("field", ["doc_hash", "questionSha256", "prompt_hash", "question"])
def test_files_of_different_questions_are_refused_and_the_flag_parts_them(field, suffix):
    for score, subject in enumerate(["birds", "rocks"]):
        rows = [{"item_id": n, field: f"{subject}{n}", "acc": score} for n in range(2)]
        saved(f"s/{subject}.{suffix}", rows)
    assert repr(field) in refusal(f"s/*.{suffix}", "--id-field", "item_id")
    expected = {"birds/0": [0], "birds/1": [0], "rocks/0": [1], "rocks/1": [1]}
    assert followed(f"s/*.{suffix}") == expected


@pytest.mark.parametrize("question", [{"doc_hash": "x"}, {"doc": {"question": "x"}}], ids=str)
def test_one_other_question_among_many_trials_is_found(question):
    same = {"doc_hash": "q", "doc": {"question": "q"}, "score": 1}
    rows = [{"id": n // 2, **same} for n in range(1200)]
    rows[701] |= question
    assert "line 701 and r.jsonl line 702" in refusal(saved("r.jsonl", rows))


def test_two_digests_are_never_trials_though_the_source_and_the_user_say_so():
    rows = [{"id": "a", "trial": n, "doc_hash": f"h{n}", "score": n} for n in range(2)]
    assert followed(saved("r.csv", rows), "--trials") == {"h0/a": [0], "h1/a": [1]}


@FORMATS
def test_subjects_with_trials_of_their_own_keep_them(name):
    rows = [row for n in (1, 2) for row in grid("subject", "xy", trial=n)]
    assert followed(saved(name, rows)) == {
        f"{subject}/{n}": [score] * 2 for score, subject in enumerate("xy") for n in range(2)
    }


@FORMATS
@pytest.mark.parametrize("field", ["extractor", "metric", "Judge", "llm", "model_name_or_path"])
def test_measures_and_participants_are_refused_and_each_flag_reads_them_rightly(name, field):
    source = saved(name, grid(field, ["strict match", "loose"]))
    apart, one = offered(refusal(source))
    zeros, ones = {"0": [0], "1": [0]}, {"0": [1], "1": [1]}
    assert imported(source, *apart) == {"strict match": zeros, "loose": ones}
    assert imported(source, *one) == zeros
    assert imported(source, "--trials") == {"0": [0, 1], "1": [0, 1]}


def test_a_nested_participant_is_found():
    source = saved("r.jsonl", grid("config", [{"model": {"name": name}} for name in "xy"]))
    assert followed(source).keys() == {"x", "y"}


def test_two_models_under_one_name_are_refused():
    source = saved("r.csv", grid("model", "xy"))
    assert "'model' ('x', 'y') divides" in refusal(source, "--as", "p")
    assert imported(source, "--as", "p", "--trials") == {"p": {"0": [0, 1], "1": [0, 1]}}


@FORMATS
def test_a_field_that_could_be_either_is_refused_with_the_flags_that_settle_it(name, capsys):
    source = saved(name, grid("temperature", [0.2, 0.7]))
    said = refusal(source)
    assert "differ in 'temperature', 'acc'" in said
    assert [len(imported(source, *flag)) for flag in offered(said)] == [2, 2, 4]
    assert imported(source, "--trials") == {"0": [0, 1], "1": [0, 1]}
    assert notices(capsys) == []


def test_files_that_could_be_runs_or_subjects_are_refused():
    for name in "xy":
        saved(f"runs/{name}.csv", [{"id": n, "score": 1} for n in range(2)])
    assert followed("runs/*.csv").keys() == {"x", "y"}
    assert imported("runs/*.csv", "--trials") == {"0": [1, 1], "1": [1, 1]}


@FORMATS
@pytest.mark.parametrize("counter", ["trial", "seed", "run_id"])
def test_plain_trials_get_no_remark(name, counter, capsys):
    rows = [
        {"id": n, counter: t, "score": t, "answer": "AB"[t], "ms": n * 2 + t, "question": f"q{n}"}
        for t in range(2)
        for n in range(3)
    ]
    assert imported(saved(name, rows)) == {str(n): [0, 1] for n in range(3)}
    assert notices(capsys) == []


@pytest.mark.parametrize("sign", [{"doc_hash": "same"}, {}], ids=str)
def test_a_prompt_may_vary_between_trials_that_are_known_to_be_such(sign, capsys):
    rows = [{"id": "a", "prompt": f"p{n}", "score": n, **(sign or {"trial": n})} for n in range(2)]
    assert imported(saved("r.csv", rows)) == {"a": [0, 1]}
    assert notices(capsys) == []


@FORMATS
@pytest.mark.parametrize("item", ["task_id", "problemId"])
@pytest.mark.parametrize("own", [lambda n: str(uuid.UUID(int=n)), str], ids=["uuid", "number"])
def test_a_rows_own_id_does_not_win_over_its_items(name, item, own):
    source = saved(name, [{"id": own(n), item: "ab"[n // 2], "score": n % 2} for n in range(4)])
    assert f"'id' differs in every row, so it may be the row's own id, and {item!r}" in refusal(
        source
    )
    assert followed(source) == {"a": [0, 1], "b": [0, 1]}
    assert len(imported(source, "--id-field", "id")) == 4


@pytest.mark.parametrize("group", ["run_id", "category_id", "name"])
def test_an_id_beside_a_group_is_still_the_items(group, capsys):
    rows = [{"id": f"q{n}", group: n // 2, "score": 1} for n in range(4)]
    assert list(imported(saved("r.csv", rows))) == ["q0", "q1", "q2", "q3"]
    assert notices(capsys) == []


def test_spaces_around_a_models_name_make_no_second_participant():
    source = write("r.csv", "id,model,score\na,alpha,1\nb, alpha ,0\n")
    assert imported(source) == {"a": [1], "b": [0]}


@pytest.mark.parametrize("how", [{"id_field": ("s", "n")}, {"id_fields": "s, n"}], ids=str)
def test_an_id_of_several_fields_is_remembered_by_the_pool(location, how):
    Registry(location, items=[{"s": s, "n": 1} for s in "xy"], **how).close()
    with Registry(location) as registry:
        registry.add([{"s": "z", "n": 1.0}])
        registry.import_results([{"id": 9, "s": "z", "n": "1", "score": 1}])
        assert [item.id for item in registry.items()] == ["x/1", "y/1", "z/1"]
        assert [each.item for each in registry.history()] == ["z/1"]
        assert registry.verify().ok


def test_fields_that_join_into_one_id_are_not_trials():
    rows = [{"s": "a/b", "n": "c", "score": 1}, {"s": "a", "n": "b/c", "score": 0}]
    with refused("joined by '/'"):
        import_results("r", rows, id_fields=["s", "n"])


@pytest.mark.parametrize("fields", [[], ["a", ""], 7, {"a"}], ids=repr)
def test_id_fields_must_be_names_in_order(fields):
    with refused("--id-fields takes"):
        import_results("r", [{"a": 1, "b": 1, "score": 1}], id_fields=fields)


def test_a_later_file_of_other_questions_is_no_further_trial(registry):
    registry.import_results([{"id": "a", "doc_hash": "x", "score": 1}])
    other = [{"id": "a", "doc_hash": "y", "score": 0}]
    with refused("'doc_hash'", "another question"):
        registry.import_results(other, append=True)
    registry.retire("a", "faulty")
    registry.add([{"id": "a", "mended": True}])
    assert registry.import_results(other).canonical == 1


def test_an_id_of_several_fields_applies_to_the_items_too(location):
    items = [{"s": s, "n": 1} for s in "xy"]
    import_results(location, [items[1] | {"score": 1}], items=items, id_fields="s,n")
    with Registry(location, items=items) as registry:
        assert [item.id for item in registry.items()] == ["x/1", "y/1"]


def test_a_sheet_of_people_and_tasks_is_offered_the_people_as_participants():
    source = write("r.csv", "name,task,score\nAnn,t1,1\nAnn,t2,0\nBo,t1,1\nBo,t2,1\n")
    item, who = offered(refusal(source))[:2]
    assert imported(source, *item, *who) == {
        "Ann": {"t1": [1], "t2": [0]},
        "Bo": {"t1": [1], "t2": [1]},
    }
