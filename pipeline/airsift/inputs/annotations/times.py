"""Times as seconds or clock time, with either decimal mark."""

import datetime
import math
import re
from collections.abc import Iterable
from typing import Any

from airsift.errors import UsageError

_HINT = "Times are seconds or HH:MM:SS."
_CLOCK = re.compile(r"(?:(\d+):(?=\d\d?:))?(\d+):(\d\d?(?:[.,]\d+)?)")
_IN_DOUBT = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    point: re.compile(
        rf"[-+]?(\d+|[1-9]\d{{0,2}}(?P<gap>[{others}])\d{{3}}((?P=gap)\d{{3}})*|(?=[{point}]\d))"
        rf"([{point}]\d*)?([eE][-+]?\d+)?"
    )
    for point, others in ((".", r",'\s"), (",", r".'\s"))
}


class TimeReader:
    """Reads the times of one file, whose other times settle what a lone `1,234` means."""

    def __init__(self, values: Iterable[Any], *, separator: str) -> None:
        readings = (_points(value) for value in values if isinstance(value, str))
        shown = {points for points in readings if len(points) == 1}
        self._point = shown.pop() if len(shown) == 1 else None
        self._usual_point = "," if separator == ";" else "."

    def span(self, start: Any, end: Any, where: str) -> tuple[float, float]:
        start_s, end_s = self.seconds(start, "start", where), self.seconds(end, "end", where)
        if end_s < start_s:
            raise UsageError(f"{where}: end ({end}) is before start ({start}). {_HINT}")
        return start_s, end_s

    def seconds(self, value: Any, name: str, where: str) -> float:
        if value is None:
            raise UsageError(f"{where}: {name} is empty. {_HINT}")
        if isinstance(value, datetime.timedelta):
            seconds = value.total_seconds()
        elif isinstance(value, str | datetime.time):
            seconds = self._parse(str(value), name, where)
        else:
            seconds = float(value) if hasattr(value, "__float__") else math.nan
        if not 0 <= seconds < math.inf:
            raise UsageError(f"{where}: {name} ({value}) is not a time in a recording. {_HINT}")
        return seconds

    def _parse(self, text: str, name: str, where: str) -> float:
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (float(p.replace(",", ".")) for p in clock.groups("0"))
            valid = seconds < 60 and (minutes < 60 or clock[1] is None)
            return 3600 * hours + 60 * minutes + seconds if valid else math.nan
        if not (points := _points(text)):
            return math.nan
        point = points[0]
        if _IN_DOUBT.fullmatch(text):
            point = self._point or self._usual_point
            if self._point is None and point not in text:
                raise UsageError(
                    f"{where}: {name} ({text}) could be {text[:-4]}{text[-3:]} s or about "
                    f"{text[:-4]} s. Write {text}0 for the second; drop the mark for the first."
                )
        return float(re.sub(rf"[^-+\deE{point}]", "", text).replace(",", "."))


def _points(text: str) -> str:
    """The decimal marks under which `text` is a number."""
    return "".join(point for point, number in _NUMBER.items() if number.fullmatch(text))
