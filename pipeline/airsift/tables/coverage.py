"""Which stations and air time a part holds, so that a query can skip it unopened."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_MOST_STATIONS = 100
_SLACK_S = 60


class Coverage(NamedTuple):
    stations: list[str | None] | None
    """None if they are too many to list."""
    first_s: float | None
    last_s: float | None
    """In epoch seconds. Both are None if no recording has an air time."""

    @classmethod
    def of(cls, recordings: pa.Table) -> Coverage:
        stations = pc.unique(recordings["station"])
        starts_us = recordings["aired_at"].cast(pa.int64()).cast(pa.float64(), safe=False)
        starts = pc.divide(starts_us, 1e6)
        ends = pc.add(starts, recordings["duration_s"].fill_null(0))
        listed = stations.to_pylist() if len(stations) <= _MOST_STATIONS else None
        return cls(listed, pc.min(starts).as_py(), pc.max(ends).as_py())


class Wanted(NamedTuple):
    """Stations, and a span of epoch seconds. None stands for all."""

    stations: set[str | None] | None
    span: tuple[float, float] | None

    def is_in(self, coverage: Coverage) -> bool:
        stations, first_s, last_s = coverage
        if self.stations is not None and stations and self.stations.isdisjoint(stations):
            return False
        if self.span is None or first_s is None or last_s is None:
            return self.span is None
        return first_s - _SLACK_S <= self.span[1] and last_s + _SLACK_S >= self.span[0]
