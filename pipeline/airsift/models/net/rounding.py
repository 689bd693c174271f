"""A net's scores and embeddings, rounded as the tables keep them.

`label` decides from the rounded values too, so `relabel` comes to exactly the same rows.
"""

import numpy as np

from airsift.features.frames import Floats
from airsift.grid import TICKS_PER_S
from airsift.models.base import Scores

SCORE_STEP = 1 / 8
LARGEST_SCORE = 10.0
"""The decoder tells no larger log-odds apart, and their wandering would only take room."""
EMBEDDING_GAIN = 4
"""An embedding is this times the root of `EMBEDDING_LAYER`'s mean over a second."""


def rounded(ticks: Floats, hidden: Floats) -> Scores:
    """Both are whole seconds of ticks."""
    steps = np.round(ticks.clip(-LARGEST_SCORE, LARGEST_SCORE) / SCORE_STEP)
    means = hidden.reshape(-1, TICKS_PER_S, hidden.shape[1]).mean(axis=1)
    embeddings = np.round(EMBEDDING_GAIN * np.sqrt(means)).clip(0, 255)
    return Scores((steps * SCORE_STEP).astype(np.float16), embeddings.astype(np.uint8))
