"""Arrow's tables and Parquet files, read into rows a batch at a time."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, islice
from typing import IO, Any
from uuid import UUID

from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.json_forms import iso_duration
from onetake.jsontext import MAX_BYTES
from onetake.sources.missing import as_plain
from onetake.sources.row import MAX_RATIO, MAX_ROWS, Row, too_large
from onetake.sources.tables import MAX_COLUMNS
from onetake.text import listed, shortened

BATCH_ROWS = 256
MAX_UNPACKED_BYTES = 1 << 30

_WIDEST_PACKING = 4  # a number of 8 bytes may take 2 in JSON
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(file: IO[bytes], name: str) -> Iterator[Row]:
    """Each row of a Parquet file, in plain JSON."""
    with needs_extra("formats", f"Reading {name}", "pyarrow"):
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

    # With the defaults a whole row group is held at once, and one group may be the whole file.
    open_file = partial(
        ParquetFile, file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
    )
    try:
        most = max(MAX_UNPACKED_BYTES, MAX_RATIO * file.seek(0, os.SEEK_END))
        parquet = open_file()
        count, row = parquet.metadata.num_rows, Row(None, name, 0)
        _check_table(parquet.schema_arrow, count, name)
        # Measured first, which is quick, so that a refusal does not wait for gigabytes of rows.
        totals = accumulate(map(_least_bytes, _batches(parquet, open_file, name)))
        if any(total > most for total in totals):
            raise InputError(
                f"{name} unpacks to over 1 GiB and {MAX_RATIO} times its size, which is the limit "
                "for Parquet. Keep large or repeated text in files, or leave its column out."
            )
        for row in _rows(parquet.schema_arrow, _batches(parquet, open_file, name), count, name):
            yield as_plain(row)
        if row.number != count:
            raise OSError(f"it should have {count:,} rows, but has {row.number:,}")
    except MemoryError:
        raise too_large(f"A row of {name}") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"{name} cannot be read as Parquet ({shortened(str(error).strip(), 200)!r}). It may be "
            "cut off, damaged or encrypted: get it again, or save it without encryption."
        ) from None


def _batches(parquet: Any, open_file: Callable[..., Any], name: str) -> Iterator[Any]:
    """Each batch has so few rows that it fits in memory, however well they were packed."""
    for index in range(parquet.num_row_groups):
        group, row_bytes = parquet.metadata.row_group(index), 1.0
        for chunk in map(group.column, range(group.num_columns if group.num_rows else 0)):
            values, size = chunk.num_values / group.num_rows, chunk.total_uncompressed_size
            if values > MAX_BYTES / 2 or size > _WIDEST_PACKING * MAX_BYTES * group.num_rows:
                raise too_large(f"A row of {name}, in the column {chunk.path_in_schema!r},")
            row_bytes += 8 * values + size / group.num_rows
            is_coded = chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
            if is_coded and size * values * BATCH_ROWS > MAX_BYTES:
                row_bytes += values * _longest_entry(open_file, parquet, index, chunk)
        rows = max(1, min(BATCH_ROWS, int(MAX_BYTES / row_bytes)))
        yield from parquet.iter_batches(rows, [index], use_threads=False)


def _longest_entry(open_file: Callable[..., Any], parquet: Any, group: int, chunk: Any) -> int:
    """Of a column's dictionary, all of which comes with the first row. Each row may repeat it."""
    from pyarrow.compute import binary_length

    paths = [chunk.path_in_schema]
    coded = open_file(metadata=parquet.metadata, read_dictionary=paths)
    parts = _parts(next(coded.iter_batches(1, [group], paths, use_threads=False)))
    entries = (part.dictionary for part in parts if hasattr(part, "dictionary"))
    return max((max(binary_length(each).to_pylist(), default=0) for each in entries), default=0)


def _parts(array: Any) -> Iterator[Any]:
    """An array or a batch, and every array inside it."""
    import pyarrow as pa

    yield array
    inner = []
    if isinstance(array, pa.RecordBatch):
        inner = array.columns
    elif isinstance(array, pa.ExtensionArray):
        inner = [array.storage]
    elif isinstance(array, pa.MapArray):
        inner = [_pairs(array).flatten()]
    elif isinstance(array, pa.StructArray):
        inner = array.flatten()
    elif hasattr(array, "value_lengths"):
        inner = [array.flatten()]
    for each in inner:
        yield from _parts(each)


def _least_bytes(batch: Any) -> int:
    """No more than its JSON would take, found without making that."""
    import pyarrow as pa
    from pyarrow import compute

    size = 0
    for part in islice(_parts(batch), 1, None):
        texts = getattr(part, "dictionary", part)
        size += 2 * len(part) + 2 * part.null_count
        if texts.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            lengths = compute.binary_length(texts)
            size += (lengths if texts is part else lengths.take(part.indices)).sum().as_py() or 0
    return size


def _pairs(array: Any) -> Any:
    import pyarrow as pa

    return array.view(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))


