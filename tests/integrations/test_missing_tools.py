import sys
from pathlib import Path

import pytest

from onetake import InputError
from onetake.integrations.inspect import once
from onetake.integrations.lm_eval import evaluate


def test_without_inspect_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai", None)
    with pytest.raises(InputError, match=r'pip install "\.\[inspect\]"'):
        once(object(), "results", participant="model-a")
    assert not Path("results").exists()


def test_without_lm_eval_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "lm_eval", None)
    monkeypatch.setitem(sys.modules, "lm_eval.evaluator", None)
    with pytest.raises(InputError, match=r'pip install "\.\[lm-eval\]"'):
        evaluate("hf", ["gsm8k"], "results", participant="model-a")
    assert not Path("results").exists()
