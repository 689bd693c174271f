"""Station and air time, read from a recording's path. `docs/air-time.md` has the rules."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from airsift.errors import UsageError
from airsift.inputs.dates import in_the_past, is_air_time, with_abbreviation
from airsift.inputs.zones import zone_named


class OnAir(NamedTuple):
    """Who broadcast a recording, and when it started (UTC). Either may be unknown."""

    station: str | None
    aired_at: datetime | None


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A number may lack its leading zero only where no other digit touches it.
_OR_ONE_DIGIT = r"|(?<!\d)\d(?!\d)"
_MONTH_NAME = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY_NAME = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"

# strptime's codes. strptime itself has no wildcards or %s, refuses a code that occurs twice (in
# the folder and again in the name), and reads 2020111 as a date.
_CODES = {
    "Y": r"(?:19|20)\d\d",
    "y": r"\d\d",
    "m": r"0[1-9]|1[0-2]" + _OR_ONE_DIGIT,
    "b": _MONTH_NAME,
    "B": _MONTH_NAME,
    "d": r"0[1-9]|[12]\d|3[01]" + _OR_ONE_DIGIT,
    "j": r"[0-3]\d\d",
    "a": _WEEKDAY_NAME,
    "A": _WEEKDAY_NAME,
    "H": r"[01]\d|2[0-3]" + _OR_ONE_DIGIT,
    "I": r"0[1-9]|1[0-2]" + _OR_ONE_DIGIT,
    "p": r"[ap]m",
    "M": r"[0-5]\d" + _OR_ONE_DIGIT,
    "S": r"[0-5]\d" + _OR_ONE_DIGIT,
    "f": r"\d{1,9}",
    "s": r"(?<!\d)\d{9,10}(?:\d{3})?(?!\d)",
    "z": r"z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?",
    "Z": r"[a-z]{1,5}",
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M"}
_SYMBOLS = {"**/": "(?:.*/)?", "**": ".*?", "*": "[^/]*?", "?": "[^/]", "%%": "%"}
_TOKEN = re.compile(r"%-?.?|\{[^{}]*\}|\*\*/?|.", re.DOTALL)


class PathPattern:
    """A layout such as `{station}/%Y/%m/%d/%H/archive.mp3`, matched against the end of paths.

    Times in a path are read in `timezone` (default UTC), unless the path itself says otherwise.
    """

    def __init__(self, pattern: str, timezone: str | None = None) -> None:
        self.pattern = pattern
        self._zone = zone_named(timezone)
        self._fields: list[str] = []
        expanded = re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), pattern)
        tokens = _TOKEN.findall(expanded.removeprefix("./"))
        regex = "".join(map(self._translate, tokens))
        self._regex = re.compile(regex + r"\Z", re.IGNORECASE | re.DOTALL | re.ASCII)
        self._depth = None if "**" in pattern else tokens.count("/") + 1
        if fault := _fault_in(pattern, set(self._fields)):
            raise self._refusal(fault)

    def match(self, path: str) -> OnAir | None:
        """What `path` says, or None if it has another layout or names no real air time."""
        if self._depth:
            path = "/".join(path.rsplit("/", self._depth)[-self._depth :])
        found = self._regex.search(path)
        if not found:
            return None
        # Of a repeated code the last counts: a file's name is more exact than its folder's.
        fields = dict(zip(self._fields, found.groups(), strict=True))
        station = fields.pop("station", None)
        try:
            instant = self._instant(fields) if fields else None
        except ValueError:
            return None
        return OnAir(station, instant) if not instant or is_air_time(instant) else None

    def _translate(self, token: str) -> str:
        if token in _SYMBOLS:
            return _SYMBOLS[token]
        if token == "{station}":
            if "station" in self._fields:
                return "[^/]+?"
            self._fields.append("station")
            return "([^/]+?)"
        if token[0] == "%" and (code := token[1:].removeprefix("-")) in _CODES:
            if code in "aA":
                return _CODES[code]
            self._fields.append("b" if code == "B" else code)
            return f"({_CODES[code]})"
        if token[0] in "%{}":
            codes = " ".join(f"%{code}" for code in _CODES)
            raise self._refusal(f"{token} is not known. Use {{station}}, * or one of {codes}")
        return re.escape(token)

    def _refusal(self, fault: str) -> UsageError:
        return UsageError(f"Path pattern {self.pattern!r}: {fault}.")

    def _instant(self, fields: dict[str, str]) -> datetime:
        microsecond = int(fields["f"].ljust(6, "0")[:6]) if "f" in fields else 0
        if epoch := fields.get("s"):
            seconds = int(epoch) / 1000 if len(epoch) > 10 else int(epoch)
            return datetime.fromtimestamp(seconds + microsecond / 1e6, UTC)
        hour = int(fields.get("H", 0))
        if "I" in fields:
            hour = int(fields["I"]) % 12 + 12 * (fields["p"].lower() == "pm")
        minute, second = int(fields.get("M", 0)), int(fields.get("S", 0))
        time = datetime(
            *_date(fields).timetuple()[:3], hour, minute, second, microsecond, self._zone
        )
        if "z" in fields:
            time = datetime.fromisoformat(f"{time:%Y-%m-%dT%H:%M:%S.%f}{fields['z'].upper()}")
        elif "Z" in fields:
            time = with_abbreviation(time, fields["Z"])
        return time.astimezone(UTC)


def _date(fields: dict[str, str]) -> date:
    year = int(fields["Y"]) if "Y" in fields else 2000 + int(fields["y"])
    if "j" in fields:
        day = date(year, 1, 1) + timedelta(int(fields["j"]) - 1)
        if day.year != year:
            raise ValueError(f"{year} has no day {fields['j']}")
    else:
        month = int(fields["m"]) if "m" in fields else _MONTHS.index(fields["b"][:3].lower()) + 1
        day = date(year, month, int(fields["d"]))
    return day if "Y" in fields else in_the_past(day)


def _fault_in(pattern: str, fields: set[str]) -> str | None:
    """Why paths that match could still not give a station or a true instant."""
    if not fields:
        return "it has neither {station} nor a date. An example is {station}/%Y/%m/%d/%H.mp3"
    if re.match(r"(\*+/)*\{station\}/\*\*", pattern):
        return "any folder could be the station. Put the name of the folder above it in front"
    if fields == {"station"} or "s" in fields:
        return None
    if not fields & {"Y", "y"}:
        return "it has no year (%Y)"
    if "j" not in fields and not fields & {"m", "b"}:
        return "it has no month (%m; %M is the minute)"
    if not fields & {"d", "j"}:
        return "it has no day (%d)"
    if "I" in fields and "p" not in fields:
        return "the 12-hour clock (%I) needs AM or PM (%p); %H is the 24-hour clock"
    if "p" in fields and "I" not in fields:
        return "AM or PM (%p) goes with the 12-hour clock (%I)"
    if "M" in fields and not fields & {"H", "I"}:
        return "it has minutes (%M) but no hour (%H)"
    if "S" in fields and "M" not in fields:
        return "it has seconds (%S) but no minutes (%M)"
    return None
