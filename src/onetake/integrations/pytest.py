"""The plug-in's entry point. Every pytest loads it, so it does nothing without `--onetake`."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("onetake", "run each test once, across runners and restarts")
    group.addoption(
        "--onetake",
        metavar="REGISTRY",
        help="record results in this folder or PostgreSQL URL, and run only tests that have none",
    )
    group.addoption(
        "--onetake-as", metavar="NAME", help="whose results they are (default: default)"
    )


def pytest_configure(config: pytest.Config) -> None:
    location, name = config.getoption("onetake"), config.getoption("onetake_as")
    if location is None and name is None:
        return
    if not location:
        raise pytest.UsageError("name the registry to record in, as in: --onetake results")
    if any(config.getoption(dry, False) for dry in ("collectonly", "setuponly", "setupplan")):
        return

    from onetake.integrations.pytest_runner import Runner

    config.pluginmanager.register(Runner(location, "default" if name is None else name, config))
