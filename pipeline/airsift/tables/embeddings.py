"""The `embeddings` table: a net's embedding of each second, as one row for each minute."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airsift.analysis.classify import Labelled
from airsift.models.net.layers import EMBEDDING_SIZE
from airsift.tables.columns import SPAN, Owners
from airsift.tables.series import flattened, series_rows

SCHEMA = pa.schema([*SPAN, ("per_second", pa.list_(pa.list_(pa.uint8(), EMBEDDING_SIZE)))])


def columns(recordings: pa.Table, owners: Owners, labelled: Sequence[Labelled]) -> dict[str, Any]:
    embeddings = [one.scores.embeddings for one in labelled]
    if not embeddings[0].size:
        return {}
    spans, _, offsets = series_rows(recordings, owners, np.array([*map(len, embeddings)]), 1)
    # A long recording comes alone, and is not copied.
    values = embeddings[0] if len(embeddings) == 1 else np.concatenate(embeddings)
    seconds = pa.FixedSizeListArray.from_arrays(values.ravel(), EMBEDDING_SIZE)
    return spans | {"per_second": pa.ListArray.from_arrays(offsets, seconds)}


def stored_embeddings(rows: pa.Table) -> NDArray[np.uint8]:
    """(seconds, `EMBEDDING_SIZE`), from one recording's rows."""
    return flattened(rows["per_second"]).reshape(-1, EMBEDDING_SIZE)
