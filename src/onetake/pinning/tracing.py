"""From a piece of Python to all of the user's own code that it names, in any module."""

import ast
import contextlib
import copy
import importlib.util
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from types import FunctionType, ModuleType

from onetake.masking import is_secret, mask_config
from onetake.pinning.modules import Modules
from onetake.pinning.syntax import (
    ASSIGNMENTS,
    IMPORTS,
    Module,
    Scope,
    Use,
    digest,
    names_bound_by,
    uses_in,
)

_STATE = r"(?i)cache|memo|seen|done|log|state|progress|result"  # the program writes such a file too
_LIKE_A_PROMPT = r"[^\W\d]\W*\s\W*[^\W\d]|\{\w*\}|[^\0-\x7f]"  # two words, or a placeholder
_MOST_VALUES = 2000  # more is a data set


class Tracer:
    """Collects a digest for each name, whichever module has it: moving code is no change.

    A table that has an entry for the participant, or under one of a command's `words`, is read for
    those entries alone. A scorer serves everyone, so there each participant's is a part of its own.
    """

    def __init__(
        self, modules: Modules, participant: str, words: Collection[str] = (), *, is_scorer: bool
    ) -> None:
        self.modules = modules
        self._keys = {"": {*words, participant}}  # by what follows the table's name in the part's
        if is_scorer:
            self._keys = {"": {*words} - {participant}, f"[{participant!r}]": {participant}}
        self._found: defaultdict[str, set[str]] = defaultdict(set)
        self._waiting: list[Use] = []
        self._seen: set[object] = set()
        self._scopes: dict[Module, Scope] = {}
        self._outer: set[Scope] = set()  # the others lie within what has been read

    def digests(self) -> dict[str, str]:
        while self._waiting:
            self.follow(self._waiting.pop())
        return {name: text_digest(" ".join(sorted(each))) for name, each in self._found.items()}

    def read(self, name: str, node: ast.AST, scope: Scope, *, described: bool = False) -> None:
        if self.is_new(name, node, described):
            self._outer.add(scope)
            self._found[name].add(digest(node, described=described))
            self._waiting += uses_in(node, scope)

    def read_whole(self, name: str, module: Module) -> None:
        """As a script. What it binds to a name that it uses is read only if that use is."""
        if self.is_new(module):
            scope = self.scope_of(module)
            used = {use.name[0] for use in uses_in(module.tree, scope)}
            body = [each for each in module.tree.body if not _only_binds(each, used)]
            self.read(name, ast.Module(body, []), scope)

    def read_texts(self, name: str, texts: Sequence[str]) -> None:
        if texts:
            self._found[f"the value of {name}"].add(text_digest("\0".join(texts)))

    def follow(self, use: Use) -> None:
        self._bound(use.name, use.scope.owner_of(use.name[0]), use)

    def scope_of(self, module: Module) -> Scope:
        if module not in self._scopes:
            self._scopes[module] = Scope(module.tree, module, line=self.line_in(module))
        return self._scopes[module]

    def line_in(self, module: Module) -> int | None:
        """How far a module has run, if it is running."""
        return None

    def statements_for(self, name: str, scope: Scope) -> list[ast.stmt]:
        return scope.statements_for(name)

    def is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _bound(self, dotted: tuple[str, ...], scope: Scope, use: Use) -> None:
        name, is_table = dotted[0], dotted[0] in use.scope.module.tables
        if not self.is_new(dotted, scope, is_table, use.described):
            return
        is_local = scope.outer is not None and scope not in self._outer
        for statement in self.statements_for(name, scope) or scope.statements_for("*"):
            if isinstance(statement, IMPORTS):
                self._imported(dotted, statement, scope.module, use)
            elif not is_local and not _is_credential(name, statement):
                chosen = self._keys.items() if is_table else ()
                parts = {name + end: own for end, k in chosen if (own := _entries(statement, k))}
                for part, node in (parts or {name: statement}).items():
                    self.read(part, node, scope, described=use.described)
                if scope.outer is None and _is_from_a_file(name, statement, scope.module):
                    value = scope.module.values.get(name)
                    self.read_texts(name, prompts_in(name, value, from_a_file=True))

    def _imported(
        self, dotted: tuple[str, ...], statement: ast.Import | ast.ImportFrom, by: Module, use: Use
    ) -> None:
        name, *rest = dotted
        for alias in statement.names:
            if isinstance(statement, ast.Import) and alias.asname == name:
                self._inside(alias.name, rest, use)
            elif isinstance(statement, ast.Import):
                if not alias.asname and alias.name.partition(".")[0] == name:
                    self._inside(name, rest, use)
            elif (alias.asname or alias.name) in (name, "*"):
                with contextlib.suppress(ImportError):  # a relative import outside a package
                    relative = "." * statement.level + (statement.module or "")
                    source = importlib.util.resolve_name(relative, by.package)
                    self._inside(source, [name if alias.name == "*" else alias.name, *rest], use)

    def _inside(self, module_name: str, dotted: list[str], use: Use) -> None:
        """Each part may be a name in the module before it, or a module of that package."""
        for count in range(len(dotted) + 1):
            name, rest = ".".join([module_name, *dotted[:count]]), tuple(dotted[count:])
            if module := self.modules.named(name):
                if rest:
                    self._bound(rest, self.scope_of(module), use)
                else:
                    self.read_whole(name, module)


