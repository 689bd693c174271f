"""`knn-bn` as map-reduce: a bounded sample for the kNNs, then summed counts for the networks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from airsift.features.names import STATISTICS_OF
from airsift.labels import Label
from airsift.models.examples import Partitions, add_up
from airsift.models.knn_bn.knn import Knns, fit_knns
from airsift.models.knn_bn.model import KnnBn, Ranked
from airsift.models.knn_bn.networks import all_patterns, criterion_c, error_counts, posteriors

FEW_ROWS = 2000
"""Under this, the paper finds the naive network the most accurate (section 4.1, d)."""


def fit_knn_bn(
    partitions: Partitions, labels: Sequence[Label], *, network: str | None, best: int
) -> KnnBn:
    """The rows hold `CELL_STATISTICS`. `best` is how many of the nine kNNs to keep."""
    knns = fit_knns(partitions, len(labels))
    counts = partitions.reduce(knns.count_patterns, add_up)
    network = network or ("naive" if counts.sum() < FEW_ROWS else "bnc")
    return combine(knns, counts, labels, network=network, best=best)


def combine(
    knns: Knns, counts: NDArray[np.int64], labels: Sequence[Label], *, network: str, best: int
) -> KnnBn:
    """Ranks the kNNs, and fits the network on the best. `counts` is by (h_1, ..., h_9, Y)."""
    errors = error_counts(counts)
    criterion = criterion_c(errors)
    order = np.argsort(-criterion.round(9), kind="stable")
    names = list(STATISTICS_OF)
    error_rates = all_patterns(errors.shape) @ errors.ravel() / errors.sum()
    ranking = tuple(
        Ranked(names[i], float(criterion[i]), int(knns.k[i]), float(error_rates[i])) for i in order
    )
    kept = order[:best]
    counts = counts.transpose(*order, -1).sum(axis=tuple(range(best, len(order))))
    edges = knns.edges.reshape(len(order), 2, -1)[kept].reshape(2 * best, -1)
    probabilities, seen = decisions(network, counts)
    return KnnBn(tuple(labels), network, ranking, edges, knns.tables[kept], probabilities, seen)


def majority_vote(shape: Sequence[int]) -> NDArray[np.float64]:
    """(patterns, classes): each class's share of the votes. `shape` is by (h_1, ..., h_n, Y)."""
    patterns = all_patterns(shape[:-1])
    # Between tied classes, the best-ranked kNN wins.
    weights = 1 + 1e-3 * 0.5 ** np.arange(len(patterns))
    votes = np.stack([0.5 + weights @ (patterns == label) for label in range(shape[-1])], axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def decisions(
    network: str, counts: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each pattern's probability of each class, and whether the network has seen its like.

    The majority vote counts as one more case. So it decides unseen patterns and ties, as the paper
    asks, and never overturns a majority of cases; and a pattern seen twice is not called certain.
    """
    posterior = posteriors(network, counts)
    cases = counts.sum(axis=-1).reshape(-1, 1)
    if network == "naive":  # whose tables draw on all cases, whatever their pattern
        cases = counts.sum() * (np.ptp(posterior, axis=1, keepdims=True) > 0)
    probabilities = (cases * posterior + majority_vote(counts.shape)) / (cases + 1)
    return probabilities.astype(np.float32), cases[:, 0] > 0
