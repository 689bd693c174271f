"""Values at regular times, kept in a row for each minute so that names and times take no room."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from airsift.tables.columns import Owners

ROW_S = 60


def series_rows(
    recordings: pa.Table, owners: Owners, lengths: NDArray[np.int64], per_second: int
) -> tuple[dict[str, Any], NDArray[np.int64], pa.Array]:
    """For series of `lengths` in a row: the `SPAN` columns, each row's series, and list offsets."""
    per_row = ROW_S * per_second
    counts = -(-lengths // per_row)
    series = np.repeat(np.arange(len(lengths)), counts)
    minutes = np.arange(len(series)) - (np.cumsum(counts) - counts)[series]
    offsets = (np.cumsum(lengths) - lengths)[series] + minutes * per_row
    durations = recordings["duration_s"].take(owners[series]).to_numpy()
    spans = {
        "recording": recordings["recording"].take(owners[series]),
        "start_s": minutes * float(ROW_S),
        "end_s": np.where(minutes == counts[series] - 1, durations, (minutes + 1.0) * ROW_S),
    }
    return spans, series, pa.array(np.append(offsets, lengths.sum()), pa.int32())


def flattened(lists: pa.ChunkedArray) -> NDArray[Any]:
    while pa.types.is_nested(lists.type):
        lists = pc.list_flatten(lists)
    return lists.to_numpy()
