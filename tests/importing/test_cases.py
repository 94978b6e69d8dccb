"""Small files in the shapes that real tools write: each gives the right number, or a refusal."""

import json
import shutil
from pathlib import Path

import pytest

from onetake import Registry
from onetake.cli import main

CASES = Path(__file__).parent / "cases"


@pytest.fixture(autouse=True)
def _cases():
    shutil.copytree(CASES, ".", dirs_exist_ok=True)


class Command:
    """`onetake`, in this process, on the registry `R`."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, command, *args, status=0):
        self._capsys.readouterr()
        ended = main([command, "R", *args])
        printed = self._capsys.readouterr()
        assert ended == status, printed.out + printed.err
        return printed

    def imports(self, *args):
        return json.loads(self.run("import", *args, "--json").out)

    def refuses(self, *args):
        """The message of an import that is refused and writes nothing."""
        before = events()
        message = self.run("import", *args, status=2).err
        assert events() == before
        return message

    def summary(self, *args):
        return json.loads(self.run("summary", *args, "--json").out)

    def first(self, *args):
        """The number of first scores, and their mean."""
        first = self.summary(*args)["first"]
        return first["count"], pytest.approx(first["mean"])


@pytest.fixture
def onetake(capsys):
    return Command(capsys)


def events():
    if not Path("R").exists():
        return None
    with Registry("R") as registry:
        return registry.events()


def pool():
    with Registry("R") as registry:
        return [item.id for item in registry.items()]


def tries(participant=None):
    """Each item's attempts in order: the score of a completed one, and else its status."""
    found = {}
    with Registry("R") as registry:
        for each in registry.history(participant):
            outcome = each.score if each.status == "completed" else each.status
            found.setdefault(each.item, []).append(outcome)
    return found


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def test_the_same_ids_with_other_inputs_are_refused(onetake):
    onetake.imports("other-questions/old.jsonl", "--as", "old")
    message = onetake.refuses("other-questions/new.jsonl", "--as", "new")
    assert "case_0" in message
    assert "input" in message


def test_another_prompt_for_the_same_question_is_paired(onetake):
    lines = Path("other-questions/old.jsonl").read_text(encoding="utf-8").splitlines()
    for name, opening in (("plain", "Answer: "), ("careful", "Think, then answer: ")):
        rows = [row | {"prompt": opening + row["input"]} for row in map(json.loads, lines)]
        write_lines(f"{name}.jsonl", rows)
        onetake.imports(f"{name}.jsonl", "--as", name)
    assert tries("plain") == tries("careful") == {f"case_{n}": [0] for n in range(8)}


def test_minus_one_among_ratings_is_refused_until_it_has_a_meaning(onetake):
    assert "--score-word=-1=error" in onetake.refuses("minus-one.jsonl")
    onetake.imports("minus-one.jsonl", "--score-word=-1=error")
    assert onetake.first() == (4, 8)
    assert tries()["4"] == ["error"]


def test_scores_that_run_below_zero_import_as_they_are(onetake):
    scores = [3, -1, -2.5, 0, 8]
    write_lines("gains.jsonl", [{"id": n, "score": score} for n, score in enumerate(scores)])
    onetake.imports("gains.jsonl")
    assert onetake.first() == (5, 1.5)


def test_the_zeros_of_a_failed_judge_are_refused_until_they_are_errors(onetake):
    assert "--error-field judge_failed" in onetake.refuses("judge-failed.jsonl")
    onetake.imports("judge-failed.jsonl", "--error-field", "judge_failed")
    assert onetake.first() == (3, 4)


@pytest.mark.parametrize(("field", "b"), [("error", ["error", 1]), ("none", [0, 1])])
def test_a_score_beside_an_error_is_refused_until_a_flag_says_which_counts(onetake, field, b):
    assert f"--error-field {field}" in onetake.refuses("error-field.jsonl")
    onetake.imports("error-field.jsonl", "--error-field", field)
    assert tries() == {"a": [1], "b": b, "c": [0]}


