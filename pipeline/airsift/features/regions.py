"""Giannakopoulos et al., section 2: segmentation by growing regions a second at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from airsift.grid import SHORT_FRAMES_PER_S

TOLERANCE = 0.05
LONGEST_REGION_S = 10
SHORT_REGION_S = 2
LONGEST_MERGE_S = 10
"""The paper puts no bound on a run of merged short regions."""

_LEAST_MEAN = 1e-10
_LEAST_RELATIVE_VARIANCE = 1e-6


def rms_moments(rms: NDArray[np.float32]) -> NDArray[np.float64]:
    """(seconds, 2): each second's mean RMS and mean squared RMS, all that growing needs."""
    by_second = rms.astype(np.float64).reshape(-1, SHORT_FRAMES_PER_S)
    return np.stack([by_second.mean(axis=1), np.square(by_second).mean(axis=1)], axis=1)


def chi_square_parameters(
    mean: NDArray[np.float64], mean_square: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The paper's a and b.

    Both are undefined at zero variance. With the floors, a steady stretch (a tone, digital
    silence) grows for as long as its level holds.
    """
    mean = np.maximum(mean, _LEAST_MEAN)
    variance = np.maximum(mean_square - mean**2, _LEAST_RELATIVE_VARIANCE * mean**2)
    return mean**2 / variance - 1, variance / mean


def extension_approved(parameter: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Step 3, for a or for b: whether each further second changes it by `TOLERANCE` at most."""
    return np.abs(np.diff(parameter)) <= TOLERANCE * np.abs(parameter[:, :-1])


def region_lengths(moments: NDArray[np.float64]) -> NDArray[np.uint8]:
    """(seconds,): how many seconds a region seeded at each second would span."""
    beyond_end = np.full((LONGEST_REGION_S - 1, 2), np.nan)
    ahead = sliding_window_view(np.concatenate([moments, beyond_end]), LONGEST_REGION_S, axis=0)
    means = np.cumsum(ahead, axis=-1) / np.arange(1, LONGEST_REGION_S + 1)
    a, b = chi_square_parameters(means[:, 0], means[:, 1])
    approved = extension_approved(a) & extension_approved(b)
    return 1 + np.logical_and.accumulate(approved, axis=1).sum(axis=1, dtype=np.uint8)


def region_starts(moments: NDArray[np.float64]) -> NDArray[np.int64]:
    """The second at which each region starts, once neighbouring short regions are merged."""
    hour = 3600  # at a time, so that a week-long recording needs no more memory than a short one
    lengths: list[int] = []
    for start in range(0, len(moments), hour):
        lengths += region_lengths(moments[start : start + hour + LONGEST_REGION_S])[:hour].tolist()
    starts: list[int] = []
    second, merging = 0, False
    while second < len(lengths):
        end = second + lengths[second]
        short = lengths[second] <= SHORT_REGION_S
        if not (short and merging and end - starts[-1] <= LONGEST_MERGE_S):
            starts.append(second)
        second, merging = end, short
    return np.array(starts, np.int64)
