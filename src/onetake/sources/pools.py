"""Any source, read into a pool's items."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from onetake.errors import InputError
from onetake.sources import files
from onetake.sources.fields import (
    IdField,
    check_id,
    find_id_field,
    has_field,
    hashed_id,
    id_names,
    id_text,
    one_id_field,
    row_id,
)
from onetake.sources.formats import STDIN, read_file
from onetake.sources.given import given_rows
from onetake.sources.item import Item
from onetake.sources.keyed import Wrapper
from onetake.sources.layout import Layout
from onetake.sources.lookup import is_file, is_folder
from onetake.sources.manifests import Manifest
from onetake.sources.missing import as_plain
from onetake.sources.row import Row, digest_data
from onetake.sources.rows import Source, descend, describe, list_entries, locate
from onetake.sources.where import check_field, rows_where
from onetake.text import notice, quoted, shortened

_COMMENT = re.compile(r"#(?!\d)|//")

MAX_ITEMS = 10_000_000
REMEMBERED = ("id_field", "id_fields", "id_hash", "path_field", "sha256_field")
"""The arguments of `read_items` that a registry keeps in its settings, for later sources."""


def remembered(reading: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `read_items`' arguments that go in the settings."""
    named: dict[str, Any] = {k: v for k in REMEMBERED if isinstance(v := reading.get(k), str)}
    if isinstance(several := reading.get("id_field"), list):
        named["id_fields"] = several  # onetake 0.1 takes `id_field` for text
    return named


def read_items(
    source: Source,
    *,
    id_field: IdField = None,
    id_fields: str | Sequence[str] | None = None,
    id_hash: str | None = None,
    id_hint: IdField = None,
    exclude: Collection[Path] = (),
    layout: Layout | None = None,
    items_at: str | None = None,
    where: Mapping[str, Any] | None = None,
    path_field: str | None = None,
    sha256_field: str | None = None,
) -> Iterator[Item]:
    """The source's items in listed order, keeping nothing but their ids in memory.

    `id_hint` is the id field if the rows have it. The `exclude` folders are neither items nor
    hashed. Bad input raises InputError only when the reading reaches it, so read to the end before
    acting on any item. The other arguments are `Registry`'s.
    """
    id_field = one_id_field(id_field, id_fields)
    if id_field is not None and id_hash is not None:
        raise InputError("Give --id-field or --id-hash, not both.")
    if isinstance(source, list | tuple | range) and len(source) > MAX_ITEMS:
        raise _too_many(source)
    if items_at is not None:
        check_field(items_at, "items_at")
    excluded, manifest = files.Excluded(exclude), None
    if path_field is not None:
        manifest = Manifest(_folder_of(source), path_field, sha256_field, excluded)
    elif sha256_field is not None:
        raise InputError("--sha256-field needs --path-field (path_field=), which names the files.")
    maker = _ItemMaker(id_field, id_hash, id_hint, excluded, manifest)
    fields = maker.wants_fields or bool(where)
    layout, encodings = layout or Layout(), set[str]()
    rows = _pool_rows(source, layout, items_at, excluded, encodings, fields=fields)
    seen: dict[str, int | str] = {}
    comments, first_comment = 0, ""
    for row in rows_where(rows, where, describe(source)):
        item = maker.item(row)
        if item.data is None and _COMMENT.match(item.id) and row.origin.endswith(" line"):
            comments += 1
            first_comment = first_comment or f"{row.where}, {quoted(shortened(item.id))}"
        if item.id in seen:
            raise _repeated(item, seen[item.id], row)
        if len(seen) == MAX_ITEMS:
            raise _too_many(source)
        seen[item.id] = row.origin if row.number is None else row.number
        yield item
    if not seen:
        raise InputError(f"{describe(source)} has no items. A pool needs at least one.")
    if 0 < comments < len(seen) and layout.format is None:
        notice(f"{first_comment}, is taken as an item: a source has no comments")
    for encoding in encodings - {layout.encoding}:
        if not encoding.startswith("utf"):
            notice(f"read {describe(source)} as {encoding}")
    if manifest:
        manifest.warn_of_shared_files()


