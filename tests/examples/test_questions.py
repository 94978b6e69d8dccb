import csv
import os
import re
import subprocess

import pytest

from onetake import Registry
from tests.support.processes import ROOT

EXAMPLE = ROOT / "examples" / "questions"
PYTHON = os.environ.get("ONETAKE_TEST_MODEL_PYTHON")


def evaluate():
    done = subprocess.run([PYTHON, EXAMPLE / "evaluate.py"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    headline, _, tables = done.stdout.partition("\n")
    return done.stderr.count("Loading google/flan-t5-small"), headline, tables


@pytest.mark.skipif(not PYTHON, reason="needs PyTorch and a model: python dev.py questions")
@pytest.mark.timeout(900)  # the first run downloads the model
def test_a_real_model_answers_each_question_once_and_is_scored_by_category():
    loads, headline, tables = evaluate()
    assert (loads, headline) == (1, "32 new answers, 64 new judgements")
    assert evaluate() == (0, "0 new answers, 0 new judgements", tables)
    assert tables.strip() in (EXAMPLE / "README.md").read_text("utf-8")

    with Registry("results") as registry:
        replies = {each.item: each.result["reply"].lower() for each in registry.history()}
        assert registry.verify().problems == ()
    questions = list(csv.DictReader((EXAMPLE / "questions.csv").read_text("utf-8").splitlines()))
    for table, match in zip(tables.strip().split("\n\n"), (re.fullmatch, re.search), strict=True):
        right = {}
        for row in questions:
            found = match(rf"\W*\b{row['answer'].lower()}\b\W*", replies[row["id"]])
            for category in (row["category"], "all"):
                right.setdefault(category, []).append(bool(found))
        shown = dict(line.split()[:2] for line in table.splitlines()[1:])
        assert shown == {name: f"{sum(each) / len(each):.2f}" for name, each in right.items()}
