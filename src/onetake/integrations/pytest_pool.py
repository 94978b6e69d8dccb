"""A suite as a pool: where its registry is, what its tests are called, and adding them."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

import pytest

from onetake import InputError, Registry
from onetake.text import listed, printable

_LONGEST_ID = 1024
_CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def locate(location: str, config: pytest.Config) -> str:
    """A URL, or a path that still holds after a test has changed folder."""
    if "://" in location:
        return location
    folder = Path(os.path.abspath(config.invocation_params.dir / os.path.expanduser(location)))
    if missed := _missed_config_file(folder, config):
        raise pytest.UsageError(
            f"pytest took the registry for a folder of tests, and so did not read {missed}. "
            f"Write it with an equals sign: --onetake={location}"
        )
    return str(folder)


def _missed_config_file(registry: Path, config: pytest.Config) -> Path | None:
    """pytest seeks its settings from every path in its arguments, before it knows our option."""
    words = [*config.invocation_params.args, *os.environ.get("PYTEST_ADDOPTS", "").split()]
    if "--onetake" not in words or not registry.exists() or config.getoption("inifilename"):
        return None
    paths = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    tests = [Path(os.path.abspath(path)) for path in paths]
    for folder in (tests[0], *tests[0].parents):
        if registry.is_relative_to(folder) or (config.inipath and config.inipath.parent == folder):
            break
        found = [folder / name for name in _CONFIG_FILES if (folder / name).is_file()]
        if found and all(path.is_relative_to(folder) for path in tests):
            return found[0]
    return None


def root_of(tests: Collection[pytest.Item], location: str, config: pytest.Config) -> Path:
    """The folder that ids start from. pytest's own moves with the command, unless it is set."""
    if config.inipath or config.getoption("rootdir"):
        return config.rootpath
    beside = Path(location).parent
    if all(test.path.is_relative_to(beside) for test in tests):
        return beside
    return config.invocation_params.dir


def id_of(test: pytest.Item, root: Path) -> str:
    """The node id, made anew: pytest's may lose the path outside its root, or gain a group."""
    path = str(test.path)
    with contextlib.suppress(ValueError):  # another Windows drive
        path = os.path.relpath(path, root)
    names = [node.name for node in test.listchain() if node.path == test.path][1:]
    whole = "::".join([path.replace(os.sep, "/"), *names])
    if len(whole) <= _LONGEST_ID and whole.isprintable():
        return whole
    digest = sha256(whole.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{printable(whole)[:200]}...{digest}"


def open_registry(location: str, ids: Collection[str]) -> Registry:
    """Open the registry, or make it. Another runner may be making it from other tests."""
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"several tests are called {listed(repeated)}, and would share one result. "
            "Give each its own name, and name no file twice."
        )
    try:
        return Registry(location, items=list(ids))
    except InputError:
        with contextlib.suppress(InputError):
            return Registry(location)
        raise


def add_tests(registry: Registry, ids: Collection[str], root: Path) -> set[str]:
    """Add those that are new to the pool, and return those that were retired from it."""
    pool = [item.id for item in registry.items()]
    known = set(pool)
    if not (new := [name for name in ids if name not in known]):
        return set()
    if pool and not any(os.path.exists(root / name.partition("::")[0]) for name in pool):
        raise InputError(
            f"the pool at {registry.location} holds {listed(pool, most=2)}, and none of that is "
            f"in {root}. If these are the same tests, give --rootdir the folder that those names "
            "start from. If not, use another registry."
        )
    change = registry.add([*pool[:1], *new])  # added alone, a retired test would come back
    return set(new).difference(change.changed, change.unchanged)