@pytest.mark.parametrize(("status", "first"), [("completed", (4, 0.5)), ("error", (1, 1))])
def test_a_timeout_with_a_reward_is_refused_until_a_flag_says_which_counts(onetake, status, first):
    command = "timeout-with-reward.csv", "--status-field", "status"
    assert f"timeout={status}" in onetake.refuses(*command)
    onetake.imports(*command, "--status-word", f"timeout={status}")
    assert onetake.first() == first


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("cp1251.csv", ["задача один", "вопрос два", "ответ три"]),
        ("gbk.csv", ["数学题", "问题", "答案正确"]),
    ],
)
def test_ids_in_a_legacy_encoding_are_stored_as_written(onetake, name, ids):
    onetake.imports(name)
    assert tries() == dict(zip(ids, ([1], [0], [1]), strict=True))


@pytest.mark.parametrize("name", ["decimal-commas.csv", "thousands.csv"])
def test_every_columns_numbers_are_read_as_the_scores_are(onetake, name):
    onetake.imports(name)
    assert onetake.first() == (2, 0.75)
    assert onetake.first("--metric", "cost") == (2, 625.375)


def test_tests_outside_any_suite_count(onetake):
    onetake.imports("junit/top-level.xml")
    assert onetake.first() == (4, 0.25)


def test_pytests_empty_reruns_are_failed_tries(onetake):
    onetake.imports("junit/empty-reruns.xml")
    assert tries() == {"t.never": [0, 0, 0], "t.fine": [1]}
    assert onetake.first() == (2, 0.5)


def test_tests_of_one_name_are_refused_until_they_are_called_trials(onetake):
    assert "--trials" in onetake.refuses("junit/named-reruns.xml")
    onetake.imports("junit/named-reruns.xml", "--trials")
    assert tries() == {"shop.TestCart": [0, 1], "shop.TestPrice": [1], "shop.TestTax": [1]}
    assert onetake.first() == (3, 2 / 3)


def test_a_java_exception_and_a_flaky_first_try_are_failures(onetake):
    onetake.imports("junit/surefire.xml")
    assert tries() == {
        "shop.CartTest.adds": [0, 1],
        "shop.CartTest.empties": [0],
        "shop.CartTest.removes": [1],
    }
    assert onetake.first() == (3, 1 / 3)


def test_a_test_without_a_name_counts_as_its_file_states(onetake):
    onetake.imports("junit/nameless.xml")
    assert onetake.first() == (3, 2 / 3)


def test_swe_bench_errors_are_the_models_where_the_others_are_listed(onetake):
    onetake.imports("swe-errors.json")
    assert tries() == {"r__r-0": [1], "r__r-1": [0], "r__r-2": [0], "r__r-3": ["error"]}
    assert onetake.summary()["remaining"] == 1


def test_hidden_result_files_are_read_and_a_negative_position_counts_from_the_end(onetake):
    onetake.imports("dot-files", "--id-field", "testcase", "--score-field", "outcomes.-1")
    assert tries() == {"a": [1], "b": [1], "c": [0], "d": [1]}


def test_a_name_in_a_path_may_hold_brackets(onetake):
    onetake.imports("brackets.json", "--score-field", "metrics.[name=Tone [judged]].score")
    assert onetake.first() == (2, 0.4)


def test_each_subjects_documents_are_items_of_their_own(onetake):
    onetake.imports("subjects")
    birds, rocks = ({f"{s}/{n}": [x] for n in range(3)} for s, x in (("birds", 1), ("rocks", 0)))
    assert tries() == birds | rocks


def test_two_filters_of_one_answer_are_not_two_trials(onetake):
    onetake.imports("filters.jsonl")
    assert tries() == {"0": [0], "1": [1], "2": [0], "3": [0]}


def test_a_rows_own_id_is_not_taken_for_the_items(onetake):
    assert "--id-field task_id" in onetake.refuses("row-ids.jsonl")
    onetake.imports("row-ids.jsonl", "--id-field", "task_id")
    assert tries() == {"a": [0, 1, 1], "b": [0, 0, 1]}


