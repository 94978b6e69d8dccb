"""Each guard that matters, a way to break it, and the test that must notice.

Where the database is a second guard behind a rule, the control breaks both, so that the test sees
the wrong result itself and not the database's refusal.
"""

from tests.controls.harness import Control, Edit
from tests.controls.outputs import OUTPUTS
from tests.controls.right_by_default import CREDENTIALS, DOUBT, IMPORTING, SET_UPS

BUDGET = "src/onetake/runner/budget.py"
CLAIM = "src/onetake/claims/claim.py"
CLAIMING = "src/onetake/claims/claiming.py"
LIFECYCLE = "src/onetake/ledger/lifecycle.py"
LIVENESS = "src/onetake/claims/liveness.py"
SCHEMA = "src/onetake/stores/sqlite/schema.sql"
PG_QUERIES = "src/onetake/stores/postgres/queries.sql"
PG_SCHEMA = "src/onetake/stores/postgres/schema.sql"
PG_SESSION = "src/onetake/stores/postgres/session.py"
PG_STORE = "src/onetake/stores/postgres/store.py"
PG_TRANSACTION = "src/onetake/stores/postgres/transaction.py"

_CLAIMS_NOTHING = "(lambda *_, **__: __import__('contextlib').nullcontext())("
_ENDED_ROWS_CHANGE = Edit(SCHEMA, "WHEN OLD.status <> 'running'", "WHEN FALSE")

CLAIMS = [
    *(
        Control(
            f"the example {tool} tool claims nothing",
            "tests/examples/test_scoring.py"
            f"::test_each_tool_is_refused_by_a_live_claim_and_builds_nothing[{tool}]",
            [Edit(f"examples/scoring/{tool}.py", "onetake.claim_area(", _CLAIMS_NOTHING)],
        )
        for tool in ("judge", "score", "security")
    ),
    Control(
        "liveness is always false",
        "tests/claims/test_claiming.py"
        "::test_a_live_process_refuses_a_second_even_without_its_lock[onetake's]",
        [
            Edit(LIVENESS, "if facts.locked:", "if False:"),
            Edit(LIVENESS, "_BY_PROCESS[facts.process]", '_BY_PROCESS["ended"]'),
        ],
    ),
    Control(
        "liveness ignores the command line",
        "tests/claims/test_claiming.py"
        "::test_the_same_live_pid_under_another_tools_marker_is_taken_over[hand-written]",
        [Edit(LIVENESS, "if runs_tool(argv, tool):", "if True:")],
    ),
    Control(
        "a blind process listing is believed",
        "tests/claims/test_claiming.py"
        "::test_a_listing_that_does_not_show_this_process_refuses[onetake's]",
        [Edit(LIVENESS, "if not facts.listing_shows_us:", "if False:")],
    ),
    Control(
        "release removes any marker",
        "tests/claims/test_claiming.py::test_a_run_removes_its_own_marker_and_no_other[rewritten]",
        [
            Edit(
                CLAIM,
                "if self.marker.is_in_place():",
                "if self.marker.is_in_place() or self.marker.descriptors():",
            )
        ],
    ),
    Control(
        "takeover skips the gate",
        "tests/claims/test_races.py"
        "::test_of_two_that_find_one_stale_marker_exactly_one_takes_over[onetake's]",
        [Edit(CLAIMING, "with _ready(locks.gate, locks.request):", "if True:")],
    ),
    Control(
        "deleting the area frees the claim",
        "tests/claims/test_holding.py::test_deleting_does_not_let_a_second_run_in[the area]",
        [Edit(CLAIMING, "if taken := locks.take_anchors():", "if False:")],
    ),
]

