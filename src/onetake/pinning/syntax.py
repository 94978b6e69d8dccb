"""Python source as a tree: what a statement says, which names it uses, and what binds those."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
ASSIGNMENTS = ast.Assign, ast.AnnAssign, ast.AugAssign
IMPORTS = ast.Import, ast.ImportFrom

_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_BRANCHES = ast.If, ast.Try, ast.Match, ast.For, ast.While
_MUTATORS = ("add", "append", "extend", "insert", "update")


@dataclass(eq=False)
class Module:
    """A file or a notebook. `values` are its globals, if it is loaded in this process."""

    tree: ast.Module
    package: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def tables(self) -> set[str]:
        """The names in which it looks up a key that varies, as in `MODELS[name]`."""
        found: set[str] = set()
        for node in ast.walk(self.tree):
            match node:
                case ast.Subscript(table, key) | ast.Call(
                    ast.Attribute(table, "get"), [key, *_]
                ) if not isinstance(key, ast.Constant):
                    found.update(dotted(table)[-1:])
        return found

    @cached_property
    def updated(self) -> set[str]:
        """The names whose values its functions change in place."""
        functions = (node for node in ast.walk(self.tree) if isinstance(node, FUNCTIONS))
        nodes = (node for function in functions for node in ast.walk(function))
        bound = (names_bound_by(node) for node in nodes if isinstance(node, ast.stmt))
        return {name for names in bound for name, is_new in names.items() if not is_new}

    @cached_property
    def arguments(self) -> set[object]:
        """The constants that its calls are given, as they are or by a name."""
        nodes = list(ast.walk(self.tree))
        calls = (node for node in nodes if isinstance(node, ast.Call))
        given = [each for call in calls for each in (*call.args, *(k.value for k in call.keywords))]
        names = {each.id for each in given if isinstance(each, ast.Name)}
        for node in nodes:
            if isinstance(node, ast.Assign) and not names.isdisjoint(names_bound_by(node)):
                given.append(node.value)
        return {each.value for each in given if isinstance(each, ast.Constant)}


class _Binding(NamedTuple):
    statement: ast.stmt
    branch: ast.stmt | None  # the innermost one that it depends on
    replaces: bool


class Scope:
    """A module's or a function's names. With a `line`, its code has only run that far."""

    def __init__(
        self, node: ast.AST, module: Module, outer: "Scope | None" = None, line: int | None = None
    ) -> None:
        self.node, self.module, self.outer, self._line = node, module, outer, line
        self._bindings: defaultdict[str, list[_Binding]] = defaultdict(list)
        self._own: set[str] = set()
        self._declared: set[str] = set()
        self._collect(node, None)

    def owner_of(self, name: str) -> "Scope":
        is_own = name in self._own and name not in self._declared
        return self if is_own or self.outer is None else self.outer.owner_of(name)

    def statements_for(self, name: str) -> list[ast.stmt]:
        """Every statement that binds or changes a name."""
        return [binding.statement for binding in self._bindings.get(name, ())]

    def in_force(self, name: str) -> list[ast.stmt]:
        """Those that have made its present value: none that is still to run, or was replaced."""
        found: list[ast.stmt] = []
        for statement, branch, replaces in self._bindings.get(name, ()):
            if self._line is None or statement.lineno <= self._line:
                has_run = branch is None or (self._line or 0) in lines_of(branch)
                found = [statement] if replaces and has_run else [*found, statement]
        return found

    def _collect(self, parent: ast.AST, branch: ast.stmt | None) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Global | ast.Nonlocal):
                self._declared.update(node.names)
            elif isinstance(node, ast.arg):
                self._own.add(node.arg)
            elif isinstance(node, ast.stmt) and (names := names_bound_by(node)):
                for name, is_new in names.items():
                    self._own.update([name] * is_new)
                    self._bindings[name].append(_Binding(node, branch, _replaces(node, name)))
            elif isinstance(node, ast.expr):
                self._own.update(_names(node, ast.Store))
            else:
                self._collect(node, node if isinstance(node, _BRANCHES) else branch)


class Use(NamedTuple):
    """A dotted name. A function that is `described`, as in a list of tools, shows its docstring."""

    name: tuple[str, ...]
    scope: Scope
    described: bool


def uses_in(root: ast.AST, scope: Scope) -> Iterator[Use]:
    waiting = [(root, scope, False)]
    while waiting:
        node, scope, listed = waiting.pop()
        if name := dotted(node):
            if isinstance(node, ast.Attribute) or not _names(node, ast.Store):
                yield Use(name, scope, listed or "__doc__" in name)
            continue
        inner = scope
        if isinstance(node, FUNCTIONS + _COMPREHENSIONS):
            inner = Scope(node, scope.module, scope)
        for child in ast.iter_child_nodes(node):
            is_outside = isinstance(child, ast.arguments)  # a default, as in `prompt=prompt`
            waiting.append((child, scope if is_outside else inner, isinstance(node, ast.List)))


def digest(root: ast.AST, *, described: bool = False) -> str:
    """The same for any layout, comments and Python version, and whatever the root is called."""
    hashed = sha256()
    waiting: list[Any] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Constant):
            hashed.update(ascii(node.value).encode())
        elif isinstance(node, ast.AST):
            fields = dict(ast.iter_fields(node))
            if isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                # A library's base class may make a prompt of the docstring.
                shown = (described and node is root) or fields.get("bases")
                fields["body"] = node.body[not shown and ast.get_docstring(node) is not None :]
            elif isinstance(node, ast.JoinedStr):  # some versions add empty pieces
                fields["values"] = [v for v in node.values if getattr(v, "value", None) != ""]
            if node is root:
                fields.pop("name", None)
            # Versions differ in the fields that they have, but only while those are empty.
            hashed.update(type(node).__name__.encode())
            waiting += [")", *(list(pair) for pair in sorted(fields.items()) if pair[1])]
        elif isinstance(node, list):
            waiting += ["]", *node]
        else:
            hashed.update(ascii(node).encode())
    return hashed.hexdigest()


def dotted(node: ast.AST) -> tuple[str, ...]:
    """`a.b.c` as its parts, or none if this is another kind of expression."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute):
        parts, node = [node.attr, *parts], node.value
    return (node.id, *parts) if isinstance(node, ast.Name) else ()


def lines_of(node: ast.stmt | ast.expr) -> range:
    """With its decorators."""
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def names_bound_by(statement: ast.stmt) -> dict[str, bool]:
    """Each name that it binds (True), or whose value it changes in place (False)."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name: True}
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {alias.asname or alias.name.partition(".")[0]: True for alias in aliases}
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in _MUTATORS:
            return {name: False}
        case ast.Assign(targets):
            return {name: new for target in targets for name, new in _targets(target).items()}
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return _targets(target)
    return {}


def _targets(target: ast.expr) -> dict[str, bool]:
    if not isinstance(target, ast.Subscript | ast.Attribute):
        return dict.fromkeys(_names(target, ast.Store), True)
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return dict.fromkeys(dotted(target), False)


def _replaces(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return name not in _names(statement, ast.Load)
    return isinstance(statement, DEFINITIONS)


def _names(root: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """A comprehension's variables are its own."""
    nodes = list(ast.walk(root))
    loops = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    private = {node for target in loops for node in ast.walk(target)}
    names = (node for node in nodes if isinstance(node, ast.Name) and node not in private)
    return {name.id for name in names if isinstance(name.ctx, context)}
