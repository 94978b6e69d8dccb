"""Libraries that only some features need."""

import contextlib
from collections.abc import Iterator

from onetake.errors import InputError


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str, library: str) -> Iterator[None]:
    """Around an import: if it fails, say what to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {library} ({error}). Install onetake's `{extra}` extra. In the "
            f'folder that you installed onetake from, run: pip install ".[{extra}]"'
        ) from None
