"""Judgements and scorers in the audit, in an export, and back from one."""

import contextlib
import json
import shutil
from collections import Counter

import pytest

import onetake
from onetake import InputError, Registry
from onetake.evidence import verify_store
from tests.evidence.test_verify import edits, rechained, row_changes
from tests.support.processes import cli, python
from tests.support.workers import kinds, play, play_all, tree

JUDGE = """
    import sys, onetake
    with onetake.Registry(sys.argv[1], export="out") as registry:
        input("ready\\n")
        print(registry.score(lambda answer: 1, "p", scorer="j", jobs=2, wait=True).judged)
"""


def judge_all(registry, scorer="j", **options):
    return registry.score(
        lambda answer: {"score": 0.5, "why": ["é"]}, "p", scorer=scorer, **options
    )


@pytest.fixture
def judged(registry):
    """A failed try, a changed config, a retired scorer and an answer with no score."""
    play(registry, item="a")
    registry.run(lambda attempt: "text", "p", item="b", scorers={})
    registry.score(lambda answer: 1 / (answer.item.id == "a"), "p", scorer="j", config={"v": 1})
    judge_all(registry, config={"v": 2}, allow_change=True)
    judge_all(registry, "old/é", item="a")
    registry.retire(scorer="old/é", reason="faulty")
    return registry


@pytest.mark.parametrize("table", ["judgements", "scorers", "unjudged"])
def test_every_change_to_a_table_is_found(judged, site, location, table):
    play(judged, "not yet judged")
    site.disarm(location, checks_too=True)
    rows = site.sql(location, f"SELECT * FROM {table} ORDER BY 1")[-2:]
    assert rows
    for change, undo in row_changes(table, site.columns(location, table), rows):
        try:
            site.sql(location, *change)
        except site.refusal:  # a unique index or a check: the change cannot even be made
            continue
        assert not judged.verify().ok, change
        site.sql(location, *undo)
    assert judged.verify().ok


@pytest.mark.parametrize("position", [-1, 1, 999])
def test_a_verdict_that_no_event_explains_is_found(judged, site, location, position):
    site.disarm(location)
    site.sql(
        location,
        f"""INSERT INTO judgements (position, id, answer, scorer, try_number, status, score,
                                    states_config, details)
            SELECT {position}, 'x', answer, 'k', 1, status, 1, states_config, details
            FROM judgements WHERE try_number = 2""",
    )
    assert [problem.kind for problem in judged.verify().problems] == ["table"]


def test_a_running_judgement_verifies_until_its_row_is_given_an_end(registry, site, location):
    def judge(answer):
        registry.export("out")
        found = [registry.verify().ok, onetake.verify("out").ok]
        site.sql(location, "UPDATE judgements SET end_position = 999")
        return {"score": 1, "ok": [*found, registry.verify().ok]}

    play(registry)
    registry.score(judge, "p", scorer="j")
    assert registry.judgements(scorer="j")[0].result["ok"] == [True, True, False]


def test_scoring_that_goes_on_during_verify_is_no_problem(judged, monkeypatch):
    def take_then_score(store):
        history = durable_history(store)
        monkeypatch.undo()
        play(judged, item="c")
        judge_all(judged, "new")
        judged.retire(scorer="j", reason="replaced")
        return history

    durable_history, seal = verify_store.durable_history, judged.verify().seal
    monkeypatch.setattr(verify_store, "durable_history", take_then_score)
    assert judged.verify().seal == seal


def again(facts, **changes):
    facts.append(facts[-2] | {"judgement": "other"} | changes)


def both(facts, **changes):
    for fact in facts[-2:]:
        fact.update(changes)


def retirement(facts):
    return {"kind": "scorer-retired", "at": facts[0]["at"], "scorer": "j", "reason": "why"}


def rescoring(facts):
    return retirement(facts) | {"kind": "scorer-rescored", "config": None, "code": None}


