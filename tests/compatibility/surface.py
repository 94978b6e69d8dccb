"""All that programs may rely on, a line each. Run it as a module to print the lines."""

import contextlib
import dataclasses
import inspect
import io
import json
import sys
import tempfile
from pathlib import Path

import onetake
import onetake.testing
from onetake.cli import build_parser, exits, main
from onetake.importing.options import ImportOptions
from onetake.runner.options import Keywords as RunKeywords

SESSION = """
    init r --items ids.txt
    import r old.csv --as a
    import r old.csv --as b
    add r --items more.txt
    run r --as a --item z -- PYTHON -c raise(SystemExit(3))
    status r
    retire r --item z --reason faulty
    summary r --as a
    log r --as a
    log r --events
    compare r a b
    report r -o r.html
    verify r
    export r out
    restore out copy
    who area
    clear area --tool judge
    doctor
"""
# What these hold is the user's own, or is pinned under another command.
_LEAVES = ("result", "config", "meta", "pass_at", "pass_all", "git", "summary", "failed")
_LEAVES += ("conditions", "code", "trial_counts")


def surface():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return sorted({*_python(), *_flags(), *_json_keys()})


def _python():
    public = {name: getattr(onetake, name) for name in onetake.__all__}
    for name, value in (public | {"testing.live_claim": onetake.testing.live_claim}).items():
        yield f"python {name}"
        if inspect.isfunction(value) or value in (onetake.Registry, onetake.Layout):
            yield from _parameters(name, value)
        if inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"python {name} is {b.__name__}" for b in value.__mro__[1:-3])
        elif inspect.isclass(value):
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            for member in {*_members(value), *(field.name for field in fields)}:
                if not member.startswith("_"):
                    yield f"python {name}.{member}"
                    if inspect.isfunction(method := getattr(value, member, None)):
                        yield from _parameters(f"{name}.{member}", method)
    for handle in (onetake.claim_area("own", "judge"), onetake.Registry("own/r", items=["a"])):
        with handle:
            value = handle.reserve() if isinstance(handle, onetake.Registry) else handle
            yield from (f"python {type(value).__name__}.{n}" for n in dir(value) if n[0] != "_")
    for name, keywords in (("run", RunKeywords), ("import_results", ImportOptions)):
        yield from (f"python Registry.{name}(*, {key})" for key in keywords.__annotations__)


def _members(cls):
    return {n for base in cls.__mro__ if base.__module__.startswith("onetake") for n in vars(base)}


def _parameters(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(parameters, start=1):
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.kind != each.VAR_KEYWORD:
            where = "*" if each.kind == each.KEYWORD_ONLY else f"#{place}"
            yield f"python {name}({where}, {each.name}{default})"


def _flags():
    yield from (f"exit {name} {value}" for name, value in vars(exits).items() if name.isupper())
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        for action in command._actions[1:]:
            yield from (f"flag {name} {flag}" for flag in action.option_strings or [action.dest])


def _json_keys():
    Path("ids.txt").write_text("x\ny\n")
    Path("more.txt").write_text("z\n")
    Path("old.csv").write_text("id,score\nx,1\ny,0\n")
    Path("area").mkdir()
    Path("area/judge.running").write_text("unreadable")
    for line in SESSION.strip().splitlines():
        name, *words = [sys.executable if word == "PYTHON" else word for word in line.split()]
        with contextlib.redirect_stdout(io.StringIO()) as out:
            main([name, "--json", *words])
        label = name + " --events" * ("--events" in words)
        for text in out.getvalue().splitlines() if name == "log" else [out.getvalue()]:
            yield from (f"json {label} {path}" for path in _paths(json.loads(text), ""))


def _paths(value, prefix):
    if isinstance(value, list):
        for each in value:
            yield from _paths(each, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{prefix}.{key}"
            if key not in _LEAVES:
                yield from _paths(each, f"{prefix}.{key}")


if __name__ == "__main__":
    print(*surface(), sep="\n")
