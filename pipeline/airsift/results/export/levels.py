"""Each recording's level from tick to tick, which tells where its pauses are."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from airsift.features.frames import Floats
from airsift.grid import TICKS_PER_S
from airsift.results.export.shaping import Exported
from airsift.results.query.selection import listed
from airsift.tables.columns import by_recording
from airsift.tables.scores import LEVEL, stored_levels

_SECONDS_AT_ONCE = 200 * 3600
_RECORDINGS_AT_ONCE = 2000
_SILENT_DB = -60

log = logging.getLogger("airsift")


def with_levels(
    db: DuckDBPyConnection, recordings: Iterable[Exported]
) -> Iterator[tuple[Exported, Floats | None]]:
    """Older tables hold no levels. They still tell of pauses that are deep enough to be silence."""
    older = 0
    with db.cursor() as own:  # a query on `db` would end the one that yields `recordings`
        for some in _batches(recordings):
            levels = stored_levels(_rows(own, "scores", f"name = '{LEVEL}'", some))
            if lacking := [one for one in some if one.recording not in levels]:
                silences = by_recording(_rows(own, "features", "content = 'silence'", lacking))
                for one in (one for one in lacking if one.recording in silences):
                    levels[one.recording] = _silent_in(silences[one.recording], one.duration_s)
                older += len(lacking)
            yield from ((one, levels.get(one.recording)) for one in some)
    if older:
        log.warning(
            "Recordings whose levels an earlier release did not store: %d. Their long talk is cut "
            "in silences, or else into equal parts, which can split words. For cuts at pauses, "
            "label them into a new OUT.",
            older,
        )


def _batches(recordings: Iterable[Exported]) -> Iterator[list[Exported]]:
    batch, seconds = [], 0.0
    for one in recordings:
        batch.append(one)
        seconds += one.duration_s
        if seconds > _SECONDS_AT_ONCE or len(batch) == _RECORDINGS_AT_ONCE:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch


def _rows(db: DuckDBPyConnection, table: str, condition: str, of: Sequence[Exported]) -> pa.Table:
    columns = "name, unit, per_tick" if table == "scores" else "end_s"
    return db.sql(
        f"""SELECT recording, start_s, {columns} FROM {table}
        WHERE {condition} AND recording IN {listed([one.recording for one in of])}
        ORDER BY recording, start_s"""
    ).to_arrow_table()


def _silent_in(silences: pa.Table, duration_s: float) -> Floats:
    level_db = np.zeros(math.ceil(duration_s * TICKS_PER_S), np.float32)
    for start_s, end_s in zip(
        *silences.select(["start_s", "end_s"]).to_pydict().values(), strict=True
    ):
        level_db[round(start_s * TICKS_PER_S) : round(end_s * TICKS_PER_S)] = _SILENT_DB
    return level_db
