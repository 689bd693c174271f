"""The `features` table: one row per piece."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.classify import Labelled
from airsift.analysis.pieces import Pieces
from airsift.analysis.silence import SOUND
from airsift.features.names import PIECE_FEATURES
from airsift.grid import TICKS_PER_S
from airsift.labels import LABEL_NAMES
from airsift.tables.columns import SPAN, Owners, tiling_spans

_NUMBERS = ("level_db", *PIECE_FEATURES, "speech_score", "music_score")
_CONTENT_NAMES = (*LABEL_NAMES, "sound")

SCHEMA = pa.schema([*SPAN, ("content", pa.string()), *((n, pa.float32()) for n in _NUMBERS)])


def columns(recordings: pa.Table, owners: Owners, labelled: Sequence[Labelled]) -> dict[str, Any]:
    each = ((*vars(one.pieces).values(), one.speech, one.music) for one in labelled)
    starts, ends, content, level_db, means, *scores = map(np.hstack, zip(*each, strict=True))
    numbers = dict(zip(_NUMBERS, (level_db, *means, *scores), strict=True))
    numbers["content"] = pa.array(_CONTENT_NAMES).take(content % len(_CONTENT_NAMES))
    return tiling_spans(recordings, owners, ends - starts, starts == 0) | numbers


def stored_pieces(features: pa.Table) -> Pieces:
    """The rows of a `features` table, as they were when first classified."""
    codes = pc.index_in(features["content"], pa.array(_CONTENT_NAMES)).to_numpy()
    starts = np.round(features["start_s"].to_numpy() * TICKS_PER_S).astype(np.int64)
    ends = np.ceil(features["end_s"].to_numpy() * TICKS_PER_S - 1e-6).astype(np.int64)
    return Pieces(
        starts=starts,
        ends=np.maximum(ends, starts + 1),
        content=np.where(codes == len(LABEL_NAMES), SOUND, codes).astype(np.int8),
        level_db=features["level_db"].to_numpy(),
        means=np.array([features[name].to_numpy() for name in PIECE_FEATURES]),
    )
