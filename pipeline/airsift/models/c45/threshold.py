"""Castan et al., Table 1: the best that one threshold on one feature can do."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.histogram import Histogram, add_histograms, histograms_of, unpacked
from airsift.models.c45.tree import Tree
from airsift.models.examples import Partitions


def fit_thresholds(partitions: Partitions, counts: NDArray[np.int64]) -> Sequence[Tree]:
    """For each feature, the tree of one test that makes the fewest training errors."""
    root, node = Tree.leaves(counts[None]), np.zeros(1, np.intp)
    histograms = partitions.reduce(partial(histograms_of, tree=root, nodes=node), add_histograms)
    return [
        root.split(node, node + feature, *_fewest_errors(histogram, counts))
        for feature, histogram in enumerate(histograms)
    ]


def _fewest_errors(
    histogram: Histogram, counts: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    _, values, classes = unpacked(histogram)
    left = np.cumsum(np.eye(len(counts), dtype=int)[classes] * histogram.cases[:, None], axis=0)
    right_cases = left.max(axis=1) + (counts - left).max(axis=1)
    best = np.argmax(right_cases * np.append(np.diff(values) > 0, True), keepdims=True)
    return values[best], left[best]
