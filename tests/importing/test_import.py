"""How rows become attempts."""

import hashlib
import json
from pathlib import Path

import pytest

import onetake
from onetake import Layout, Registry, import_results
from tests.sources.support import refused, write
from tests.support.workers import kinds, rows, tree

SLOT = ("item", "number", "trial", "status", "canonical", "score")


def test_an_items_first_completed_row_is_canonical_and_later_ones_are_trials(registry):
    table = "id,status,score\na,error,9\nb,success,1\na,started,9\na,Completed,0\na,done,1\n"
    done = registry.import_results(write("r.csv", table), status_field="status")
    assert rows(registry, *SLOT) == [
        ("a", 1, 1, "error", False, None),
        ("b", 1, 1, "completed", True, 1),
        ("a", 2, 1, "abandoned", False, None),
        ("a", 3, 1, "completed", True, 0),
        ("a", 4, 2, "completed", False, 1),
    ]
    assert (done.imported, done.canonical, done.notices) == (5, 2, ())
    assert done.attempts == {"completed": 3, "aborted": 0, "error": 1, "abandoned": 1}
    assert registry.summary().first.mean == 0.5
    assert registry.verify().ok


def test_attempts_keep_their_row_and_are_marked_with_the_files_digest(registry):
    source = write("r.csv", "id,score,note\na,1,easy\n")
    digest = hashlib.sha256(Path(source).read_bytes()).hexdigest()
    assert registry.import_results(source, participant="p").digest == digest
    [attempt] = registry.history("p")
    assert attempt.result == {"id": "a", "score": "1", "note": "easy"}
    assert (attempt.provenance["imported"], attempt.provenance["from"]) == (digest, "r.csv line 2")
    assert (attempt.started, attempt.ended, attempt.worker) == (None, None, None)
    assert kinds(registry)[2:] == ["imported", "started", "completed"]
    assert registry.events()[2].data["digest"] == digest


def test_an_import_survives_export_and_restore(registry, site, tmp_path):
    results = [
        {"id": "a", "status": "aborted", "at": 1706709900, "text": "\0\ud800"},
        {"id": "a", "status": "ok", "score": 0.1},
    ]
    registry.import_results(results, status_field="status", started_field="at", ended_field="at")
    assert rows(registry, "started", "ended")[0] == ("2024-01-31T14:05:00.000000Z",) * 2
    registry.export("one")
    assert onetake.verify("one").ok
    onetake.restore("one", site.location("copy"))
    with Registry(site.location("copy")) as copy:
        assert copy.import_results(results, status_field="status").imported == 0
        copy.export("two")
    assert tree(tmp_path / "one") == tree(tmp_path / "two")


def test_an_export_that_is_kept_in_step_gets_the_import(location):
    with Registry(location, items=["a"], export="evidence") as registry:
        registry.import_results([{"id": "a", "score": 1}])
        assert len(list(Path("evidence/attempts").iterdir())) == 1


@pytest.mark.parametrize(
    "order",
    [
        ["10", "9", "-1"],
        ["run-10", "run-9", "run-1"],
        ["2024-01-01T12:00Z", "2024-01-01T13:00+02:00", "2023-12-31"],
        ["1/2/2024", "12/31/2023", "9/30/2023"],
    ],
    ids=lambda order: order[0],
)
def test_the_order_field_is_read_as_numbers_or_times_and_never_as_text(registry, order):
    results = [{"id": "a", "when": when, "score": n} for n, when in enumerate(order)]
    registry.import_results(results, order_field="when")
    assert rows(registry, "score", "trial") == [(2, 1), (1, 2), (0, 3)]


@pytest.mark.parametrize(
    "claim", [{"canonical": True}, {"attempt_number": 1}, {"isFirst": "yes"}], ids=str
)
def test_two_files_that_claim_to_be_first_give_one_canonical_attempt(registry, claim):
    write("kept/a-1.json", json.dumps({"id": "a", "score": 20, **claim}))
    write("kept/a-2.json", json.dumps({"id": "a", "score": 25, **claim}))
    write("kept/b-1.json", json.dumps({"id": "b", "score": 7, **claim}))
    with refused("first for 'a'", "a-1.json", "a-2.json", "--order-field none"):
        registry.import_results("kept")
    registry.import_results("kept", order_field="none")
    assert rows(registry, "score", "canonical") == [(20, True), (25, False), (7, True)]


