"""The two papers' short-term features: one value, or a few, for each frame.

Each takes what `frames.py` has worked out once for all of them.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.mel import cepstral_basis
from airsift.grid import SAMPLE_RATE, SHORT_FRAMES_PER_S

Floats = NDArray[np.float32]

SHORT_HOP = SAMPLE_RATE // SHORT_FRAMES_PER_S
ROLLOFF_SHARE = 0.85
MEL_FLOOR = np.float32(1e-10)

_TINY = np.float32(1e-12)
_DB_PER_NEPER = np.float32(10 / np.log(10))
_HZ = np.fft.rfftfreq(2 * SHORT_HOP, 1 / SAMPLE_RATE).astype(np.float32)
_SUM_AND_MOMENT = np.stack([np.ones_like(_HZ), _HZ], axis=1)
_GROUP = 16
_SUM_BEFORE_GROUP = (_HZ[:, None] < _HZ[:-1:_GROUP]).astype(np.float32)
_SUM_UP_TO_BIN = np.triu(np.ones((_GROUP, _GROUP), np.float32))
_FOUR_MFCCS = cepstral_basis(80) * _DB_PER_NEPER
_MFCC_SUM_AND_MEAN = _DB_PER_NEPER * np.stack(
    [cepstral_basis(40).sum(axis=1), np.full(40, 1 / 40, np.float32)], axis=1
)


class Spectra(NamedTuple):
    """Magnitudes of 20 ms frames, and their sums over the bins. The last frame is lookahead.

    Distances between frames follow from the dot products: |a - b|^2 = a.a + b.b - 2 a.b.
    """

    magnitudes: Floats
    sums: Floats
    moments: Floats
    """Sums weighted by frequency."""
    dot_self: Floats
    dot_next: Floats

    @classmethod
    def of(cls, magnitudes: Floats) -> Self:
        sums, moments = (magnitudes @ _SUM_AND_MOMENT).T
        dot_next = np.vecdot(magnitudes[:-1], magnitudes[1:])
        return cls(magnitudes, sums, moments, np.vecdot(magnitudes, magnitudes), dot_next)


def spectral_centroid(spectra: Spectra) -> Floats:
    """In Hz."""
    return spectra.moments[:-1] / (spectra.sums[:-1] + _TINY)


def spectral_flux(spectra: Spectra) -> Floats:
    """Giannakopoulos et al.: the squared distance to the next frame, each scaled to sum to 1."""
    sums = spectra.sums + _TINY
    scaled = spectra.dot_self / sums**2
    return np.maximum(scaled[:-1] + scaled[1:] - 2 * spectra.dot_next / (sums[:-1] * sums[1:]), 0)


def spectrum_flux(spectra: Spectra) -> Floats:
    """Castan et al., equation 3 (SF): the distance to the next frame, over the number of bins."""
    squared = spectra.dot_self[:-1] + spectra.dot_self[1:] - 2 * spectra.dot_next
    return np.divide(np.sqrt(np.maximum(squared, 0)), len(_HZ))


def spectral_rolloff(spectra: Spectra) -> Floats:
    """The frequency in Hz under which `ROLLOFF_SHARE` of the magnitudes lie."""
    # Finds the group of bins, then the bin: a running sum over all costs as much as the FFTs.
    magnitudes = spectra.magnitudes[:-1]
    rows = np.arange(len(magnitudes))
    wanted = (ROLLOFF_SHARE * spectra.sums[:-1])[:, None] - magnitudes @ _SUM_BEFORE_GROUP
    group = np.maximum(_count_true(wanted > 0), 1) - 1
    in_group = magnitudes[:, :-1].reshape(len(rows), -1, _GROUP)[rows, group] @ _SUM_UP_TO_BIN
    return _HZ[group * _GROUP + _count_true(in_group < wanted[rows, group, None])]


def _count_true(rows: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Up to 255 in each row. On short rows `einsum` is several times faster than `sum`."""
    return np.einsum("ij->i", rows.view(np.uint8))


def zero_crossing_rate(samples: Floats, frames: int) -> Floats:
    """Sign changes per sample, in 20 ms frames."""
    negative = samples[: (frames + 1) * SHORT_HOP + 1] < 0
    changes = (negative[1:] != negative[:-1]).reshape(-1, SHORT_HOP)
    per_hop = _count_true(changes).astype(np.float32)
    # A frame's last change is with the first sample after it.
    return (per_hop[:-1] + per_hop[1:] - changes[1:, -1]) / (2 * SHORT_HOP)


def frame_energy(power_of_hops: Floats) -> Floats:
    """The mean square of frames that overlap by half, from that of each hop."""
    return (power_of_hops[:-1] + power_of_hops[1:]) / 2


def mfccs(mel: Floats) -> Floats:
    """Giannakopoulos et al.: (frames, 80) mel power -> (frames, 4), C0 to C3 in dB."""
    return np.log(np.maximum(mel, MEL_FLOOR)) @ _FOUR_MFCCS


def sum_mfcc_and_c0(mel: Floats) -> Floats:
    """Castan et al.: (frames, 40) mel power -> (2, frames), in dB.

    sumMFCC adds 13 coefficients, from C0 up. C0 is scaled to be the mean of the bands.
    """
    return (np.log(np.maximum(mel, MEL_FLOOR)) @ _MFCC_SUM_AND_MEAN).T