REGISTRY = [
    Control(
        "reserve ignores running attempts",
        "tests/ledger/test_lifecycle.py::test_a_reserved_item_is_given_to_nobody_else[sqlite]",
        [
            Edit("src/onetake/stores/tables.py", 'self.write("leave_queue", fact)', "pass"),
            Edit("src/onetake/stores/tables.py", 'or fact["trial"] is not None', "or False"),
            Edit(SCHEMA, "AND trial = NEW.trial", "AND FALSE"),
        ],
    ),
    Control(
        "every completion is canonical",
        "tests/ledger/test_lifecycle.py"
        "::test_the_first_completed_attempt_is_canonical_and_later_ones_are_not[sqlite]",
        [
            Edit(LIFECYCLE, 'started["trial"] == 1', "True"),
            Edit(SCHEMA, " AND trial IS 1", ""),
            Edit(SCHEMA, "UNIQUE INDEX one_canonical_attempt", "INDEX one_canonical_attempt"),
        ],
    ),
    Control(
        "the database takes a second canonical attempt",
        "tests/stores/test_guards.py"
        "::test_the_unique_index_alone_keeps_out_a_second_canonical[sqlite]",
        [Edit(SCHEMA, "UNIQUE INDEX one_canonical_attempt", "INDEX one_canonical_attempt")],
    ),
    Control(
        "an ended attempt can be overwritten",
        "tests/ledger/test_lifecycle.py::test_an_attempt_ends_once[sqlite]",
        [
            Edit(
                "src/onetake/ledger/attempt.py",
                'running = self._status == "running"',
                "running = True",
            ),
            Edit(LIFECYCLE, "tx.status(end.started)", '"running"'),
            _ENDED_ROWS_CHANGE,
        ],
    ),
    Control(
        "an ended attempt can be overwritten with SQL",
        "tests/stores/test_guards.py::test_raw_sql_cannot_change_what_was_recorded[sqlite]",
        [_ENDED_ROWS_CHANGE],
    ),
    Control(
        "a live worker is taken for dead",
        "tests/ledger/test_lifecycle.py::test_a_reserved_item_is_given_to_nobody_else[sqlite]",
        [Edit("src/onetake/stores/worker_locks.py", "is_locked(self._path(name))", "False")],
    ),
    Control(
        "a start that is committed again keeps what it had started",
        "tests/ledger/test_interrupted_batches.py"
        "::test_an_interrupt_after_a_shared_commit_costs_the_other_threads_nothing[sqlite-0]",
        [Edit("src/onetake/ledger/worker.py", "self._unacknowledged.update(starts)", "pass")],
    ),
    Control(
        "another config is accepted",
        "tests/ledger/test_config.py"
        "::test_a_completion_pins_the_config_and_another_is_refused_with_the_difference[sqlite]",
        [Edit("src/onetake/ledger/setups.py", "raise _refusal(db, request, changes)", "pass")],
    ),
    Control(
        "ends are not synced",
        "tests/stores/test_durability.py"
        "::test_an_end_is_synced_before_its_call_returns_and_that_is_the_cycles_only_sync",
        [Edit("src/onetake/stores/sqlite/store.py", "'FULL' if durable", "'NORMAL' if durable")],
    ),
    Control(
        "verify ignores the chain",
        "tests/evidence/test_verify.py::test_every_change_to_an_export_is_found",
        [Edit("src/onetake/evidence/audit.py", "elif not self._sound:", "elif False:")],
    ),
]

_GUARDS = "tests/stores/test_guards.py::test_"
_CONNECTING = "tests/stores/postgres/test_connecting.py::test_"
_FLUSHING = "tests/stores/postgres/test_flushing.py::test_"
_LIVENESS = "tests/stores/postgres/test_liveness.py::test_"
_CHANGES = _GUARDS + "raw_sql_cannot_change_what_was_recorded[postgres]"
_REPLACES = _GUARDS + "raw_sql_cannot_replace_or_truncate_what_was_recorded[postgres]"