# The history ends: started, completed, scorer-configured, judgement-started, judgement-completed.
FORGERIES = [
    (lambda f: again(f, try_number=2), "running or completed (R9)"),
    (lambda f: [again(f, try_number=2), f.pop(-2)], "running or completed (R9)"),
    (lambda f: f.append(f[-1]), "not running (R9)"),
    (lambda f: both(f, try_number=2), "after try 0"),
    (lambda f: both(f, attempt="other"), "no completed attempt"),
    (lambda f: both(f, participant="q"), "no completed attempt"),
    (lambda f: both(f, item="b", item_key=2), "no completed attempt"),
    (lambda f: both(f, trial=None), "no completed attempt"),
    (lambda f: f[-4].update(kind="error", canonical=False), "no completed attempt"),
    (lambda f: f.append(f.pop(-4)), "no completed attempt"),
    (lambda f: both(f, scorer="k"), "unknown scorer"),
    (lambda f: f[-3].update(kind="scorer-reconfigured"), "unknown scorer"),
    (lambda f: f.insert(-2, retirement(f)), "retired scorer"),
    (lambda f: f.extend([retirement(f), f[-3]]), "retired scorer"),
    (lambda f: f[-1].update(number=2), "misdescribes"),
    (lambda f: f[-1].update(canonical=False), "being the verdict"),
    (lambda f: f[-1].update(score="1"), "not a finite number"),
    (lambda f: f.append(f[-1] | {"kind": "judgement-late", "status": "error"}), "not abandoned"),
    (lambda f: f[-4].update(judgement="x"), "names a judgement"),
    (lambda f: f[0].update(format=1), "before the upgrade"),
    (lambda f: [f[0].update(format=2), f[-3].update(code={})], "before the upgrade"),
    (lambda f: [f[0].update(format=2), f.append(rescoring(f))], "before the upgrade"),
    (lambda f: f[-3].update(code="text"), "not an object"),
    (lambda f: again(f, set_aside=True), "by no merge"),
    (lambda f: [again(f, try_number=2), f.insert(-1, rescoring(f))], "after try 0"),
    (lambda f: f.extend([retirement(f), rescoring(f)]), "retired scorer"),
    (lambda f: f.append(f[0] | {"kind": "upgraded-to-format-3"}), "out of turn"),
]


def test_a_valid_chain_that_breaks_a_rule_of_scoring_is_found(tmp_path):
    with Registry("results", items=["a", "b"]) as registry:
        play(registry, item="a")
        judge_all(registry)
        registry.export("out")
    events = (log := tmp_path / "out/events.jsonl").read_bytes()
    for forge, why in FORGERIES:
        rechained(tmp_path / "out", forge)
        assert any(p.kind == "rule" and why in p.message for p in onetake.verify("out").problems), (
            why
        )
        log.write_bytes(events)


def test_a_late_verdict_and_one_whose_scorer_was_retired_meanwhile_verify(registry, site, location):
    def outlives_its_lock(answer):
        site.drop_lock(registry)
        with Registry(location) as other:
            other.score(lambda answer: retires(other), "p", scorer="j", wait=True)
        return 0

    def retires(other):
        other.retire(scorer="j", reason="faulty")
        return 1

    play(registry)
    with contextlib.suppress(onetake.OnetakeError):
        registry.score(outlives_its_lock, "p", scorer="j", limit=1)
    assert kinds(registry)[-3:] == ["scorer-retired", "judgement-completed", "judgement-late"]
    seal = registry.export("out").seal
    assert registry.verify().seal == onetake.verify("out").seal == seal


def test_a_judgements_file_has_these_keys_and_an_attempts_file_stays_as_it_was(registry, tmp_path):
    play(registry, item="a")
    registry.export("out")
    assert not (tmp_path / "out/judgements").exists()
    attempts = tree(tmp_path / "out/attempts")
    judge_all(registry)
    registry.export("out")
    (record,), (path,) = registry.judgements(), (tmp_path / "out/judgements").iterdir()
    assert path.name == f"j-p-a-1-{record.id}.json"
    found = json.loads(path.read_bytes())
    assert found == {key: getattr(record, key) for key in found}
    assert " ".join(found) == (
        "scorer participant item number trial try_number status score result reason started ended "
        "id attempt item_key worker config meta provenance position end_position"
    )
    assert tree(tmp_path / "out/attempts") == attempts


