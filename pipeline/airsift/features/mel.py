"""Mel filter banks and the cepstral transform, as matrices."""

import numpy as np
from numpy.typing import NDArray

from airsift.grid import SAMPLE_RATE

LOWEST_HZ = 40.0
HIGHEST_HZ = 7400.0

# Slaney's scale: linear up to 1 kHz (15 mel), logarithmic above.
_HZ_PER_MEL = 200 / 3
_KNEE_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27


def band_edges_hz(bands: int) -> NDArray[np.float64]:
    """The `bands + 2` corner frequencies of the triangular filters."""
    highest_mel = _KNEE_MEL + np.log(HIGHEST_HZ / 1000) / _LOG_STEP
    mels = np.linspace(LOWEST_HZ / _HZ_PER_MEL, highest_mel, bands + 2)
    above_knee = 1000 * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.where(mels < _KNEE_MEL, mels * _HZ_PER_MEL, above_knee)


def filter_bank(window: int, bands: int) -> NDArray[np.float32]:
    """Shape (bins, bands). Equals `librosa.filters.mel`, which takes a second to import."""
    edges = band_edges_hz(bands)
    hz = np.fft.rfftfreq(window, 1 / SAMPLE_RATE)[:, None]
    rising = (hz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hz) / (edges[2:] - edges[1:-1])
    triangles = np.maximum(0, np.minimum(rising, falling))
    return (triangles * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def cepstral_basis(bands: int, coefficients: int) -> NDArray[np.float32]:
    """Shape (bands, coefficients): the orthonormal DCT-II, from C0 up."""
    angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * np.pi / bands
    basis = np.cos(angles) * np.sqrt(2 / bands)
    basis[:, 0] /= np.sqrt(2)
    return basis.astype(np.float32)


class MelBank:
    """Applies `filter_bank` a few bands at a time, which skips most of the matrix's zeros."""

    _GROUP = 16

    def __init__(self, window: int, bands: int) -> None:
        self.bands = bands
        weights = filter_bank(window, bands)
        self._groups = []
        for first in range(0, bands, self._GROUP):
            group = slice(first, first + self._GROUP)
            used = np.flatnonzero(weights[:, group].any(axis=1))
            bins = slice(used[0], used[-1] + 1)
            self._groups.append((bins, group, weights[bins, group].copy()))

    def __call__(self, power: NDArray[np.float32]) -> NDArray[np.float32]:
        """(frames, bins) -> (frames, bands)."""
        mel = np.empty((len(power), self.bands), np.float32)
        for bins, group, weights in self._groups:
            np.matmul(power[:, bins], weights, out=mel[:, group])
        return mel
