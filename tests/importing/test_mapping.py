"""The mapping is shown, ordinary files need no flag, and advice gives the right number."""

import json

import pytest

from onetake import InputError, Registry, import_results
from onetake.cli import import_, parse
from tests.importing.support import followed, imported, notices, offered, refusal, saved
from tests.sources.support import refused, write


def scored(*scores):
    return saved("r.jsonl", [{"id": "a", "score": score} for score in scores])


def test_the_mapping_is_printed_with_the_counts_and_the_encoding(capsys):
    table = "task_id,trial,status,reward\nзадача один,1,error,\nзадача один,2,done,1\n"
    source = write("r.csv", table.encode("cp1251"))
    import_.run(parse(["import", "one", source]))
    assert capsys.readouterr().out.splitlines()[:3] == [
        "Imported 2 attempts by 'default': 1 completed, 1 error; 1 canonical.",
        "fields: id from 'task_id', score from 'reward', status from 'status', order from 'trial'",
        "encoding: cp1251",
    ]
    import_.run(parse(["import", "one", source, "--json"]))
    again = json.loads(capsys.readouterr().out)
    assert (again["imported"], again["encoding"], again["fields"]["id"]) == (0, "cp1251", "task_id")


def test_a_file_that_came_in_garbled_is_not_counted_twice():
    source = write("r.csv", "id,score\nзадача один,1\nзадача два,0\n".encode("cp1251"))
    import_.run(parse(["import", "one", source, "--encoding", "cp1252"]))
    with refused("imported before", "--encoding cp1252"):
        import_results("one", source)
    import_.run(parse(["import", "one", source, "--encoding", "cp1252"]))
    with Registry("one") as registry:
        assert len(registry.history()) == 2


def test_the_help_begins_with_the_usual_flags(capsys):
    with pytest.raises(SystemExit):
        parse(["import", "--help"])
    lines = capsys.readouterr().out.splitlines()
    flags = [line.split()[0] for line in lines if line.startswith("  --")]
    assert flags[:6] == [
        "--as",
        "--as-field",
        "--id-field",
        "--score-field",
        "--items",
        "--dry-run",
    ]


def test_repeated_samples_need_no_flag(capsys):
    results = ["passed", "failed: AssertionError", "timed out"]
    rows = [
        {
            "task_id": f"HumanEval/{n}",
            "completion": f"return {k}",
            "result": result,
            "passed": not k,
        }
        for n in range(4)
        for k, result in enumerate(results)
    ]
    assert imported(saved("r.jsonl", rows)) == {f"HumanEval/{n}": [1, 0, 0] for n in range(4)}
    assert notices(capsys) == []


@pytest.mark.parametrize(
    ("scores", "code"), [([7, 9], -1), ([0.25, 1], -1.0), ([0, 0, 0, 1], -1), (["3"], "-999")]
)
def test_a_lone_negative_code_is_refused(scores, code):
    source, numbers = scored(*scores, code), [*map(float, scores)]
    as_error, as_score = offered(refusal(source))
    assert imported(source, *as_error) == {"a": [*numbers, None]}
    assert imported(source, *as_score) == {"a": [*numbers, float(code)]}


@pytest.mark.parametrize("scores", [[-1, 0, 1], [1, 1, -1], [-3, -1, 4], [-0.5, 2], [-1, -1]])
def test_scores_that_run_below_0_are_taken_as_they_are(scores):
    assert imported(scored(*scores)) == {"a": scores}


def test_errors_in_two_fields_are_settled_by_one_flag():
    rows = [{"error": "lost"}, {"judge_failed": True}, {}]
    source = saved("r.jsonl", [{"id": "a", "score": 1} | row for row in rows])
    assert followed(source) == {"a": [None, None, 1]}


@pytest.mark.parametrize(
    ("name", "fine", "broken"), [("judge_ok", True, False), ("judge_status", "graded", "api_error")]
)
def test_a_judges_own_status_is_refused_with_all_its_words(name, fine, broken):
    source = saved("r.jsonl", [{"id": "a", "score": 0, name: each} for each in (broken, fine)])
    *as_error, as_result = offered(refusal(source))
    assert imported(source, *(word for flag in as_error for word in flag)) == {"a": [None, 0]}
    assert imported(source, *as_result) == {"a": [0, 0]}


@pytest.mark.parametrize("setting", ["reward_enabled", "use_reward", "max_score"])
def test_a_setting_is_listed_and_not_offered_as_the_score(setting):
    said = refusal(saved("r.jsonl", [{"id": "a", "config": {setting: True}, "won": 1}]))
    assert offered(said) == [["--score-field", "none"]]
    assert f"'config.{setting}'" in said


def test_a_list_that_ends_at_its_first_success_is_not_offered_a_0():
    tries = {"a": [True], "b": [False, True], "c": [False, False]}
    source = saved("r.jsonl", [{"id": name, "tries": each} for name, each in tries.items()])
    last, as_error = offered(refusal(source, "--score-field", "tries.1"))
    assert imported(source, *last) == {"a": [1], "b": [1], "c": [0]}
    assert imported(source, "--score-field", "tries.1", *as_error)["a"] == [None]


def asking(field, text, **more):
    return [{"id": n, field: text.format(n), "score": 1, **more} for n in range(3)]


@pytest.mark.parametrize("field", ["input", "Question", "problem_statement", "doc_hash"])
def test_the_same_ids_with_other_inputs_are_refused(field):
    import_results("r", asking(field, "What is {} plus 1?"), participant="old")
    new = asking(field, "What is {} times 2?")
    with refused(repr(field), "'old'", "--same-items"):
        import_results("r", new, participant="new")
    assert import_results("r", new, participant="new", same_items=True).imported == 3
    assert import_results("r", new, participant="new").imported == 0