def test_every_change_to_a_judgements_file_is_found(tmp_path):
    with Registry("results", items=["a"]) as registry:
        play(registry)
        judge_all(registry)
        registry.export("out")
    (path,) = (tmp_path / "out/judgements").iterdir()
    for changed in edits(text := path.read_bytes()):
        path.write_bytes(changed)
        assert not onetake.verify("out").ok, changed
    path.write_bytes(text)
    path.rename(path.with_name("other.json"))
    missing, extra = onetake.verify("out").problems
    assert "try 1 of the scorer 'j' at attempt 1 of 'p' on 'a', is missing" in missing.message
    assert extra.message == "judgements/other.json is not explained by events"


def test_a_restored_registry_has_the_judgements_gives_the_same_bytes_and_scores_on(
    judged, site, location, tmp_path
):
    seal = judged.export("out").seal
    onetake.restore("out", copy := site.location("copy"))
    with Registry(copy, export="out") as restored:
        assert (restored.verify().seal, restored.judgements()) == (seal, judged.judgements())
        with pytest.raises(InputError, match="was retired"):
            judge_all(restored, "old/é")
        play(restored, item="c")
        assert judge_all(restored, config={"v": 2}).judged == 1
        assert len(tree(tmp_path / "out/judgements")) == 5  # before closing checks the folder
    Registry(location, export="out").close()
    judged.export("whole")
    assert tree(tmp_path / "whole") == tree(tmp_path / "out")
    assert judged.verify().seal == onetake.verify("out").seal != seal


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes().replace(b'"try_number"', b'"try"')),
        lambda path: path.write_bytes(path.read_bytes().replace(b'"worker": "', b'"worker": "x')),
        lambda path: path.unlink(),
        lambda path: shutil.rmtree(path.parent),
    ],
    ids=["a key", "a value", "the file", "the folder"],
)
def test_opening_mends_a_judgements_file(judged, location, tmp_path, damage):
    judged.export("out")
    whole = tree(tmp_path / "out")
    damage(min((tmp_path / "out/judgements").iterdir()))
    Registry(location, export="out").close()
    assert tree(tmp_path / "out") == whole


def test_an_export_with_a_judgement_that_the_registry_lacks_is_refused(
    registry, location, tmp_path
):
    play(registry)
    registry.export("out")
    (tmp_path / "out/judgements").mkdir()
    (tmp_path / "out/judgements/theirs.json").write_text("{}")
    before = tree(tmp_path / "out")
    for write in (lambda: registry.export("out"), lambda: Registry(location, export="out")):
        with pytest.raises(InputError, match=r"unknown judgements: 'theirs\.json'"):
            write()
    assert tree(tmp_path / "out") == before


def test_two_registries_on_one_export_judge_each_attempt_once(site, spawn):
    first, second = map(site.location, ("first", "second"))
    with Registry(first, items=map(str, range(12)), export="out") as registry:
        play_all(registry)
    judges = [spawn(python(JUDGE, location)) for location in (first, second)]
    for step in ("hear", "say"):
        for judge in judges:
            getattr(judge, step)()
    assert sum(int(judge.finish()[0]) for judge in judges) == 12
    with Registry(second, export="out") as registry:
        assert Counter(j.status for j in registry.judgements()) == {"completed": 12}
        assert registry.verify().seal == onetake.verify("out").seal is not None


def test_saving_progress_writes_nothing_to_the_export(location, tmp_path):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}

    with Registry(location, items=["a"], export="out") as registry:
        attempt = registry.reserve("p")
        before = stamps()
        attempt.save({"step": 1})
        assert stamps() == before
        assert registry.verify().ok
        attempt.fail("broke")
    (path,) = (tmp_path / "out/attempts").iterdir()
    assert json.loads(path.read_bytes())["result"] == {"step": 1}


def test_a_report_shows_a_registry_with_judgements_and_answers_without_a_score(
    judged, location, tmp_path
):
    scorers = {"j": lambda answer: 1}
    judged.run(lambda attempt: "text", "only-answers", scorers=scorers, allow_change=True)
    cli("report", location, "-o", "report.html")
    assert "only-answers" in (tmp_path / "report.html").read_text("utf-8")
