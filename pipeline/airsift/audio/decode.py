"""Runs of packets to stretches of mono samples, at the file's own rate."""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from numpy.typing import NDArray

from airsift.audio import limits
from airsift.audio.container import Track
from airsift.audio.downmix import downmix
from airsift.audio.timeline import PlacedRun
from airsift.errors import RecordingError

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_LONGEST_PADDING_S = 0.15


class Stretch(NamedTuple):
    start_s: float
    rate: int
    samples: NDArray[np.float32]
    """NaN where the file holds no usable number."""


def stretches(track: Track, runs: Iterable[PlacedRun]) -> Iterator[Stretch]:
    """A packet that does not decode leaves a gap, and what follows it keeps its place."""
    decoder = _decoder(track)
    for run in runs:
        if run.after_break:
            decoder.flush_buffers()
        for start_s, frame in _frames(decoder, run):
            limits.check_format(rate=frame.rate, channels=frame.layout.nb_channels)
            samples = _mono(frame)
            if run.is_last and track.promised_s:
                wanted = round((track.promised_s - start_s) * frame.rate)
                if wanted > 0 and len(samples) - wanted < _LONGEST_PADDING_S * frame.rate:
                    samples = samples[:wanted]
            yield Stretch(start_s, frame.rate, samples)


def _decoder(track: Track) -> AudioCodecContext:
    decoder = track.stream.codec_context
    if track.facts.codec in ("mp1", "mp2", "mp3"):
        # The default MP2 decoder carries rounding noise from the file's first frame to its last.
        decoder = av.CodecContext.create("mp3float", "r")  # type: ignore[assignment]
    # The timeline, not the decoder, drops the encoder's delay: a shard never sees that packet.
    decoder.options = {"flags2": "+skip_manual", "cons_noisegen": "1"}
    decoder.thread_count = 1
    try:
        decoder.open()
    except av.FFmpegError as error:
        raise RecordingError(
            f"its {track.facts.codec} audio cannot be decoded ({error.strerror})"
        ) from None
    return decoder


def _frames(decoder: AudioCodecContext, run: PlacedRun) -> Iterator[tuple[float, av.AudioFrame]]:
    """The run's audio as few long frames: a Python call per short frame is what costs time."""
    fifo, start_s = av.AudioFifo(), run.start_s
    decode = decoder.decode
    packets: list[av.Packet | None] = [*run.packets, None] if run.is_last else [*run.packets]
    for packet in packets:
        try:
            frames = decode(packet)
        except av.FFmpegError:
            start_s = yield from _drain(fifo, start_s)
            start_s += (run.end_s - run.start_s) / len(run.packets)
            continue
        for frame in frames:
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # the rate or the channels have changed
                start_s = yield from _drain(fifo, start_s)
                fifo = av.AudioFifo()
                fifo.write(frame)
    yield from _drain(fifo, start_s)


def _drain(
    fifo: av.AudioFifo, start_s: float
) -> Generator[tuple[float, av.AudioFrame], None, float]:
    frame = fifo.read()
    if frame is None or not frame.rate:
        return start_s
    yield start_s, frame
    return start_s + frame.samples / frame.rate


def _mono(frame: av.AudioFrame) -> NDArray[np.float32]:
    dtype = _SAMPLE_TYPES[frame.format.packed.name]
    names = [channel.name for channel in frame.layout.channels]
    if frame.format.is_planar:
        channels = [np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes]
    else:
        packed = np.frombuffer(frame.planes[0], dtype, frame.samples * len(names))
        channels = list(packed.reshape(-1, len(names)).T)
    return downmix(channels, names)
