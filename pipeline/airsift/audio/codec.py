"""FFmpeg's decoders, driven so that a run's samples do not depend on where reading began."""

import contextlib
import math
from collections.abc import Generator, Iterator, Sequence
from typing import cast

import av
from av.audio.codeccontext import AudioCodecContext
from av.audio.stream import AudioStream

from airsift.audio.elementary import codec_of
from airsift.audio.link import is_wma
from airsift.audio.timeline import PRE_ROLL_S, PlacedRun
from airsift.errors import RecordingError
from airsift.grid import CHUNK_S

_DECODER_OF_CODEC = dict.fromkeys(("mp1", "mp2", "mp3"), "mp3float") | {"eac3": "ac3"}
"""The default MP2 decoder carries rounding noise from a file's first frame to its last."""

_NOISE_FILLERS = ("aac", "aac_latm", "ac3")
"""These fill bands from a random generator. They are renewed ahead of each chunk."""

_PRIMING_PACKETS = 24
_spare_fifos: dict[int, av.AudioFifo] = {}
"""Empty ones, for one, two and more channels. A new one grows by copying."""


class Decoder:
    def __init__(self, stream: AudioStream, *, is_capture: bool = False) -> None:
        self._stated = self._context = stream.codec_context
        self._is_capture = is_capture
        self._name = _DECODER_OF_CODEC.get(self._stated.codec.canonical_name, self._stated.name)
        self._chunk: int | None = None
        self._recent: Sequence[av.Packet] = ()
        self._open(renew=self._name in ("mp3float", *_NOISE_FILLERS))

    def frames(self, run: PlacedRun) -> Iterator[tuple[float, av.AudioFrame]]:
        """The run's audio as few long frames: a Python call per short frame is what costs time."""
        self._prepare(run)
        start_s, channels = run.start_s, min(self._stated.channels, 3)
        fifo = _spare_fifos.pop(channels, None) or av.AudioFifo()
        decode = self._context.decode
        packets: list[av.Packet | None] = [*run.packets, None] if run.is_last else [*run.packets]
        for packet in packets:
            try:
                frames = decode(packet)
            except av.FFmpegError:
                if packet is run.packets[-1]:  # what the decoder still holds belongs before it
                    break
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
        _spare_fifos[channels] = fifo

    def _prepare(self, run: PlacedRun) -> None:
        name = self._name
        if self._is_capture and (codec := codec_of(bytes(run.packets[len(run.packets) // 2])[:3])):
            name = _DECODER_OF_CODEC.get(codec, codec)  # joined captures need not share a codec
        chunk = math.ceil((run.start_s + PRE_ROLL_S) / CHUNK_S)
        if name != self._name or (name in _NOISE_FILLERS and self._chunk not in (None, chunk)):
            self._name = name
            self._open(renew=True)
            for packet in () if run.after_break else self._recent:
                with contextlib.suppress(av.FFmpegError):
                    self._context.decode(packet)
        elif run.after_break and not is_wma(name):  # there a break may be none
            self._context.flush_buffers()
        self._chunk, self._recent = chunk, run.packets[-_PRIMING_PACKETS:]

    def _open(self, *, renew: bool) -> None:
        if renew:
            self._context = cast(AudioCodecContext, av.CodecContext.create(self._name, "r"))
            if self._name == self._stated.name and self._stated.channels:
                for setting in ("extradata", "sample_rate", "layout"):
                    setattr(self._context, setting, getattr(self._stated, setting))
        # The timeline, not the decoder, drops the encoder's delay: a shard never sees that packet.
        self._context.options = {"flags2": "+skip_manual"}
        self._context.thread_count = 1
        try:
            self._context.open()
        except av.FFmpegError as error:
            cause = f"its {self._stated.name} audio cannot be decoded ({error.strerror})"
            raise RecordingError(cause) from None


def _drain(
    fifo: av.AudioFifo, start_s: float
) -> Generator[tuple[float, av.AudioFrame], None, float]:
    frame = fifo.read()
    if frame is None or not frame.rate:
        return start_s
    yield start_s, frame
    return start_s + frame.samples / frame.rate
