"""The code of a function that a run or a scorer is given."""

import ast
import functools
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from onetake.masking import is_secret
from onetake.pinning.modules import Modules, parse
from onetake.pinning.syntax import DEFINITIONS, FUNCTIONS, Module, Scope, Use, lines_of
from onetake.pinning.tracing import Tracer, prompts_in

_MOST_WRAPPERS = 20


class FunctionCode:
    """Digests of a function, or of several by name, and of all that they name.

    Make it in the thread of the program that gives them. What has no source has no digest.
    """

    def __init__(self, given: object, participant: str, *, is_scorer: bool = False) -> None:
        tracer = _FunctionTracer(participant, is_scorer)
        functions = given if isinstance(given, Mapping) else {"the function": given}
        for name, function in functions.items():
            tracer.read_value(name, function, is_root=True)
        self._digests = tracer.digests() | {"the runner": "a function"}

    def digests(self) -> dict[str, str]:
        return self._digests

    certain = digests


class _FunctionTracer(Tracer):
    """Objects only lead to source. They tell what a closure, a partial or a method was given."""

    def __init__(self, participant: str, is_scorer: bool) -> None:
        super().__init__(Modules(), participant, is_scorer=is_scorer)
        self.modules.remember_loaded()
        self._frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        self._selves: dict[ast.AST, tuple[str, object, Scope | None]] = {}  # by method

    def read_value(
        self, name: str, value: Any, instance: object = None, *, is_root: bool = False
    ) -> None:
        if not self.is_new(name, id(value)):
            return
        if not is_root:
            self._read_given(name, value)
        for _ in range(_MOST_WRAPPERS):
            if isinstance(value, MethodType):
                instance, value = value.__self__, value.__func__
            if isinstance(value, FunctionType):
                if is_root:
                    self.modules.packages.add(str(value.__module__).partition(".")[0])
                self._read_function(name, value, instance)
            if isinstance(value, functools.partial):
                for label, given in (*enumerate(value.args, 1), *value.keywords.items()):
                    self.read_value(f"argument {label}", given)
                    self._read_setting(f"argument {label}", given)
                value = value.func
            elif inspect.getattr_static(value, "__wrapped__", None):
                value = getattr(value, "__wrapped__", None)
            elif isinstance(call := inspect.getattr_static(value, "__call__", None), FunctionType):
                instance, value = value, call
            else:
                break

    def follow(self, use: Use) -> None:
        super().follow(use)
        name, method = use.name, use.scope.owner_of(use.name[0]).node
        own_name, instance, body = self._selves.get(method, ("", None, None))
        if name[0] == own_name and name[1:]:
            self._read_member(name[1], instance, body)

    def line_in(self, module: Module) -> int | None:
        for frame in self._frames:
            if frame.f_globals is module.values and not _is_function(frame):
                cell = parse("".join(linecache.getlines(frame.f_code.co_filename)))
                if "_ih" not in module.values or not cell or not cell.body:
                    return frame.f_lineno
                # A notebook's source ends with the cell that is running.
                return frame.f_lineno + module.tree.body[-1].lineno - cell.body[-1].lineno
        return None

    def statements_for(self, name: str, scope: Scope) -> list[ast.stmt]:
        return scope.in_force(name)

    def _read_given(self, name: str, value: object) -> None:
        """A prompt counts, and so does the class of an object."""
        self.read_texts(name, prompts_in(name, value, from_a_file=False))
        if module := self.modules.named(str(type(value).__module__)):
            self.follow(Use((type(value).__name__,), self.scope_of(module), described=False))

    def _read_setting(self, name: str, value: object) -> None:
        """A partial's or an object's number or name counts if the program's source states it."""
        if type(value) in (int, float, str) and not is_secret(name):
            programs = (self.modules.holding(frame.f_globals) for frame in self._frames)
            if any(program and value in program.arguments for program in programs):
                self.read_texts(f"{name}, as written", [ascii(value)])

    def _read_function(self, name: str, function: FunctionType, instance: object) -> None:
        module, code = self.modules.holding(function.__globals__), function.__code__
        if module is None:
            return
        tree: ast.AST | None = module.tree
        if code.co_filename != module.values.get("__file__") and "_ih" in module.values:
            tree = parse("".join(linecache.getlines(code.co_filename)))
        if not tree or not (path := max(_paths_to(code, tree), key=len, default=None)):
            return
        *around, node = path
        scope, body = self.scope_of(module), None
        for each in around:
            inner = Scope(each, module, scope, self._line_of(each, code))
            scope, body = (scope, inner) if isinstance(each, ast.ClassDef) else (inner, None)
            self._outer.add(inner)
        self.read(name, node, scope)
        for free, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if not scope.owner_of(free).statements_for(free):  # it was given as an argument
                self.read_value(free, _contents(cell))
        if instance is not None and code.co_argcount:
            self._selves[node] = code.co_varnames[0], instance, body
            self._read_member("__init__", instance, None)

    def _read_member(self, name: str, instance: object, body: Scope | None) -> None:
        """One by one, since the class may hold the scorers and the participants' list too."""
        for statement in body.in_force(name) if body else ():
            if body and not isinstance(statement, DEFINITIONS):
                self.read(name, statement, body)
        value = inspect.getattr_static(instance, name, None)
        made_with = getattr(type(instance).__init__, "__code__", None)
        is_state = name in getattr(instance, "__dict__", ())
        if not is_state or callable(value) or (made_with and name in made_with.co_varnames):
            is_plain = is_state or isinstance(value, staticmethod)
            method = getattr(value, "fget", value) if isinstance(value, property) else value
            self.read_value(name, method, None if is_plain else instance)
            self._read_setting(name, value)

    def _line_of(self, node: ast.stmt | ast.expr, inner: CodeType) -> int | None:
        """How far a function around `inner` has run, if it is running."""
        wanted = inner.co_filename, lines_of(node).start
        for frame in filter(_is_function, self._frames):
            if (frame.f_code.co_filename, frame.f_code.co_firstlineno) == wanted:
                return frame.f_lineno
        return None


def _paths_to(
    code: CodeType, parent: ast.AST, around: tuple[Any, ...] = ()
) -> Iterator[tuple[Any, ...]]:
    """Each definition that could be this code's, after the functions and classes around it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt | ast.expr) and code.co_firstlineno not in lines_of(node):
            continue
        if isinstance(node, FUNCTIONS) and _defines(node, code):
            yield *around, node
        is_scope = isinstance(node, (*FUNCTIONS, ast.ClassDef))
        yield from _paths_to(code, node, (*around, node) if is_scope else around)


def _defines(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, code: CodeType) -> bool:
    if lines_of(node).start != code.co_firstlineno:
        return False
    if not isinstance(node, ast.Lambda):
        return node.name == code.co_name
    # Several may share a line. Instructions that Python adds have no width.
    first, last = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    spans = [((a, x), (b, y)) for a, b, x, y in code.co_positions() if (a, x) != (b, y) and y]
    return code.co_name == "<lambda>" and all(first < a and b <= last for a, b in spans)


def _is_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned to it yet
        return None
