"""The nine kNNs. Each has two dimensions, so its answers are worked out once, on a grid."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from airsift.models.examples import FOLDS, Examples, Partitions, add_up
from airsift.models.knn_bn.model import patterns_of, squares_of

REFERENCES_PER_CLASS = 4000
GRID_STEPS = 64
K_CHOICES = (1, 3, 5, 9, 15, 25, 45, 75)


@dataclass(frozen=True)
class Knns:
    edges: NDArray[np.float32]
    """(2 features, `GRID_STEPS` - 1): quantiles of each statistic."""
    k: NDArray[np.int64]
    tables: NDArray[np.int8]
    """(features, squares)."""
    tables_without: NDArray[np.int8]
    """(`FOLDS`, features, squares): as `tables`, with no neighbours from that fold."""
    class_count: int

    def count_patterns(self, examples: Examples) -> NDArray[np.int64]:
        """S from the training rows: each is voted on by the other folds."""
        votes = _votes_across_folds(self.tables_without, self.edges, examples)
        return count_patterns(votes, examples.classes, self.class_count)


def count_patterns(
    votes: NDArray[np.int8], classes: NDArray[np.int8], class_count: int
) -> NDArray[np.int64]:
    """Equation 1, the set S, as the number of cases of each (h_1, ..., h_n, Y)."""
    shape = (class_count,) * (len(votes) + 1)
    cases = patterns_of(np.vstack([votes, classes]), class_count)
    return np.bincount(cases, minlength=np.prod(shape)).reshape(shape)


def fit_knns(partitions: Partitions, class_count: int) -> Knns:
    references = partitions.reduce(subsample, lambda parts: subsample(Examples.join(parts)))
    ordered = np.sort(references.columns)
    edges = ordered[:, np.arange(1, GRID_STEPS) * len(references) // GRID_STEPS]
    tabulate = partial(_tabulate, ordered=ordered, edges=edges, class_count=class_count)
    with_all = tabulate(references)
    others = [references.take(references.folds != fold) for fold in range(FOLDS)]
    without = np.stack([tabulate(rows) if len(rows) else with_all for rows in others], axis=1)
    errors = partitions.reduce(partial(_errors_by_k, tables=without, edges=edges), add_up)
    best = len(K_CHOICES) - 1 - errors[::-1].argmin(axis=0)  # of equals, the smoothest
    features = np.arange(len(best))
    chosen_without = without[best, :, features].swapaxes(0, 1)
    k = np.array(K_CHOICES)[best]
    return Knns(edges, k, with_all[best, features], chosen_without, class_count)


def subsample(examples: Examples) -> Examples:
    """At most `REFERENCES_PER_CLASS` rows of each class: those whose content hashes lowest.

    That is a fair sample, and the same one however the rows are ordered or partitioned.
    """
    hashes = examples.folds.astype(np.uint64)
    for column in examples.columns:
        hashes = (hashes ^ column.view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    order = np.lexsort((hashes, examples.classes))
    classes = examples.classes[order]
    place_in_class = np.arange(len(order)) - np.searchsorted(classes, classes)
    kept = order[place_in_class < REFERENCES_PER_CLASS]
    # Classes are mixed again, or a search among equally near points would favour one of them.
    return examples.take(kept[np.argsort(hashes[kept], kind="stable")])


def standardised(values: NDArray[np.floating], ordered: NDArray[np.float32]) -> NDArray[np.float64]:
    """The rank among the references, from 0 to 1.

    Third and fourth moments have such long tails that z-scores put nearly all rows in one spot.
    """
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return ranks / (2 * len(ordered))


def _tabulate(
    references: Examples, ordered: NDArray[np.float32], edges: NDArray[np.float32], class_count: int
) -> NDArray[np.int8]:
    """(`K_CHOICES`, features, squares): the vote at the centre of each square."""
    points = np.array(list(map(standardised, references.columns, ordered, strict=True)))
    centres = np.array(list(map(_centres, edges, ordered, strict=True)))
    last_neighbours = np.minimum(K_CHOICES, len(references)) - 1
    ranks = np.arange(1, last_neighbours[-1] + 2)
    tables = []
    for pair in np.arange(len(points)).reshape(-1, 2):
        grid = np.stack(np.meshgrid(*centres[pair], indexing="ij"), axis=-1).reshape(-1, 2)
        # Ranks tie often, and scikit-learn's search orders ties otherwise, which changes models.
        neighbours = references.classes[KDTree(points[pair].T).query(grid, ranks)[1]]
        hits = [neighbours == label for label in range(class_count)]
        # Half a vote for the nearest neighbour settles most ties.
        votes = [2 * h.cumsum(axis=1, dtype=np.int16)[:, last_neighbours] + h[:, :1] for h in hits]
        tables.append(np.argmax(votes, axis=0).T)
    return np.stack(tables, axis=1).astype(np.int8)


def _centres(edges: NDArray[np.float32], ordered: NDArray[np.float32]) -> NDArray[np.float64]:
    """Of each step: the standardised median of the references in it."""
    bounds = np.concatenate([[0], ordered.searchsorted(edges, "right"), [len(ordered)]])
    middles = np.minimum((bounds[:-1] + bounds[1:]) // 2, len(ordered) - 1)
    return standardised(ordered[middles], ordered)


def _votes_across_folds(
    tables: NDArray[np.int8], edges: NDArray[np.float32], examples: Examples
) -> NDArray[np.int8]:
    """`tables` is (..., `FOLDS`, features, squares), and the result (..., features, rows)."""
    features = np.arange(tables.shape[-2])[:, None]
    return tables[..., examples.folds, features, squares_of(edges, examples.columns)]


def _errors_by_k(
    examples: Examples, tables: NDArray[np.int8], edges: NDArray[np.float32]
) -> NDArray[np.int64]:
    return (_votes_across_folds(tables, edges, examples) != examples.classes).sum(axis=-1)