def test_a_tie_in_the_order_goes_to_the_row_that_ended_first(registry):
    results = [{"id": "a", "n": 1, "end": f"2024-01-0{day}", "score": day} for day in (2, 1)]
    done = registry.import_results(results, order_field="n", ended_field="end")
    assert rows(registry, "score", "canonical") == [(1, True), (2, False)]
    assert done.notices == ()


def test_a_file_that_is_not_in_the_order_of_its_trials_is_refused(registry):
    results = [{"id": "a", "trial": n, "score": n} for n in (1, 0)]
    with refused("--order-field trial"):
        registry.import_results(results)
    assert registry.import_results(results, order_field="trial").notices == ()
    assert rows(registry, "score", "canonical") == [(0, True), (1, False)]


def test_a_status_field_is_never_ignored_unasked(registry):
    results = [{"id": "a", "score": 1}, {"id": "b", "Status": "error", "score": 1}]
    with refused("--status-field Status", "--status-field none"):
        registry.import_results(results)
    assert registry.import_results(results, status_field="none").canonical == 2


def statuses(registry, *words, **options):
    results = [{"id": "a", "status": word, "score": 1} for word in words]
    registry.import_results(results, status_field="status", **options)
    return [attempt.status for attempt in registry.history()]


def test_the_usual_status_words_are_understood(registry):
    words = {" SUCCESS ": "completed", "Cancelled": "aborted", "Timed out": "error"}
    words |= {"in_progress": "abandoned", "failed": "error"}
    with refused("--status-word timedout=error --status-word failed=error"):
        statuses(registry, *words)
    told = {"timedout": "error", "failed": "error"}
    assert statuses(registry, *words, status_words=told) == list(words.values())


def test_an_unknown_status_word_is_asked_about(registry):
    with refused("entry 2", "'Gave up'", "--status-word gaveup="):
        statuses(registry, "ok", "Gave up", "Gave up")
    with refused("'lost' is not a status"):
        statuses(registry, "ok", status_words={"x": "lost"})
    own = {"gave_up": "aborted", "": "error"}
    assert statuses(registry, "Gave up", None, status_words=own) == ["aborted", "error"]


def test_failed_beside_passed_is_asked_about(registry):
    with refused("--status-word failed=completed"):
        statuses(registry, "passed", "failed")
    own = {"failed": "completed"}
    assert statuses(registry, "passed", "failed", status_words=own) == ["completed"] * 2


@pytest.mark.parametrize("missing", [{}, {"score": ""}, {"score": float("nan")}], ids=str)
def test_a_missing_score_is_an_error_and_never_zero(registry, missing):
    done = registry.import_results([{"id": "a", **missing}, {"id": "b", "score": 1}])
    assert rows(registry, "status", "score") == [("error", None), ("completed", 1)]
    assert "no score in entry 1" in done.notices[0]


def test_attempts_may_have_no_scores_if_that_is_said(registry):
    with refused("--score-field none", "'id', 'moves'"):
        registry.import_results([{"id": "a", "moves": 4}])
    registry.import_results([{"id": "a", "moves": 4}], score_field="none")
    assert rows(registry, "canonical", "score") == [(True, None)]


@pytest.mark.parametrize(
    "content",
    [
        "Task Id;Score\r\na;0,5\r\nb;1,250\r\nc;TRUE\r\n".encode("utf-16"),
        "Résultats;\n;\ntask_id;reward\na;50%\nb;1,25\nc;1".encode("cp1252"),
        b'{"a": 0.5, "b": 1.25, "c": true}',
    ],
    ids=["utf-16", "titled", "keyed"],
)
def test_results_are_read_as_people_save_them(registry, content):
    registry.import_results(write("saved", content))
    assert rows(registry, "item", "score") == [("a", 0.5), ("b", 1.25), ("c", 1)]


def test_an_ambiguous_decimal_comma_is_asked_about(registry):
    source = write("r.csv", "id;score\na;1,250\n")
    with refused("r.csv line 2", "--decimal"):
        registry.import_results(source)
    registry.import_results(source, layout=Layout(decimal=","))
    assert rows(registry, "score") == [(1.25,)]


def test_rows_may_lie_deep_in_a_document(registry):
    log = {"version": 2, "samples": [{"doc": {"key": "b"}, "scores": {"f1": {"value": 0.5}}}]}
    source = write("log.json", json.dumps(log))
    registry.import_results(source, at="samples", id_field="doc.key", score_field="scores.f1.value")
    assert rows(registry, "item", "score") == [("b", 0.5)]