def arrow_rows(source: Any) -> Iterator[Row]:
    """The rows of a pyarrow table, batch, reader or dataset, or the members of an array."""
    import pyarrow as pa

    name = f"The {type(source).__name__}"
    if isinstance(source, pa.Array | pa.ChunkedArray):
        chunks = pa.chunked_array([source]) if isinstance(source, pa.Array) else source
        values = (value for chunk in chunks.chunks for value in _column(chunk, name))
        return (Row(value, "entry", number) for number, value in enumerate(values, 1))
    if isinstance(source, pa.RecordBatch):
        source = pa.Table.from_batches([source])
    batches = source if isinstance(source, pa.RecordBatchReader) else source.to_batches()
    _check_table(source.schema, count := getattr(source, "num_rows", None), name)
    return _rows(source.schema, batches, count, name)


def _check_table(schema: Any, count: int | None, name: str) -> None:
    if count is not None and count > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows.")
    if len(schema) > MAX_COLUMNS:
        raise InputError(f"{name} is over the limit of {MAX_COLUMNS:,} columns.")
    if repeated := [column for column, times in Counter(schema.names).items() if times > 1]:
        raise InputError(f"{name} has more than one column named {listed(repeated)}. Rename one.")


def _rows(schema: Any, batches: Iterable[Any], count: int | None, name: str) -> Iterator[Row]:
    from pyarrow.types import is_integer

    # What is left of pandas' row numbers after a filter or a sort is no part of the rows.
    kept = [f.name for f in schema if not (_UNNAMED_INDEX.fullmatch(f.name) and is_integer(f.type))]
    index, origin, number = _named_range(schema, count), f"{name} row", 0
    cut = (each.slice(at, BATCH_ROWS) for each in batches for at in range(0, len(each), BATCH_ROWS))
    for batch in cut:
        step = BATCH_ROWS if _least_bytes(batch) <= MAX_BYTES else 1
        for start in range(0, batch.num_rows, step):
            part = batch.slice(start, step)
            if step == 1 and _least_bytes(part) > MAX_BYTES:
                raise too_large(f"{origin} {number + 1}")
            columns = {c: _column(part.column(c), f"{name}, in the column {c!r},") for c in kept}
            for offset in range(part.num_rows):
                data = {column: numbers[number] for column, numbers in index.items()}
                data.update((column, values[offset]) for column, values in columns.items())
                number += 1
                yield Row(data, origin, number)


def _named_range(schema: Any, count: int | None) -> dict[str, range]:
    """pandas saves an index such as the ids 1, 2, 3 as a note, and not as a column."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        name, numbers = index["name"], range(index["start"], index["stop"], index["step"])
    except (TypeError, KeyError, ValueError):  # no such note
        return {}
    # The note outlives a filter, after which it is no longer true.
    return {} if name is None or len(numbers) != count else {str(name): numbers}


def _column(array: Any, what: str) -> list[Any]:
    import pyarrow as pa

    try:
        return _values(array)
    except (pa.ArrowException, ValueError, OverflowError, LookupError, TypeError) as error:
        raise InputError(
            f"{what} holds a value that cannot be read ({shortened(str(error), 200)}). "
            "Convert the column to text or numbers, or leave it out."
        ) from None


def _values(array: Any) -> list[Any]:
    """As `to_pylist`, whose maps, nanoseconds and extensions depend on what is installed."""
    import pyarrow as pa

    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return [each and UUID(bytes=each) for each in array.storage.to_pylist()]
        if kind.extension_name != "pandas.period":  # whose storage is a count of periods
            return _values(array.storage)
        raise ValueError("a period")
    if pa.types.is_dictionary(kind):
        return _values(array.dictionary_decode())
    if pa.types.is_map(kind):
        return [_mapping(entries) for entries in _values(_pairs(array))]
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        members, lengths = iter(_values(array.flatten())), array.value_lengths().to_pylist()
        return [None if length is None else list(islice(members, length)) for length in lengths]
    if pa.types.is_struct(kind):
        fields = dict(zip((f.name for f in kind), map(_values, array.flatten()), strict=True))
        if len(fields) < kind.num_fields:
            raise ValueError("a struct has one field twice")
        return [
            {field: values[row] for field, values in fields.items()} if valid else None
            for row, valid in enumerate(array.is_valid().to_pylist())
        ]
    if pa.types.is_float16(kind):
        array = array.cast(pa.float64())
    return _to_the_nanosecond(array) if getattr(kind, "unit", None) == "ns" else array.to_pylist()


def _mapping(entries: list[dict[str, Any]] | None) -> dict[Any, Any] | None:
    if entries is None:
        return None
    mapping = dict(tuple(entry.values()) for entry in entries)
    if len(mapping) < len(entries):
        raise ValueError("a map has one key twice")
    return mapping


def _to_the_nanosecond(array: Any) -> list[str | None]:
    """ISO 8601 text, with the three digits that Python's own times lack."""
    import pyarrow as pa

    kind, counts = array.type, array.view(pa.int64()).to_pylist()
    if pa.types.is_duration(kind):
        return [None if count is None else iso_duration(count) for count in counts]
    coarse = pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else pa.time64("us")
    moments = pa.array([count and count // 1000 for count in counts], coarse).to_pylist()
    texts: list[str | None] = []
    for moment, count in zip(moments, counts, strict=True):
        if count and count % 1000:
            whole, _, rest = moment.isoformat(timespec="microseconds").partition(".")
            texts.append(f"{whole}.{rest[:6]}{count % 1000:03}{rest[6:]}")
        else:
            texts.append(None if moment is None else moment.isoformat())
    return texts
