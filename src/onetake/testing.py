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
    tool: StrPath,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
) -> Iterator[Holder]:
    """Have a real second process hold a claim during the block, and yield its `Holder`.

    Its command line runs a script named after the tool, so its pid also serves for a hand-written
    marker. It never outlives the calling process.

    Args:
        area: The folder to claim. It is created if needed.
        tool: The tool to claim it for.
        reads: One path or several that the claim reads, as for `claim_area`.
        writes: Likewise, the paths that it writes.

    Raises:
        OnetakeError: Whatever `claim_area` raised in that process, such as `AreaHeld`.

    Example:
        with live_claim(tmp_path, "judge"), pytest.raises(onetake.AreaHeld):
            onetake.claim_area(tmp_path, "judge")
    """
    area, tool = real_area(area), tool_name(tool)
    paths = {
        what: [os.path.join(area, path) for path in declared(area, given, what)]
        for what, given in (("reads", reads), ("writes", writes))
    }
    with stand_in(tool, CLAIM, area=area, tool=tool, paths=paths) as second:
        yield second.answer
