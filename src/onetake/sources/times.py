"""A column of cells read as moments in time."""

import contextlib
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from onetake.errors import InputError
from onetake.sources.row import MISSING, Cell
from onetake.text import shortened

_DATE = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d?)(?!\d)")
_NUMBER = re.compile(r"([0-9]{9,19})(?:[.,]([0-9]*))?")
_COMPACT = re.compile(
    r"(?P<date>(?:19[7-9]|20\d)\d{5})"
    r"(?:[T _-]?(?:(?P<clock>\d{6})(?:[.,_]?(?P<fraction>\d{1,9}))?|(?P<coarse>\d{4}|\d\d)))?"
    r"(?:\.0+)? ?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?"
)
_FILE_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:_|[T ](?=\d\d-\d\d-))(\d\d-\d\d(?:-\d\d)?)(.*)")
_MONTH = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
_NAMED_DATE = re.compile(rf"(?<![\d:])\d\d?(\W*|[A-Z]+ ){_MONTH}|{_MONTH}\D*\d\d?(?![\d:]| ?[AP]M)")
_EARLIEST_UNIX_TIME = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_YEAR_S = 366 * 24 * 3600


def read_times(cells: Sequence[Cell], time_format: str | None = None) -> list[datetime | None]:
    """Each cell in UTC, or None if it is empty. A time that names no zone is taken as UTC.

    ISO 8601, `20240131140500` and Unix times are understood. `01/02/2024` is refused, unless
    another cell shows whether the day comes first, or `time_format` (as for `strptime`) says so.
    """
    texts = [" ".join(str(cell.value).split()) for cell in cells]
    day_first = _day_comes_first(texts)
    moments = []
    for text, cell in zip(texts, cells, strict=True):
        try:
            missing = text.lower() in MISSING
            moments.append(None if missing else _moment(text, time_format, day_first))
        except (ValueError, ArithmeticError, re.error) as error:
            raise InputError(
                f"{cell.where} has {shortened(text)!r}, which is not a clear time "
                f"({shortened(str(error))}). Write it as 2024-01-31T09:30:00Z, or say how it is "
                "written, as in --time-format '%d/%m/%Y %H:%M'."
            ) from None
    return moments


def _moment(text: str, time_format: str | None, day_first: bool | None) -> datetime:
    if time_format is not None:
        with contextlib.suppress(ValueError):  # two columns need not be written alike
            return _in_utc(_as_formatted(text, time_format))
    text = re.sub(" ?(UTC|GMT)$", "Z", text.upper())
    compact, unix = _compact_time(text), _unix_time(text)
    if compact and unix:
        raise ValueError("it could be either a date or a Unix time")
    if moment := compact or unix:
        return moment
    if re.match("[0-9]{9}", text):
        raise ValueError("neither YYYYMMDDhhmmss nor a Unix time between 2000 and a year from now")
    if re.fullmatch("[0-9]{5}([.,][0-9]*)?", text):
        raise ValueError("a spreadsheet's day number? Format the column as dates, and save it")
    if stamp := _FILE_NAME.fullmatch(text):  # ISO 8601 would take the minutes for a zone
        text = f"{stamp[1]}T{stamp[2].replace('-', ':')}{stamp[3]}"
    if not re.search(r"[AP]M|[ T]\d\d[.,]\d", text):  # fromisoformat misreads PM, and 14.05
        with contextlib.suppress(ValueError):
            return _in_utc(datetime.fromisoformat(text))
    return _in_utc(_parse(text, day_first))


def _parse(text: str, day_first: bool | None) -> datetime:
    """dateutil fills in what is missing and swaps what does not fit, so the date must be whole."""
    from dateutil.parser import parse

    if re.search(r"(UTC|GMT|Z) ?[-+]", text):  # dateutil turns its sign round, as POSIX does
        raise ValueError("write the zone as an offset alone, such as +01:00")
    if date := _DATE.search(text):
        text = f"{_iso_date(date, day_first)} {text[: date.start()]} {text[date.end() :]}"
    elif not _NAMED_DATE.search(text):
        raise ValueError("it needs a day, a month and a year of four digits")
    moment = parse(text, default=datetime(9999, 1, 1), tzinfos=_offset)
    if str(moment.year) not in text:
        raise ValueError("the year needs four digits")
    return moment


def _offset(zone: str | None, offset_s: int | None) -> int | None:
    if zone not in (None, "UTC", "GMT", "Z"):
        raise ValueError(f"{zone} can name several zones")
    return offset_s


def _as_formatted(text: str, time_format: str) -> datetime:
    moment = datetime.strptime(text, time_format)
    # strptime lets any field be one digit short, so it finds a time in nearly any run of digits.
    if text.isdigit() and not moment.strftime(time_format).lstrip("0").startswith(text.lstrip("0")):
        raise ValueError("the digits do not fill the format")
    return moment


def _compact_time(text: str) -> datetime | None:
    """`20240131`, followed by the hour and as much more as was written."""
    if parts := _COMPACT.fullmatch(text):
        clock = f"{parts['clock'] or parts['coarse'] or '':0<6}.{parts['fraction'] or 0}"
        with contextlib.suppress(ValueError):
            return _in_utc(datetime.fromisoformat(f"{parts['date']}T{clock}{parts['zone'] or ''}"))
    return None


def _unix_time(text: str) -> datetime | None:
    """Any number is some Unix time, so only one at which an attempt could have been made counts."""
    if number := _NUMBER.fullmatch(text):
        for per_second in (1, 10**3, 10**6, 10**9):
            seconds = float(f"{number[1]}.{number[2] or 0}") / per_second
            if _EARLIEST_UNIX_TIME <= seconds <= time.time() + _YEAR_S:
                return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return None


def _iso_date(date: re.Match[str], day_first: bool | None) -> str:
    first, mark, second, last = date.group(1, 2, 3, 4)
    if len(first) == 4:
        year, month, day = first, second, last
    elif len(last) != 4:
        raise ValueError("the year needs four digits")
    elif mark == "." or day_first or int(first) == int(second):
        day, month, year = first, second, last
    elif day_first is None:
        raise ValueError("either the day or the month may come first")
    else:
        month, day, year = first, second, last
    # Checked here, as dateutil would swap a month that is over 12 with the day.
    return datetime(int(year), int(month), int(day)).date().isoformat()


def _day_comes_first(texts: Sequence[str]) -> bool | None:
    """What the dates with a day after the 12th show, if they agree."""
    dates = (date for date in map(_DATE.search, texts) if date and len(date[4]) == 4)
    shown = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[3])) > 12}
    return shown.pop() if len(shown) == 1 else None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
