"""The manual's example for Inspect runs, with a mock in place of its model."""

import pytest

import onetake
from tests.test_manual import blocks

models = pytest.importorskip("inspect_ai.model", reason="needs Inspect: python dev.py tools")


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # Inspect leaves streams of its own open
def test_the_guides_task_is_recorded(monkeypatch, tmp_path):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    reply = models.ModelOutput.from_content("mock", "4")
    reply.usage = models.ModelUsage(total_tokens=2)  # or Inspect downloads a tokenizer to count
    mock = models.get_model("mockllm/mock", custom_outputs=lambda *_: reply, memoize=False)
    code, model = blocks("docs/integrations.md", "python")[0], '"openai/gpt-4o-mini"'
    assert model in code
    exec(code.replace(model, "mock"), {"mock": mock})
    with onetake.Registry("results") as registry:
        assert [each.score for each in registry.history("model-a")] == [1]
