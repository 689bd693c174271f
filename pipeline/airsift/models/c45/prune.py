"""C4.5's error-based pruning: a subtree gives way to a leaf, or to its own larger branch."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.criterion import Options
from airsift.models.c45.tree import LEAF, Columns, Indices, Tree

_SLACK = 0.1 + 1e-6
"""The simpler tree wins unless it is worse by more than this many cases."""


def training_errors(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return (counts.sum(axis=1) - counts.max(axis=1)).astype(float)


def predicted_errors(counts: NDArray[np.int64], confidence: float) -> NDArray[np.float64]:
    """Each leaf's cases times the upper confidence limit of its error rate."""
    cases, errors = np.maximum(counts.sum(axis=1), 1), training_errors(counts)
    z, rate = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / cases
    spread = np.sqrt(rate * (1 - rate) / cases + z**2 / (4 * cases**2))
    limit = (rate + z**2 / (2 * cases) + z * spread) / (1 + z**2 / cases)
    return cases * np.where(errors == 0, 1 - confidence ** (1 / cases), limit)


def collapse(tree: Tree) -> Tree:
    """Without the subtrees that mend no training error."""
    return _replace_by_leaves(tree, training_errors)


def prune_by_counts(tree: Tree, options: Options) -> Tree:
    """The half of pruning that needs no rows."""
    return _replace_by_leaves(tree, lambda counts: predicted_errors(counts, options.confidence))


def _replace_by_leaves(
    tree: Tree, errors_of: Callable[[NDArray[np.int64]], NDArray[np.float64]]
) -> Tree:
    tree = tree.tidied()
    errors = errors_of(tree.counts)
    for level in reversed(list(tree.levels())):
        nodes = level[tree.feature[level] != LEAF]
        below = errors[tree.left[nodes]] + errors[tree.left[nodes] + 1]
        simpler = errors[nodes] <= below + _SLACK
        tree.feature[nodes[simpler]] = LEAF
        errors[nodes[~simpler]] = below[~simpler]
    return tree.tidied()


def prune(tree: Tree, columns: Columns, classes: NDArray[np.integer], options: Options) -> Tree:
    pruner = _Pruner(tree.tidied(), columns, classes, options.confidence)
    rows = np.arange(len(classes))
    pruner.prune(rows, np.zeros_like(rows))
    return pruner.tree.tidied()


class _Pruner:
    """Works bottom up on all nodes of one depth at once, since their subtrees never meet."""

    def __init__(
        self, tree: Tree, columns: Columns, classes: NDArray[np.integer], confidence: float
    ) -> None:
        self.tree, self.columns, self.classes, self.confidence = tree, columns, classes, confidence
        self.errors = np.zeros(len(tree))

    def prune(self, rows: Indices, at: Indices) -> None:
        """Counts anew, then prunes, the subtrees at whose roots the `rows` stand."""
        tree, levels = self.tree, []
        while len(rows):
            nodes, counts = self._count(rows, at)
            tree.counts[nodes] = counts
            self.errors[nodes] = predicted_errors(counts, self.confidence)
            inner = tree.feature[at] != LEAF
            rows, at = rows[inner], at[inner]
            children = tree.step(self.columns, rows, at)
            right = children != tree.left[at]
            # Narrow copies: a deep tree keeps every row once per level.
            narrow_rows, narrow_at = np.array([rows, at], np.int32)
            levels.append((nodes[tree.feature[nodes] != LEAF], narrow_rows, narrow_at, right))
            at = children
        while levels:
            self._prune_level(*levels.pop())

    def _prune_level(
        self, nodes: Indices, rows: Indices, at: Indices, went_right: NDArray[np.bool_]
    ) -> None:
        tree, left = self.tree, self.tree.left[nodes]
        right_is_larger = tree.counts[left + 1].sum(axis=1) >= tree.counts[left].sum(axis=1)
        larger = left + right_is_larger
        slot_of_node = np.empty(len(tree), np.intp)
        slot_of_node[nodes] = np.arange(len(nodes))
        slot = slot_of_node[at]

        # Raising the larger branch sends the other branch's rows down it too.
        moved = np.flatnonzero(went_right != right_is_larger[slot])
        reached = tree.descend(self.columns, rows[moved], larger[slot[moved]])
        leaves, added = self._count(rows[moved], reached)
        slot_of_node[reached] = slot[moved]
        rise = predicted_errors(tree.counts[leaves] + added, self.confidence) - self.errors[leaves]
        as_branch = self.errors[larger] + np.bincount(slot_of_node[leaves], rise, len(nodes))
        as_tree = self.errors[left] + self.errors[left + 1]

        to_leaf = self.errors[nodes] <= np.minimum(as_tree, as_branch) + _SLACK
        to_branch = ~to_leaf & (as_branch <= as_tree + _SLACK)
        tree.feature[nodes[to_leaf]] = LEAF
        self.errors[nodes[~to_leaf]] = as_tree[~to_leaf]
        if to_branch.any():
            tree.copy_test(larger[to_branch], to=nodes[to_branch])
            again = to_branch[slot]
            self.prune(rows[again], at[again])

    def _count(self, rows: Indices, at: Indices) -> tuple[Indices, NDArray[np.int64]]:
        """The nodes that occur in `at`, and their class counts."""
        class_count = self.tree.counts.shape[1]
        keys = at * class_count + self.classes[rows]
        counts = np.bincount(keys, minlength=self.tree.counts.size).reshape(-1, class_count)
        nodes = np.unique(np.flatnonzero(counts) // class_count)
        return nodes, counts[nodes]
