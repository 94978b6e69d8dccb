"""A command line with placeholders."""

import base64
import itertools
import json
import os
import re
from collections.abc import Iterable, Sequence

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt
from onetake.masking import mask_text
from onetake.runner.scripts import scripts_in
from onetake.sources.fields import field
from onetake.sources.item import Item
from onetake.system.processes.children import find_program
from onetake.text import listed, quoted

_NAME = r"id|path|number|trial|dir|data\.[^{}\n]+"
_BRACES = re.compile(rf"\$\{{[^}}]*\}}|\{{({_NAME})\}}")  # ${...} is a shell's, and is left alone


class Template:
    """Checked when made, so that a command which could never work writes nothing."""

    def __init__(self, argv: Sequence[str]) -> None:
        if isinstance(argv, str | bytes):
            raise InputError(
                "a command is a list of words, as in ['python', 'solve.py', '{path}']."
            )
        argv = [os.fsdecode(word) if isinstance(word, os.PathLike) else word for word in argv]
        if not all(isinstance(word, str) for word in argv):
            raise InputError(f"each word of a command is text, unlike some of {argv!r}.")
        if not argv or not argv[0]:
            raise InputError(
                "there is no command. Put it after `--`: onetake run results -- ./solve '{path}'"
            )
        self.argv = list(argv)
        self._names = {name for word in argv for name in _placeholders(word)}
        _refuse_mangled(self.argv)
        _refuse_code(self.argv)
        if not _placeholders(argv[0]) and find_program(argv[0]) is None:
            raise InputError(
                f"the command {mask_text(argv[0])!r} was not found, or is not executable. It is "
                "run without a shell, so give the program and each argument as separate words, "
                "and a script after its interpreter: python solve.py"
            )

    def check_against(self, items: Iterable[Item]) -> None:
        """Refuse a placeholder that no item has. One that only some lack fails on those."""
        lacking = {name for name in self._names if name == "path" or name.startswith("data.")}
        refusal = None
        for item in items if lacking else ():
            for name in sorted(lacking):
                try:
                    _of_item(name, item)
                    lacking.remove(name)
                except InputError as error:
                    refusal = error
            if not lacking:
                return
        if refusal:
            raise refusal

    def fill(self, attempt: Attempt) -> list[str]:
        """The arguments for one attempt. What is put in is never looked at again."""

        def value(braces: re.Match[str]) -> str:
            return _value(braces[1], attempt) if braces[1] else braces[0]

        return [_BRACES.sub(value, word) for word in self.argv] if self._names else self.argv


def _placeholders(word: str) -> list[str]:
    return [name for name in _BRACES.findall(word) if name]


def _value(name: str, attempt: Attempt) -> str:
    match name:
        case "id":
            return attempt.item.id
        case "number":
            return str(attempt.number)
        case "trial":
            return str(attempt.trial or "")
        case "dir":
            return str(attempt.folder)
    return _of_item(name, attempt.item)


def _of_item(name: str, item: Item) -> str:
    if name == "path":
        if item.path is None:
            raise InputError(
                f"item {quoted(item.id)} is not a file, so it has no {{path}}. Use {{id}}, "
                "{data.FIELD}, or the row in the file that ONETAKE_ITEM names. If the rows name "
                "files, make the pool with --path-field."
            )
        return str(item.path)
    try:
        value = field(item.data, name.removeprefix("data."))
    except KeyError:
        known = "It is not a row of a table. Use {id} or {path}."
        if isinstance(item.data, dict):
            known = f"Its fields are {listed(item.data, most=20)}."
        raise InputError(f"item {quoted(item.id)} has no {{{name}}}. {known}") from None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _refuse_mangled(argv: Sequence[str]) -> None:
    """PowerShell takes a bare {path} for a script block, and passes it on in base64."""
    for flag, encoded in itertools.pairwise(argv):
        if flag.lower() == "-encodedcommand":
            try:
                name = base64.b64decode(encoded, validate=True).decode("utf-16-le")
            except ValueError:
                continue
            if re.fullmatch(_NAME, name):
                raise InputError(
                    f"PowerShell turned {{{name}}} into `{flag} {encoded}`. "
                    f"Quote the placeholder: '{{{name}}}'."
                )


def _refuse_code(argv: Sequence[str]) -> None:
    for program, code in scripts_in(argv):
        for name in _placeholders(code):
            instead = f"the environment variable ONETAKE_{name.upper()}"
            if name.startswith("data."):
                instead = "the JSON file that the environment variable ONETAKE_ITEM names"
            raise InputError(
                f"{{{name}}} is inside a script for {program}, where an item's text would be run "
                f"as code. Have the script read {instead}."
            )