POSTGRES = [
    Control(
        "PostgreSQL takes a second canonical attempt",
        _GUARDS + "the_unique_index_alone_keeps_out_a_second_canonical[postgres]",
        [Edit(PG_SCHEMA, "UNIQUE INDEX one_canonical_attempt", "INDEX one_canonical_attempt")],
    ),
    Control(
        "PostgreSQL takes an attempt's number twice",
        _GUARDS + "the_unique_index_alone_keeps_out_a_repeated_number[postgres]",
        [Edit(PG_SCHEMA, "UNIQUE INDEX one_attempt_per_number", "INDEX one_attempt_per_number")],
    ),
    Control(
        "PostgreSQL lets a number be skipped",
        _CHANGES,
        [Edit(PG_SCHEMA, "NEW.number <> (", "NEW.number < (")],
    ),
    Control(
        "PostgreSQL lets a taken trial start",
        _CHANGES,
        [Edit(PG_SCHEMA, "AND trial = NEW.trial", "AND FALSE")],
    ),
    Control(
        "PostgreSQL lets an ended attempt change",
        _CHANGES,
        [Edit(PG_SCHEMA, "(OLD.status <> 'running')", "(FALSE)")],
    ),
    Control(
        "PostgreSQL lets a replay become trial 1",
        _CHANGES,
        [Edit(PG_SCHEMA, "number, trial, started", "number, started")],
    ),
    Control(
        "PostgreSQL lets an attempt be deleted",
        _CHANGES,
        [Edit(PG_SCHEMA, "details OR DELETE", "details")],
    ),
    Control(
        "PostgreSQL lets an event change",
        _CHANGES,
        [Edit(PG_SCHEMA, "events_stay BEFORE UPDATE OR", "events_stay BEFORE")],
    ),
    Control(
        "PostgreSQL lets the events be truncated",
        _REPLACES,
        [Edit(PG_SCHEMA, " OR TRUNCATE ON events", " ON events")],
    ),
    Control(
        "PostgreSQL lets an item change",
        _CHANGES,
        [Edit(PG_SCHEMA, "OF key, id, digest,", "OF key, id,")],
    ),
    Control(
        "PostgreSQL takes two live items with one id",
        _REPLACES,
        [Edit(PG_SCHEMA, "WHERE (retired IS NULL)", "WHERE (FALSE)")],
    ),
    Control(
        "PostgreSQL lets a retired item return",
        _GUARDS + "raw_sql_cannot_bring_a_retired_item_back[postgres]",
        [Edit(PG_SCHEMA, "(OLD.retired IS NOT NULL)", "(FALSE)")],
    ),
    Control(
        "PostgreSQL takes a live worker for dead",
        _LIVENESS + "a_worker_never_takes_itself_or_a_sibling_for_dead",
        [Edit(PG_QUERIES, "pg_try_advisory_xact_lock_shared({worker_key})", "TRUE")],
    ),
    Control(
        "PostgreSQL gives a worker no grace",
        _LIVENESS + "a_killed_workers_item_returns_after_the_grace_on_the_servers_clock",
        [Edit(PG_QUERIES, "secs => :grace_s", "secs => 0 * :grace_s")],
    ),
    Control(
        "PostgreSQL believes a stamp from before a restart",
        _LIVENESS + "a_restart_abandons_nothing_and_loses_nothing[fast]",
        [Edit(PG_QUERIES, "old.since < pg_postmaster_start_time()", "FALSE")],
    ),
    Control(
        "PostgreSQL reserves for a worker that has lost its lock",
        _LIVENESS + "a_worker_that_cannot_show_that_it_is_alive_reserves_nothing",
        [Edit(PG_STORE, "self._await(life)", "pass")],
    ),
    Control(
        "PostgreSQL repeats a commit that was not answered",
        _LIVENESS
        + "a_connection_lost_in_a_commit_neither_loses_nor_doubles_anything[is not answered]",
        [Edit(PG_STORE, "sent[0].was_committed(session)", "False")],
    ),
    Control(
        "PostgreSQL commits without a sync",
        _CONNECTING + "the_accounts_own_defaults_cannot_weaken_a_guarantee",
        [Edit(PG_SESSION, "'synchronous_commit', 'on'", "'synchronous_commit', 'off'")],
    ),
    Control(
        "PostgreSQL acknowledges a commit without a flush",
        _FLUSHING + "an_acknowledged_commit_survives_a_crash[end]",
        [Edit(PG_TRANSACTION, '[b"COMMIT", self._session.call("flush", {})]', '[b"COMMIT"]')],
    ),
    Control(
        "PostgreSQL's flush writes nothing, and so waits for nothing",
        _FLUSHING + "an_acknowledged_commit_survives_a_crash[start]",
        [Edit(PG_QUERIES, "pg_logical_emit_message(TRUE, 'onetake', '')", "pg_current_xact_id()")],
    ),
    Control(
        "PostgreSQL does not flush a commit that was in doubt",
        _FLUSHING + "an_unanswered_commit_is_flushed_before_it_is_acknowledged[start]",
        [Edit(PG_TRANSACTION, 'session.ask("flush", {})', "pass")],
    ),
    Control(
        "PostgreSQL exports without a flush",
        _FLUSHING + "evidence_is_never_ahead_of_the_disk[export]",
        [Edit(PG_STORE, 'session.ask("flush", {})', "None")],
    ),
    Control(
        "PostgreSQL is used through a pooler in transaction mode",
        _CONNECTING + "pgbouncer_in_transaction_mode_is_refused_at_the_start[transaction]",
        [Edit(PG_SESSION, "not self._keeps(backend)", "False")],
    ),
    Control(
        "PostgreSQL is used in an encoding that cannot hold all text",
        _CONNECTING + "a_database_that_cannot_hold_all_text_is_refused_at_the_start[WIN1252]",
        [Edit(PG_SESSION, "encoding not in _ENCODINGS", "False")],
    ),
]

