from functools import partial

import pytest

from onetake import InputError, write_report
from tests.support.workers import kinds, play, rows

A = {"model": "a", "sampling": {"top_p": 1, "temperature": 0}}
B = {"sampling": {"temperature": 0.7, "top_p": 1}, "model": "a"}


def test_a_completion_pins_the_config_and_another_is_refused_with_the_difference(registry):
    play(registry, config=A)
    with pytest.raises(InputError, match=r"\n  sampling.temperature: was 0, now 0.7\nUse another"):
        registry.reserve("p", config=B)
    play(registry, config=dict(reversed(A.items())))
    play(registry, "other", config=B)
    assert rows(registry, "config") == [(A,), (A,), (B,)]


def test_a_running_attempt_pins_the_config_until_it_fails(registry):
    attempt = registry.reserve("p", config=A)
    with pytest.raises(InputError):
        registry.reserve("p", config=B)
    attempt.fail("a typo in the model's name")
    assert play(registry, config=B).canonical
    assert registry.summary("p").config_changes == 0


def test_an_allowed_change_is_recorded_and_pins_the_new_config(registry):
    running = registry.reserve("p", config=A)
    play(registry, config=B, allow_change=True)
    running.complete(1)  # never refused here
    with pytest.raises(InputError):
        registry.reserve("p", config=A)
    assert "reconfigured" in kinds(registry)
    assert registry.summary("p").config_changes == 1
    assert registry.verify().ok


def test_a_config_is_pinned_when_it_is_first_given_and_only_a_replay_may_leave_it_out(registry):
    play(registry)
    item = play(registry, config=A).item.id
    registry.replay("p", item=item).complete()
    with pytest.raises(InputError):
        registry.replay("p", item=item, config=B)
    for start in (registry.reserve, partial(registry.run, lambda attempt: 1)):
        with pytest.raises(InputError, match=r'config: was {"model".*, now not given'):
            start("p")
    play(registry, allow_change=True)
    assert registry.summary("p").config_changes == 1


def test_a_config_that_only_failed_may_be_left_out(registry):
    registry.reserve("p", config=A).fail("a typo")
    play(registry)
    play(registry, config=B)
    assert registry.summary("p").config_changes == 0


def test_a_long_difference_is_shown_where_it_is(registry):
    play(registry, config={"prompt": "x" * 5000 + "old"})
    with pytest.raises(InputError, match=r'xold", now \.\.\.x+new"'):
        registry.reserve("p", config={"prompt": "x" * 5000 + "new"})


def test_a_password_in_a_config_is_not_stored(registry):
    play(registry, config={"endpoint": "https://me:hunter2@example.invalid"})
    assert not any("hunter2" in event.body for event in registry.events())


def test_a_key_is_not_stored_and_rotating_it_is_no_change(registry):
    play(registry, config={"client": {"api_key": "sk-old"}})
    play(registry, config={"client": {"api_key": "sk-new"}})
    assert not any("sk-" in event.body for event in registry.events())


def test_a_change_to_a_setting_that_is_named_like_a_credential_is_refused(registry):
    play(registry, config={"eos_token": "A"})
    with pytest.raises(InputError, match='eos_token: was "A", now "B"'):
        registry.reserve("p", config={"eos_token": "B"})


def play_as_first_release(registry, monkeypatch, config):
    """It stored a config with its own masking."""
    with monkeypatch.context() as patch:
        patch.setattr("onetake.ledger.request.mask_config", lambda value: value)
        play(registry, config=config)


def test_settings_that_the_first_release_masked_resume_and_are_then_pinned(registry, monkeypatch):
    def config(token, size):
        return {"eos_token": token, "command": ["x", "--max-token", size, f"stop_token={size}"]}

    play_as_first_release(registry, monkeypatch, config("***", "***"))
    with pytest.raises(InputError):
        registry.reserve("p", config=config("A", "5") | {"model": "other"})
    play(registry, config=config("A", "5"))
    with pytest.raises(InputError, match="eos_token"):
        registry.reserve("p", config=config("B", "5"))
    assert registry.summary("p").config_changes == 0
    assert registry.verify().ok


def test_a_mask_stands_for_nothing_but_its_credential(registry):
    play(registry, config={"args": "api_key=k-1"})
    with pytest.raises(InputError):
        registry.reserve("p", config={"args": "api_key=k-1,temperature=1"})


def test_a_key_that_the_first_release_stored_is_never_printed_and_is_warned_of(
    registry, monkeypatch, capsys
):
    play_as_first_release(registry, monkeypatch, {"llm": {"api_key": "sk-old"}, "n": 1})
    play(registry, config={"llm": {"api_key": "sk-new"}, "n": 1})
    with pytest.raises(InputError, match="n: was 1, now 2") as refusal:
        registry.reserve("p", config={"llm": {"api_key": "sk-new"}, "n": 2})
    assert "sk-" not in str(refusal.value)
    for share in (lambda: registry.export("out"), lambda: write_report(registry, "r.html")):
        share()
        said = capsys.readouterr().err
        assert "'llm.api_key'" in said
        assert "sk-" not in said


def test_a_replay_can_accept_another_config(registry):
    item = play(registry, config=A).item.id
    registry.replay("p", item=item, config=B, allow_change=True).complete(1)
    assert registry.summary("p").config_changes == 1


def test_a_key_that_an_error_quotes_is_not_stored(registry):
    def refused(attempt):
        raise RuntimeError("401 Incorrect API key provided: " + "Zx81kq" + "Pw93LmQ7")

    registry.run(refused, config={"api_key": "Zx81kqPw93LmQ7"})
    assert rows(registry, "status") == [("error",)] * 3
    assert not any("Zx81kqPw93LmQ7" in event.body for event in registry.events())
