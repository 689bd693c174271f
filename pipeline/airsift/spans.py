"""Labelled stretches of one recording, as arrays, and how two such labellings compare."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from airsift.labels import Label

UNLABELLED = -1

_ROUNDING_S = 0.05


class Spans(NamedTuple):
    """In order of time and never overlapping. There may be gaps, and the last end may be inf."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    labels: NDArray[np.int8]

    @classmethod
    def of(cls, starts: ArrayLike, ends: ArrayLike, labels: ArrayLike) -> Self:
        return cls(np.asarray(starts, float), np.asarray(ends, float), np.asarray(labels, np.int8))

    def label_at(self, times: NDArray[np.floating]) -> NDArray[np.int8]:
        """`UNLABELLED` where no span covers the time."""
        span = np.searchsorted(self.ends, times, side="right")
        started = np.append(self.starts, np.inf)[span] <= times
        return np.where(started, np.append(self.labels, np.int8(0))[span], np.int8(UNLABELLED))

    def seconds_before(self, times: NDArray[np.floating]) -> NDArray[np.float64]:
        """How much of the time up to each of `times` the spans cover."""
        starts, ends, _ = self.until(float(times.max(initial=0)))
        elapsed = np.append(0, np.cumsum(ends - starts))
        span = np.searchsorted(ends, times)
        return elapsed[span] + np.maximum(times - np.append(starts, np.inf)[span], 0)

    def until(self, end_s: float) -> Self:
        kept = self.starts < end_s
        return self.of(self.starts[kept], np.minimum(self.ends[kept], end_s), self.labels[kept])

    def joined(self) -> Self:
        """Without the unlabelled spans, and with touching spans of one label made one."""
        starts, ends, labels = (column[self.labels != UNLABELLED] for column in self)
        opens = np.ones(len(labels), bool)
        opens[1:] = (labels[1:] != labels[:-1]) | (starts[1:] > ends[:-1])
        return self.of(starts[opens], ends[np.roll(opens, -1)], labels[opens])


def union(starts: ArrayLike, ends: ArrayLike) -> Spans:
    """The time that any of these covers, in any order, all with the label 1."""
    order = np.argsort(starts)
    reached = np.maximum.accumulate(np.asarray(ends)[order])
    return Spans.of(np.asarray(starts)[order], reached, np.ones(len(order))).joined()


def confusion(reference: Spans, estimate: Spans, *, collar_s: float = 0.0) -> NDArray[np.float64]:
    """Seconds by [reference label, estimated label], exact and on no grid.

    Time that `reference` does not cover is not scored, nor is `collar_s` on each side of its
    edges within the recording. Time that `estimate` does not cover is `missing`.
    """
    marks = np.union1d(reference.starts, reference.ends)
    marks = marks[(marks > 0) & (marks < estimate.ends.max(initial=0) - _ROUNDING_S)]
    edges = np.unique(
        np.concatenate([*reference[:2], *estimate[:2], marks - collar_s, marks + collar_s])
    )
    middles = (edges[:-1] + edges[1:]) / 2
    truth, guess = reference.label_at(middles), estimate.label_at(middles)
    guess[guess == UNLABELLED] = Label.MISSING
    collared = marks.searchsorted(middles - collar_s) < marks.searchsorted(middles + collar_s)
    scored = (truth != UNLABELLED) & ~collared
    seconds = np.zeros((len(Label), len(Label)))
    np.add.at(seconds, (truth[scored], guess[scored]), np.diff(edges)[scored])
    return seconds


def error_rate(matrix: NDArray[np.float64]) -> float:
    """Wrong time over annotated time, from a `confusion`. Zero where nothing is annotated."""
    wrong = matrix[~np.eye(len(matrix), dtype=bool)].sum()
    return float(wrong / matrix.sum()) if wrong else 0.0
