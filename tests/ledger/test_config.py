import pytest

from onetake import InputError
from tests.workers import kinds, play, rows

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


def test_no_config_states_nothing(registry):
    play(registry)
    item = play(registry, config=A).item.id
    registry.replay("p", item=item).complete()
    with pytest.raises(InputError):
        registry.replay("p", item=item, config=B)


def test_a_long_difference_is_shown_where_it_is(registry):
    play(registry, config={"prompt": "x" * 5000 + "old"})
    with pytest.raises(InputError, match=r'xold", now \.\.\.x+new"'):
        registry.reserve("p", config={"prompt": "x" * 5000 + "new"})


def test_a_password_in_a_config_is_not_stored(registry):
    play(registry, config={"endpoint": "https://me:hunter2@example.invalid"})
    assert not any("hunter2" in event.body for event in registry.events())
