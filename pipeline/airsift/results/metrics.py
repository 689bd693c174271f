"""Scores of labelled time against annotated time. Reference first, estimate second."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.labels import Label
from airsift.spans import Spans

LONGEST_GAP_S = 0.05
"""Annotated spans this close are neighbours, since hand-set edges seldom meet exactly."""

_ROUNDING_S = 1e-9


class Scores(NamedTuple):
    """None where there is nothing to divide by."""

    precision: float | None
    recall: float | None
    f: float | None


def precision_recall_f(hits: float, estimated: float, annotated: float) -> Scores:
    fractions = ((hits, estimated), (hits, annotated), (2 * hits, estimated + annotated))
    return Scores(*(float(part / whole) if whole else None for part, whole in fractions))


def label_scores(matrix: NDArray[np.float64], labels: Iterable[Label]) -> Scores:
    """With `labels` taken as one, as "any speech" takes `speech` and `both`."""
    rows = list(labels)
    return precision_recall_f(
        matrix[rows][:, rows].sum(), matrix[:, rows].sum(), matrix[rows].sum()
    )


def tag_seconds(reference: Spans, estimate: Spans, scored: Spans) -> NDArray[np.float64]:
    """(hits, estimated, annotated) seconds of one tag. `scored` covers `reference`."""

    def within(spans: Spans) -> float:
        return (spans.seconds_before(estimate.ends) - spans.seconds_before(estimate.starts)).sum()

    return np.array([within(reference), within(scored), (reference.ends - reference.starts).sum()])


def boundaries(spans: Spans) -> NDArray[np.float64]:
    """The times at which one label gives way to another. The edge of a gap is not one."""
    ends, starts = spans.ends[:-1], spans.starts[1:]
    changes = (spans.labels[:-1] != spans.labels[1:]) & (starts - ends <= LONGEST_GAP_S)
    return ((ends + starts) / 2)[changes]


def boundary_counts(
    reference: Spans, estimate: Spans, *, window_s: float = 0.5
) -> NDArray[np.int64]:
    """(hits, estimated, annotated), each boundary matched at most once.

    An estimated boundary near the edge of annotated time may answer a change that nobody wrote
    down, so it counts only if it is a hit.
    """
    annotated, estimated = boundaries(reference), boundaries(estimate)
    hit = np.zeros(len(estimated), bool)
    # On a line, giving each reference the earliest free estimate is a maximum matching.
    free = 0
    firsts = np.searchsorted(estimated, annotated - window_s - _ROUNDING_S)
    for time, first in zip(annotated, firsts, strict=True):
        free = max(free, first)
        if free < len(estimated) and estimated[free] <= time + window_s + _ROUNDING_S:
            hit[free] = True
            free += 1
    opens = reference.starts - np.append(-np.inf, reference.ends[:-1]) > LONGEST_GAP_S
    starts, ends = reference.starts[opens], reference.ends[np.roll(opens, -1)]
    starts = np.where(starts > 0, starts + window_s, 0)
    ends = np.where(ends < estimate.ends.max(initial=0) - LONGEST_GAP_S, ends - window_s, ends)
    inside = np.append(starts, np.inf)[np.searchsorted(ends, estimated)] <= estimated
    return np.array([hit.sum(), (hit | inside).sum(), len(annotated)])
