"""How C4.5 (release 8) chooses a test, for many nodes at once.

The same code serves rows held in memory and counts summed over partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.models.c45.tree import LEAF, Indices

_LEAST_GAP = 1e-5
"""As in C4.5 and J48, no threshold parts values that are closer."""
_TIE = 1e-6
_AVERAGE_GAIN_SLACK = 1e-3
_MOST_CASES_ASKED = 25


@dataclass(frozen=True)
class Options:
    min_cases: int = 2
    """C4.5's -m and J48's -M: the fewest cases on each branch."""
    confidence: float = 0.25
    """C4.5's -c and J48's -C: lower values prune more."""


class Cuts(NamedTuple):
    """One feature's best threshold at each node."""

    gain: NDArray[np.float64]
    """Bits per case, less the cost of choosing the threshold. Zero where no cut is worth it."""
    below: NDArray[np.float32]
    above: NDArray[np.float32]
    """The values on each side of the cut."""
    left_counts: NDArray[np.int64]


def may_split(counts: NDArray[np.int64], options: Options) -> NDArray[np.bool_]:
    cases = counts.sum(axis=1)
    return (cases >= 2 * options.min_cases) & (counts.max(axis=1) < cases)


def best_cuts(
    values: NDArray[np.float32],
    classes: NDArray[np.integer],
    ends: Indices,
    counts: NDArray[np.int64],
    options: Options,
    weights: NDArray[np.int64] | None = None,
) -> Cuts:
    """Entries come node by node, each node's sorted by value and stopping at its `ends`.

    An entry stands for one case, or for `weights` cases. `counts` is (nodes, classes).
    """
    nodes, class_count = counts.shape
    cases, before = counts.sum(axis=1), np.cumsum(counts, axis=0) - counts
    least = np.maximum(np.minimum(0.1 * cases / class_count, _MOST_CASES_ASKED), options.min_cases)
    least = np.ceil(least - _TIE).astype(int)
    allowed = _allowed_cuts(values, ends, cases, least, weights)
    starts = np.append(0, ends[:-1])
    choices = np.add.reduceat(allowed.view(np.uint8), starts, dtype=np.int32)

    # Entropy is concave along a run of one class, so only the ends of a run can be best.
    inside_run = np.zeros_like(allowed)
    inside_run[1:-1] = allowed[:-2] & allowed[2:] & (classes[1:-1] == classes[2:])
    cuts = np.flatnonzero(allowed & ~inside_run)
    per_node = np.diff(np.searchsorted(cuts, ends), prepend=0)
    below, above = np.zeros((2, nodes), np.float32)
    found = Cuts(np.zeros(nodes), below, above, np.zeros_like(counts))
    if not len(cuts):
        return found

    left = np.empty((class_count, len(cuts)))
    for label in range(class_count):
        own = classes == label
        running = own.cumsum(dtype=np.int32) if weights is None else (own * weights).cumsum()
        left[label] = running[cuts] - np.repeat(before[:, label], per_node)
    bits = information(left) + information(np.repeat(counts.T, per_node, axis=1) - left)

    some = np.flatnonzero(per_node)
    firsts = (np.cumsum(per_node) - per_node)[some]
    fewest = np.minimum.reduceat(bits, firsts)
    tied = np.flatnonzero(bits <= np.repeat(fewest + _TIE * cases[some], per_node[some]))
    best = tied[np.searchsorted(tied, firsts)]
    gain = information_gain(counts[some].T, bits[best], choices[some])
    found.gain[some] = np.where(gain >= _TIE, gain, 0)
    found.below[some], found.above[some] = values[cuts[best]], values[cuts[best] + 1]
    found.left_counts[some] = left[:, best].T
    return found


def _allowed_cuts(
    values: NDArray[np.float32],
    ends: Indices,
    cases: NDArray[np.int64],
    least: NDArray[np.int64],
    weights: NDArray[np.int64] | None,
) -> NDArray[np.bool_]:
    """Whether a cut after each entry parts two values and leaves `least` cases on each side."""
    last_case = np.cumsum(cases)
    limits = np.stack([last_case - cases + least - 1, last_case - least], axis=1)
    limits[:, 1] = np.maximum(limits[:, 1], limits[:, 0])
    limits = np.minimum(limits, last_case[:, None]).ravel()
    if weights is not None:
        limits = np.searchsorted(np.cumsum(weights), limits, side="right")
    lengths = np.diff(limits, prepend=0, append=ends[-1])
    allowed = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    allowed[:-1] &= np.diff(values) > _LEAST_GAP
    return allowed


def information(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """The entropy of each column of counts, in bits, times its number of cases."""
    return _n_log_n(counts.sum(axis=0)) - _n_log_n(counts).sum(axis=0)


def information_gain(
    counts: NDArray[np.int64], bits_after: NDArray[np.float64], choices: NDArray[np.int32]
) -> NDArray[np.float64]:
    """Bits per case that a test saves, less the cost of naming its threshold among `choices`."""
    return (information(counts) - bits_after - np.log2(choices)) / counts.sum(axis=0)


def gain_ratio(
    gain: NDArray[np.float64], left_cases: NDArray[np.int64], cases: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The gain over the entropy of the split itself. Zero where there is no gain."""
    split_information = information(np.stack([left_cases, cases - left_cases])) / cases
    return np.divide(gain, split_information, out=np.zeros_like(gain), where=gain > 0)


def _n_log_n(counts: NDArray[np.number]) -> NDArray[np.float64]:
    return counts * np.log2(np.maximum(counts, 1))


def best_tests(by_feature: Sequence[Cuts], counts: NDArray[np.int64]) -> tuple[Indices, Cuts]:
    """Each node's feature of highest gain ratio among those of at least average gain, or `LEAF`."""
    cuts = Cuts(*map(np.stack, zip(*by_feature, strict=True)))
    average = cuts.gain.sum(axis=0) / np.maximum((cuts.gain > 0).sum(axis=0), 1)
    ratio = gain_ratio(cuts.gain, cuts.left_counts.sum(axis=2), counts.sum(axis=1))
    ratio *= cuts.gain >= average - _AVERAGE_GAIN_SLACK
    feature = np.argmax(ratio >= ratio.max(axis=0) - _TIE, axis=0)
    chosen = feature, np.arange(len(counts))
    best = Cuts._make(array[chosen] for array in cuts)
    return np.where(ratio[chosen] > _TIE, feature, LEAF), best