RUNNER = [
    Control(
        "the guardian kills nothing",
        "tests/cli/test_run_stopping.py"
        "::test_after_kill_9_no_process_of_the_old_attempt_runs_beside_the_next[sqlite]",
        [
            Edit(
                "src/onetake/system/processes/guardian.py",
                "in children.values() if group]",
                "in ()]",
            )
        ],
    ),
    Control(
        "a command's leftovers live on",
        "tests/cli/test_run_stopping.py"
        "::test_a_command_that_ends_by_itself_leaves_no_process_behind[sqlite]",
        [
            Edit(
                "src/onetake/system/processes/posix_children.py",
                "guardian.kill_groups([group])",
                "pass",
            )
        ],
    ),
    Control(
        "a missing score counts as 0",
        "tests/cli/test_run.py::test_each_way_of_ending_is_judged_as_its_mode_says[sqlite-output]",
        [Edit("src/onetake/runner/scores.py", "score = None", "score = 0")],
    ),
    Control(
        "an id may become code",
        "tests/runner/test_template.py"
        "::test_a_batch_file_is_never_given_text_that_cmd_would_act_on[a&b]",
        [
            Edit(
                "src/onetake/system/processes/batch_files.py",
                "if character in _ACTED_ON]",
                "if False]",
            )
        ],
    ),
]

_JUDGEMENT_GUARDS = "tests/stores/test_judgement_guards.py::test_"
_JUDGES_AGAIN = Edit("src/onetake/stores/tables.py", 'self.write("leave_unjudged", fact)', "pass")


def _verdict_controls(store, starts_anyway, ends_again):
    schema = f"src/onetake/stores/{store}/since2.sql"
    raw = f"{_JUDGEMENT_GUARDS}raw_sql_cannot_change_or_double_a_judgement[{store}]"
    no_index = Edit(schema, "UNIQUE INDEX one_verdict", "INDEX one_verdict")
    starts = Edit(schema, *starts_anyway)
    return [
        Control(
            f"a judgement is made twice on {store}",
            f"{_JUDGEMENT_GUARDS}a_scorer_passes_over_what_it_has_judged[{store}]",
            [_JUDGES_AGAIN, starts, no_index],
        ),
        Control(f"a judgement can be started again with SQL on {store}", raw, [starts]),
        Control(f"a judgement can be changed with SQL on {store}", raw, [ends_again]),
        Control(
            f"a judgement can be doubled past the triggers on {store}",
            f"{_JUDGEMENT_GUARDS}the_unique_indexes_alone_keep_out_a_second_verdict_and_a_repeated_try"
            f"[{store}]",
            [no_index],
        ),
    ]


SCORING = [
    *_verdict_controls(
        "sqlite",
        ("status = 'running' OR status = 'completed'", "status = 'running'"),
        Edit("src/onetake/stores/sqlite/since2.sql", "WHEN 'running' <> OLD.status", "WHEN FALSE"),
    ),
    *_verdict_controls(
        "postgres",
        ("status IN ('running', 'completed')", "status = 'running'"),
        Edit(
            "src/onetake/stores/postgres/judgement_schema.sql",
            "('running' <> OLD.status)",
            "(FALSE)",
        ),
    ),
    Control(
        "the audit accepts a second judgement",
        "tests/evidence/test_judgements.py"
        "::test_a_valid_chain_that_breaks_a_rule_of_scoring_is_found",
        [Edit("src/onetake/evidence/audit.py", "elif taken:", "elif False:")],
    ),
    Control(
        "a budget vetoes nothing",
        "tests/runner/test_policy.py::test_a_budget_counts_failures_and_holds_across_resumes[sqlite]",
        [Edit(BUDGET, "total >= limit * (1 - _ROUNDING)", "False")],
    ),
    Control(
        "a budget overlooks what has just ended",
        "tests/runner/test_policy.py::test_no_worker_starts_anything_once_the_budget_is_reached[sqlite]",
        [Edit(BUDGET, "self._plus(self._totals, newer, tx)", "self._totals")],
    ),
]

