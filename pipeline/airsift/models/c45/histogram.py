"""C4.5's split statistics for nodes too large for one task: counts that add up over partitions.

Values are rounded up to eight significant bits, which needs no knowledge of the data and bounds
the size of a histogram however many rows there are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.criterion import Cuts, Options, best_cuts
from airsift.models.c45.tree import Indices, Tree
from airsift.models.examples import Examples

MOST_NODES = 64
"""Counted in one pass."""

_DROPPED_BITS = 16
_VALUE_BITS = 32 - _DROPPED_BITS
_CLASS_BITS = 2
_SIGN = np.uint32(1 << 31)


class Histogram(NamedTuple):
    """One feature's cases by (node, rounded value, class), packed into keys in that order."""

    keys: NDArray[np.uint32]
    cases: NDArray[np.int64]


def histograms_of(part: Examples, tree: Tree, nodes: Indices) -> list[Histogram]:
    """A histogram per feature, of the rows at `nodes`."""
    rows_of = tree.rows_at(part.columns, nodes)
    rows = np.concatenate(rows_of)
    slots = np.repeat(np.arange(len(nodes), dtype=np.uint32), [len(own) for own in rows_of])
    rest = slots << (_VALUE_BITS + _CLASS_BITS) | part.classes.take(rows).view(np.uint8)
    return [
        Histogram(*np.unique(_code(column.take(rows)) << _CLASS_BITS | rest, return_counts=True))
        for column in part.columns
    ]


def add_histograms(parts: list[list[Histogram]]) -> list[Histogram]:
    sums = []
    for histograms in zip(*parts, strict=True):
        keys, cases = map(np.concatenate, zip(*histograms, strict=True))
        order = np.argsort(keys, kind="stable")  # merges the sorted runs
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
        sums.append(Histogram(keys[firsts], np.add.reduceat(cases[order], firsts)))
    return sums


def cuts_of(histogram: Histogram, counts: NDArray[np.int64], options: Options) -> Cuts:
    """A cut's `below` is a threshold that parts the true values just as it does the rounded."""
    rest, classes = np.divmod(histogram.keys, 1 << _CLASS_BITS)
    slots, codes = np.divmod(rest, 1 << _VALUE_BITS)
    ends = np.searchsorted(slots, np.arange(len(counts)), side="right")
    return best_cuts(_value(codes), classes, ends, counts, options, histogram.cases)


def _code(values: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Integers in the order of the values."""
    bits = (values + np.float32(0)).view(np.uint32)  # the sum turns -0 into 0
    ordered = bits ^ ((bits.view(np.int32) >> 31).view(np.uint32) | _SIGN)
    return (ordered + ((1 << _DROPPED_BITS) - 1)) >> _DROPPED_BITS


def _value(codes: NDArray[np.uint32]) -> NDArray[np.float32]:
    """The largest value that has each code."""
    ordered = codes << _DROPPED_BITS
    return np.where(ordered >= _SIGN, ordered ^ _SIGN, ~ordered).view(np.float32)