def test_several_models_are_not_taken_for_one_participants_trials(registry):
    results = [{"id": "a", "model": name, "score": 1} for name in ("x", 7)]
    with refused("--as-field model"):
        registry.import_results(results)
    assert registry.import_results(results, participant_field="model").participants == ("7", "x")
    assert rows(registry, "participant", "canonical") == [("x", True), ("7", True)]


@pytest.mark.parametrize(
    ("last_row", "options", "words"),
    [
        ({"id": "z"}, {}, "'z', which the pool lacks"),
        ({"id": None}, {}, "id of entry 2 is empty"),
        ({"score": "high"}, {}, "entry 2 has the score 'high'"),
        ({"n": None}, {"order_field": "n"}, "entry 2 has nothing"),
        ({"n": "later"}, {"order_field": "n"}, "all numbers or all times"),
        ({"n": None}, {"participant_field": "n"}, "participant of entry 2 is empty"),
        ({"at": "soon"}, {"ended_field": "at"}, "entry 2 has 'soon'"),
        ({}, {"score_field": "typo"}, "no field 'typo'"),
        ({"empty": ""}, {"score_field": "empty"}, "no score in 'empty'"),
        ({}, {"participant": ""}, "name is empty"),
        ({}, {"participant": "p", "participant_field": "n"}, "not both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_row_or_option_imports_nothing(registry, last_row, options, words):
    good = {"id": "a", "score": 1, "n": 1}
    with refused(words):
        registry.import_results([good, good | last_row], **options)
    assert kinds(registry) == ["created", "added"]


def test_a_mistyped_keyword_is_not_ignored(registry):
    with pytest.raises(TypeError, match="dryrun"):
        registry.import_results([{"id": "a", "score": 1}], dryrun=True)


def test_a_file_item_may_be_named_by_its_stem(location):
    for name in ("m1.csv", "m2.csv", "m2.txt"):
        write(f"maps/{name}", name)
    with Registry(location, items="maps") as registry:
        registry.import_results([{"id": "m1", "score": 1}, {"id": "m1.csv", "score": 2}])
        assert rows(registry, "item", "trial") == [("m1.csv", 1), ("m1.csv", 2)]
        with refused("'m2', which the pool lacks"):
            registry.import_results([{"id": "m2", "score": 1}])


def test_an_accent_may_be_composed_either_way(location):
    done = import_results(location, [{"id": "cafe\u0301", "score": 1}], items=["caf\u00e9"])
    assert (done.canonical, done.new_items) == (1, 0)


@pytest.mark.parametrize(
    "names", [("gpt", "GPT"), ("gpt", "gpt."), ("gpt", "ｇｐｔ"), ("\u00e9", "e\u0301")], ids=ascii
)
def test_names_that_look_alike_are_pointed_out(location, names):
    results = [{"id": name, "score": 1} for name in names]
    done = import_results(location, results, participant_field="id")
    assert "taken as two participants" in done.notices[0]
    assert "taken as two items" in done.notices[1]


@pytest.mark.parametrize("reading", [{"id_field": "question"}, {"id_hash": "question"}], ids=str)
def test_ids_are_read_as_the_pools_were(location, reading):
    Registry(location, items=[{"question": "Why?"}], **reading).close()
    assert import_results(location, [{"id": 5, "question": "Why?", "score": 1}]).canonical == 1


def test_without_items_the_pool_is_the_ids_seen_and_grows_with_them(location):
    first = import_results(location, [{"id": "a", "score": 1}], participant="p")
    results = [{"id": name, "score": 1} for name in "ba"]
    second = import_results(location, results, participant="q")
    assert (first.new_items, second.new_items) == (1, 1)
    assert "only the ids seen" in first.notices[0]
    with Registry(location, items=["a", "b"]) as registry:
        assert registry.summary("p").remaining == 1
        assert registry.verify().ok


@pytest.mark.parametrize("pool", ["id,n\na,1\nb,2", "id,map\n1,a\n2,b", "a\nb"])
def test_the_id_field_applies_to_the_items_only_if_they_have_it(location, pool):
    options = {"items": write("pool", pool), "id_field": "map"}
    for added in (1, 0):
        done = import_results(location, [{"map": "a", "score": 1}], **options)
        assert (done.imported, done.notices) == (added, ())
    with Registry(location, items="pool") as registry:
        assert [item.id for item in registry.items()] == ["a", "b"]


def test_a_registry_that_is_not_what_was_asked_for_is_refused(location, registry):
    with refused("not the items"):
        import_results(location, [{"id": "a", "score": 1}], items=["a"])
    with refused("higher scores as better"):
        import_results(location, [{"id": "a", "score": 1}], lower_is_better=True)
    assert registry.history() == []
