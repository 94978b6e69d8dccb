"""Which of the release's own tests must pass on today's code. It becomes their top conftest.py.

The rule: all of them, apart from the exceptions below. To stay quick, those that need PostgreSQL
and those marked `soak` are left to today's suite.

An exception needs one of these reasons: the test does not go through the public interface, or it
pins a result that was wrong, or the format's number. Any other failure is a broken promise.
"""

# Files and folders under tests/.
NOT_OF_THE_PUBLIC_INTERFACE = {
    "compatibility/test_surface.py": "imports private modules; today's copy keeps its pins",
    "controls": "tests the mutation harness",
    "report/test_page.py": "drives the page's own markup in a browser",
    "report/test_scale.py": "calls onetake.report.scale",
    "report/test_timeline.py": "calls onetake.report.timeline",
    "runner/test_children.py": "calls onetake.system.children",
    "runner/test_folders.py": "calls onetake.runner.folders",
    "runner/test_template.py": "calls onetake.runner.template",
    "sources": "calls onetake.sources",
    "stores": "reaches into the stores' connections, statements and locks",
    "system": "calls onetake.system",
}

# Tests, by the start of their names.
PRIVATE_NAMES = {
    "patches onetake.system.processes": [
        "test_a_listing_that_does_not_show_this_process_refuses",
        "test_a_process_that_cannot_be_read_is_doubt",
    ],
    "patches the gate, the anchor or the locks of onetake.system": [
        "test_a_process_that_goes_on_after_ctrl_c_at_any_step_keeps_nobody_out",
        "test_of_two_that_find_one_stale_marker_exactly_one_takes_over",
        "test_a_contender_that_opened_a_marker_as_it_was_released_meets_the_new_holder",
        "test_a_contender_never_finds_a_claim_half_released",
        "test_a_contender_that_found_no_marker_names_the_run_that_got_in_first[name]",
        "test_a_refusal_does_not_wait_for_the_gate",
        "test_two_tools_that_both_found_their_paths_free_are_not_both_granted",
        "test_locks_that_keep_nobody_out_are_caught",
    ],
    "requires the release's manual to list all that onetake.cli has today": [
        "test_every_command_has_an_example_and_the_manual_has_every_flag_and_name",
    ],
    "patches onetake.ledger.imports": ["test_an_import_that_is_killed_half_way_leaves_nothing"],
    "patches Worker.reserve": ["test_signals_are_served_while_the_store_does_not_answer"],
    "patches the threading.Timer with which the release timed attempts": [
        "test_a_timeout_kills_grandchildren_before_the_next_attempt",
        "test_a_timeout_with_a_score_completes_and_keeps_the_result_file",
    ],
}
WRONG_RESULTS = {
    "scores with no spread had an interval of zero width, which passed the gate": [
        "test_equal_scores_favour_nobody",
        "test_a_negative_margin_asks_whether_a_is_not_much_worse",
    ],
    "paired 0/1 scores had Student's interval, which passed worse models": [
        "test_it_answers_in_a_sentence_and_shows_why",
        "test_the_gate_sets_the_exit_status_and_gives_its_reason",
        "test_an_unfinished_pool_is_said_so_and_fails_the_gate_and_names_stay_text",
    ],
    'a hand-written marker with only a pid, {"pid": 12}, was called unreadable': [
        "test_an_unreadable_marker_refuses_and_names_the_file[7b22706964223a2031327d]",
    ],
    "`who` said of a mistyped folder that it has no markers": [
        "test_an_area_that_is_missing_has_no_holders_and_is_not_made",
    ],
}
THE_FORMATS_NUMBER = {
    "takes version 2 for an unknown one": [
        "test_an_export_of_a_newer_format_is_refused_by_name",
    ],
    "hashes a summary with exactly version 1's keys, which its exports still have": [
        "test_the_bytes_of_a_summary_are_the_same_on_every_platform_and_python",
    ],
    "requires a printed summary to have no keys beyond those that the format stores": [
        "test_an_export_holds_plain_text_of_the_documented_shape",
    ],
}

collect_ignore = [f"tests/{path}" for path in NOT_OF_THE_PUBLIC_INTERFACE]


def pytest_collection_modifyitems(config, items):
    groups = (PRIVATE_NAMES | WRONG_RESULTS | THE_FORMATS_NUMBER).values()
    exceptions = tuple(name for names in groups for name in names)

    def is_left_out(item):
        slow = "postgres" in item.name or item.get_closest_marker("soak")
        return slow or item.name.startswith(exceptions)

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]
