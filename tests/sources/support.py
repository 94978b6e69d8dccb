"""Writing a file and reading it back as a source."""

import contextlib
from pathlib import Path

import pytest

from onetake import InputError
from onetake.sources.layout import Layout
from onetake.sources.pools import read_items
from onetake.sources.rows import read_rows


def write(name, content):
    """Write exactly these bytes, or this text as UTF-8, and return the name."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def ids(source, *, id_field=None, id_hash=None, exclude=(), **layout):
    options = {"id_field": id_field, "id_hash": id_hash, "exclude": exclude}
    return [item.id for item in read_items(source, layout=Layout(**layout), **options)]


def rows(source, *, at=None, **layout):
    return [row.data for row in read_rows(source, at=at, layout=Layout(**layout))]


@contextlib.contextmanager
def refused(*words):
    """Expect bad input, with each of `words` in the message."""
    with pytest.raises(InputError) as caught:
        yield
    for word in words:
        assert word in str(caught.value)
