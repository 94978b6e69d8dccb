import asyncio
import enum
import json
import math
import pickle
import shutil
import signal
import socket
import subprocess
from fractions import Fraction

import pytest

import onetake
from onetake import AttemptEnded, InputError, PoolBusy, PoolComplete, Registry
from tests.support.processes import need, posix_only, python, until
from tests.support.workers import hold, kinds, once_free, play, play_all, rows


def test_the_first_completed_attempt_is_canonical_and_later_ones_are_not(registry):
    registry.reserve("p", item="a").abort("tired")
    with registry.reserve("p", item="a") as first:
        assert (first.number, first.trial, first.canonical) == (2, 1, False)
        first.complete(3, {"moves": 41})
    with registry.replay("p", item="a") as again:
        again.complete(9)

    assert (first.canonical, again.canonical, again.trial) == (True, False, None)
    assert rows(registry, "number", "status", "canonical", "score", "result") == [
        (1, "aborted", False, None, None),
        (2, "completed", True, 3, {"moves": 41}),
        (3, "completed", False, 9, None),
    ]
    assert (registry.summary("p").first.mean, registry.summary("p").best.mean) == (3, 9)


def test_a_reserved_item_is_given_to_nobody_else(location, registry):
    held = [registry.reserve("p") for _ in range(3)]
    assert {attempt.item.id for attempt in held} == {"a", "b", "c"}
    with Registry(location) as other:
        for handle in (registry, other):
            with pytest.raises(PoolBusy):
                handle.reserve("p")
            with pytest.raises(PoolBusy):
                handle.reserve("p", item="a")
    assert rows(registry, "status") == [("running",)] * 3


def test_a_finished_pool_says_so_and_never_replays_on_its_own(registry):
    play_all(registry)
    with pytest.raises(PoolComplete, match="completed the pool"):
        registry.reserve("p")
    with pytest.raises(PoolComplete, match="replay"):
        registry.reserve("p", item="a")
    assert list(registry.reserve_each("p")) == []
    assert len(registry.history()) == 3


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ValueError("bad"), "error"),
        (KeyboardInterrupt(), "aborted"),
        (EOFError(), "aborted"),
        (SystemExit(0), "aborted"),
        (asyncio.CancelledError(), "aborted"),
    ],
)
def test_an_exception_is_recorded_passes_on_and_leaves_the_item_eligible(registry, error, status):
    with pytest.raises(type(error)), registry.reserve("p", item="a"):
        raise error
    assert play(registry, item="a").canonical
    assert rows(registry, "number", "status") == [(1, status), (2, "completed")]
    assert registry.history()[0].reason.startswith(type(error).__name__)
    assert registry.summary("p").restarted == 1


def test_leaving_with_no_outcome_aborts(registry):
    with registry.reserve("p"):
        pass
    assert rows(registry, "status", "reason") == [("aborted", "it ended without an outcome")]


def test_closing_aborts_what_the_handle_holds_and_nothing_else(location, registry):
    mine = registry.reserve("p", item="a")
    with Registry(location) as other:
        theirs = other.reserve("p", item="b")
    assert rows(registry, "item", "status") == [("a", "running"), ("b", "aborted")]
    with pytest.raises(InputError, match="closed"):
        theirs.complete(1)
    mine.complete(1)


@posix_only("way to send Ctrl-C to one process")
def test_ctrl_c_aborts_and_leaves_the_item_eligible(location, registry, spawn):
    worker = hold(spawn, location)
    worker.send_signal(signal.SIGINT)
    worker.finish(-signal.SIGINT)
    assert play(registry, item=worker.item).canonical
    assert rows(registry, "status") == [("aborted",), ("completed",)]


def test_a_killed_workers_attempt_is_abandoned_aloud_and_its_item_is_eligible(
    location, registry, spawn, capsys
):
    worker = hold(spawn, location, "p", "a")
    with pytest.raises(PoolBusy):
        registry.reserve("p", item="a")
    worker.crash()

    once_free(lambda: registry.reserve("p", item="a")).complete(1)
    assert rows(registry, "status", "canonical") == [("abandoned", False), ("completed", True)]
    assert "1 attempt abandoned, on 'a'" in capsys.readouterr().err
    assert registry.verify().ok


def test_looking_at_a_dead_workers_attempt_writes_nothing(location, registry, spawn):
    hold(spawn, location).crash()
    before = registry.verify().seal
    (gone,) = until(lambda: registry.status().participants[0].gone)
    assert registry.summary("p").attempts.running == 0
    assert (gone.status, registry.verify().seal) == ("running", before)


def test_recovery_stands_even_if_the_reservation_is_refused(location, registry, spawn):
    play_all(registry, "done")
    hold(spawn, location).crash()

    def recovered():
        with pytest.raises(PoolComplete):
            registry.reserve("done")
        return "abandoned" in kinds(registry)

    assert until(recovered)


def test_an_attempt_ends_once(registry):
    attempt = play(registry, score=1)
    for end in (lambda: attempt.complete(2), lambda: attempt.abort("x"), lambda: attempt.fail("x")):
        with pytest.raises(AttemptEnded, match="already ended as completed"):
            end()
    assert rows(registry, "status", "score") == [("completed", 1)]


