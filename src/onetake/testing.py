"""Help for testing that your own tools refuse to run beside a live claim."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from onetake.claims.holders import Holder
from onetake.claims.paths import StrPath, declared, real_area
from onetake.claims.stand_in import CLAIM, stand_in
from onetake.claims.tools import tool_name

__all__ = ["live_claim"]


@contextlib.contextmanager
def live_claim(
    area: StrPath,
    tool: str,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
) -> Iterator[Holder]:
    """Have a real second process hold the claim for the length of the block, and yield it.

    Its command line runs a script named after the tool, so its pid also serves for a hand-written
    marker. If it is refused, that error is raised here. It never outlives the calling process.
    """
    area, tool = real_area(area), tool_name(tool)
    paths = {
        what: [os.path.join(area, path) for path in declared(area, given, what)]
        for what, given in (("reads", reads), ("writes", writes))
    }
    with stand_in(tool, CLAIM, area=area, tool=tool, paths=paths) as second:
        yield second.answer
