"""Instants, in the spellings that people, spreadsheets and databases write."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

_NUMBER = re.compile(r"\d+(\.\d*)?")
_COMPACT = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_YEAR_LAST = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2(\d\d|\d{4})(?!\d)")
_CLOCK = re.compile(
    r"(?<![\d+:])(\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[ap]\.?m\.?)?|\d\d? ?[ap]m)"
    r"\s*(?:(?:utc|gmt)?([+-]\d\d:?(?:\d\d)?)|([a-z]{1,5})\b)?",
    re.IGNORECASE,
)
_ADVICE = "Write it as 2024-03-14 15:00"

FIRST_YEAR = 1860
"""Of recorded sound."""


def latest_air_time() -> datetime:
    """Now, with room for a wrong zone or clock."""
    return datetime.now(UTC) + timedelta(days=2)


def is_air_time(moment: datetime) -> bool:
    return moment.year >= FIRST_YEAR and moment <= latest_air_time()


def in_the_past(day: date) -> date:
    """For a day whose year was written with two digits."""
    return day.replace(year=day.year - 100) if day > latest_air_time().date() else day


class DateReader:
    """Reads the values of one column as UTC instants. A bad value raises ValueError.

    `column` yields all its values. It is called once at most, to learn if 01/02 is in February.
    """

    def __init__(self, zone: ZoneInfo, column: Callable[[], Iterable[object]] = tuple) -> None:
        self._zone = zone
        self._is_day_first = cache(lambda: _is_day_first(column()))
        # Days and clock times recur, and dateutil takes 50 microseconds for each.
        self._day = lru_cache(2**16)(self._parse_day)

    def __call__(self, value: object) -> datetime:
        try:
            moment = value if isinstance(value, datetime) else self._parse(str(value))
            return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).astimezone(UTC)
        except parser.ParserError, OverflowError:
            raise ValueError(f"{value} is not a date and time. {_ADVICE}.") from None

    def _parse(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text):
            return _from_number(text.removesuffix(".0"))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            found = _CLOCK.search(text)
        if not found:
            return datetime.combine(self._day(text), time())
        clock, offset, abbreviation = found.groups()
        day = self._day(f"{text[: found.start()].removesuffix('T')} {text[found.end() :]}")
        moment = datetime.combine(day, _clock(clock))
        if offset:
            return datetime.fromisoformat(moment.isoformat() + offset)
        if abbreviation:
            return with_abbreviation(moment.replace(tzinfo=self._zone), abbreviation)
        return moment

    def _parse_day(self, text: str) -> date:
        day_first = False
        if found := _YEAR_LAST.search(text):
            first, second = int(found[1]), int(found[3])
            is_plain = first == second or max(first, second) > 12
            order = (found[2] == "." or is_plain) or self._is_day_first()
            if order is None:
                raise ValueError(f"{found[0]} could have the day or the month first. {_ADVICE}.")
            day_first = order
        # dateutil fills in what the text leaves out, so two fillings must agree.
        readings = {
            parser.parse(text, default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
        reading = readings.pop()
        if readings or reading.time() != time():
            raise parser.ParserError(text)
        return reading.date() if str(reading.year) in text else in_the_past(reading.date())


def has_clock(text: str) -> bool:
    return _CLOCK.search(text) is not None


def with_abbreviation(moment: datetime, abbreviation: str) -> datetime:
    """Tell the two passes of a repeated hour apart by their names, such as EDT and EST."""
    if abbreviation.upper() in ("UTC", "GMT", "Z"):
        return moment.replace(tzinfo=UTC)
    for candidate in (moment, moment.replace(fold=1)):
        if candidate.tzname() == abbreviation.upper():
            return candidate
    raise ValueError(
        f"{moment.tzinfo} was not on {abbreviation} at {moment:%Y-%m-%d %H:%M}. "
        "Name the zone with --timezone, or write an offset such as -05:00."
    )


@lru_cache(2**17)
def _clock(text: str) -> time:
    return parser.parse(text).time()


def _from_number(text: str) -> datetime:
    if _COMPACT.fullmatch(text):
        return _compact(text)
    digits = len(text.partition(".")[0])
    # Other numbers may be spreadsheet day counts, or run-together dates such as 2020031403.
    if digits in (9, 10, 13) and not text.startswith(("19", "20")):
        seconds = float(text) / (1000 if digits == 13 else 1)
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    raise parser.ParserError(text)


def _compact(text: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    except ValueError:
        raise parser.ParserError(text) from None


def _is_day_first(values: Iterable[object]) -> bool | None:
    """None if no date of the column shows the order, or if they disagree."""
    dates = filter(None, (_YEAR_LAST.search(str(value)) for value in values))
    orders = {int(day[1]) > 12 for day in dates if max(int(day[1]), int(day[3])) > 12}
    return orders.pop() if len(orders) == 1 else None
