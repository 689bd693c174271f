"""One audio track of a media file, opened so that it can reach nothing but that file."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard, Disposition

from airsift.audio import limits
from airsift.audio.wav import wav_claim
from airsift.errors import RecordingError

HEADERLESS_FORMATS = {".al": "alaw", ".alaw": "alaw", ".ul": "mulaw", ".ulaw": "mulaw"}
HEADERLESS_FORMATS |= {".gsm": "gsm", ".g722": "g722", ".sln": "sln"}
"""Only these are known by their names. Every other format is known by its content."""

BROADCAST_STREAMS = ("mpegts", "mpeg")

_GUESSED = (*BROADCAST_STREAMS, "aac", "ac3", "eac3", "dts", "loas", "amr", "asf")
_OPTIONS = {
    "protocol_whitelist": "none",  # playlists and concat lists can open nothing
    "resync_size": str(2**31 - 1),  # MPEG-TS: look past any length of damage
    "merge_pmt_versions": "1",  # MPEG-TS: follow a track to its new PID
}
_TS_PACKET_BYTES = 188
_LEAST_CAPTURE_BYTES = 1 << 15
_TELEPHONE = {"sample_rate": "8000"}
_LIST_STARTS = (b"#extm3u", b"ffconcat", b"[playlist]", b"v=0")
_LONGEST_LEAD_IN_MULTIPLEX_S = 60.0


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
        self.file, self._suffix, self.number = file, suffix.lower(), number
        self.file_size = file.seek(0, os.SEEK_END)
        self._wav = wav_claim(file)
        self._open()
        context = self.stream.codec_context
        if context is None:
            raise RecordingError(f"FFmpeg has no decoder for the codec of track {number}")
        self.facts = TrackFacts(
            container=self.container.format.name.split(",")[0],
            codec=context.codec.canonical_name,
            sample_rate=context.sample_rate,
            channels=context.channels,
            track=number,
            declared_s=self._declared_s(),
        )
        if context.sample_rate:  # otherwise the first frame tells
            limits.check_format(rate=context.sample_rate, channels=context.channels)
        self._sized_s = 8 * self.file_size / rate if (rate := context.bit_rate) else 0.0
        self.expected_s = (self._sized_s if self._wav else 0) or self._estimated_s() or 0.0
        """A guess at the duration, for planning only."""
        is_stated = self.stream.start_time if self.facts.container == "mp3" else True
        self.promised_s = (
            self.facts.declared_s if is_stated and self.facts.container not in _GUESSED else None
        )
        """The declared duration, where a header states it and FFmpeg has not just guessed."""
        if self.facts.container not in BROADCAST_STREAMS:
            limits.check_duration(self.expected_s)

    def __enter__(self) -> "Track":
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def _open(self) -> None:
        self.container = self._open_container()
        if self.container.format.name == "aac":  # its parser loses count of bytes at damage
            self.container.close()
            self.container = self._open_container(fflags="+noparse")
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
        self._first_ids = {track.id for track in tracks if track.codec_context and track.rate}
        self._choose(tracks[self.number])

    def _choose(self, chosen: AudioStream) -> None:
        self.stream, self.time_base = chosen, float(chosen.time_base or 0)
        for stream in self.container.streams:
            if stream.index != chosen.index:
                stream.discard = Discard.all

    def _open_container(self, **extra: str) -> InputContainer:
        if not self.file_size:
            raise RecordingError("the file is empty")
        self.file.seek(0)
        if self.file.read(16).lower().startswith(_LIST_STARTS):
            raise RecordingError("it is a list of other files, not audio")
        self.file.seek(0)
        options = _OPTIONS | extra
        if self._wav and self._wav.audio_goes_on:
            options["ignore_length"] = "1"
        forced = None if self._wav else HEADERLESS_FORMATS.get(self._suffix)
        if forced and forced != "g722":
            options |= _TELEPHONE
        try:
            return av.open(
                self.file, "r", forced, container_options=options, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise RecordingError(
                f"it is not audio or video, or its header is damaged ({error.strerror})"
            ) from None

    def rewind(self) -> None:
        self.container.close()
        self._open()

    def _declared_s(self) -> float | None:
        if self._wav and self.stream.rate and self.stream.codec_context.name.startswith("pcm"):
            return self._wav.blocks and self._wav.blocks / self.stream.rate
        return self._estimated_s()

    def _estimated_s(self) -> float | None:
        if self.stream.duration:
            return self.stream.duration * self.time_base
        return self.container.duration / av.time_base if self.container.duration else None

    def shortfall_s(self, end_s: float) -> float:
        """By how much audio that ends there breaks the header's promise."""
        if self.promised_s is None:
            return 0.0
        # Joined MP3 files have the first one's header, and FFmpeg then guesses from the size.
        return self.promised_s - (
            max(end_s, self._sized_s) if self.facts.container == "mp3" else end_s
        )

    def origin_s(self, first_stamp_s: float) -> float:
        """The timestamp that a player shows as 0: before the audio, if pictures start sooner."""
        own = (self.stream.start_time or 0) * self.time_base
        # A start just after the first packet marks the encoder's delay.
        origin = own if 0 <= own - first_stamp_s < 1 else first_stamp_s
        in_multiplex = self.facts.container in BROADCAST_STREAMS
        streams = self.container.streams
        starts = [
            float(stream.start_time * stream.time_base)
            for stream in streams.video or (() if in_multiplex else streams.audio)
            if stream.start_time is not None
            and stream.time_base
            and not stream.disposition & Disposition.attached_pic
        ]
        if not starts:
            return origin
        # Each programme of a multiplex has its own clock: the nearest pictures are this track's.
        start = min(starts, key=(lambda s: abs(s - origin)) if in_multiplex else None)
        longest_lead = _LONGEST_LEAD_IN_MULTIPLEX_S if in_multiplex else limits.LONGEST_GAP_S
        return start if 0 < origin - start <= longest_lead else origin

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
                rest = self._open_container(skip_initial_bytes=str(read_to + _TS_PACKET_BYTES))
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
        while stuck < 100:
            position = self.file.tell()
            with contextlib.suppress(av.FFmpegError):
                for packet in self.container.demux(self.stream):
                    if packet.size:
                        yield packet
                    elif packet.dts is None:
                        break
                return
            stuck = stuck + 1 if self.file.tell() <= position else 0
