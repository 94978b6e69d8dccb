"""A row's fields, and which of them is its id."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any, TypeAlias

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import MISSING, Row, digest_data
from onetake.sources.vocabulary import ENTRY_NAMES, ID_NAME, folded, names_a_score
from onetake.text import listed, shortened

IdField: TypeAlias = str | Sequence[str] | Callable[[Any], object] | None

PLACES = (":file", ":folder", ":key")
"""These serve as fields, and say where a row stands."""

EMPTY = (None, "", "NaN")  # JSON has no NaN, so it is stored as text

MAX_ID_CHARACTERS = 1024
HASHED_ID_CHARACTERS = 16

_CHOICE = re.compile(r"(.*?)\.?\[([^\[\]=]+=(?:[^\[\]]|\[[^\[\]]*\])*)\](?:\.?(.+))?")
_CONDITIONS = re.compile(r",(?=[^,=\[\]]+=)")
_LABEL = re.compile(r"(?:[^\[\],]|\[[^\[\],]*\])+")
_MOST_MEMBERS, _DEEPEST = 200, 12
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def field(row: Any, dotted_name: str) -> Any:
    """The value of `name` or `outer.inner` or `list.0` in a row's data, else KeyError.

    `list.-1` is the last entry. `list.[name=x]` is the one whose `name` is x, and
    `[name=x,split=y]` asks for both. A key that itself holds dots wins over a path. A name that
    differs only in case, or in space for underscore, is taken if it is the only one.
    """
    data = inner = row.data if type(row) is Row else row
    path = dotted_name
    while type(inner) is dict:  # the usual field, whose path can be read in only one way
        if path in inner:
            return inner[path]
        first, _, path = path.partition(".")
        inner = None if "." in path and "." in "".join(map(str, inner)) else inner.get(first)
    try:
        return _member(data, dotted_name)
    except KeyError:
        pass
    for at in reversed([match.start() for match in re.finditer(r"\.", dotted_name)]):
        try:
            return field(_member(data, dotted_name[:at]), dotted_name[at + 1 :])
        except KeyError:
            continue
    if "[" in dotted_name and (choice := _CHOICE.fullmatch(dotted_name)):
        return _chosen(data, *choice.groups())
    if dotted_name in PLACES and isinstance(row, Row) and (place := _place(row, dotted_name)):
        return place
    raise KeyError(dotted_name)


def value_in(row: Any, dotted_name: str) -> Any:
    """As `field`, but None if the row lacks the field or has nothing in it."""
    try:
        value = field(row, dotted_name)
    except KeyError:
        return None
    return None if is_blank(value) else value


def is_blank(value: Any) -> bool:
    """Whether a cell is empty, or says something like `n/a`."""
    return value is None or (isinstance(value, str) and value.strip().lower() in MISSING)


def has_score(data: Any) -> bool:
    """Whether a record has a field, at any depth, that is named like a score."""
    return any(names_a_score(path) for path, _ in leaves(data))


def look_up(data: Any, prefix: str, name: str) -> Any:
    """As `field`, but None if it is missing or empty. The name may start with `prefix`."""
    try:
        value = field(data, name)
    except KeyError:
        within = {prefix: data.data if isinstance(data, Row) else data}
        value = field(within, name) if has_field(within, name) else None
    return None if value in EMPTY else value


def leaves(data: Any, start: str = "", *, whole: bool = False) -> Iterator[tuple[str, Any]]:
    """The single values in a record, with their paths. Of lists, only entries with names count.

    Large and deep parts are cut short, unless the `whole` is wanted, in which a list is one value.
    """
    if isinstance(data, dict):
        most = None if whole or not start else _MOST_MEMBERS * (start.count(".") < _DEEPEST)
        for key, value in islice(data.items(), most):
            path = f"{start}.{key}" if start else str(key)
            if isinstance(value, (dict, list)):
                yield from leaves(value, path, whole=whole)
            else:
                yield path, value
    elif isinstance(data, list) and not whole:
        for entry in data[:_MOST_MEMBERS]:
            if label := label_of(entry):
                yield from leaves(entry, f"{start}.[{label}]")
    else:
        yield start, data


def label_of(entry: Any) -> str | None:
    """What would pick a list's entry by its name: `name=exact_match`."""
    for name in ENTRY_NAMES if isinstance(entry, dict) else ():
        if name.partition(".")[0] in entry and has_field(entry, name):
            value = field(entry, name)
            if isinstance(value, str) and len(value) <= 80 and _LABEL.fullmatch(value):
                return f"{name}={value}"
    return None


