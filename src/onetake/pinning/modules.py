"""Finding the source of the user's own modules. Nothing is imported for that."""

import ast
import os
import struct
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from onetake.errors import InputError
from onetake.pinning.syntax import Module

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class _Source:
    """A loaded module's, as it was first seen: a later edit does not change what runs."""

    def __init__(self, path: str, values: Mapping[str, Any]) -> None:
        self.loader = values.get("__loader__")
        self.is_stale = _was_edited_since(path, getattr(values.get("__spec__"), "cached", None))
        self._content = _content_of(path)

    @cached_property
    def tree(self) -> ast.Module | None:
        return parse(self._content)


_loaded: dict[str, _Source] = {}


class Modules:
    """Those on a search `path`. With None, those that this process has loaded or could load.

    What is installed is not the user's own, unless it is in one of the `packages`.
    """

    def __init__(self, path: Sequence[str] | None = None) -> None:
        self.packages: set[str] = set()
        self.files: list[str] = []  # all that were read
        self._path = path
        self._found: dict[str, Module | None] = {}
        self._held: dict[int, Module | None] = {}

    def named(self, name: str) -> Module | None:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def in_file(self, path: str, package: str = "") -> Module | None:
        self.files.append(path)
        return Module(tree, package) if (tree := parse(_content_of(path))) else None

    def remember_loaded(self) -> None:
        """Read them all now, since a long program may come to one after it has been edited."""
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and isinstance(
                vars(module).get("__loader__"), SourceFileLoader
            ):
                self._source_of(vars(module))

    def holding(self, values: Mapping[str, Any]) -> Module | None:
        """The loaded module that has these globals."""
        if not self._held.get(id(values)):
            tree = self._tree_of(values)
            package = values.get("__package__") or ""
            self._held[id(values)] = Module(tree, package, values) if tree else None
        return self._held[id(values)]

    def _tree_of(self, values: Mapping[str, Any]) -> ast.Module | None:
        if isinstance(cells := values.get("_ih"), list):  # all that a notebook has run
            return parse("\n".join(cell for cell in cells if parse(cell)))
        if (source := self._source_of(values)) and source.is_stale:
            raise InputError(
                f"{values['__file__']} was edited after this program loaded it, so what would run "
                "is not what would be pinned. Start the program again, or reload the module."
            )
        return source.tree if source else None

    def _source_of(self, values: Mapping[str, Any]) -> _Source | None:
        path, loader = values.get("__file__"), values.get("__loader__")
        if not isinstance(path, str) or not self._is_own(str(values.get("__name__")), path):
            return None
        if not isinstance(loader, SourceFileLoader):  # nothing tells whether it was run anew
            return _Source(path, {})
        if path not in _loaded or _loaded[path].loader is not loader:
            _loaded[path] = _Source(path, values)
        return _loaded[path]

    def _find(self, name: str) -> Module | None:
        if self._path is None and name in sys.modules:
            return self.holding(getattr(sys.modules[name], "__dict__", {}))
        parts, folders = name.split("."), self._path
        for part in parts:
            if not part or not (spec := PathFinder.find_spec(part, folders)):
                return None
            folders = list(spec.submodule_search_locations or ())
        if spec and spec.origin and self._is_own(name, spec.origin):
            return self.in_file(spec.origin, name if folders else ".".join(parts[:-1]))
        return None

    def _is_own(self, name: str, path: str) -> bool:
        package = name.partition(".")[0]
        if "site-packages" in path or "dist-packages" in path:
            is_own = package in self.packages
        else:
            is_own = not path.startswith(_STANDARD_LIBRARY)
        return is_own and package != "onetake" and os.path.splitext(path)[1] in ("", ".py", ".pyw")


def parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gives them when it runs the code
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _content_of(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b"\0"  # which does not parse


def _was_edited_since(path: str, cached: str | None) -> bool:
    """An import leaves the source's time and size in the header of its bytecode (PEP 552)."""
    if not cached or sys.dont_write_bytecode or not os.access(os.path.dirname(cached), os.W_OK):
        return False
    try:
        with open(cached, "rb") as file:
            flags, *compiled = struct.unpack("<4xIII", file.read(16))
        now = os.stat(path)
    except (OSError, struct.error):
        return False
    return not flags and compiled != [int(now.st_mtime) % 2**32, now.st_size % 2**32]
