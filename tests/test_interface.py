"""What users read in an editor: docstrings that are true, and types that they can import."""

import asyncio
import doctest
import inspect
import re
import sys
import typing
from pathlib import Path

import pytest

import onetake
from onetake import Attempt, Registry
from onetake.importing import ImportOptions
from onetake.runner.options import Keywords
from tests.support.processes import ROOT

METHODS = {
    f"{owner.__name__}.{name}": member
    for owner in (Registry, Attempt)
    for name, member in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
}
FUNCTIONS = {
    name: value for name in onetake.__all__ if inspect.isfunction(value := getattr(onetake, name))
}
CALLABLES = {"Registry": Registry, **METHODS, **FUNCTIONS}
OPTIONS = {"Registry.run": Keywords, "Registry.import_results": ImportOptions}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_argument_is_explained(name):
    text = inspect.getdoc(CALLABLES[name])
    if same := re.match(r"`(\w+)`(,| for)", text):  # "`run` for an async function"
        text = inspect.getdoc(FUNCTIONS.get(same[1]) or getattr(Registry, same[1]))
    arguments = {*inspect.signature(CALLABLES[name]).parameters} - {"self", "options"}
    arguments |= set(getattr(OPTIONS.get(name), "__annotations__", ()))
    assert [each for each in arguments if not re.search(rf"\b{each}[:,`]", text)] == []


@pytest.mark.parametrize("name", [n for n, f in CALLABLES.items() if ">>> " in f.__doc__])
def test_each_example_does_what_it_shows(name):
    with Registry("results", items=["a", "b"]) as registry:
        registry.run(lambda attempt: attempt.item.id == "a", "human")
        names = {**{n: getattr(onetake, n) for n in onetake.__all__}, "onetake": onetake}
        names |= {"registry": registry, "asyncio": asyncio, "sys": sys}
        examples = doctest.DocTestParser().get_doctest(CALLABLES[name].__doc__, names, name, "", 0)
        assert doctest.DocTestRunner().run(examples).failed == 0


def test_every_type_that_the_interface_returns_can_be_imported():
    def classes_in(hint):
        if inspect.isclass(hint) and hint.__module__.startswith("onetake."):
            yield hint
        for inner in typing.get_args(hint):
            yield from classes_in(inner)

    def hints(of):
        try:
            return typing.get_type_hints(of)
        except NameError:  # the claims import `typing` only for the type checker
            return {}

    found = {
        c
        for f in (*METHODS.values(), *FUNCTIONS.values())
        for c in classes_in(hints(f).get("return"))
    }
    for _ in range(3):
        fields = (hint for each in found for name, hint in hints(each).items() if name[0] != "_")
        found |= {inner for hint in list(fields) for inner in classes_in(hint)}
    assert onetake.Standing in found
    assert [each for each in found if getattr(onetake, each.__name__, None) is not each] == []


def test_the_command_and_the_report_use_no_private_attribute():
    source = Path(ROOT, "src/onetake")
    files = [*source.glob("cli/*.py"), *source.glob("report/*.py")]
    used = {
        name for f in files for name in re.findall(r"(?<!self)\.(_[a-z]\w*)", f.read_text("utf-8"))
    }
    # What a result hands to whatever shows it. `_columns` spares making millions of items.
    printing = {"_blocks", "_figures", "_columns"}
    assert used - printing <= {"_actions", "_asdict", "_replace"}  # argparse's and named tuples'
