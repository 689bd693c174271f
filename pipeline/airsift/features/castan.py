"""Castan et al., section 2: six features at 100 Hz. None of them changes with gain.

Windows are centred on their frame and mirrored at the ends. None reaches further than the halo.
"""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from airsift.features.frames import Floats, Frames
from airsift.features.mirror import mirrored
from airsift.grid import SHORT_FRAMES_PER_S as SECOND

AMR_FRAMES = SECOND // 2
MEDIAN_FRAMES = 21
MET_LEVEL_FRAMES = 2 * SECOND
MET_DIP_DB = 18.0
MET_LONGEST_FRAMES = 3 * SECOND

_TINY = 1e-14


def castan_features(frames: Frames) -> Floats:
    """(100 a second, 6), in the order of `CASTAN_FEATURES`."""
    features = (
        amr(frames.rms),
        hzcrr(frames.zcr),
        vsf(frames.spectrum_flux, frames.energy_20ms),
        lster(frames.energy_20ms),
        var_mfcc(frames.sum_mfcc),
        met(frames.c0_db),
    )
    return np.stack(features, dtype=np.float32).T


def amr(rms: Floats) -> Floats:
    """Equation 1. The envelope is the 100 Hz RMS through a filter that is 6 dB down at 25 Hz."""
    envelope = scipy.ndimage.correlate1d(rms, [0.25, 0.5, 0.25])
    highest = scipy.ndimage.maximum_filter1d(envelope, AMR_FRAMES)
    lowest = scipy.ndimage.minimum_filter1d(envelope, AMR_FRAMES)
    return (highest - lowest) / (highest + lowest + _TINY)


def hzcrr(zcr: Floats) -> Floats:
    """Equation 2: the share of a second's frames above 1.5 times that second's mean."""
    return _smoothed_share(_seconds_around(zcr) > 1.5 * _mean(zcr, SECOND).astype(np.float32))


def vsf(spectrum_flux: Floats, energy: Floats) -> NDArray[np.float64]:
    """The variance of equation 3 over 0.2 s, relative to the second's power."""
    return _variation(spectrum_flux, SECOND // 5) / (np.maximum(_mean(energy, SECOND), 0) + _TINY)


def lster(energy: Floats) -> Floats:
    """Equation 4: the share of a second's frames under half that second's mean."""
    return _smoothed_share(_seconds_around(energy) < 0.5 * _mean(energy, SECOND).astype(np.float32))


def var_mfcc(sum_mfcc: Floats) -> NDArray[np.float64]:
    """Equation 5, with the square that the paper leaves out, over 0.1 s."""
    return _variation(sum_mfcc, SECOND // 10)


def met(c0_db: Floats) -> NDArray[np.float64]:
    """Seconds for which C0 stays over its threshold, around each frame. Over 1.5 suggests music.

    The threshold lies `MET_DIP_DB` under the highest C0 nearby.
    """
    dips = c0_db < scipy.ndimage.maximum_filter1d(c0_db, MET_LEVEL_FRAMES) - MET_DIP_DB
    run_of_frame = np.cumsum(dips)
    run_frames = np.bincount(run_of_frame, weights=~dips)
    return np.minimum(run_frames, MET_LONGEST_FRAMES)[run_of_frame] * ~dips / SECOND


def _mean(values: NDArray[np.floating], frames: int) -> NDArray[np.float64]:
    return scipy.ndimage.uniform_filter1d(values, frames, output=np.float64)


def _variation(values: Floats, frames: int) -> NDArray[np.float64]:
    """The variance over `frames`, averaged over a second: one window alone says too little."""
    variance = _mean(np.square(values, dtype=np.float64), frames) - _mean(values, frames) ** 2
    return np.maximum(_mean(variance, SECOND), 0)


def _seconds_around(values: Floats) -> Floats:
    """(100, frames): a view whose column i is the second around frame i."""
    padded = mirrored(values, SECOND // 2, SECOND // 2 - 1)
    return sliding_window_view(padded, len(values))


def _smoothed_share(hits: NDArray[np.bool_]) -> Floats:
    share = hits.view(np.uint8).sum(axis=0, dtype=np.uint8) / np.float32(SECOND)
    return scipy.ndimage.median_filter(share, MEDIAN_FRAMES)
