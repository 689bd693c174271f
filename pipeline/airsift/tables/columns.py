"""What the tables have in common: spans of a recording, and their air time."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from airsift.grid import TICKS_PER_S

Owners = NDArray[np.integer]
"""Rows of a `recordings` table."""

UTC_TIME = pa.timestamp("us", tz="UTC")
SPAN = [("recording", pa.string()), ("start_s", pa.float64()), ("end_s", pa.float64())]
ON_AIR = [("station", pa.string()), ("aired_at", UTC_TIME)]


def conformed(columns: pa.Table | Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """With the columns of `schema`. Those that are lacking are null."""
    table = pa.table(columns)
    lacking = (field for field in schema if field.name not in table.column_names)
    return replaced(table, {f.name: pa.nulls(len(table), f.type) for f in lacking}, schema)


def replaced(
    table: pa.Table, columns: Mapping[str, Any], schema: pa.Schema | None = None
) -> pa.Table:
    kept = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(kept | dict(columns), schema or table.schema)


def owners_of(names: pa.ChunkedArray, recordings: pa.Table) -> Owners:
    return pc.index_in(names, recordings["recording"].combine_chunks()).to_numpy()


def by_recording(spans: pa.Table) -> dict[str, pa.Table]:
    """Of a table in which each recording's rows stand together."""
    runs = pc.run_end_encode(spans["recording"].combine_chunks())
    edges = pairwise([0, *runs.run_ends.to_pylist()])
    names = runs.values.to_pylist()
    return {name: spans[first:end] for name, (first, end) in zip(names, edges, strict=True)}


def tiling_spans(
    recordings: pa.Table, owners: Owners, ticks: NDArray[np.int64], opens: NDArray[np.bool_]
) -> dict[str, Any]:
    """The `SPAN` columns of spans that tile each of `owners`, up to its exact duration."""
    nth = np.cumsum(opens) - 1
    elapsed = np.cumsum(ticks) - ticks
    starts = elapsed - elapsed[opens][nth]
    ends_s = (starts + ticks) / TICKS_PER_S
    ends_s[np.roll(opens, -1)] = recordings["duration_s"].take(owners).to_numpy()
    names = recordings["recording"].take(owners[nth])
    return {"recording": names, "start_s": starts / TICKS_PER_S, "end_s": ends_s}


def with_air_times(spans: pa.Table, recordings: pa.Table) -> pa.Table:
    """Fills the `ON_AIR` columns of a table of spans, if it has them."""
    if "aired_at" not in spans.column_names:
        return spans
    on_air = recordings.select(["station", "aired_at"])
    station, start = on_air.take(owners_of(spans["recording"], recordings)).columns
    microseconds = np.round(spans["start_s"].to_numpy() * 1e6).astype(np.int64)
    aired_at = pc.add(start, pa.array(microseconds, pa.duration("us"))).cast(UTC_TIME)
    return replaced(spans, {"station": station, "aired_at": aired_at})