def one_id_field(id_field: IdField, id_fields: str | Sequence[str] | None) -> IdField:
    """The two keywords as one value, in which several fields are a list."""
    if id_fields is not None:
        if id_field is not None:
            raise InputError("Give --id-field or --id-fields, not both.")
        id_field = id_fields
        if isinstance(id_fields, str):
            id_field = [name.strip() for name in re.split(r",(?![^\[]*\])", id_fields)]
    if id_field is None or isinstance(id_field, str) or callable(id_field):
        return id_field
    names = list(id_field) if isinstance(id_field, Sequence) else []
    if not names or not all(isinstance(name, str) and name for name in names):
        raise InputError(f"--id-fields takes fields' names, as in subject,id, not {id_field!r}.")
    return names if names[1:] else names[0]


def id_names(id_field: IdField) -> list[str]:
    """The fields that ids are read from, if they are named."""
    if isinstance(id_field, str):
        return [id_field]
    return list(id_field) if isinstance(id_field, Sequence) else []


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
        return field(row, dotted_name)
    except KeyError:
        raise InputError(f"{row.where} has no field {dotted_name!r}. {_fields_of(row)}") from None


def names_an_id(name: str) -> bool:
    """Whether a field of this name would hold ids: `id`, `task_id`, `taskId`, `name`."""
    return len(name) < 64 and ID_NAME.fullmatch(name.strip()) is not None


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
    if not callable(id_field):
        return id_text("/".join(row_id(row, name) for name in id_field), row)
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
    if problem := id_problem(text):
        raise InputError(f"The id of {row.where} {problem}")
    return text


def check_id(text: str, what: str) -> str:
    """Return `text` if it can be an id. `what` starts the message if it cannot."""
    if problem := id_problem(text):
        raise InputError(f"{what} {problem}")
    return text


def id_problem(text: object) -> str | None:
    """Why it cannot be an id, as the end of a sentence."""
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
        advice = "Rename it or, if the file is UTF-16, give --encoding."
        return f"holds a NUL or bytes that are not text: {shortened(text)!r}. {advice}"
    return None


def _member(data: Any, name: str) -> Any:
    if isinstance(data, dict | Mapping):
        if name in data:
            return data[name]
        wanted = folded(name)
        alike = [key for key in data if isinstance(key, str) and folded(key) == wanted]
        if len(alike) == 1:
            return data[alike[0]]
    elif isinstance(data, list) and re.fullmatch("-?[0-9]{1,9}", name):
        with contextlib.suppress(IndexError):
            return data[int(name)]
    raise KeyError(name)


def _chosen(data: Any, path: str, conditions: str, rest: str | None) -> Any:
    entries = field(data, path) if path else data
    wanted = [condition.partition("=")[::2] for condition in _CONDITIONS.split(conditions)]
    found = [
        field(entry, rest) if rest else entry
        for entry in (entries if isinstance(entries, list) else ())
        if all(has_field(entry, k) and _spelled(field(entry, k)) == v for k, v in wanted)
    ]
    if not found:
        raise KeyError(conditions)
    if any(each != found[0] for each in found):
        raise InputError(
            f"[{conditions}] fits {len(found)} entries of one list, and they differ. Add a field "
            f"that tells them apart, as in [{conditions},split=test]."
        )
    return found[0]


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.encode(value)


def _place(row: Row, name: str) -> str | None:
    if name == ":key":
        return row.key
    path = PurePath(row.file.removesuffix(".gz"))
    return path.stem if name == ":file" else path.parent.name


def _fields_of(row: Row) -> str:
    if not isinstance(row.data, dict) or not row.data:
        return "It has no fields."
    fields = f"Its fields are {listed(row.data, most=30)}."
    if row.origin.endswith(" line") and all(isinstance(cell, str) for cell in row.data.values()):
        fields += (
            " If those are not its columns, give --header-line (0 if it has none), --delimiter "
            "or --format."
        )
    return fields