def test_another_prompt_for_the_same_question_is_fine():
    import_results("r", asking("question", "{}+1?", input="Be brief."), participant="a")
    assert import_results(
        "r", asking("question", "{}+1?", input="Think."), participant="b"
    ).imported


def test_prompts_alone_are_compared_without_their_templates():
    import_results("r", asking("prompt", "Q: {0} plus {0}? A:"), participant="a")
    assert import_results("r", asking("prompt", "Solve {0} plus {0}."), participant="b").imported
    with refused("'prompt'", "--same-items"):
        import_results("r", asking("prompt", "Q: {0} times {0}? A:"), participant="c")


def test_one_error_field_does_not_hide_another():
    rows = [{"error": "lost"}, {"judge_failed": True}, {}]
    source = saved("r.jsonl", [{"id": "a", "score": 1} | row for row in rows])
    both, one = offered(refusal(source, "--error-field", "error"))
    assert imported(source, *both) == {"a": [None, None, 1]}
    assert imported(source, *one) == {"a": [None, 1, 1]}


def test_an_error_field_does_not_hide_a_state():
    rows = [{"error": "lost", "state": "done"}, {"state": "crashed"}, {"state": "done"}]
    source = saved("r.jsonl", [{"id": "a", "score": 0} | row for row in rows])
    assert followed(source) == {"a": [None, None, 0]}


def test_the_only_field_that_is_named_like_an_item_is_offered_as_the_id():
    assert followed(write("r.csv", "task,score\na,1\n")) == {"a": [1]}


def test_a_last_record_that_is_named_like_a_total_can_stay_an_item():
    source = saved("r.jsonl", [{"id": name, "score": 1} for name in ("add", "sum")])
    assert "--footer-rows 0" in refusal(source)
    assert imported(source, "--footer-rows", "0") == {"add": [1], "sum": [1]}


@pytest.mark.parametrize("rival", ["judge_score", "f1"])
def test_success_is_not_the_score_beside_a_field_that_is_named_like_one(rival):
    source = write("r.csv", f"id,success,{rival}\nq0,True,1\nq1,True,0\n")
    with refused(f"any of 'success', '{rival}'", "--score-field"):
        import_results("one", source)
    import_results("one", source, score_field=rival)
    with Registry("one") as registry:
        assert registry.summary().first.mean == 0.5


@pytest.mark.parametrize("footer", ["Summe;3", "Moyenne;0,75", "合计;3"])
def test_a_total_in_any_language_is_refused(footer):
    source = write("r.csv", f"id;score\n1;1\n2;0\n3;1\n4;1\n{footer}\n")
    with refused("totals row", "--footer-rows 1"):
        import_results("one", source)
    import_.run(parse(["import", "one", source, "--footer-rows", "1"]))
    with Registry("one") as registry:
        assert registry.summary().first.mean == 0.75
    assert import_results("two", write("s.csv", "id,score\n1,1\n2,0\n3,0\nbonus,1\n")).imported == 4


def test_a_row_that_differs_from_an_earlier_one_says_in_what():
    import_results("one", write("a.csv", "id,score,model\nq0,1,a\n"))
    with refused("in 'score', 'model'", "another participant's rows"):
        import_results("one", write("b.csv", "id,score,model\nq0,0,b\n"))


@pytest.mark.parametrize(
    ("real", "path"), [({"judge": {"score": 0.2}}, "judge.score"), ({"rating": 0.2}, "rating")]
)
def test_that_a_call_succeeded_is_not_taken_for_the_score_beside_the_real_one(real, path):
    source = saved("r.jsonl", [{"id": "a", "success": True, **real}])
    assert repr(path) in refusal(source)
    assert imported(source, "--score-field", path) == {"a": [0.2]}


def test_rows_are_held_against_the_questions_of_the_pool():
    asked = ["What is the capital of France?", "Who wrote Hamlet?"]
    pool = saved("pool.jsonl", [{"id": n, "question": text} for n, text in enumerate(asked)])

    def results(questions):
        return saved(
            "r.jsonl", [{"id": n, "question": q, "score": n} for n, q in enumerate(questions)]
        )

    message = refusal(results(asked[::-1]), "--items", pool)
    assert "from what the pool has" in message
    assert "--same-items" in message
    wrapped, cut = [f"Q: {text}\nA:" for text in asked], [f"{text[:12]}..." for text in asked]
    chats = [[{"role": "user", "content": text}] for text in asked]
    assert "another question" in refusal(results(chats[::-1]), "--items", pool)
    marked = [f"{text[:-7]} [truncated]" for text in asked]
    for same in (asked, wrapped, cut, marked, chats, map(json.dumps, chats)):
        assert imported(results(same), "--items", pool) == {"0": [0], "1": [1]}
    assert len(imported(results(asked[::-1]), "--items", pool, "--same-items")) == 2


def test_questions_of_one_pattern_differ_and_those_with_decomposed_accents_do_not():
    def rows(*asked):
        return [{"id": n, "question": text, "score": 1} for n, text in enumerate(asked)]

    sums = "Quelle est la moitié de 8?", "Quelle est la moitié de 6?"
    with Registry("results", items=rows(*sums)) as registry:
        with pytest.raises(InputError, match="another question"):
            registry.import_results(rows(*sums[::-1]), participant="a")
        registry.import_results(rows(*sums), participant="a")
        decomposed = (text.replace("é", "e\u0301") for text in sums)
        registry.import_results(rows(*decomposed), participant="b")
        assert registry.compare("a", "b").pairs == 2
