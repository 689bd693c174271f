"""C4.5 as map-reduce.

Large nodes are split on histograms summed over the partitions. The rows of each smaller node then
go to one task, which grows and prunes that subtree exactly. Sizes alone decide which is which,
so the tree does not depend on how the rows were partitioned.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.criterion import Options, best_tests, may_split
from airsift.models.c45.grow import fit_tree
from airsift.models.c45.histogram import MOST_NODES, add_histograms, cuts_of, histograms_of
from airsift.models.c45.prune import prune_by_counts
from airsift.models.c45.tree import LEAF, Indices, Tree
from airsift.models.examples import Examples, Partitions

ROWS_IN_A_TASK = 400_000

# A shuffle copies the rows, so a large job shuffles a few of its nodes at a time.
_MOST_ROUNDS = 4
_LEAST_GROUPS_IN_A_ROUND = 16


def fit_c45(
    partitions: Partitions,
    counts: NDArray[np.int64],
    options: Options,
    *,
    rows_in_a_task: int = ROWS_IN_A_TASK,
) -> Tree:
    """`counts` is the number of rows of each class."""
    tree, visited = Tree.leaves(counts[None]), 0
    while visited < len(tree):
        large = may_split(tree.counts, options) & (tree.counts.sum(axis=1) > rows_in_a_task)
        nodes = visited + np.flatnonzero(large[visited:])
        visited = len(tree)
        for start in range(0, len(nodes), MOST_NODES):
            tree = split_large(partitions, tree, nodes[start : start + MOST_NODES], options)

    small = may_split(tree.counts, options) & (tree.counts.sum(axis=1) <= rows_in_a_task)
    groups = _pack(np.flatnonzero(small), tree.counts.sum(axis=1), rows_in_a_task)
    grow_group = partial(_grow_group, class_count=len(counts), options=options)
    subtrees: dict[int, Tree] = {}
    rounds = min(_MOST_ROUNDS, len(groups) // _LEAST_GROUPS_IN_A_ROUND + 1)
    for batch in (groups[first::rounds] for first in range(rounds)):
        for grown in partitions.shuffle(
            partial(_split_rows, tree=tree, groups=batch), grow_group, len(batch)
        ):
            subtrees |= grown
    return prune_by_counts(tree.grafted(subtrees), options)


def split_large(partitions: Partitions, tree: Tree, nodes: Indices, options: Options) -> Tree:
    histograms = partitions.reduce(partial(histograms_of, tree=tree, nodes=nodes), add_histograms)
    counts = tree.counts[nodes]
    feature, cuts = best_tests(
        [cuts_of(histogram, counts, options) for histogram in histograms], counts
    )
    split = feature != LEAF
    return tree.split(nodes[split], feature[split], cuts.below[split], cuts.left_counts[split])


def _pack(nodes: Indices, cases: NDArray[np.int64], most_rows: int) -> list[list[int]]:
    """Several small nodes share a task."""
    groups: list[list[int]] = []
    room = 0
    for node in sorted(nodes.tolist(), key=lambda node: -cases[node]):
        if cases[node] > room:
            groups.append([])
            room = most_rows
        groups[-1].append(node)
        room -= cases[node]
    return groups


def _split_rows(part: Examples, tree: Tree, groups: list[list[int]]) -> list[dict[int, Examples]]:
    nodes = np.concatenate(groups)
    rows_of = dict(zip(nodes.tolist(), tree.rows_at(part.columns, nodes), strict=True))
    return [{node: part.take(rows_of[node]) for node in group} for group in groups]


def _grow_group(
    shares: list[dict[int, Examples]], class_count: int, options: Options
) -> dict[int, Tree]:
    gathered = ((node, Examples.join([share[node] for share in shares])) for node in shares[0])
    return {
        node: fit_tree(rows.columns, rows.classes, class_count, options) for node, rows in gathered
    }
