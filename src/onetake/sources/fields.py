"""A row's fields, and which of them is its id."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import Row, digest_data
from onetake.text import listed, shortened

IdField: TypeAlias = str | Callable[[Any], object] | None

MAX_ID_CHARACTERS = 1024
HASHED_ID_CHARACTERS = 16

_ID_NAME = re.compile(
    r"(?i:(?:\w[\w -]*[_ -])?id|uu?id|qid|(?:(?:task|item|problem|test|case|file)[_ -]?)?name)"
    r"|\w*[a-z]I[dD]"
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def field(row: Any, dotted_name: str) -> Any:
    """The value of `name` or `outer.inner` or `list.0` in a row's data, else KeyError.

    A key that itself holds dots wins over a path. A name that differs only in case, or in space
    for underscore, is taken if it is the only one.
    """
    data = row.data if isinstance(row, Row) else row
    if type(data) is dict and dotted_name in data:
        return data[dotted_name]
    try:
        return _member(data, dotted_name)
    except KeyError:
        pass
    for dot in reversed([match.start() for match in re.finditer(r"\.", dotted_name)]):
        try:
            return field(_member(data, dotted_name[:dot]), dotted_name[dot + 1 :])
        except KeyError:
            continue
    raise KeyError(dotted_name)


def has_field(row: Any, dotted_name: str) -> bool:
    """Whether `field` would find the name."""
    try:
        field(row, dotted_name)
    except KeyError:
        return False
    return True


def find_field(row: Row, dotted_name: str) -> Any:
    """Like `field`, but a missing one is an InputError that lists the row's fields."""
    try:
        return field(row.data, dotted_name)
    except KeyError:
        raise InputError(f"{row.where} has no field {dotted_name!r}. {_fields_of(row)}") from None


def folded(name: str) -> str:
    """A field's name without the differences that spreadsheets and people bring in."""
    return name.strip().casefold().replace(" ", "_")


def names_an_id(name: str) -> bool:
    """Whether a field of this name would hold ids: `id`, `task_id`, `taskId`, `name`."""
    return len(name) < 64 and _ID_NAME.fullmatch(name.strip()) is not None


def is_plainly_id(name: str) -> bool:
    """Whether the name is one that nothing but the id field would have."""
    return folded(name) in ("id", "task_id")


def find_id_field(row: Row) -> str | None:
    """`id`, else the only field named like `task_id` or `name`; None if the row's key is its id.

    Ask once, with the first row, so that one field serves the whole source.
    """
    # Keys that count from 0 over rows with ids are positions, as pandas writes its index.
    positions = row.key == "0" and isinstance(row.data, dict) and any(map(is_plainly_id, row.data))
    if row.key is not None and not positions:
        return None
    if has_field(row.data, "id"):
        return "id"
    names: list[str] = [name for name in row.data if names_an_id(name)]
    if len(names) == 1:
        return names[0]
    problem = f"could take its id from any of {listed(names)}" if names else "has no id field"
    raise InputError(
        f"{row.where} {problem}. Name one with --id-field (id_field=), or make a pool's ids from "
        f"a field's content with --id-hash. {_fields_of(row)}"
    )


def row_id(row: Row, id_field: IdField = None) -> str:
    """The row's id, as checked text: from `id_field`, its key, or by `find_id_field`'s rule."""
    if id_field is None and row.key is None:
        id_field = find_id_field(row)
    if id_field is None:
        return id_text(row.key, row)
    if isinstance(id_field, str):
        value = find_field(row, id_field)
        return id_text(value.strip() if isinstance(value, str) else value, row)
    try:
        value = id_field(row.data)
    except Exception as error:
        raise InputError(f"The id_field function failed on {row.where}: {error!r}.") from error
    return id_text(jsontext.plain(value, f"The id of {row.where}"), row)


def hashed_id(row: Row, dotted_name: str) -> str:
    """An id made from a field's content: the start of its SHA-256."""
    value = find_field(row, dotted_name)
    if value is None or value == "":
        raise InputError(f"{row.where} has nothing in {dotted_name!r} to make an id from.")
    if isinstance(value, str):
        digest = hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()
    else:
        digest = digest_data(value)
    return digest[:HASHED_ID_CHARACTERS]


def id_text(value: object, row: Row) -> str:
    """Text or a number as an id. 7, 7.0 and "7" are one id."""
    if isinstance(value, str):
        text = str.__str__(value)  # an enum member's text, not its name
    elif isinstance(value, int | float) and not isinstance(value, bool):
        text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    elif value is None:
        text = ""
    else:
        raise InputError(
            f"The id of {row.where} is {shortened(repr(value))}. An id is text or a number; "
            "name another field with --id-field (id_field=)."
        )
    if problem := _id_problem(text):
        raise InputError(f"The id of {row.where} {problem}")
    return text


def check_id(text: str, what: str) -> str:
    """Return `text` if it can be an id. `what` starts the message if it cannot."""
    if problem := _id_problem(text):
        raise InputError(f"{what} {problem}")
    return text


def _id_problem(text: object) -> str | None:
    if not isinstance(text, str):
        return f"must be text, not {type(text).__name__}."
    if len(text) > MAX_ID_CHARACTERS:
        return (
            f"has {len(text):,} characters, over the limit of {MAX_ID_CHARACTERS:,}. "
            "Use a shorter one; --id-hash makes ids from long text."
        )
    if not text or text.isspace():
        return "is empty. Fill it in, or leave the entry out."
    if not text.isprintable() and _NOT_TEXT.search(text):
        return f"holds a NUL or bytes that are not text: {shortened(text)!r}. Rename it."
    return None


def _member(data: Any, name: str) -> Any:
    if isinstance(data, dict | Mapping):
        if name in data:
            return data[name]
        wanted = folded(name)
        alike = [key for key in data if isinstance(key, str) and folded(key) == wanted]
        if len(alike) == 1:
            return data[alike[0]]
    elif isinstance(data, list) and re.fullmatch("[0-9]{1,9}", name) and int(name) < len(data):
        return data[int(name)]
    raise KeyError(name)


def _fields_of(row: Row) -> str:
    if not isinstance(row.data, dict) or not row.data:
        return "It has no fields."
    fields = f"Its fields are {listed(row.data, most=30)}."
    if row.origin.endswith(" line") and all(isinstance(cell, str) for cell in row.data.values()):
        fields += " If those are not its columns, give --header-line, --delimiter or --format."
    return fields
