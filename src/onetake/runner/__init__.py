"""Commands and functions over a pool.

`agenda` says which attempt comes next, and `scheduler` runs and records them. Only the way an
attempt is executed differs: `commands`, `functions` or `coroutines`.
"""
