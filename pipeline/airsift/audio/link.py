"""One link of a recording, and its packets.

Most files are one link. Ogg radio, appended files and joined captures are a chain of them, and each
is opened as a file of its own.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import BinaryIO

import av
from av.audio.stream import AudioStream
from av.stream import Discard

from airsift.audio import limits
from airsift.audio.container import BROADCAST_STREAMS, format_of, open_container
from airsift.audio.elementary import frame_seconds
from airsift.audio.headers import declared_length
from airsift.audio.signatures import find_start
from airsift.audio.view import View
from airsift.errors import RecordingError

TS_PACKET_BYTES = 188

_LEAST_CAPTURE_BYTES = 1 << 15
_LEAST_CAPTURE_S = 2
_MOST_STALLED_READS = 100
_MOST_FALSE_STARTS = 100
_MASTERS = ("mxf", "mov", "gxf")
_SURROUND_TRACKS = 6


def is_wma(codec: str) -> bool:
    """FFmpeg guesses these packets' durations from the bit rate, and their timestamps are rough."""
    return codec.startswith("wma")


class Link:
    """Audio track `number` of what starts at byte `start`. `mixes` takes its companions too."""

    def __init__(
        self, file: BinaryIO, start: int, end: int, *, suffix: str, number: int, mixes: bool
    ) -> None:
        self.start, self.whole = start, View(file, 0, end)
        self._suffix, self._mixes = suffix, mixes
        self.opened = open_container(View(file, start, end), suffix=suffix)
        self.container, self.view = self.opened.container, self.opened.view
        self.format = format_of(self.container)
        self.error: str | None = None
        """The demuxer's, if no packet has followed it."""
        tracks = self.container.streams.audio
        if not tracks:
            holds_video = self.container.streams.video
            raise RecordingError(
                "it has pictures but no sound" if holds_video else "it has no audio track"
            )
        self.number = min(number, len(tracks) - 1)
        self.stream = tracks[self.number]
        if (context := self.stream.codec_context) is None:
            raise RecordingError(f"FFmpeg has no decoder for the codec of track {number}")
        if context.sample_rate:  # otherwise the first frame tells
            limits.check_format(rate=context.sample_rate, channels=context.channels)
        self.codec, self.time_base = context.codec.canonical_name, float(self.stream.time_base or 0)
        self.seconds_of = frame_seconds(self.format, self.codec, context.profile)
        self.length = declared_length(self.opened, self.stream, file_size=end - start)
        self.companions = _companions(self.stream, self.format) if mixes else []
        self._waiting: dict[int, deque[av.Packet]] = {s.index: deque() for s in self.companions}
        for stream in self.container.streams:
            if stream.index != self.stream.index and stream.index not in self._waiting:
                stream.discard = Discard.all

    def close(self) -> None:
        self.container.close()

    def another(self, start: int, number: int | None = None) -> Link:
        file, suffix = self.whole.file, self._suffix
        number = self.number if number is None else number
        return Link(file, start, self.whole.end, suffix=suffix, number=number, mixes=self._mixes)

    def seek(self, position: int, pts: int | None) -> None:
        """To about that packet."""
        if pts is None or self.format in (*BROADCAST_STREAMS, "ogg"):
            self.container.seek(position, unsupported_byte_offset=True)
        else:
            self.container.seek(pts, stream=self.stream)

    def packets(self) -> Iterator[av.Packet]:
        """The track's, from where the link stands to its end."""
        packets = self.demuxed(self.stream, *self.companions)
        if self.format == "mov":  # an edit list may leave out more than the start
            start = self.stream.start_time or 0
            packets = (p for p in packets if not p.is_discard or (p.pts or 0) <= start)
        if self.companions:
            packets = self._own(packets)
        extradata = self.stream.codec_context.extradata or b""
        if self.codec in ("wmapro", "wmalossless") and not sum(extradata[14:15]) & 0x40:
            packets = _stamped_one_late(packets)
        return self._until_next_capture(packets) if self.format in BROADCAST_STREAMS else packets

    def demuxed(self, *streams: av.stream.Stream) -> Iterator[av.Packet]:
        """Reads on past what the demuxer rejects."""
        stuck = 0
        while stuck < _MOST_STALLED_READS:
            position = self.view.tell()
            try:
                for packet in self.container.demux(*streams):
                    if packet.size:
                        self.error = None
                        yield packet
                    elif packet.dts is None:
                        break
                return
            except av.FFmpegError as error:
                self.error = error.strerror
            stuck = stuck + 1 if self.view.tell() <= position else 0

    def _own(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        for packet in packets:
            if packet.stream_index in self._waiting:
                self._waiting[packet.stream_index].append(packet)
            else:
                yield packet

    def beside(self, stamp_s: float, length_s: float) -> list[tuple[float, list[av.Packet]]]:
        """Each companion's packets up to the end of that span, and how late in it they start."""
        taken = []
        for stream in self.companions:
            waiting, base = self._waiting[stream.index], float(stream.time_base or 0)
            packets = []
            while waiting and (waiting[0].pts or 0) * base < stamp_s + length_s:
                packets.append(waiting.popleft())
            taken.append(((packets[0].pts or 0) * base - stamp_s if packets else 0.0, packets))
        return taken

    def _until_next_capture(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """The track may come back after a capture of another service."""
        position, pts = self.view.size, 0
        for packet in packets:
            if packet.pos is not None and packet.pts is not None:
                if (
                    packet.pos - position > _LEAST_CAPTURE_BYTES
                    and abs(packet.pts - pts) * self.time_base > _LEAST_CAPTURE_S
                    and (other := self.next_capture(position))
                ):
                    with contextlib.closing(other):
                        first = next(other.demuxed(other.stream), None)
                        here = self.view.in_file(packet.pos)
                        if first and other.view.in_file(first.pos or 0) < here:
                            return
                position, pts = packet.pos, packet.pts
            yield packet

    def next_capture(self, position: int) -> Link | None:
        """Where the track stops and a new one starts, another capture was joined on."""
        if self.view.size - position < _LEAST_CAPTURE_BYTES:
            return None
        start = self.view.in_file(position + TS_PACKET_BYTES)
        known = {self.stream.id, *(s.id for s in self.container.streams.audio if _is_heard(s))}
        with contextlib.suppress(RecordingError):
            rest = open_container(View(self.whole.file, start, self.whole.end), suffix="").container
            with rest:
                tracks = enumerate(rest.streams.audio)
                new = [n for n, track in tracks if track.id not in known and _is_heard(track)]
            if new:
                return self.another(start, new[min(self.number, len(new) - 1)])
        return None


def first_link(whole: View, position: int, open_at: Callable[[int], Link]) -> Link | None:
    """The first from there on that opens."""
    for _ in range(_MOST_FALSE_STARTS):
        if (start := find_start(whole, position)) is None:
            break
        with contextlib.suppress(RecordingError):
            return open_at(start)
        position = start + 1
    return None


def _is_heard(stream: AudioStream) -> bool:
    return bool(stream.codec_context and stream.codec_context.rate)


def _companions(chosen: AudioStream, container: str) -> list[AudioStream]:
    """The other mono tracks of a master that keeps each channel as a track."""

    def kind(stream: AudioStream) -> tuple[object, ...]:
        context = stream.codec_context
        return context.channels, context.name, context.rate, stream.language

    tracks = [s for s in chosen.container.streams.audio if _is_heard(s)]
    if container in BROADCAST_STREAMS or chosen.codec_context.channels != 1:
        return []
    others = [s for s in tracks if kind(s) == kind(chosen) and s.index != chosen.index]
    is_master = container in _MASTERS and chosen.codec_context.name.startswith("pcm")
    return others if is_master or len(others) + 1 >= _SURROUND_TRACKS else []


def _stamped_one_late(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Where frames do not state their size, the decoder gives each packet's sound with the next."""
    pts = None
    for packet in packets:
        packet.pts, pts = packet.pts if pts is None else pts, packet.pts
        yield packet
