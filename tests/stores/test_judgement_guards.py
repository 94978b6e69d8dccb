"""The database holds R9 by itself, against SQL that bypasses onetake."""

import pytest

import onetake
from tests.support.sites import FolderSite
from tests.support.workers import play

COLUMNS = "position, id, answer, scorer, try_number, status, states_config, details"
FAILED = "(SELECT position FROM attempts WHERE status = 'error')"


def insert(of, try_number, status="running", answer="answer", position=999):
    return f"""INSERT INTO judgements ({COLUMNS})
        SELECT {position}, 'x', {answer}, scorer, {try_number}, '{status}', states_config, details
        FROM judgements WHERE status = '{of}'"""


STATEMENTS = {
    "add a second verdict": insert("completed", 2, "completed"),
    "judge again": insert("completed", 2),
    "judge beside a running try": insert("running", 2),
    "start as a verdict": insert("error", 2, "completed"),
    "skip a try": insert("error", 3),
    "repeat a try": insert("error", 1),
    "judge a failed attempt": insert("error", 1, answer=FAILED),
    "judge no attempt": insert("error", 1, answer=998),
    "change a verdict": "UPDATE judgements SET score = 99 WHERE status = 'completed'",
    "reopen a verdict": "UPDATE judgements SET status = 'running' WHERE status = 'completed'",
    "crown a failure": "UPDATE judgements SET status = 'completed' WHERE status = 'error'",
    "rename a scorer": "UPDATE judgements SET scorer = 'k' WHERE status = 'running'",
    "renumber a try": "UPDATE judgements SET try_number = 5 WHERE status = 'running'",
    "move a try": f"UPDATE judgements SET answer = {FAILED} WHERE status = 'running'",
    "invent a status": "UPDATE judgements SET status = 'won' WHERE status = 'running'",
    "delete a verdict": "DELETE FROM judgements WHERE status = 'completed'",
    "delete all": "DELETE FROM judgements",
}
_VERDICT = "(SELECT position FROM judgements WHERE status = 'completed')"
SQLITE_TRICKS = (
    "REPLACE INTO judgements SELECT * FROM judgements WHERE status = 'completed'",
    insert("completed", 1).replace("INSERT", "REPLACE"),
    insert("error", 2, position=_VERDICT).replace("INSERT", "REPLACE"),
    f"UPDATE OR REPLACE judgements SET rowid = {_VERDICT} WHERE status = 'running'",
)
POSTGRES_TRICKS = (
    "TRUNCATE judgements",
    insert("error", 2, position=_VERDICT) + " ON CONFLICT (position) DO UPDATE SET score = 99",
)


@pytest.fixture
def refused(site, registry):
    """One try has completed, one has failed, and one is running."""

    def judge(answer):
        if answer.item.id == "c":
            registry.export("out")
        return 1 / (answer.item.id != "b")

    registry.reserve("p", item="a").fail("no answer")
    for item in "abc":
        play(registry, item=item)
    registry.score(judge, "p", scorer="j")
    onetake.restore("out", copy := site.location("copy"))

    def attempt(statement, *, disarmed=False):
        before = site.sql(copy, "SELECT * FROM judgements ORDER BY position")
        if disarmed:
            site.disarm(copy)
        with pytest.raises(site.refusal):
            site.sql(copy, statement)
        return site.sql(copy, "SELECT * FROM judgements ORDER BY position") == before

    return attempt


def test_raw_sql_cannot_change_or_double_a_judgement(site, refused):
    tricks = SQLITE_TRICKS if isinstance(site, FolderSite) else POSTGRES_TRICKS
    for statement in (*STATEMENTS.values(), *tricks):
        assert refused(statement), statement


def test_the_unique_indexes_alone_keep_out_a_second_verdict_and_a_repeated_try(refused):
    for name in ("add a second verdict", "repeat a try"):
        assert refused(STATEMENTS[name], disarmed=True), name


def test_a_scorer_passes_over_what_it_has_judged(registry):
    play(registry)
    for score in (1, 0):
        registry.score(lambda answer: score, "p", scorer="j", limit=1)  # noqa: B023
    assert [judgement.score for judgement in registry.judgements()] == [1]
