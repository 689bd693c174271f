"""What else than programme a channel may carry."""

import math

import numpy as np
from numpy.typing import NDArray

_BURST_WORDS = np.array([0xF87200, 0x4E1F00, 0x6F8720, 0x54E1F0, 0x96F872, 0xA54E1F])
"""SMPTE 337's two sync words at 16, 20 and 24 bits. Zeros come before each."""
_TIMECODE_SYNC = bytes([1, 1, *[0] * 24, 1, 0, 0])
"""0011 1111 1111 1101, as long (1) and short (0) half waves."""
_WINDOWS = 16


def is_data(samples: NDArray[np.number], full_scale: float) -> bool:
    """Bursts of Dolby E, AC-3 or the like, in the place of PCM: zeros, and numbers of any size."""
    probes = samples[:: len(samples) // 1024 | 1]
    zeros = len(probes) - np.count_nonzero(probes)
    if not zeros or np.count_nonzero(probes > full_scale / 2) < (len(probes) - zeros) / 16:
        return False
    zero = samples == 0
    words = samples[2:][zero[:-2] & zero[1:-1] & ~zero[2:]] * (2**23 / full_scale)
    return bool(np.isin(words % 2**24, _BURST_WORDS).sum() >= 3)


def is_timecode(samples: NDArray[np.number], rate: int) -> bool:
    """Linear timecode (SMPTE 12), at any frame rate."""
    excerpt = samples[max(len(samples) // 2 - rate // 10, 0) :][: rate // 5].astype(np.float32)
    excerpt -= excerpt.mean()
    clear = np.flatnonzero(np.abs(excerpt) > 0.3 * excerpt.std())
    turns = np.flatnonzero(np.diff(excerpt[clear] > 0))
    before, after = clear[turns], clear[turns + 1]
    share = excerpt[before] / (excerpt[before] - excerpt[after])
    half_waves = np.diff(before + share * (after - before))
    if len(half_waves) < 200:
        return False
    is_long = half_waves > 0.72 * np.sort(half_waves)[len(half_waves) * 9 // 10]
    return is_long.tobytes().count(_TIMECODE_SYNC) >= 2


def unsteadiness_db(samples: NDArray[np.number], rate: int) -> float:
    """How far the level mostly stays from its median. A break in a tone counts for nothing."""
    if not (spacing := len(samples) // _WINDOWS):
        return math.inf
    windows = samples[: spacing * _WINDOWS].reshape(_WINDOWS, -1)[:, : rate // 25]
    windows = windows.astype(np.float32)
    levels = np.sort(10 * np.log10(np.vecdot(windows, windows) + 1e-30))
    if levels[_WINDOWS // 2] < -290:  # mostly digital silence
        return math.inf
    return float(np.sort(np.abs(levels - levels[_WINDOWS // 2]))[_WINDOWS * 3 // 4 - 1])
