"""A binary decision tree as flat arrays, so that all rows descend it together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Columns = NDArray[np.float32]
"""(features, rows)."""
Indices = NDArray[np.intp]

LEAF = -1

_MOST_CASES = 1 << 60  # so that a node's classes add up without overflow


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root, and children come after their parent."""

    feature: Indices
    """The feature that each node tests, or `LEAF`."""
    threshold: NDArray[np.float32]
    left: Indices
    """The child for values up to the threshold. The other child is the next node."""
    counts: NDArray[np.int64]
    """(nodes, classes): the training cases at each node."""

    @classmethod
    def leaves(cls, counts: NDArray[np.int64]) -> Self:
        nodes = len(counts)
        return cls(np.full(nodes, LEAF), np.zeros(nodes, np.float32), np.zeros(nodes, int), counts)

    @classmethod
    def join(cls, parts: Sequence[Tree]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.feature)

    def split(
        self,
        nodes: Indices,
        feature: Indices,
        threshold: NDArray[np.floating],
        left_counts: NDArray[np.int64],
    ) -> Tree:
        """With a test at each of the leaves `nodes`, whose children are added in order."""
        children = np.stack([left_counts, self.counts[nodes] - left_counts], axis=1)
        tree = self.join([self, self.leaves(children.reshape(-1, self.counts.shape[1]))])
        tree.feature[nodes], tree.threshold[nodes] = feature, threshold
        tree.left[nodes] = len(self) + 2 * np.arange(len(nodes))
        return tree

    def grafted(self, subtrees: Mapping[int, Tree]) -> Tree:
        """With the given leaves replaced by whole trees."""
        tree, offset = self.join([self, *subtrees.values()]), len(self)
        for leaf, subtree in subtrees.items():
            tree.left[offset : offset + len(subtree)] += offset
            tree.copy_test(offset, to=leaf)
            offset += len(subtree)
        return tree.tidied()

    def copy_test(self, nodes: Indices | int, *, to: Indices | int) -> None:
        for array in (self.feature, self.threshold, self.left):
            array[to] = array[nodes]

    def levels(self) -> Iterator[Indices]:
        """The nodes that can be reached, depth by depth."""
        nodes: Indices = np.zeros(1, np.intp)
        while len(nodes):
            yield nodes
            nodes = (self.left[nodes[self.feature[nodes] != LEAF], None] + np.arange(2)).ravel()

    def tidied(self) -> Tree:
        """Without the nodes that pruning cut off. Equal trees get equal arrays."""
        kept = np.concatenate(list(self.levels()))
        inner = self.feature[kept] != LEAF
        left = (2 * np.cumsum(inner) - 1) * inner
        return Tree(self.feature[kept], self.threshold[kept] * inner, left, self.counts[kept])

    def step(self, columns: Columns, rows: Indices, nodes: Indices) -> Indices:
        """The child that each row goes to from its inner node."""
        values = columns.reshape(-1)[self.feature[nodes] * columns.shape[1] + rows]
        return self.left[nodes] + (values > self.threshold[nodes])

    def descend(self, columns: Columns, rows: Indices, nodes: Indices) -> Indices:
        """The leaf that each row reaches from its node."""
        leaves = nodes.copy()
        moving = np.flatnonzero(self.feature[nodes] != LEAF)
        while len(moving):
            leaves[moving] = nodes = self.step(columns, rows[moving], leaves[moving])
            moving = moving[self.feature[nodes] != LEAF]
        return leaves

    def leaves_of(self, columns: Columns) -> Indices:
        rows = np.arange(columns.shape[1])
        return self.descend(np.ascontiguousarray(columns), rows, np.zeros_like(rows))

    def rows_at(self, columns: Columns, nodes: Indices) -> list[Indices]:
        """The rows at the leaves `nodes`, found node by node: for a small tree on many rows."""
        on_the_way = np.zeros(len(self), bool)
        on_the_way[nodes] = True
        inner = np.flatnonzero(self.feature != LEAF)
        for node in inner[::-1].tolist():
            on_the_way[node] |= on_the_way[self.left[node] : self.left[node] + 2].any()
        rows_of = {0: np.arange(columns.shape[1])}
        for node in inner[on_the_way[inner]].tolist():
            rows = rows_of.pop(node)
            right = columns[self.feature[node]].take(rows) > self.threshold[node]
            for child, goes in enumerate((~right, right), start=self.left[node]):
                if on_the_way[child]:
                    rows_of[child] = rows.compress(goes)
        return [rows_of[node] for node in nodes]

    def check(self, *, features: int, classes: int) -> None:
        """Raises ValueError unless every descent ends at a leaf."""
        inner = np.flatnonzero(self.feature != LEAF)
        if not (
            len(self) > 0
            and self.feature.shape == self.threshold.shape == self.left.shape == (len(self),)
            and self.counts.shape == (len(self), classes)
            and ((self.counts >= 0) & (self.counts < _MOST_CASES)).all()
            and ((self.feature >= LEAF) & (self.feature < features)).all()
            and np.array_equal(self.left[inner], 2 * np.arange(len(inner)) + 1)
            and len(self) == 2 * len(inner) + 1
            and (self.left[inner] > inner).all()
        ):
            raise ValueError("its nodes do not form a tree")
