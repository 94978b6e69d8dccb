import pytest

from tests.support.processes import cli


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh", "powershell"])
def test_each_shell_in_the_manual_gets_a_script_with_the_commands_and_flags(shell):
    done = cli("completion", shell)
    assert "retire" in done.stdout
    assert "max-errors" in done.stdout
    assert not done.stderr
