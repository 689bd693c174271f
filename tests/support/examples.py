"""Made-up training rows, and partitions of them."""

import numpy as np

from airsift.engine.partitions import DaskPartitions
from airsift.models.examples import FOLDS, Examples


def blobs(rows, *, features=6, classes=3, seed=0, draw=0):
    """Overlapping clusters, three to a class. One `seed` is one problem, and `draw` its rows."""
    centres = np.random.default_rng(seed).normal(size=(features, 3 * classes))
    rng = np.random.default_rng([seed, draw, 1])
    cluster = rng.integers(3 * classes, size=rows)
    columns = centres[:, cluster] + 0.7 * rng.normal(size=(features, rows))
    columns[-1] = columns[-1].round(1)  # so that there are ties
    folds = rng.integers(FOLDS, size=rows, dtype=np.int8)
    return Examples(
        columns.astype(np.float32, order="C"), (cluster % classes).astype(np.int8), folds
    )


def partitioned(examples, parts=1, *, seed=0):
    """In shuffled order and uneven parts, some of which may be empty."""
    rng = np.random.default_rng(seed)
    cuts = np.sort(rng.integers(len(examples), size=parts - 1))
    return DaskPartitions(
        [examples.take(r) for r in np.split(rng.permutation(len(examples)), cuts)]
    )
