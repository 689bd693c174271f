"""Giannakopoulos et al., section 3.1 and Table 1: two statistics of nine features, per cell."""

import numpy as np

from airsift.features.frames import Floats, Frames
from airsift.grid import CELLS_PER_S


def cell_statistics(frames: Frames) -> Floats:
    """(cells, 18), in the order of `CELL_STATISTICS`."""
    cells = frames.seconds * CELLS_PER_S
    centroid, flux, rolloff, zcr, energy = (
        values.reshape(cells, -1)
        for values in (frames.centroid, frames.flux, frames.rolloff, frames.zcr, frames.energy_40ms)
    )
    mfccs = np.ascontiguousarray(frames.mfcc.T).reshape(4, cells, -1)
    statistics = [
        max_to_median(centroid, least_median=1.0),
        central_moments(centroid)[1],
        *central_moments(flux)[:2],
        *central_moments(rolloff)[:2],
        max_to_median(zcr, least_median=1 / 320),
        central_moments(zcr)[1],
        *high_and_low_shares(energy),
    ]
    deviations, _, fourth_moments = central_moments(mfccs)
    for pair in zip(deviations, fourth_moments, strict=True):
        statistics += pair
    return np.stack(statistics, axis=1)


def median(values: Floats) -> Floats:
    """Along the last axis. Sorting short rows is several times faster than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def max_to_median(values: Floats, *, least_median: float) -> Floats:
    """`least_median` is the feature's smallest step, and keeps the ratio finite in silence."""
    return np.divide(values.max(axis=-1), np.maximum(median(values), least_median))


def high_and_low_shares(energy: Floats) -> tuple[Floats, Floats]:
    """The shares of frames at 3 times the median or more, and at a tenth of it or less."""
    middle = median(energy)[:, None]
    high, low = energy >= 3 * middle, energy <= 0.1 * middle
    return high.mean(axis=1, dtype=np.float32), low.mean(axis=1, dtype=np.float32)


def central_moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The standard deviation and the third and fourth central moments, along the last axis."""
    count = values.shape[-1]
    centred = values - values.mean(axis=-1, keepdims=True)
    squared = centred * centred
    return (
        np.sqrt(np.vecdot(centred, centred) / count),
        np.vecdot(squared, centred) / count,
        np.vecdot(squared, squared) / count,
    )
