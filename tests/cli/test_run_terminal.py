"""`onetake run` on a real terminal."""

import subprocess
from pathlib import Path

import pytest

from onetake import Registry
from tests.runner.support import ends, heard, history, make, run, runner, running
from tests.runner.terminal import on_terminal
from tests.support.processes import WINDOWS, posix_only, python, until

needs_pty = posix_only("pseudo-terminals")


@needs_pty
def test_a_person_plays_one_item_on_a_real_terminal(location):
    make(location)
    code = """
        open("/dev/tty").close()
        print("terminal", *map(os.isatty, range(3)), *os.get_terminal_size())
        print(int(input("your move? ")) + 1)
    """
    with on_terminal(runner(location, code, "--interactive")) as screen:
        screen.expect("terminal True True True 100 30")
        screen.expect("your move? ")
        screen.type("41\r")
        screen.expect("1/3")
        screen.finish()
    [attempt] = history(location)
    assert (attempt.canonical, attempt.score) == (True, 42)


@needs_pty
def test_ctrl_c_aborts_whatever_the_game_makes_of_it_and_restores_the_terminal(location):
    make(location, ["a"])
    code = """
        import tty
        try:
            tty.setraw(0)
            print("playing")
            time.sleep(150)
        except KeyboardInterrupt:
            sys.exit(1)
    """
    with on_terminal(runner(location, code, "--interactive", "--score", "exit")) as screen:
        screen.expect("playing")
        screen.type("\x03")
        screen.finish(130)
    assert ends(location) == [("a", "aborted", None)]


@needs_pty
def test_a_second_ctrl_c_ends_a_stubborn_game_and_restores_the_terminal(location):
    make(location, ["a"])
    code = """
        import signal
        signal.signal(signal.SIGINT, lambda *_: os.write(1, b"not yet"))
        announce("began", os.getpid())
        time.sleep(150)
    """
    with on_terminal(runner(location, code, "--interactive")) as screen:
        game = heard("began")
        screen.type("\x03")
        screen.expect("not yet")
        screen.type("\x03")
        screen.finish(130)
    assert running([game]) == []
    assert ends(location) == [("a", "aborted", None)]


@needs_pty
def test_the_echo_of_a_typed_number_is_not_a_score(location):
    make(location, ["a"])
    with on_terminal(runner(location, "print('guess:'); input()", "--interactive")) as screen:
        screen.expect("guess:")
        screen.type("5\r")
        screen.finish(1)
    assert ends(location) == [("a", "error", None)]


@needs_pty
@pytest.mark.parametrize("last_words", ["saved the replay", "99"])
def test_what_a_game_prints_on_stderr_is_shown_and_is_not_its_score(location, last_words):
    make(location, ["a"])
    code = f"print(int(input('move? ')) + 1); print({last_words!r}, file=sys.stderr)"
    with on_terminal(runner(location, code, "--interactive")) as screen:
        screen.expect("move? ")
        screen.type("41\r")
        screen.expect("42\r\n" + last_words)
        screen.finish()
    assert ends(location) == [("a", "completed", 42)]


@needs_pty
def test_a_number_that_was_being_typed_is_not_a_score(location):
    make(location, ["a"])
    code = "print('guess:', file=sys.stderr); await_file('time-is-up')"
    with on_terminal(runner(location, code, "--interactive")) as screen:
        screen.expect("guess:")
        screen.type("5")
        screen.expect("5")
        Path("time-is-up").touch()
        screen.finish(1)
    assert ends(location) == [("a", "error", None)]


@needs_pty
def test_a_pager_that_reads_its_keys_from_stderr_gets_them(location):
    make(location, ["a"])
    code = "import tty; tty.setcbreak(2); print('more'); print(ord(os.read(2, 1)))"
    with on_terminal(runner(location, code, "--interactive")) as screen:
        screen.expect("more")
        screen.type("q")
        screen.finish()
    assert ends(location) == [("a", "completed", ord("q"))]


@needs_pty
def test_a_game_follows_the_size_of_the_window(location):
    make(location, ["a"])
    code = """
        print("ready")
        while os.get_terminal_size().columns == 100:
            time.sleep(0.01)
        print(os.get_terminal_size().columns)
    """
    with on_terminal(runner(location, code, "--interactive")) as screen:
        screen.expect("ready")
        screen.resize(20, 70)
        screen.finish()
    assert ends(location) == [("a", "completed", 70)]


