"""The `scores` table: each tick's level and a net's scores, in a row for each minute and name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from airsift.analysis.classify import Labelled
from airsift.analysis.silence import LEVEL_STEP_DB
from airsift.features.frames import Floats
from airsift.grid import TICKS_PER_S
from airsift.models.net.rounding import SCORE_STEP
from airsift.tables.columns import SPAN, Owners, by_recording
from airsift.tables.series import flattened, series_rows

LEVEL = "level_db"

SCHEMA = pa.schema(
    [*SPAN, ("name", pa.string()), ("unit", pa.float32()), ("per_tick", pa.list_(pa.int16()))]
)


def columns(recordings: pa.Table, owners: Owners, labelled: Sequence[Labelled]) -> dict[str, Any]:
    stored = labelled[0].stored_scores
    units = {LEVEL: LEVEL_STEP_DB} | {name: unit * SCORE_STEP for name, unit in stored.items()}
    lengths = np.repeat([len(one.level_db) for one in labelled], len(units))
    values, at = np.empty(lengths.sum(), np.int16), 0
    for one in labelled:
        series = [(column, SCORE_STEP) for column in one.scores.ticks.T[: len(stored)]]
        for column, step in [(one.level_db, LEVEL_STEP_DB), *series]:
            values[at : (at := at + len(column))] = np.divide(column, step, dtype=np.float32)
    spans, nth, offsets = series_rows(recordings, owners.repeat(len(units)), lengths, TICKS_PER_S)
    return spans | {
        "name": pa.array(units).take(nth % len(units)),
        "unit": np.array(list(units.values()), np.float32)[nth % len(units)],
        "per_tick": pa.ListArray.from_arrays(offsets, values),
    }


def stored_scores(rows: pa.Table) -> dict[str, Floats]:
    """By name, the value of each tick, from one recording's rows."""
    firsts = np.flatnonzero(rows["start_s"].to_numpy() == 0)
    names, units = rows.select(["name", "unit"]).take(firsts).to_pydict().values()
    series = flattened(rows["per_tick"]).reshape(len(names), -1)
    return dict(zip(names, series * np.array(units, np.float32)[:, None], strict=True))


def by_tick(rows: pa.Table) -> pa.Table:
    """One recording's rows, if it has any, as a row for each tick and a column for each name."""
    columns = stored_scores(rows) if len(rows) else {LEVEL: np.empty(0, np.float32)}
    edges = np.arange(len(columns[LEVEL]) + 1) / TICKS_PER_S
    edges[-1] = pc.max(rows["end_s"]).as_py() or 0
    return pa.table({"start_s": edges[:-1], "end_s": edges[1:], **columns})


def stored_levels(scores: pa.Table) -> dict[str, Floats]:
    """By recording, the level of each tick in dB of full scale, from a part's `scores`."""
    levels = by_recording(scores.filter(pc.field("name") == LEVEL))
    return {recording: stored_scores(rows)[LEVEL] for recording, rows in levels.items()}


def as_scored(by_name: dict[str, Floats], units: dict[str, float]) -> NDArray[np.float16]:
    """(ticks, scores), as the model with these `stored_scores` gave them."""
    return np.array([by_name[name] / unit for name, unit in units.items()], np.float16).T
