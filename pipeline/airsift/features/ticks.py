"""Spans of ticks, each given by where it starts. They run to the next start, or to the end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ticks = NDArray[np.int64]


def run_starts(values: NDArray[Any]) -> Ticks:
    """Where each run of equal values starts."""
    return np.concatenate(([len(values) > 0], values[1:] != values[:-1])).nonzero()[0]


def span_lengths(starts: Ticks, end: int) -> Ticks:
    return np.concatenate((starts[1:], [end])) - starts  # `np.diff` takes ten times as long


def span_means(values: NDArray[np.floating], starts: Ticks, dtype: Any = None) -> NDArray[Any]:
    return np.add.reduceat(values, starts, dtype=dtype) / span_lengths(starts, len(values))