class _ItemMaker:
    """Turns rows into items. The first row with fields settles the id field for all."""

    def __init__(
        self,
        id_field: IdField,
        id_hash: str | None,
        id_hint: IdField,
        excluded: files.Excluded,
        manifest: Manifest | None,
    ) -> None:
        self._excluded = excluded
        self._manifest = manifest
        self.wants_fields = bool(id_names(id_field)) or id_hash is not None or bool(manifest)
        self._id_field = id_field
        self._id_hash = id_hash
        self._id_hint = id_hint
        self._takes_bare_ids = id_field is None
        self._settled = False

    def item(self, row: Row) -> Item:
        item = self._item(row)
        if self._manifest is None:
            return item
        path, digest = self._manifest.file_of(row)
        return Item(item.id, digest, path, row.data)

    def _item(self, row: Row) -> Item:
        data = row.data
        if isinstance(data, Path):
            return self._file_item(row)
        if self._id_hash is not None:
            return Item(hashed_id(row, self._id_hash), digest_data(data), data=data)
        if self._takes_bare_ids and row.key is None and not isinstance(data, dict):
            return _bare(id_text(data, row))
        if not self._settled:
            self._settled = True
            if self._id_field is None:
                hinted = self._id_hint and all(has_field(data, n) for n in id_names(self._id_hint))
                self._id_field = self._id_hint if hinted else find_id_field(row)
        name = row_id(row, self._id_field)
        return _bare(name) if data is None else Item(name, digest_data(data), data=data)

    def _file_item(self, row: Row) -> Item:
        if self.wants_fields:
            raise InputError(
                f"{row.data} is itself an item, whose name is its id, so --id-field, --id-hash "
                "and --path-field do not apply, whether given now or when the registry was made. "
                "To read the rows of a file, give that file alone; for those of Parquet shards, "
                "a glob and --format parquet."
            )
        path = files.absolute(row.data)
        if self._id_field is None:
            name = check_id(row.key or files.portable(path.name), f"The name of {row.data}")
        else:
            name = row_id(row, self._id_field)
        return Item(name, files.digest_path(path, self._excluded), path)


def _pool_rows(
    source: Source,
    layout: Layout,
    at: str | None,
    excluded: files.Excluded,
    encodings: set[str],
    *,
    fields: bool,
) -> Iterable[Row]:
    """A row for each item. That of a file or a folder holds its Path."""
    try:
        if isinstance(source, Mapping):
            yield from _from_python(descend(source, at), excluded)
        elif not isinstance(source, str | os.PathLike):
            yield from _from_python(source, excluded)
        elif (entries := list_entries(path := locate(source), excluded)) is None:
            yield from read_file(
                path, layout, at=at or layout.items_at, fields=fields, encodings=encodings
            )
        elif layout.format != "parquet":
            yield from (Row(entry, str(entry), key=name) for name, entry in entries)
        elif not is_folder(path):
            for _, shard in entries:
                # An origin for each row, so that a repeated id names the right shard.
                rows = read_file(str(shard), layout, at=at, fields=fields)
                yield from (Row(row.data, row.where) for row in rows)
        else:
            raise InputError(
                f"{path} is a folder, which may hold several splits. Give a glob of the shards "
                f"to read, such as '{Path(path, 'test-*.parquet')}'."
            )
    except Wrapper as wrapper:
        raise wrapper.for_pool() from None


def _folder_of(source: Source) -> Path:
    """Where a manifest's paths start. Rows from a pipe or from Python have only the current one."""
    path = locate(source) if isinstance(source, str | os.PathLike) else STDIN
    return Path(path).parent if path != STDIN and is_file(path) else Path()


def _from_python(source: Source, excluded: files.Excluded) -> Iterator[Row]:
    for row in given_rows(source):
        if not isinstance(row.data, os.PathLike):
            yield as_plain(row)
        elif (path := Path(os.fsdecode(row.data))) not in excluded:
            yield Row(path, str(path), key=row.key)


def _bare(name: str) -> Item:
    return Item(name, digest_id(name))


def digest_id(name: str) -> str:
    """The digest of an item that is nothing but its id."""
    return hashlib.sha256(name.encode()).hexdigest()


def _repeated(item: Item, earlier: int | str, row: Row) -> InputError:
    first = earlier if isinstance(earlier, str) else f"{row.origin} {earlier}"
    if item.data is not None:
        advice = (
            "Remove one, or name a field that tells them apart with --id-field (id_field=), or "
            "several with --id-fields."
        )
    elif item.path is not None:
        advice = "Rename one, or give a glob, whose matches are named by their paths."
    else:
        advice = "Remove one."
    return InputError(
        f"{first} and {row.where} have the same id, {quoted(shortened(item.id))}. {advice}"
    )


def _too_many(source: Source) -> InputError:
    return InputError(f"{describe(source)} is over the limit of 10 million items. Split the pool.")
