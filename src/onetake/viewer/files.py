"""An attempt's own files. A request gives a name to look for among them, and never a path."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

from onetake.errors import InputError
from onetake.evidence.archives import File, in_folder
from onetake.evidence.outputs import Outputs
from onetake.ledger.records import AttemptRecord
from onetake.ledger.result_file import decode_output
from onetake.masking import mask_data
from onetake.report.details import fitted
from onetake.runner.outputs import STREAMS, output_of
from onetake.text import legible, slug

T = TypeVar("T")

_MOST_LISTED = 1000
_BLOCK_BYTES = 1 << 18
_SHORTEST_ID = 16


def listing(outputs: Outputs, record: AttemptRecord) -> dict[str, Any]:
    """The ends of its streams as fields, and its files' names and sizes."""
    files = _read(outputs, record, lambda file: (legible(file.name), file.size))
    ends = output_of(outputs, record) if files else {}
    fields = [(name, fitted(ends[name], None)) for name in STREAMS if ends.get(name)]
    return {"fields": fields, "files": files[:_MOST_LISTED], "more": len(files[_MOST_LISTED:])}


def copy_of(outputs: Outputs, record: AttemptRecord, name: str) -> IO[bytes]:
    """A temporary one, since a file is known to be the sealed one only when all have been read."""

    def take(file: File) -> bool:
        if is_it := legible(file.name) == name:
            copy.seek(0)
            copy.truncate()
            copy.writelines(file.chunks())
        return is_it

    with contextlib.ExitStack() as unless_found:
        copy = unless_found.enter_context(tempfile.TemporaryFile())
        if not any(_read(outputs, record, take)):
            raise InputError("the attempt has no such file.")
        unless_found.pop_all()
    copy.seek(0)
    return copy


def as_bytes(copy: IO[bytes]) -> Iterator[bytes]:
    with copy:
        yield from iter(lambda: copy.read(_BLOCK_BYTES), b"")


def as_text(copy: IO[bytes]) -> Iterator[str]:
    """With credentials masked. A block ends where it parts none from its name, if it can."""
    rest = b""
    for chunk in as_bytes(copy):
        block = rest + chunk
        end = block.rfind(b"\n") + 1 or block.rfind(b",") + 1 or block.rfind(b" ") + 1 or len(block)
        end, rest = (end, block[end:]) if len(chunk) == _BLOCK_BYTES else (len(block), b"")
        yield mask_data(decode_output(block[:end]))
    yield mask_data(decode_output(rest))


def _read(outputs: Outputs, record: AttemptRecord, visit: Callable[[File], T]) -> list[T]:
    if record.output_digest:
        return outputs.read(record, visit)
    # A merged record could name any folder. One that was made for an attempt bears its id.
    folder = outputs.folder_of(record)
    if not folder or len(own := slug(record.id)) < _SHORTEST_ID or own not in folder.name:
        return []
    with contextlib.closing(in_folder(folder)) as files:
        return list(map(visit, files))
