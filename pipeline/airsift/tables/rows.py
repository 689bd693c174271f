"""The rows of some recordings in all tables: making them, and changing them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.classify import Labelled
from airsift.inputs.sources import Source
from airsift.tables.columns import conformed, owners_of, replaced, with_air_times
from airsift.tables.recordings import Outcome, row_of, with_totals
from airsift.tables.registry import SCHEMAS, SPAN_TABLES

Rows = dict[str, pa.Table]
"""By the table's name."""

Edits = dict[str, dict[str, Any] | None]
"""By recording: new values for its `recordings` row, or None to drop it from every table."""


def rows_of(outcomes: Sequence[tuple[Source, Outcome]], *, model: str) -> Rows:
    now = datetime.now(UTC)
    records = [row_of(*outcome) | {"model": model, "labelled_at": now} for outcome in outcomes]
    recordings = pa.Table.from_pylist(records, SCHEMAS["recordings"])
    owners = np.flatnonzero([isinstance(outcome, Labelled) for _, outcome in outcomes])
    labelled = [outcome for _, outcome in outcomes if isinstance(outcome, Labelled)]
    tables = SPAN_TABLES.items() if labelled else ()
    spans = {name: table.columns(recordings, owners, labelled) for name, table in tables}
    return completed(recordings, spans)


def completed(recordings: pa.Table, spans: Mapping[str, Any]) -> Rows:
    """Every table, with air times and totals. `spans` has columns for some of the tables."""
    rows = {
        name: with_air_times(conformed(spans.get(name, {}), SCHEMAS[name]), recordings)
        for name in SPAN_TABLES
    }
    return {"recordings": with_totals(recordings, rows["segments"]), **rows}


def edited(rows: Rows, edits: Edits) -> Rows:
    dropped = pa.array([name for name, values in edits.items() if values is None], pa.string())
    rows = {
        name: table.filter(pc.invert(pc.is_in(table["recording"], dropped)))
        for name, table in rows.items()
    }
    records = [row | (edits.get(row["recording"]) or {}) for row in rows["recordings"].to_pylist()]
    recordings = pa.Table.from_pylist(records, SCHEMAS["recordings"])
    for name in SPAN_TABLES:  # a recording may have a new name
        owners = owners_of(rows[name]["recording"], rows["recordings"])
        rows[name] = replaced(rows[name], {"recording": recordings["recording"].take(owners)})
    return completed(recordings, rows)
