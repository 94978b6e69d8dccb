"""A project's files, and one edit to them."""

import textwrap
from pathlib import Path


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(textwrap.dedent(text).encode())


def edit(name, old, new):
    before = Path(name).read_bytes().decode()
    assert old in before
    Path(name).write_bytes(before.replace(old, new).encode())
