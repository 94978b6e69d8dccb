"""The report's page, served: it follows runs, loads each item whole, and takes labels."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onetake.extras import needs_extra
from onetake.leaderboards import Source


def view(
    registries: Source | Iterable[Source] | Mapping[str, Source],
    *,
    port: int = 0,
    no_browser: bool = False,
    label: str | None = None,
    **options: Any,
) -> None:
    """Serve the results to this machine's browser until Ctrl-C. The address is printed first.

    It listens on loopback only, answers nobody who lacks the token in that address, and writes
    nothing but labels.

    Args:
        registries: As for `leaderboard`.
        port: With 0, any that is free.
        no_browser: Do not open the page.
        label: Also let a person score answers, blind, under this scorer's name.
        options: `metric`, `lower_is_better`, `higher_is_better`, `by`, `cluster` and `where`, as
            for `write_report`.

    Raises:
        InputError: The extra `view` is not installed, the port is in use, or as for `write_report`.
    """
    with needs_extra("view", "the viewer", "Starlette and uvicorn"):
        from onetake.viewer.server import serve
    from onetake.viewer.labelling import labelling
    from onetake.viewer.site import site

    if isinstance(registries, Iterator):  # it is read twice
        registries = list(registries)
    with contextlib.ExitStack() as stack:
        routes, first_page = [], ""
        if label is not None:
            routes += stack.enter_context(labelling(registries, label, options.get("where")))
            first_page = "label"
        routes += stack.enter_context(site(registries, options, has_labels=label is not None))
        serve(routes, port, first_page, open_browser=not no_browser)
