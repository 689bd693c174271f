"""One audio track of a media file, and its packets."""

import contextlib
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.audio.stream import AudioStream
from av.stream import Discard

from airsift.audio import limits
from airsift.audio.container import format_of, open_container
from airsift.audio.headers import declared_length
from airsift.audio.wav import read_wav_header
from airsift.errors import RecordingError

_TS_PACKET_BYTES = 188
_LEAST_CAPTURE_BYTES = 1 << 15
_MOST_STALLED_READS = 100


@dataclass(frozen=True)
class TrackFacts:
    """What the file says of itself. The names are columns of the `recordings` table."""

    container: str
    codec: str
    sample_rate: int
    channels: int
    track: int
    declared_s: float | None


class Track:
    """Audio track `number` of `file`, counted from 0. Use as a context manager."""

    def __init__(self, file: BinaryIO, *, suffix: str, number: int) -> None:
        self.file, self.number = file, number
        self.file_size = file.seek(0, os.SEEK_END)
        wav = read_wav_header(file)
        self._open_container = functools.partial(open_container, file, suffix=suffix, wav=wav)
        self._open()
        context = self.stream.codec_context
        if context is None:
            raise RecordingError(f"FFmpeg has no decoder for the codec of track {number}")
        if context.sample_rate:  # otherwise the first frame tells
            limits.check_format(rate=context.sample_rate, channels=context.channels)
        self.length = declared_length(
            self.container, self.stream, wav=wav, file_size=self.file_size
        )
        self.facts = TrackFacts(
            container=format_of(self.container),
            codec=context.codec.canonical_name,
            sample_rate=context.sample_rate,
            channels=context.channels,
            track=number,
            declared_s=self.length.declared_s,
        )

    def __enter__(self) -> "Track":
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def _open(self) -> None:
        self.container = self._open_container()
        tracks = self.container.streams.audio
        if not tracks:
            holds_video = self.container.streams.video
            raise RecordingError(
                "it has pictures but no sound" if holds_video else "it has no audio track"
            )
        if self.number >= len(tracks):
            raise RecordingError(
                f"it has no track {self.number}: its audio tracks are 0 to {len(tracks) - 1}"
            )
        self.track_count = len(tracks)
        self._first_ids = {t.id for t in tracks if t.codec_context and t.codec_context.rate}
        self._choose(tracks[self.number])

    def _choose(self, chosen: AudioStream) -> None:
        self.stream, self.time_base = chosen, float(chosen.time_base or 0)
        for stream in self.container.streams:
            if stream.index != chosen.index:
                stream.discard = Discard.all

    def rewind(self) -> None:
        self.container.close()
        self._open()

    def packets(self) -> Iterator[av.Packet]:
        """From where the file stands to its end."""
        return self._across_captures() if self.facts.container == "mpegts" else self._demuxed()

    def _across_captures(self) -> Iterator[av.Packet]:
        """Where the track stops and a new one starts, another capture was joined on."""
        while True:
            read_to = 0
            for packet in self._demuxed():
                read_to = packet.pos or read_to
                yield packet
            if not read_to or self.file_size - read_to < _LEAST_CAPTURE_BYTES:
                return
            try:
                rest = self._open_container(skip_bytes=read_to + _TS_PACKET_BYTES)
            except RecordingError:
                return
            known = self._first_ids | {self.stream.id}
            self.container.close()
            self.container = rest
            if not (new := [track for track in rest.streams.audio if track.id not in known]):
                return
            self._choose(new[min(self.number, len(new) - 1)])

    def _demuxed(self) -> Iterator[av.Packet]:
        """Reads on past what the demuxer rejects."""
        stuck = 0
        while stuck < _MOST_STALLED_READS:
            position = self.file.tell()
            with contextlib.suppress(av.FFmpegError):
                for packet in self.container.demux(self.stream):
                    if packet.size:
                        yield packet
                    elif packet.dts is None:
                        break
                return
            stuck = stuck + 1 if self.file.tell() <= position else 0
