"""librosa's mel filter banks and cepstral transforms, as `jobs/filter_banks.py` stored them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

with np.load(Path(__file__).with_name("filter_banks.npz")) as _file:
    _MATRICES = dict(_file)


def band_edges_hz(bands: int) -> NDArray[np.float64]:
    """The `bands + 2` corner frequencies of the triangular filters."""
    return _MATRICES[f"edges_hz_{bands}"]


def cepstral_basis(bands: int) -> NDArray[np.float32]:
    """(bands, coefficients): the orthonormal DCT-II, from C0 up."""
    return _MATRICES[f"dct_{bands}"]


class MelBank:
    """Applies a filter bank a few bands at a time, which skips most of the matrix's zeros."""

    _GROUP = 16

    def __init__(self, bands: int) -> None:
        self.bands = bands
        weights = _MATRICES[f"mel_{bands}"]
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
