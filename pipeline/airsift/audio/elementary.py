"""Streams of bare frames (MP3, MP2, ADTS, AC-3), which carry no clock.

FFmpeg counts their frames and skips damage, so that every later time is early. Here the frames'
own headers tell sound from junk, and the junk's size tells how much time was lost.
"""

import functools
from collections.abc import Callable
from typing import BinaryIO

_MPEG_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_CONTAINERS = ("mp3", "aac", "ac3", "eac3", "wav")

ASK_FFMPEG = -1.0
"""A frame, whose duration is the packet's."""


def _mpeg_audio_seconds(head: bytes) -> float:
    version, layer, rate = head[1] >> 3 & 3, 4 - (head[1] >> 1 & 3), head[2] >> 2 & 3
    if head[0] != 0xFF or head[1] < 0xE0 or version == 1 or layer == 4 or rate == 3:
        return 0.0
    samples = 384 if layer == 1 else 1152 if layer == 2 or version == 3 else 576
    return samples / _MPEG_RATES[version][rate]


def _adts_seconds(head: bytes) -> float:
    rate = head[2] >> 2 & 15
    if head[0] != 0xFF or head[1] & 0xF6 != 0xF0 or rate >= len(_ADTS_RATES):
        return 0.0
    return 1024 / _ADTS_RATES[rate]


def _ac3_seconds(head: bytes) -> float:
    return ASK_FFMPEG if head[:2] == b"\x0b\x77" else 0.0


@functools.cache
def whole_ac3_blocks(seconds: float) -> float:
    """The frame length nearest to FFmpeg's, which is rounded down and would drift."""
    lengths = (256 * blocks / rate for blocks in (1, 2, 3, 6) for rate in _ADTS_RATES[3:9])
    return min(lengths, key=lambda length: abs(length - seconds))


_SECONDS_OF_CODEC = {
    **dict.fromkeys(("mp1", "mp2", "mp3"), _mpeg_audio_seconds),
    **dict.fromkeys(("ac3", "eac3"), _ac3_seconds),
    "aac": _adts_seconds,
}


class FrameSeconds(dict[bytes, float]):
    """A packet's first three bytes -> the seconds of its frame, or 0 if it starts with junk."""

    def __init__(self, parse: Callable[[bytes], float]) -> None:
        self._parse = parse

    def __missing__(self, head: bytes) -> float:
        seconds = self._parse(head.ljust(3, b"\0"))
        if seconds:
            self[head] = seconds
        return seconds


def frame_seconds(container: str, codec: str) -> FrameSeconds | None:
    """None for a track that has timestamps of its own."""
    if container not in _CONTAINERS or codec not in _SECONDS_OF_CODEC:
        return None
    if (container, codec) == ("wav", "aac"):  # raw AAC, with no frame headers
        return None
    return FrameSeconds(_SECONDS_OF_CODEC[codec])


def codec_of(head: bytes) -> str | None:
    """The codec of a frame that starts so."""
    known = (
        name for name in ("mp3", "aac", "ac3") if _SECONDS_OF_CODEC[name](head.ljust(3, b"\0"))
    )
    return next(known, None)


def lost_bytes(file: BinaryIO, start: int, end: int) -> int:
    """How many of the bytes between two frames once were audio. Tags never were."""
    position = file.tell()
    while start < end:
        file.seek(start)
        if not (size := _tag_size(file.read(16))):
            break
        start += size
    file.seek(position)
    return max(end - start, 0)


def _tag_size(data: bytes) -> int:
    if data.startswith(b"ID3"):
        return 10 + sum((byte & 0x7F) << 7 * i for i, byte in enumerate(reversed(data[6:10])))
    if data.startswith(b"APETAGEX"):
        return 32 + int.from_bytes(data[12:16], "little")
    return 128 if data.startswith(b"TAG") else 0
