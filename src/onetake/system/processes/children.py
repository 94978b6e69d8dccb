"""Child processes that never outlive their attempt, or their parent, however either ends.

`Children(lifeline)` starts them. `lifeline` is a descriptor that is kept open, after this process
is killed, until they are all gone. A process that leaves its process group is not covered.
"""

import sys

if sys.platform == "win32":
    from onetake.system.processes.batch_files import find_program
    from onetake.system.processes.windows_children import Child, Children, describe_status
else:
    from shutil import which as find_program

    from onetake.system.processes.posix_children import Child, Children, describe_status

__all__ = ["Child", "Children", "describe_status", "find_program"]