@needs_pty
@pytest.mark.parametrize("options", [["--interactive"], []])
def test_closing_the_window_aborts(location, options):
    make(location, ["a"])
    with on_terminal(runner(location, "announce('began'); time.sleep(150)", *options)) as screen:
        heard("began")
        screen.hang_up()
    assert ends(location) == [("a", "aborted", None)]


@needs_pty
def test_a_closed_window_that_hangs_up_twice_leaves_the_game_time_to_save(location):
    make(location, ["a"])
    code = """
        import signal
        def save(*_):
            os.kill(os.getppid(), signal.SIGHUP)  # the shell's, after the kernel's
            time.sleep(0.3)
            give(dict(moves="wasd"))
            os._exit(0)
        signal.signal(signal.SIGTERM, save)
        announce("began")
        time.sleep(150)
    """
    with on_terminal(runner(location, code, "--interactive")) as screen:
        heard("began")
        screen.hang_up()
    [attempt] = history(location)
    assert (attempt.reason, attempt.result) == ("interrupted by SIGHUP", {"moves": "wasd"})


def test_without_a_terminal_the_command_gets_our_stdin_and_stdout(location):
    make(location)
    done = run(location, "print('move?'); print(input())", "--interactive", input="7\n")
    assert done.stdout.startswith("move?\n7\n")
    assert [score for _, _, score in ends(location)] == [7]


# Starts a command on this process's console, and types an answer once its prompt is on the screen.
AT_A_CONSOLE = """
    import ctypes, msvcrt, os, struct, subprocess, sys, time
    keys, screen = (os.open(name, os.O_RDWR) for name in ("CONIN$", "CONOUT$"))
    keys_handle, screen_handle = (ctypes.c_void_p(msvcrt.get_osfhandle(f)) for f in (keys, screen))
    kernel32, count = ctypes.windll.kernel32, ctypes.byref(ctypes.c_ulong())
    command = subprocess.Popen(sys.argv[1:], stdin=keys, stdout=screen)
    text = ctypes.create_unicode_buffer(80)
    while "move?" not in text.value and command.poll() is None:
        time.sleep(0.01)
        kernel32.ReadConsoleOutputCharacterW(screen_handle, text, 79, 0, count)
    print(ascii(text.value.strip()))
    for code, key in zip((52, 49, 13), b"41\\r"):
        pressed = struct.pack("HiHHHHI", 1, 1, 1, code, 0, key, 0)
        kernel32.WriteConsoleInputW(keys_handle, pressed, 1, count)
    sys.exit(command.wait())
"""


@pytest.mark.skipif(not WINDOWS, reason="only Windows has consoles")
def test_a_person_plays_on_a_windows_console(location, spawn, monkeypatch):
    make(location, ["a"])
    monkeypatch.delenv("PYTHONIOENCODING")
    game = runner(location, "print(int(input('┌─é move? ')) + 1)", "--interactive")
    own_console = subprocess.CREATE_NO_WINDOW
    person = spawn(python(AT_A_CONSOLE, *game), creationflags=own_console)
    assert person.finish()[0] == ascii("┌─é move?") + "\n"
    assert ends(location) == [("a", "completed", 42)]


@needs_pty
def test_the_bar_shows_counts_mean_and_time_left_with_other_runners_work(location):
    make(location, list("abcd"))
    code = "await_file('go'); print(1)"
    with on_terminal(runner(location, code, "--as", "[red]m")) as screen:
        screen.expect("[red]m")
        screen.expect("0/4")
        with Registry(location) as registry:
            registry.reserve("someone else").complete(100)
            [begun] = until(lambda: registry.history(participant="[red]m"))
            for score in (2, 3):
                registry.reserve("[red]m", config=begun.config).complete(score)
        screen.expect("2/4  mean 2.5  0:")
        screen.expect(" left")
        Path("go").touch()
        screen.expect("2 attempts: 2 completed")
        screen.finish()


def test_there_is_no_bar_without_a_terminal(location):
    make(location)
    assert run(location, "print(1)").stderr == "onetake: 3 attempts: 3 completed.\n"
