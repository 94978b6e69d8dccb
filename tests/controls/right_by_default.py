"""The controls of R12 to R15, and of ranks."""

from tests.controls.harness import Control, Edit


def _control(fault, test, path, old, new):
    return Control(fault, f"tests/{test}", [Edit(f"src/onetake/{path}", old, new)])


_DOUBT = "analysis/test_doubt.py::test_"
_EARLY = "analysis/test_looking_early.py::test_"
DOUBT = [
    _control(
        "a lead stands whatever is in doubt",
        _DOUBT
        + "a_function_that_raises_on_wrong_answers_and_is_resumed_is_not_better[sqlite-1-False]",
        "analysis/comparison.py",
        "if not unjudged and not kinds_held(leader, on, allow):",
        "if True:",
    ),
    _control(
        "the gate does not ask about doubt",
        _DOUBT + "retiring_the_items_that_a_model_lost_does_not_make_it_better[sqlite-False-0]",
        "analysis/comparison.py",
        "if gate_in_doubt := gate.shown and",
        "if gate_in_doubt := False and",
    ),
    _control(
        "ranks ask only whether the mean survives doubt",
        _DOUBT + "a_table_marks_a_lead_as_in_doubt_just_when_compare_does[sqlite-7-True]",
        "analysis/ranking.py",
        "max(_chance(*case) for case in cases)",
        "0",
    ),
    _control(
        "a mean of part of the pool has a rank",
        _DOUBT + "a_scorer_that_raises_on_unsure_answers_makes_no_leader[sqlite]",
        "analysis/ranking.py",
        "summary.first.count == summary.pool.size > 0",
        "not summary.remaining",
    ),
    _control(
        "a contested item raises no doubt",
        _DOUBT + "of_two_copies_that_were_merged_the_worse_result_is_weighed",
        "analysis/doubt.py",
        "trial.rivals.append(row.value)",
        "pass",
    ),
    _control(
        "an unfinished comparison has the interval for one look",
        _EARLY + "equal_models_that_are_looked_at_again_and_again_seldom_have_a_winner",
        "analysis/comparison.py",
        "if early := a._is_unfinished or b._is_unfinished or in_trials:",
        "if early := False:",
    ),
    _control(
        "an early look ignores the items that are running",
        _EARLY + "running_items_keep_quick_answers_from_making_a_winner",
        "analysis/comparison.py",
        "least=least, most=most, ",
        "",
    ),
    _control(
        "ranks are not corrected for comparing every pair",
        "analysis/test_ranking.py::"
        "test_the_pairs_that_are_told_apart_are_those_of_holms_method_in_statsmodels[0]",
        "analysis/ranking.py",
        "_LEVEL / (len(pairs) - passed)",
        "_LEVEL",
    ),
]

_FUNCTIONS = "pinning/test_functions.py::test_"
_CHANGES = "pinning/test_changes.py::test_"
SET_UPS = [
    _control(
        "code that a function names is not pinned",
        _FUNCTIONS + "a_change_is_refused_before_anything_is_spent[its helper]",
        "pinning/tracing.py",
        "self._waiting += uses_in(node, scope)",
        "pass",
    ),
    _control(
        "another participant's entry is pinned",
        _FUNCTIONS + "an_ordinary_edit_meets_no_refusal_and_no_notice[a new participant]",
        "pinning/tracing.py",
        "if any(named):",
        "if False:",
    ),
    _control(
        "a command's settings are never pinned",
        "pinning/test_commands.py::test_a_change_is_refused_before_anything_is_spent[a setting]",
        "pinning/commands.py",
        "if first and (",
        "if False and (",
    ),
    _control(
        "a run that is refused has rescored first",
        _CHANGES + "nothing_is_rescored_by_a_run_that_is_refused[sqlite]",
        "ledger/setups.py",
        "            event_to_settle(tx, request, _held(tx, request))\n",
        "",
    ),
    _control(
        "a merge mixes two versions of the code",
        _CHANGES + "clones_that_ran_different_code_are_merged_only_once_one_has_accepted_that",
        "evidence/merged_setups.py",
        "if theirs and ours and not",
        "if False and not",
    ),
    _control(
        "verdicts that were set aside still count",
        "stores/test_rescoring.py::test_every_figure_is_of_the_current_period[sqlite]",
        "stores/columns.sql",
        "WHEN j.period = :period THEN",
        "WHEN TRUE THEN",
    ),
]

_CASES = "importing/test_cases.py::test_"
IMPORTING = [
    _control(
        "ids are paired whatever their inputs were",
        _CASES + "the_same_ids_with_other_inputs_are_refused",
        "importing/questions.py",
        "if not paths or",
        "if True or",
    ),
    _control(
        "a code for a failure enters the mean",
        _CASES + "minus_one_among_ratings_is_refused_until_it_has_a_meaning",
        "importing/scoring.py",
        "if rows and _is_code(",
        "if False and _is_code(",
    ),
    _control(
        "a failed judge's 0 enters the mean",
        _CASES + "the_zeros_of_a_failed_judge_are_refused_until_they_are_errors",
        "importing/outcomes.py",
        "        self._refuse_unread_errors()\n",
        "",
    ),
]

_CREDENTIALS = "ledger/test_credentials.py::test_"
CREDENTIALS = [
    _control(
        "a variable's key is stored",
        _CREDENTIALS + "a_key_that_an_error_quotes_reaches_no_export_log_or_report[sqlite]",
        "masking.py",
        "_remember(_keys_of_variables(os.environ.copy().items()))",
        "pass",
    ),
    _control(
        "an item's own text is masked",
        _CREDENTIALS + "what_stands_in_the_item_is_data[sqlite-row]",
        "masking.py",
        "is_data=True, item=cache(item)",
        "is_data=True",
    ),
    _control(
        "an imported row's key is stored",
        _CREDENTIALS + "imported_rows_are_masked_and_are_still_known_again[sqlite-None]",
        "ledger/imports.py",
        "if not is_clean and may_hold_credential(row.result):",
        "if False:",
    ),
]