_UNDER_LOAD = (
    "tests/claims/test_slots_under_load.py"
    "::test_no_slot_has_two_holders_and_no_live_waiter_is_passed_over[1500-6-10]"
)
QUEUE = [
    Control(
        "nobody gives way to a waiter",
        _UNDER_LOAD,
        [Edit(CLAIMING, "(waiter := queue.ahead(request))", "(waiter := None)")],
    ),
    Control(
        "a later waiter gets an earlier place",
        "tests/claims/test_queue.py::test_waiters_are_served_in_the_order_they_came",
        [
            Edit(
                "src/onetake/claims/queue.py",
                "int(last[0][:12]) + 1",
                "-time.time_ns() // 10**6 % 10**12",
            )
        ],
    ),
    Control(
        "each process has markers of its own for the slots",
        _UNDER_LOAD,
        [Edit("src/onetake/claims/marker.py", "{''.join(plain)}", "{''.join(plain)}{os.getpid()}")],
    ),
    Control(
        "slots have no stand-in on a shared mount",
        "tests/claims/test_slots.py::test_only_the_stand_in_keeps_out_a_machine_with_another_gate",
        [Edit("src/onetake/claims/slots.py", "if not marker.mount.local:", "if False:")],
    ),
    Control(
        "a claim does not look again for the other kind",
        "tests/claims/test_slots.py"
        "::test_a_stand_in_that_another_machine_takes_along_lets_in_one_kind[slot]",
        [Edit(CLAIMING, "if is_unshared and (", "if False and (")],
    ),
    Control(
        "holders may disagree on the slots",
        "tests/claims/test_slots.py::test_holders_that_disagree_on_the_slots_are_refused",
        [Edit("src/onetake/claims/obstacles.py", "if differ else None", "if False else None")],
    ),
]

CLONES = [
    Control(
        "a contested attempt counts as a replay",
        "tests/evidence/test_merge.py::test_a_contested_attempt_enters_no_statistic_but_contested",
        [Edit("src/onetake/analysis/tally.py", "record.merged and record.contested", "False")],
    ),
    Control(
        "a merge keeps the side that was not pulled",
        "tests/evidence/test_merge_after_pull.py"
        "::test_in_a_conflicted_pull_the_side_that_was_pulled_is_kept[--rebase]",
        [
            Edit(
                "src/onetake/evidence/conflict.py",
                "    defaults = git.default_branches()\n",
                "    return local[0]\n    defaults = git.default_branches()\n",
            )
        ],
    ),
    Control(
        "a merge does not match attempts by id",
        "tests/evidence/test_merge.py::test_rows_that_both_sides_imported_come_once",
        [Edit("src/onetake/evidence/merging.py", "held = self._held.get(first_id)", "held = None")],
    ),
    Control(
        "a start is pushed only after it is committed",
        "tests/evidence/test_sync_with_faults.py"
        "::test_clones_that_race_and_are_killed_play_each_item_once[1]",
        [Edit("src/onetake/evidence/syncing.py", "    self._push(tx)\n", "    pass\n")],
    ),
    Control(
        "a push is forced",
        "tests/evidence/test_sync_with_faults.py::test_a_start_that_loses_the_race_is_never_played",
        [Edit("src/onetake/evidence/remote.py", 'f"{commit}:', 'f"+{commit}:')],
    ),
]

CONTROLS = CLAIMS + QUEUE + REGISTRY + POSTGRES + RUNNER + SCORING + CLONES
CONTROLS += DOUBT + SET_UPS + IMPORTING + CREDENTIALS + OUTPUTS
