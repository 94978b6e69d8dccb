"""The thread that commits for the others is interrupted before it has told them all."""

import sys

import pytest

from tests.ledger.test_batching import together


def interrupt_after(lines, frame):
    left = iter(range(lines))

    def trace(frame, event, _):
        if next(left, None) is None:
            raise KeyboardInterrupt  # which also ends the tracing
        return trace

    sys.settrace(lambda *_: None)
    frame.f_trace = trace


@pytest.mark.parametrize("lines", range(6))
def test_an_interrupt_after_a_shared_commit_costs_the_other_threads_nothing(
    registry, monkeypatch, lines
):
    batcher = registry._worker._batcher
    commit = batcher._commit

    def commit_and_be_interrupted(batch):
        answers = commit(batch)
        if len(batch) == 3:
            batcher._commit = commit  # once only
            interrupt_after(lines, sys._getframe(1))
        return answers

    monkeypatch.setattr(batcher, "_commit", commit_and_be_interrupted)
    futures, _ = together(registry, [lambda: registry.reserve("p")] * 3, monkeypatch)

    errors = sorted(type(future.exception()).__name__ for future in futures)
    assert errors == ["KeyboardInterrupt", "NoneType", "NoneType"]
    handles = {future.result().id for future in futures if not future.exception()}
    assert {each.id for each in registry.history() if each.status == "running"} == handles
    assert registry.verify().ok
