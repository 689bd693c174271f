"""The `segments` table: one row per stretch with one label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from airsift.analysis.classify import Decided
from airsift.analysis.segments import TickSpans
from airsift.labels import LABEL_NAMES
from airsift.tables.columns import ON_AIR, SPAN, Owners, tiling_spans

SCHEMA = pa.schema(
    [
        *SPAN,
        ("label", pa.string()),
        ("confidence", pa.float64()),
        *ON_AIR,
        ("music_db", pa.float64()),
    ]
)


def columns(recordings: pa.Table, owners: Owners, labelled: Sequence[Decided]) -> dict[str, Any]:
    spans = TickSpans(*map(np.concatenate, zip(*(one.segments for one in labelled), strict=True)))
    music_db = np.concatenate([one.music_db for one in labelled], dtype=np.float64).round(1)
    levels = pa.array(music_db, mask=np.isnan(music_db))
    return span_columns(recordings, owners, spans) | {"music_db": levels}


def span_columns(recordings: pa.Table, owners: Owners, spans: TickSpans) -> dict[str, Any]:
    return tiling_spans(recordings, owners, spans.ticks, spans.opens) | {
        "label": pa.array(LABEL_NAMES).take(spans.labels),
        "confidence": np.round(spans.confidence.astype(np.float64), 4),
    }
