"""The standard CSV parser, with a limit on cells that is ours alone.

The default limit refuses long prompts, and `csv.field_size_limit` would change it for the whole
program. The limit is the state of the `_csv` module, so a second instance of that has its own.
"""

import csv
import importlib.util
from typing import TYPE_CHECKING

from onetake.jsontext import MAX_BYTES

if TYPE_CHECKING:
    parser = csv
else:
    _spec = importlib.util.find_spec("_csv")
    parser = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(parser)

parser.field_size_limit(4 * MAX_BYTES)

reader = parser.reader
Error = parser.Error
