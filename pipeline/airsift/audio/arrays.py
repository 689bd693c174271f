"""Samples that the caller already holds, as blocks."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from airsift.audio import limits
from airsift.audio.decode import Block, mono_frame
from airsift.audio.downmix import downmix
from airsift.errors import RecordingError
from airsift.grid import BLOCK_S


def array_blocks(samples: NDArray[np.number], rate: int) -> Iterator[Block]:
    """Two-dimensional samples have their channels along the shorter axis."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise RecordingError(
            f"expected numbers in one or two dimensions, not {samples.dtype} {samples.shape}"
        )
    channels = np.atleast_2d(samples)
    channels = channels.T if len(channels) > channels.shape[1] > 0 else channels
    limits.check_format(rate=rate, channels=len(channels))
    for start in range(0, channels.shape[1] * (channels.size > 0), BLOCK_S * rate):
        block = channels[:, start : start + BLOCK_S * rate]
        mono, frame = mono_frame(block.shape[1], rate)
        downmix(block, [""] * len(block), rate, out=mono)
        yield Block(start / rate, rate, mono, frame)
