"""Runs of packets to blocks of mono samples, at the file's own rate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from airsift.audio import limits
from airsift.audio.codec import Decoder
from airsift.audio.downmix import downmix
from airsift.audio.timeline import PlacedRun
from airsift.audio.track import Track

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_LONGEST_PADDING_S = 0.15


class Block(NamedTuple):
    start_s: float
    rate: int
    samples: NDArray[np.float32]
    """NaN where the file holds no usable number."""


def decoded_blocks(track: Track, runs: Iterable[PlacedRun]) -> Iterator[Block]:
    """A packet that does not decode leaves a gap, and what follows it keeps its place."""
    decoder = Decoder(track)
    for run in runs:
        for start_s, frame in decoder.frames(run):
            limits.check_format(rate=frame.rate, channels=frame.layout.nb_channels)
            samples = downmix(
                channels_of(frame), [channel.name for channel in frame.layout.channels]
            )
            if run.is_last and track.length.promised_s:
                wanted = round((track.length.promised_s - start_s) * frame.rate)
                if wanted > 0 and len(samples) - wanted < _LONGEST_PADDING_S * frame.rate:
                    samples = samples[:wanted]
            yield Block(start_s, frame.rate, samples)


def channels_of(frame: av.AudioFrame) -> list[NDArray[Any]]:
    """Views of the frame's memory. `to_ndarray` would copy it."""
    dtype, count = _SAMPLE_TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Sequence[Any] = frame.planes
    if frame.format.is_planar:
        return [np.frombuffer(plane, dtype, frame.samples) for plane in planes]
    return list(np.frombuffer(planes[0], dtype, frame.samples * count).reshape(-1, count).T)
