"""Finding the source of the user's own modules. Nothing is imported for that."""

import ast
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from onetake.pinning.syntax import Module

_STANDARD_LIBRARY = Path(os.__file__).parent

# By path, each with its loader: an edit to the file does not change a module that is loaded.
_loaded: dict[str, tuple[SourceFileLoader, ast.Module | None]] = {}


class Modules:
    """Those on a search `path`. With None, those that this process has loaded or could load.

    What is installed is not the user's own, unless it is in one of the `packages`.
    """

    def __init__(self, path: Sequence[str] | None = None) -> None:
        self.packages: set[str] = set()
        self.files: list[str] = []  # all that were read
        self._path = path
        self._found: dict[str, Module | None] = {}

    def named(self, name: str) -> Module | None:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def in_file(self, path: str, package: str = "") -> Module | None:
        self.files.append(path)
        return Module(tree, package) if (tree := _parse_file(path)) else None

    def holding(self, values: Mapping[str, Any]) -> Module | None:
        """The loaded module that has these globals."""
        name, path = str(values.get("__name__")), values.get("__file__")
        if isinstance(cells := values.get("_ih"), list):  # all that a notebook has run
            source = "\n".join(cell for cell in cells if parse(cell))
            return Module(tree, "", values) if (tree := parse(source)) else None
        if not isinstance(path, str) or not self._is_own(name, path):
            return None
        loader = values.get("__loader__")
        known_loader, tree = _loaded.get(path, (None, None))
        if known_loader is None or known_loader is not loader:
            tree = _parse_file(path)
            if isinstance(loader, SourceFileLoader):
                _loaded[path] = loader, tree
        return Module(tree, values.get("__package__") or "", values) if tree else None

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

    def _is_own(self, name: str, file: str) -> bool:
        package, path = name.partition(".")[0], Path(file)
        if package == "onetake" or path.suffix not in ("", ".py", ".pyw"):
            return False
        if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
            return not path.is_relative_to(_STANDARD_LIBRARY)
        return package in self.packages


def parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gives them when it runs the code
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _parse_file(path: str) -> ast.Module | None:
    try:
        return parse(Path(path).read_bytes())
    except OSError:
        return None
