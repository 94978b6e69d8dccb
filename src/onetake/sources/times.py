"""A column of cells read as moments in time."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from onetake.errors import InputError
from onetake.sources.row import MISSING
from onetake.text import shortened

_DAY_AND_MONTH = re.compile(r"(?<![\d:])(\d\d?)([/.-])(\d\d?)\2\d{4}(?!\d)")
_NUMBER = re.compile(r"([0-9]{9,19})(?:[.,]([0-9]*))?")
_STAMP = re.compile(  # as in files' names: 20240131_140500, 2024-01-31_14-05
    r"(?P<date>(?:19[7-9]|20\d)\d{5}|\d{4}-\d\d-\d\d(?=_|.\d\d-\d\d-))"
    r"(?:[T _-]?(?:(?P<clock>\d\d-?\d\d-?\d\d)[.,_]?(?P<part>\d{,9})|(?P<coarse>\d\d(?:-?\d\d)?)))?"
    r"(?:\.0+)? ?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?"
)
_EARLIEST_UNIX_TIME = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_YEAR_S = 366 * 24 * 3600


def read_times(
    cells: Sequence[object], where: Callable[[int], str], time_format: str | None = None
) -> list[datetime | None]:
    """Each cell in UTC, or None if it is empty. A time that names no zone is taken as UTC.

    ISO 8601, `20240131140500` and Unix times are understood. `01/02/2024` is refused, unless
    another cell shows whether the day comes first, or `time_format` (as for `strptime`) says so.
    """
    texts = [" ".join(str(cell).split()) for cell in cells]
    pairs = ((int(date[1]), int(date[3])) for date in map(_DAY_AND_MONTH.search, texts) if date)
    day_first = {first > 12 for first, second in pairs if max(first, second) > 12}
    moments = []
    for index, text in enumerate(texts):
        try:
            moment = None if text.lower() in MISSING else _moment(text, time_format, day_first)
            moments.append(moment and moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
        except (ValueError, ArithmeticError, re.error) as error:
            raise InputError(
                f"{where(index)} has {shortened(text)!r}, which is not a clear time "
                f"({shortened(str(error))}). Write it as 2024-01-31T09:30:00Z, or say how it is "
                "written, as in --time-format '%d/%m/%Y %H:%M'."
            ) from None
    return moments


def _moment(text: str, time_format: str | None, day_first: set[bool]) -> datetime:
    if time_format is not None:
        with contextlib.suppress(ValueError):  # two columns need not be written alike
            given = datetime.strptime(text, time_format)
            # strptime lets any field be a digit short, so it finds a time in any run of digits.
            again = given.strftime(time_format).lstrip("0")
            if not text.isdigit() or again.startswith(text.lstrip("0")):
                return given
    text = re.sub(" ?(UTC|GMT)$", "Z", text.upper())
    stamp, unix = _stamp(text), _unix_time(text)
    if stamp and unix:
        raise ValueError("it could be either a date or a Unix time")
    if moment := stamp or unix:
        return moment
    if re.match("[0-9]{9}", text):
        raise ValueError("neither YYYYMMDDhhmmss nor a Unix time between 2000 and a year from now")
    if re.fullmatch("[0-9]{5}([.,][0-9]*)?", text):
        raise ValueError("a spreadsheet's day number? Format the column as dates, and save it")
    if not re.search(r"[AP]M|[ T]\d\d[.,]\d", text):  # fromisoformat misreads PM, and 14.05
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text)
    return _parse(text, day_first)


def _parse(text: str, day_first: set[bool]) -> datetime:
    """dateutil fills in what is missing, so it is asked twice with different fillings."""
    from dateutil.parser import parse

    if re.search(r"(UTC|GMT|Z) ?[-+]", text):  # dateutil turns its sign round, as POSIX does
        raise ValueError("write the zone as an offset alone, such as +01:00")
    orders, month = [False, True], None
    if date := re.match(r"\d{4}\W(\d\d?|[A-Z]+)\W", text):
        orders, month = [False, False], date[1]
    elif (date := _DAY_AND_MONTH.search(text)) and (date[2] == "." or len(day_first) == 1):
        orders = [date[2] == "." or True in day_first] * 2
        month = date[3 if orders[0] else 1]
    one, other = (
        parse(text, default=datetime(n, n, n), dayfirst=order, tzinfos=_offset)
        for n, order in enumerate(orders, 1)
    )
    if one != other or (month and month.isdigit() and one.month != int(month)):  # or it swapped
        raise ValueError("a part is missing, or either the day or the month may come first")
    if str(one.year) not in text:
        raise ValueError("the year needs four digits")
    return one


def _offset(zone: str | None, offset_s: int | None) -> int | None:
    if zone not in (None, "UTC", "GMT", "Z"):
        raise ValueError(f"{zone} can name several zones")
    return offset_s


def _stamp(text: str) -> datetime | None:
    if parts := _STAMP.fullmatch(text):
        clock = (parts["clock"] or parts["coarse"] or "").replace("-", "")
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(
                f"{parts['date']}T{clock:0<6}.{parts['part'] or 0}{parts['zone'] or ''}"
            )
    return None


def _unix_time(text: str) -> datetime | None:
    """Any number is some Unix time, so only one at which an attempt could have been made counts."""
    if number := _NUMBER.fullmatch(text):
        for per_second in (1, 10**3, 10**6, 10**9):
            seconds = float(f"{number[1]}.{number[2] or 0}") / per_second
            if _EARLIEST_UNIX_TIME <= seconds <= time.time() + _YEAR_S:
                return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return None
