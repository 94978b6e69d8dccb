"""`show` prints turns as turns, whoever's shape they have."""

import pytest

from onetake import Registry
from onetake.cli import main

CODE = {"code": "a = 1\nb = 2"}
CALL = {"name": "python", "arguments": '{"code": "a = 1\\nb = 2"}'}
SHAPES = {
    "openai": [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": CALL}]},
        {"role": "tool", "tool_call_id": "c", "content": "done"},
    ],
    "responses": [
        {"type": "function_call", "call_id": "c", **CALL},
        {"type": "function_call_output", "call_id": "c", "output": "done"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "python", "input": CODE}],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "content": [{"type": "text", "text": "done"}],
                }
            ],
        },
    ],
    "inspect": [
        {
            "role": "assistant",
            "source": "generate",
            "content": "",
            "tool_calls": [{"id": "c", "function": "python", "arguments": CODE}],
        },
        {"role": "tool", "tool_call_id": "c", "function": "python", "content": "done"},
    ],
}


def shown(capsys, result):
    with Registry("r", items=["a"]) as registry:
        registry.reserve("p").complete(1, result=result)
    assert main(["show", "r", "a"]) == 0
    return [line.strip() for line in capsys.readouterr().out.split("canonical")[1].splitlines()[1:]]


@pytest.mark.parametrize("shape", SHAPES)
def test_calls_and_their_results_are_found_at_any_depth(capsys, shape):
    chat = [{"role": "user", "content": "one\ntwo"}, *SHAPES[shape]]
    lines = shown(capsys, {"runs": [{"log": chat}]})
    assert lines[:5] == ["result.runs.0.log:", "[1] user", "| one", "| two", "[2] assistant"]
    assert lines[5:9] == ["calls python:", "| code:", "| a = 1", "| b = 2"]
    assert lines[10:] == ["result python: done"]


def test_nothing_is_cut_or_lost_but_an_images_bytes(capsys):
    long = "no\xa0break " * 30_000 + "end"
    chat = [
        {"role": "user", "content": [long, {"type": "image", "image": "QUJD" * 500}]},
        {"role": "tool", "content": "", "error": {"message": "timed out\x1b"}},
        None,
    ]
    text = "\n".join(shown(capsys, {"chat": chat, "plain": long}))
    assert (text.count(long), "QUJD" in text, "\x1b" in text) == (2, False, False)
    assert "timed out" in text
