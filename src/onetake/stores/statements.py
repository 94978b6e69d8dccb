"""Named SQL, kept in files."""

import functools
import re
from pathlib import Path


def read_sql(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


@functools.cache
def statements(dialect: str) -> dict[str, str]:
    """The shared statements and the dialect's own, by name, with each `{name}` filled in."""
    text = read_sql("queries.sql") + read_sql(f"{dialect}_queries.sql")
    parts = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)[1:]
    bodies = (re.sub(r"--.*", "", body).strip().rstrip(";") for body in parts[1::2])
    named = dict(zip(parts[::2], bodies, strict=True))

    def expand(sql: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda match: expand(named[match[1]]), sql)

    return {name: expand(sql) for name, sql in named.items()}
