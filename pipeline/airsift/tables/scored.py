"""What a net made of each recording, read back from the tables."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airsift.analysis.pieces import Pieces
from airsift.models.base import Scores
from airsift.tables.columns import by_recording
from airsift.tables.embeddings import stored_embeddings
from airsift.tables.features import stored_pieces
from airsift.tables.scores import LEVEL, as_scored, stored_scores

SCORED_TABLES = ("features", "scores", "embeddings")
NOT_SCORED = (
    "its scores are not stored, since an earlier release labelled it or they were lost. "
    "Label its audio into a new OUT"
)


class Scored(NamedTuple):
    recording: str
    duration_s: float
    pieces: Pieces
    level_db: NDArray[np.float16]
    scores: Scores


def scored_recordings(rows: Mapping[str, pa.Table], units: dict[str, float]) -> Iterator[Scored]:
    """Those that are in all of `SCORED_TABLES`, one at a time and in the order of `features`.

    `units` are the net's `stored_scores`.
    """
    features, scores, embeddings = (by_recording(rows[table]) for table in SCORED_TABLES)
    for name, pieces in features.items():
        if name in scores and name in embeddings:
            by_name = stored_scores(scores[name])
            ticks = as_scored(by_name, units)
            yield Scored(
                name,
                pieces["end_s"][-1].as_py(),
                stored_pieces(pieces),
                by_name[LEVEL].astype(np.float16),
                Scores(ticks, stored_embeddings(embeddings[name])),
            )
