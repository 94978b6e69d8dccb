"""Named SQL, kept in files."""

import functools
import re
from pathlib import Path


def read_sql(name: str) -> str:
    text = (Path(__file__).parent / name).read_text(encoding="utf-8")
    return re.sub(r"(?m)^-- include: (.+)$", lambda match: read_sql(match[1]), text)


@functools.cache
def statements(dialect: str) -> dict[str, str]:
    """The shared statements and the dialect's own, by name, with each `{name}` filled in."""
    files = ("reads", "columns", "queries", "judgements", f"{dialect}/queries")
    text = "".join(read_sql(f"{name}.sql") for name in files)
    pieces = re.split(r"^-- (name|part): (\w+)$", text, flags=re.MULTILINE)[1:]
    bodies = (re.sub(r"--.*", "", body).strip().rstrip(";") for body in pieces[2::3])
    named = dict(zip(pieces[1::3], bodies, strict=True))
    whole = [name for kind, name in zip(pieces[::3], pieces[1::3], strict=True) if kind == "name"]

    def expand(sql: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda match: expand(named[match[1]]), sql)

    return {name: expand(named[name]) for name in whole}
