"""Commands and functions over a pool.

`agenda` says which attempt comes next, and `scheduler` runs and records them. Only the driver
that executes a job differs: `commands`, `functions` or `coroutines`.
"""
