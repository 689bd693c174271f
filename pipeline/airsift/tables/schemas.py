"""The three output tables. `docs/tables.md` describes each column."""

import pyarrow as pa

from airsift.features.names import PIECE_FEATURES
from airsift.labels import SHOWN_LABELS

FORMAT_VERSION = 1
VERSION_KEY = b"airsift.format_version"
_METADATA = {VERSION_KEY: str(FORMAT_VERSION).encode()}

UTC_TIME = pa.timestamp("us", tz="UTC")
_SPAN = [("recording", pa.string()), ("start_s", pa.float64()), ("end_s", pa.float64())]
_ON_AIR = [("station", pa.string()), ("aired_at", UTC_TIME)]

RECORDINGS = pa.schema(
    [
        ("recording", pa.string()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("will_retry", pa.bool_()),
        ("duration_s", pa.float64()),
        ("declared_s", pa.float64()),
        *_ON_AIR,
        ("model", pa.string()),
        *[(f"{label}_s", pa.float64()) for label in SHOWN_LABELS],
        ("container", pa.string()),
        ("codec", pa.string()),
        ("sample_rate", pa.int32()),
        ("channels", pa.int32()),
        ("track", pa.int32()),
        ("clock_jumps", pa.int32()),
        ("source_size", pa.int64()),
        ("source_version", pa.string()),
        ("labelled_at", UTC_TIME),
    ],
    metadata=_METADATA,
)

SEGMENTS = pa.schema(
    [*_SPAN, ("label", pa.string()), ("confidence", pa.float64()), *_ON_AIR], metadata=_METADATA
)

FEATURES = pa.schema(
    [
        *_SPAN,
        ("content", pa.string()),
        ("level_db", pa.float32()),
        *[(name, pa.float32()) for name in PIECE_FEATURES],
        ("speech_score", pa.float32()),
        ("music_score", pa.float32()),
    ],
    metadata=_METADATA,
)

SCHEMAS = {"features": FEATURES, "segments": SEGMENTS, "recordings": RECORDINGS}
"""In the order of publishing: the `recordings` part comes last, and vouches for the others."""