@pytest.mark.parametrize("score", [math.nan, math.inf, "1", [1], 10**400, 1j, object()], ids=type)
def test_a_bad_score_is_refused_and_the_call_may_be_repeated(registry, score):
    attempt = registry.reserve("p")
    with pytest.raises(InputError, match="finite number"):
        attempt.complete(score)
    assert rows(registry, "status") == [("running",)]
    attempt.complete(1)
    assert attempt.canonical


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (True, "1"),
        (2.0, "2"),
        (-0.0, "0"),
        (0.1, "0.1"),
        (Fraction(1, 4), "0.25"),
        (1e300, "1e+300"),
    ],
)
def test_a_score_has_one_stored_form(registry, given, stored):
    play(registry, score=given)
    assert json.dumps(registry.history()[0].score) == stored
    assert registry.verify().ok


def test_a_result_that_is_not_json_or_is_over_a_limit_is_refused_by_name(registry):
    deep = []
    for _ in range(100):
        deep = [deep]
    attempt = registry.reserve("p")
    for result, why in [(b"raw", "bytes"), (deep, "100 levels"), ("x" * (16 * 2**20), "16 MiB")]:
        with pytest.raises(InputError, match=why):
            attempt.complete(1, result)
    attempt.complete(1, deep[0])
    assert registry.history()[0].result == deep[0]


def test_awkward_text_is_stored_the_same_everywhere(registry):
    text = "nul\0 lone\udc80 \x1b[31m é'; DROP TABLE events; --"
    registry.reserve("o'brien; --", meta=text).fail(text, {text: [text, math.nan]})
    (record,) = registry.history()
    assert (record.meta, record.result) == (text, {text: [text, "NaN"]})
    assert record.reason == "nul\\x00 lone\\udc80 \\x1b[31m é'; DROP TABLE events; --"
    assert registry.verify().ok


def test_a_replay_needs_a_canonical_attempt_and_a_failed_one_reopens_nothing(registry):
    with pytest.raises(InputError, match="has not completed"):
        registry.replay("p", item="a")
    play_all(registry)
    one, two = registry.replay("p", item="a"), registry.replay("p", item="a")
    one.fail("broken")
    two.complete(5)
    with pytest.raises(PoolComplete):
        registry.reserve("p")
    assert (one.number, two.number) == (2, 3)


def test_a_smoke_test_changes_no_one_elses_statistics(registry):
    play(registry, "model", item="a")
    before = registry.summary("model")
    play_all(registry, "smoke")
    assert registry.summary("model") == before
    assert play(registry, "model", item="b").number == 1


def test_an_attempt_records_its_circumstances_without_secrets(location, registry, spawn, tmp_path):
    need(shutil.which("git"), "git")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    (tmp_path / "code.py").write_text("1")
    for words in (["init", "-q"], ["add", "code.py"], ["commit", "-qm", "x"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    (tmp_path / "code.py").write_text("2")
    code = "import sys, onetake; onetake.Registry(sys.argv[1]).reserve(seed=7, meta=[1]).complete()"
    secrets = ["--api-key", "hunter2", "--max-tokens", "9", "https://me:hunter2@example.invalid/"]
    spawn(python(code, location, *secrets)).finish()

    (record,) = registry.history()
    assert record.provenance["git"] == {"commit": commit, "dirty": True}
    assert (record.provenance["seed"], record.provenance["chosen"]) == (7, "random")
    assert record.provenance["command"][-5:] == [w.replace("hunter2", "***") for w in secrets]
    assert record.provenance["host"] == socket.gethostname()
    assert record.meta == [1]
    assert record.started <= record.ended


def test_errors_survive_pickling():
    classes = [getattr(onetake, name) for name in onetake.__all__]
    errors = [c for c in classes if isinstance(c, type) and issubclass(c, onetake.OnetakeError)]
    assert len(errors) == 11
    for kind in errors:
        copy = pickle.loads(pickle.dumps(kind("what happened", path="there")))
        assert (type(copy), str(copy), copy.path) == (kind, "what happened", "there")


def test_a_name_that_is_a_member_of_an_enum_is_its_text(registry):
    model = enum.Enum("Model", {"A": "model-a"}, type=str).A
    assert registry.add([model]).changed == ("model-a",)
    play(registry, model, item="a")
    with pytest.raises(PoolComplete):
        registry.reserve("model-a", item="a")
    assert registry.verify().ok


def test_a_loop_waits_to_see_whether_a_missing_worker_is_dead(location, registry, spawn):
    hold(spawn, location).crash()
    until(lambda: registry.status().participants[0].gone)
    assert sorted(play_all(registry)) == ["a", "b", "c"]


@pytest.mark.parametrize("status", ["abandoned", "aborted"])
def test_an_attempt_that_is_ended_for_its_runner_keeps_its_result_file(location, spawn, status):
    code = """
        import os, sys, onetake
        registry = onetake.Registry(sys.argv[1], items=["a"])

        def work(attempt):
            (attempt.folder / "result.json").write_text('{"turns": 7}')
            if sys.argv[2] == "aborted":
                registry.close()
            os._exit(0)

        registry.run(work, "p", output="files")
    """
    spawn(python(code, location, status)).finish()
    with Registry(location) as registry:
        once_free(lambda: registry.reserve("p"))
        assert rows(registry, "status", "result")[0] == (status, {"turns": 7})


def test_lack_of_memory_is_not_taken_for_damage(registry, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    play(registry)
    monkeypatch.setattr("onetake.evidence.verify_store._Rows._same_end", exhausted)
    with pytest.raises(MemoryError):
        registry.verify()


def test_a_summary_of_an_unknown_name_says_who_there_is(registry, capsys):
    assert registry.summary("typo").completed == 0
    assert capsys.readouterr().err == ""
    play(registry)
    assert registry.summary("typo").completed == 0
    assert "The participants are 'p'" in capsys.readouterr().err