def test_a_wrappers_keys_are_not_taken_for_ids(onetake):
    assert "--at results.results" in onetake.refuses("wrapper.json")
    onetake.imports("wrapper.json", "--at", "results.results")
    assert tries() == {"0": [0], "1": [1], "2": [1]}


def test_a_blank_score_is_an_error(onetake):
    onetake.imports("blank-means-failed.csv")
    assert tries() == {"a": [1, 0], "b": ["error", 1]}


def test_a_blank_score_is_a_failure_when_a_flag_says_so(onetake):
    onetake.imports("blank-means-failed.csv", "--blank-score", "0")
    assert tries() == {"a": [1, 0], "b": [0, 1]}


def test_a_statistic_is_found_by_its_name_wherever_it_is_listed(onetake):
    path = "stats.[name.name=exact_match].mean"
    assert path in onetake.refuses("named-stats.json")
    onetake.imports("named-stats.json", "--score-field", path)
    assert tries() == {"a": [1], "b": [0]}


def test_a_line_that_looks_like_a_comment_is_an_item_and_is_pointed_out(onetake):
    assert "# smoke subset" in onetake.run("init", "--items", "ids-with-comment.txt").err
    assert pool() == ["# smoke subset", "maze-a", "maze-b"]


def test_a_table_without_a_header_keeps_its_first_row(onetake):
    assert "--header-line" in onetake.run("init", "--items", "no-header.csv", status=2).err
    onetake.run("init", "--items", "no-header.csv", "--header-line", "0", "--id-field", "column 1")
    assert pool() == ["Two plus two?", "Three plus three?", "One plus one?"]


def test_lists_of_ids_by_outcome_are_results(onetake):
    onetake.imports("resolved-lists.json")
    assert tries() == {"a": [1], "b": [0], "c": [0], "d": ["error"]}


def test_inspects_letters_give_partial_credit(onetake):
    onetake.imports("partial.json")
    assert tries() == {"1": [1], "2": [0.5], "3": [0], "4": [0]}


def test_success_and_failed_are_scores(onetake):
    assert "--at eval" in onetake.refuses("success-word.json")
    onetake.imports("success-word.json", "--at", "eval", "--score-field", "base.0.0")
    assert tries() == {"a": [1], "b": [0]}


def test_a_log_of_events_gives_the_rows_of_one_type(onetake):
    assert "--where type=match" in onetake.refuses("event-log.jsonl")
    fields = "--id-field", "sample_id", "--score-field", "data.correct"
    onetake.imports("event-log.jsonl", "--where", "type=match", *fields)
    assert tries() == {"toy.0": [1], "toy.1": [0]}


def test_a_skipped_test_has_no_score(onetake):
    onetake.imports("tests.xml")
    assert tries() == {"toy.a": [1], "toy.b": [0], "toy.c": ["aborted"]}


def test_a_score_inside_a_scorers_object_is_found(onetake):
    onetake.imports("nested-score.json")
    assert tries() == {"1": [1], "2": [0]}


def test_a_tree_gives_its_trials_and_not_its_summary(onetake):
    onetake.imports("tree")
    assert tries() == {"a": [1], "b": [0]}


def test_a_wide_table_has_a_participant_in_each_column(onetake):
    onetake.refuses("wide.csv")
    onetake.imports("wide.csv", "--wide", "--id-field", "task")
    assert tries("small") == {"a": [0], "b": [0]}
    assert tries("medium") == {"a": [1], "b": [0]}
    assert tries("large") == {"a": [1], "b": [1]}


def test_spaces_around_a_name_do_not_make_another_participant(onetake):
    assert onetake.imports("padded-model.csv", "--as-field", "model")["participants"] == ["alpha"]
    assert tries("alpha") == {"a": [1], "b": [0], "c": [1]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "first"),
    [("tests.xml", (2, 0.5)), ("swe-errors.json", (3, 1 / 3)), ("partial.json", (4, 0.375))],
)
def test_a_tools_file_is_known_behind_a_byte_order_mark(onetake, name, first, encoding):
    Path(name).write_text(Path(name).read_text(encoding="utf-8"), encoding=encoding)
    onetake.imports(name)
    assert onetake.first() == first
