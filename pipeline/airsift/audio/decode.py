"""Runs of packets to blocks of mono samples, at the file's own rate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from av.audio.stream import AudioStream
from numpy.typing import NDArray

from airsift.audio import limits
from airsift.audio.codec import Decoder
from airsift.audio.downmix import Channels, downmix
from airsift.audio.joins import LONGEST_PADDING_S
from airsift.audio.timeline import PlacedRun
from airsift.audio.track import Track

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_FLOATS, _MONO = av.AudioFormat("fltp"), av.AudioLayout("mono")


class Block(NamedTuple):
    start_s: float
    rate: int
    samples: NDArray[np.float32]
    """NaN where the file holds no usable number."""
    frame: av.AudioFrame
    """Whose memory the samples are, from its start. The resampler then needs no copy."""


def mono_frame(size: int, rate: int) -> tuple[NDArray[np.float32], av.AudioFrame]:
    """A new frame, and its samples to fill in."""
    frame = av.AudioFrame(_FLOATS, _MONO, size)
    frame.sample_rate = rate
    return np.frombuffer(frame.planes[0], np.float32, size), frame


def decoded_blocks(track: Track, runs: Iterable[PlacedRun]) -> Iterator[Block]:
    """A packet that does not decode leaves a gap, and what follows it keeps its place."""
    link = layout = None
    for run in runs:
        if link is not track.link:
            link = track.link
            decoder = Decoder(link.stream, is_capture=link.format == "mpegts")
            companions = [_Companion(stream) for stream in link.companions]
        for companion, (late_s, packets) in zip(companions, run.beside, strict=True):
            companion.decode(run._replace(packets=packets), late_s)
        for start_s, frame in decoder.frames(run):
            limits.check_format(rate=frame.rate, channels=frame.layout.nb_channels)
            if frame.layout != layout:
                layout = frame.layout
                own_names = [one.name for one in layout.channels]
            channels, names = channels_of(frame), own_names
            if companions:
                channels = [*channels, *(one.beside(start_s, frame) for one in companions)]
                names = [""] * len(channels)
            samples, mono = mono_frame(frame.samples, frame.rate)
            downmix(channels, names, frame.rate, out=samples, from_tracks=bool(companions))
            wanted = round((run.end_s - start_s) * frame.rate)
            if run.is_padded and wanted > max(len(samples) - LONGEST_PADDING_S * frame.rate, 0):
                samples = samples[:wanted]
            yield Block(start_s, frame.rate, samples, mono)


class _Companion:
    """A mono track that is heard as one more channel of the chosen track."""

    def __init__(self, stream: AudioStream) -> None:
        self._decoder = Decoder(stream)
        self._decoded: list[tuple[float, NDArray[Any]]] = []

    def decode(self, run: PlacedRun, late_s: float) -> None:
        if run.packets:
            for start_s, frame in self._decoder.frames(run):
                self._decoded.append((start_s + late_s, channels_of(frame)[0].copy()))

    def beside(self, start_s: float, frame: av.AudioFrame) -> NDArray[Any]:
        """Its samples during the chosen track's frame."""
        dtype = _SAMPLE_TYPES[frame.format.packed.name]
        channel, later = np.full(frame.samples, 128 * (dtype == "u1"), dtype), []
        for own_start_s, samples in self._decoded:
            at = round((own_start_s - start_s) * frame.rate)
            part = samples[max(-at, 0) : max(frame.samples - at, 0)]
            channel[max(at, 0) :][: len(part)] = part
            if at + len(samples) > frame.samples:
                later.append((own_start_s, samples))
        self._decoded = later
        return channel


def channels_of(frame: av.AudioFrame) -> Channels:
    """Views of the frame's memory. `to_ndarray` would copy it."""
    dtype, count = _SAMPLE_TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Sequence[Any] = frame.planes
    if frame.format.is_planar:
        return [np.frombuffer(plane, dtype, frame.samples) for plane in planes]
    return np.frombuffer(planes[0], dtype, frame.samples * count).reshape(-1, count).T
