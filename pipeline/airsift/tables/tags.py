"""The `tags` table: one row per stretch that has a tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from airsift.analysis.classify import Decided
from airsift.analysis.tags import Tags
from airsift.grid import TICKS_PER_S
from airsift.tables.columns import ON_AIR, SPAN, Owners

SCHEMA = pa.schema([*SPAN, ("tag", pa.string()), ("confidence", pa.float64()), *ON_AIR])


def columns(recordings: pa.Table, owners: Owners, labelled: Sequence[Decided]) -> dict[str, Any]:
    tags = Tags(*map(np.concatenate, zip(*(one.tags for one in labelled), strict=True)))
    nth = np.repeat(np.arange(len(labelled)), [len(one.tags.starts) for one in labelled])
    # The last tick ends with the recording, as the last segment does.
    is_last = tags.ends == np.array([one.segments.ticks.sum() for one in labelled])[nth]
    duration_s = recordings["duration_s"].take(owners[nth]).to_numpy()
    return {
        "recording": recordings["recording"].take(owners[nth]),
        "start_s": tags.starts / TICKS_PER_S,
        "end_s": np.where(is_last, duration_s, tags.ends / TICKS_PER_S),
        "tag": pa.array(tags.names, pa.string()),
        "confidence": np.round(tags.confidence.astype(np.float64), 4),
    }
