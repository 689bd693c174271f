"""Which recordings a command looks at."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from airsift.errors import UsageError
from airsift.inputs.dates import DateReader
from airsift.inputs.sources import ending_glob
from airsift.tables.coverage import Wanted

Names = str | Iterable[str] | None
"""One name or several. None means all."""


def as_names(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else list(names or ())


def literal(text: object) -> str:
    """Text as an SQL string. DuckDB takes no parameters in the definition of a view."""
    return "'" + str(text).replace("'", "''") + "'"


def listed(texts: Iterable[object]) -> str:
    """For `IN`."""
    return f"({', '.join(map(literal, texts))})"


@dataclass
class Selection:
    """The recordings that meet every condition given."""

    recording: Names = None
    """Whole paths, or their ends, with or without wildcards."""
    station: Names = None
    since: str | date | None = None
    until: str | date | None = None
    """Recordings that start at this time or later are left out."""

    def __post_init__(self) -> None:
        # They are read more than once, which an iterator would not survive.
        self.recording, self.station = as_names(self.recording), as_names(self.station)

    def condition(self, zone: ZoneInfo) -> str:
        """In SQL, over the columns of `recordings`."""
        terms = []
        if patterns := as_names(self.recording):
            terms.append(" OR ".join(map(_path_ends_in, patterns)))
        if stations := as_names(self.station):
            terms.append(f"station IN {listed(stations)}")
        for relation, instant in zip((">=", "<"), self._instants(zone), strict=True):
            if instant:
                terms.append(f"aired_at {relation} TIMESTAMPTZ {literal(instant)}")
        return " AND ".join(f"({term})" for term in terms) or "true"

    def wanted(self, zone: ZoneInfo) -> Wanted:
        since, until = self._instants(zone)
        span = since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf
        return Wanted({*as_names(self.station)} or None, span if since or until else None)

    def _instants(self, zone: ZoneInfo) -> Iterator[datetime | None]:
        for option, value in (("since", self.since), ("until", self.until)):
            try:
                yield None if value is None else DateReader(zone)(value)
            except ValueError as error:
                raise UsageError(f"--{option}: {error}") from None


def _path_ends_in(pattern: str) -> str:
    glob = ending_glob(pattern).replace("\\", "\\\\")
    return f"('/' || recording) GLOB {literal(glob)}"