def _entries(statement: ast.stmt, wanted: set[str]) -> ast.stmt | None:
    """A table's assignment with only its entries under these keys, if it has any."""
    match statement:
        case ast.Assign(value=ast.Dict(keys, values)) | ast.AnnAssign(value=ast.Dict(keys, values)):
            named = [isinstance(k, ast.Constant) and k.value in wanted - {"default"} for k in keys]
            if any(named):
                kept = [n for n, key in enumerate(keys) if named[n] or key is None]
                statement = copy.copy(statement)
                statement.value = ast.Dict([keys[n] for n in kept], [values[n] for n in kept])
                return statement
    return None


def text_digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def prompts_in(name: str, value: object, *, from_a_file: bool) -> list[str]:
    """The prompts in a value. Its other parts may differ from run to run.

    Not in a list or a dict that a function was given, which may be a log, except in messages.
    """
    values = list(islice(_values(name, value, from_a_file, depth=8), _MOST_VALUES))
    texts = (each for each in values if isinstance(each, str) and not os.path.isabs(each))
    found = (text.replace("\r\n", "\n").strip() for text in texts)
    is_few = len(values) < _MOST_VALUES
    return sorted(text for text in found if is_few and re.search(_LIKE_A_PROMPT, text))


def _values(name: object, value: object, from_a_file: bool, depth: int) -> Iterator[object]:
    if not depth or (isinstance(value, str) and is_secret(str(name)) and len(value.split()) < 3):
        return
    yield value
    kind, parts = type(value), {}
    if isinstance(value, dict) and (from_a_file or "role" in value):
        parts = value
    elif isinstance(value, list | tuple):
        parts = {n: each for n, each in enumerate(value) if from_a_file or isinstance(each, dict)}
    elif hasattr(kind, "__dataclass_fields__") or hasattr(kind, "model_dump"):
        fields = getattr(value, "__dict__", {})
        parts = {key: each for key, each in fields.items() if isinstance(each, str)}
    elif kind.__name__.endswith("Template"):
        parts = {"template": getattr(value, "template", None)}
    for key, each in parts.items():
        yield from _values(key, each, from_a_file, depth - 1)


def _only_binds(statement: ast.stmt, used: set[str]) -> bool:
    names = names_bound_by(statement)
    return isinstance(statement, IMPORTS) or any(new and n in used for n, new in names.items())


def _is_credential(name: str, statement: ast.stmt) -> bool:
    """Rotating a key is no change."""
    match statement:
        case ast.Assign(value=ast.Constant(str(value))):
            return is_secret(name) and mask_config({name: value}) != {name: value}
    return False


def _is_from_a_file(name: str, statement: ast.stmt, module: Module) -> bool:
    """Whether an assignment reads one, itself or through a function that it calls."""
    if not isinstance(statement, ASSIGNMENTS) or re.search(_STATE, name) or name in module.updated:
        return False
    used = {getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(statement)}
    helpers = [module.values.get(each) for each in used]
    helpers += [vars(m).get(each) for m in helpers if isinstance(m, ModuleType) for each in used]
    for helper in helpers:
        if isinstance(helper, FunctionType):
            used.update(helper.__code__.co_names)
    return not used.isdisjoint(("open", "read", "read_text"))
