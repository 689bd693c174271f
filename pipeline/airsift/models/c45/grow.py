"""C4.5 on rows that fit in memory, a whole level of the tree at a time."""

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.criterion import Cuts, Options, best_cuts, best_tests, may_split
from airsift.models.c45.prune import collapse, prune
from airsift.models.c45.tree import LEAF, Columns, Indices, Tree


def fit_tree(
    columns: Columns, classes: NDArray[np.integer], class_count: int, options: Options
) -> Tree:
    """The pruned tree. It does not depend on the order of the rows."""
    columns = np.ascontiguousarray(columns)
    return prune(collapse(grow(columns, classes, class_count, options)), columns, classes, options)


def grow(
    columns: Columns, classes: NDArray[np.integer], class_count: int, options: Options
) -> Tree:
    """Each feature is sorted once. Splits then keep every node's rows together and in order."""
    tree = Tree.leaves(np.bincount(classes, minlength=class_count)[None])
    orders = [np.argsort(column) for column in columns]
    ordered = [column[order] for column, order in zip(columns, orders, strict=True)]
    nodes = np.flatnonzero(may_split(tree.counts, options))
    side_of_row = np.empty(len(classes), np.int8)
    while len(nodes):
        counts = tree.counts[nodes]
        cases = counts.sum(axis=1)
        by_feature = [
            best_cuts(column.take(order), classes.take(order), np.cumsum(cases), counts, options)
            for column, order in zip(columns, orders, strict=True)
        ]
        feature, cuts = best_tests(by_feature, counts)
        split = feature != LEAF
        threshold = _thresholds(feature, cuts, ordered)
        tree = tree.split(nodes[split], feature[split], threshold[split], cuts.left_counts[split])

        still_open = may_split(tree.counts, options)
        moving = np.repeat(split, cases)
        rows, parents = orders[0][moving], np.repeat(nodes[split], cases[split])
        children = tree.step(columns, rows, parents)
        side_of_row[orders[0]] = -1
        side_of_row[rows] = np.where(still_open[children], children - tree.left[parents], -1)
        orders = [_left_then_right(order, side_of_row.take(order)) for order in orders]
        nodes = np.add.outer([0, 1], tree.left[nodes[split]]).ravel()
        nodes = nodes[still_open[nodes]]
    return tree


def _left_then_right(rows: Indices, sides: NDArray[np.int8]) -> Indices:
    return np.concatenate([rows.compress(sides == 0), rows.compress(sides == 1)])


def _thresholds(
    feature: Indices, cuts: Cuts, ordered: list[NDArray[np.float32]]
) -> NDArray[np.float32]:
    """As C4.5 has it: the largest value in the data that does not pass the middle of the cut."""
    middle = (cuts.below + (cuts.above - cuts.below) / 2).astype(np.float32)
    middle = np.where(middle < cuts.above, middle, cuts.below)
    for index, values in enumerate(ordered):
        own = feature == index
        middle[own] = values[np.searchsorted(values, middle[own], side="right") - 1]
    return middle
