"""How much is tested: ONETAKE_TEST is `quick`, which is the default, `full` or `soak`."""

import os

_LENGTHS = ("quick", "full", "soak")
LENGTH = os.environ.get("ONETAKE_TEST") or "quick"
if LENGTH not in _LENGTHS:
    raise SystemExit(f"ONETAKE_TEST is one of {', '.join(_LENGTHS)}, not {LENGTH!r}.")

FULL = LENGTH != "quick"
SOAK = LENGTH == "soak"
