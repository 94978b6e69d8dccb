"""Launching on Windows, where a .cmd or .bat file is run by a shell whether one asks or not."""

import ntpath
import os
import shutil
from collections.abc import Sequence

from onetake.errors import InputError
from onetake.text import shortened

# Quotes are no defence: a batch file that uses %~1, or `call`, has cmd.exe read the text again.
_ACTED_ON = '"%!^&|<>\r\n\x1a\0'
_RUNNABLE = (".com", ".exe", ".bat", ".cmd")


def windows_command(argv: Sequence[str]) -> str | list[str]:
    """What to give `Popen` so that no argument can become a command."""
    program = find_program(argv[0]) or argv[0]
    words = [program, *argv[1:]]
    return batch_command_line(words) if is_batch_file(program) else words


def find_program(name: str) -> str | None:
    """The file that a Windows shell would run for `name`, if it needs no interpreter."""
    # `which` adds no suffix to a name with a folder, and may find a .py or a Unix script.
    for candidate in (name, *(name + suffix for suffix in _RUNNABLE)):
        found = shutil.which(candidate)
        if found and found.rstrip(". ").lower().endswith(_RUNNABLE):
            return found
    return None


def is_batch_file(program: str) -> bool:
    return program.rstrip(". ").lower().endswith((".bat", ".cmd"))  # Windows drops that tail


def batch_command_line(argv: Sequence[str]) -> str:
    """The line that runs a batch file. An argument that cmd.exe would act on is refused."""
    for word in argv:
        if risky := [character for character in word if character in _ACTED_ON]:
            raise InputError(
                f"{shortened(word)!r} holds {risky[0]!r}, which cmd.exe would act on when it runs "
                f"the batch file {argv[0]}. Pass the text in an environment variable, such as "
                "ONETAKE_ID, or run the program that the batch file wraps."
            )
    shell = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    words = [f'"{ntpath.normpath(argv[0])}"', *map(_quoted, argv[1:])]
    return f'"{shell}" /d /v:off /s /c "{" ".join(words)}"'


def _quoted(word: str) -> str:
    if word and all(character.isalnum() or character in "#$*+-./:?@\\_" for character in word):
        return word  # a batch file sees the quotes, and would not know its own flags in them
    backslashes = len(word) - len(word.rstrip("\\"))
    return '"' + word + "\\" * backslashes + '"'
