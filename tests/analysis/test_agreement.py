import json
import random

import pytest
from scipy import stats
from statsmodels.stats.inter_rater import cohens_kappa

from onetake import InputError, Registry
from onetake.analysis.agreement import Disagreement, agreement_on
from tests.analysis.support import strict_json
from tests.support.processes import cli


def agreement(ours, theirs):
    pairs = enumerate(zip(ours, theirs, strict=True))
    return agreement_on("a", "b", [Disagreement("p", str(n), 1, *pair) for n, pair in pairs])


@pytest.mark.parametrize("values", [2, 3, 11])
def test_kappa_and_its_interval_are_those_of_statsmodels(values):
    rng = random.Random(values)
    ours = rng.choices(range(values), range(1, values + 1), k=400)
    theirs = [own if rng.random() < 0.6 else rng.randrange(values) for own in ours]
    found, table = agreement(ours, theirs), stats.contingency.crosstab(ours, theirs).count
    expected = cohens_kappa(table)
    assert found.kappa == pytest.approx(expected.kappa)
    assert found.ci95 == pytest.approx((expected.kappa_low, expected.kappa_upp))
    assert [list(row.values()) for row in found.confusion.values()] == table.tolist()
    assert found.agreement == table.trace() / 400


@pytest.mark.parametrize("digits", [0, 6], ids=["with ties", "without"])
def test_many_valued_scores_get_scipys_rank_correlation_and_no_kappa(digits):
    rng = random.Random(digits)
    ours = [round(rng.gauss(0, 9), digits) for _ in range(200)]
    theirs = [round(own + rng.gauss(2, 5), digits) for own in ours]
    found = agreement(ours, theirs)
    assert found.rank_correlation == pytest.approx(stats.spearmanr(ours, theirs).statistic)
    assert found.mean_difference == pytest.approx((sum(ours) - sum(theirs)) / 200)
    assert (found.kappa, found.confusion) == (None, None)
    assert str(found).endswith("more, which --json lists")


def test_perfect_agreement_on_a_few_is_no_certainty_and_one_value_has_no_kappa():
    found = agreement([0, 1] * 5, [0, 1] * 5)
    assert (found.kappa, found.ci95[0] < 0.5) == (1, True)
    assert '"kappa": null' in strict_json(agreement([1] * 5, [1] * 5))
    assert agreement([1, 1, 1], [1, 2, 3]).rank_correlation is None


def test_a_judge_is_checked_on_the_attempts_that_have_a_label(location):
    with Registry(location, items=[*"abcdef"]) as registry:
        assert registry.agree("score", "duration").count == 0
        for name in ("p", "q", "botched"):
            for attempt in registry.reserve_each(name):
                attempt.complete()
            registry.score(lambda answer: answer.item.id in "abc", name, scorer="judge")
            labels = [{"id": id_, "score": int(id_ in "ab")} for id_ in "abcde"]
            registry.import_results(labels, participant=name, scorer="labels")
        registry.retire(participant="botched", reason="wrong prompt")
        registry.retire("e", "faulty")
        found = registry.agree("judge", "labels", "p")
        assert (found.count, found.agreement, found.kappa) == (4, 0.75, 0.5)
        assert found.disagreements == (("p", "c", 1, 1, 0),)
        assert found.confusion == {"0": {"0": 1, "1": 0}, "1": {"0": 1, "1": 2}}
        assert registry.agree("judge", "labels").count == 8
        for wrong in (("judge", "lables"), ("judge", "labels", "nobody")):
            with pytest.raises(InputError):
                registry.agree(*wrong)
        registry.export("evidence")
    assert cli("agree", location, "judge", "labels", "--as", "p").stdout == f"{found}\n"
    printed = cli("agree", "evidence", "judge", "labels", "--as", "p", "--json").stdout
    assert json.loads(printed) == found.to_dict()


def test_agreement_on_a_split(tmp_path):
    items = [{"id": n, "split": "dev" if n < 3 else "test"} for n in range(8)]
    with Registry(tmp_path / "r", items=items) as registry:
        registry.run(lambda attempt: {"score": 1, "other": attempt.item.data["split"] == "dev"})
        found = registry.agree("score", "other", where={"split": "dev"})
    assert (found.count, found.agreement) == (3, 1)
