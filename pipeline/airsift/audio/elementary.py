"""Streams of bare frames (MP3, MP2, ADTS, LATM, AC-3, DTS), which carry no clock.

FFmpeg counts their frames and skips damage, so that every later time is early. Here the frames'
own headers tell sound from junk, and the junk's size tells how much time was lost.
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from airsift.audio.view import View

_MPEG_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_MPEG_KBITS = {
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    **dict.fromkeys(
        [(False, 2), (False, 3)], (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
    ),
}
"""By whether it is MPEG-1, and by layer."""
_CONTAINERS = ("mp3", "aac", "loas", "ac3", "eac3", "dts", "wav")
_SYNC = re.compile(rb"\xff[\xe2-\xfd]|\x56[\xe0-\xe7]")
_MP3_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\t\v\r\x0f]|VBRI.{6}", re.DOTALL)
_FRAMES_IN_A_ROW = 6
_REPLY = re.compile(rb"(?:ICY|HTTP/[\d.]+) \d{3}.*?\r?\n\r?\n", re.DOTALL)

ASK_FFMPEG = -1.0
"""A frame, whose duration is the packet's."""
AS_CONFIGURED = -2.0
"""A frame, whose duration is that of the last `latm_seconds`."""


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


def _dts_seconds(head: bytes) -> float:
    return ASK_FFMPEG if head == b"\x7f\xfe\x80" else 0.0


def _latm_sync(head: bytes) -> float:
    return AS_CONFIGURED if head[0] == 0x56 and head[1] >= 0xE0 else 0.0


def latm_seconds(frame: bytes) -> float:
    """From the StreamMuxConfig (ISO 14496-3), which only some frames repeat. 0 in the others."""
    if frame[3:5] != b"\x20\0":
        return 0.0
    config = int.from_bytes(frame[5:9].ljust(4, b"\0"))
    has_sbr, rate = config >> 27 in (5, 29), config >> 23 & 15
    is_short = config >> (9 if has_sbr else 18) & 1  # as in DAB+
    return (960 if is_short else 1024) / _ADTS_RATES[rate] if rate < len(_ADTS_RATES) else 0.0


@functools.cache
def whole_blocks(seconds: float) -> float:
    """The frame length nearest to FFmpeg's, which is rounded down and would drift."""
    lengths = (256 * blocks / rate for blocks in (1, 2, 3, 4, 6, 8) for rate in _ADTS_RATES[3:9])
    return min(lengths, key=lambda length: abs(length - seconds))


_SECONDS_OF_CODEC = {
    **dict.fromkeys(("mp1", "mp2", "mp3"), _mpeg_audio_seconds),
    **dict.fromkeys(("ac3", "eac3"), _ac3_seconds),
    "aac": _adts_seconds,
    "aac_latm": _latm_sync,
    "dts": _dts_seconds,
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


def frame_seconds(container: str, codec: str, profile: str | None) -> FrameSeconds | None:
    """None for a track that has timestamps of its own."""
    if container not in _CONTAINERS or codec not in _SECONDS_OF_CODEC:
        return None
    if (container, codec) == ("wav", "aac"):  # raw AAC, with no frame headers
        return None
    if codec == "dts" and (container, profile) != ("dts", "DTS"):  # only these are of one size
        return None
    return FrameSeconds(_SECONDS_OF_CODEC[codec])


def codec_of(head: bytes) -> str | None:
    """The codec of a frame that starts so."""
    names = ("mp3", "aac", "aac_latm", "ac3")
    return next((name for name in names if _SECONDS_OF_CODEC[name](head.ljust(3, b"\0"))), None)


class Frames(NamedTuple):
    """Frames that follow each other with nothing between."""

    start: int
    end: int
    container: str


def find_frames(starts: bytes, data: bytes) -> Frames | None:
    """The first row of frames in `data` that starts within `starts`, which is its beginning."""
    for sync in _SYNC.finditer(starts):
        start = end = sync.start()
        kind, count = data[start : start + 2], 0
        while len(head := data[end : end + 6]) == 6 and head[0] == kind[0]:
            if (head[1] ^ kind[1]) & 0xF8 or not (size := _frame_bytes(head)):
                break
            end, count = end + size, count + 1
        if count >= _FRAMES_IN_A_ROW:
            codec = codec_of(data[start : start + 3]) or "mp3"
            return Frames(start, end, "loas" if codec == "aac_latm" else codec)
    return None


def _frame_bytes(head: bytes) -> int:
    if head[0] == 0x56:
        return 3 + (int.from_bytes(head[1:3]) & 0x1FFF)
    if head[1] & 6:  # the layer, which is 0 in ADTS
        return _mpeg_audio_bytes(head[:3])
    size = int.from_bytes(head[3:6]) >> 5 & 0x1FFF
    return size if size > 7 and _adts_seconds(head) else 0


@functools.cache
def _mpeg_audio_bytes(head: bytes) -> int:
    """0 for Layer I, which near-silent PCM would pass for."""
    kbits, index = _MPEG_KBITS.get((head[1] & 0x18 == 0x18, 4 - (head[1] >> 1 & 3))), head[2] >> 4
    if not kbits or not 0 < index < 15 or not (seconds := _mpeg_audio_seconds(head)):
        return 0
    return int(125 * kbits[index - 1] * seconds + 1e-6) + (head[2] >> 1 & 1)


def mp3_header(frame: bytes) -> tuple[float, int] | None:
    """The seconds and bytes in the Xing, Info or VBRI header that a first frame may hold."""
    if codec_of(frame[:3]) != "mp3" or not (name := _MP3_HEADER.search(frame[:52])):
        return None
    fields = frame[name.end() :]
    first, second = int.from_bytes(fields[:4]), int.from_bytes(fields[4:8])
    frames, size = (second, first) if name[0].startswith(b"VBRI") else (first, second)
    return frames * _mpeg_audio_seconds(frame), size


def lost_bytes(view: View, start: int, end: int) -> int:
    """How many of these bytes once were audio. Tags never were."""
    start = after_tags(view, start)
    if mp3_header(head := view.peek(start, 64)):  # nor was this frame
        start += _frame_bytes(head)
    if end - start > 160 and (at := (last := view.peek(end - 160, 160)).rfind(b"APETAGEX")) >= 0:
        end -= int.from_bytes(last[at + 12 : at + 16], "little")  # a tag with only a footer
    return max(end - start, 0)


def after_tags(view: View, position: int) -> int:
    """Skips tags, and the reply of a web server that was saved with its stream."""
    while size := _tag_size(view.peek(position, 4096)):
        position += size
    return position


def _tag_size(data: bytes) -> int:
    if data.startswith(b"ID3") and data[3:4] < b"\5":
        return 10 + sum((byte & 0x7F) << 7 * i for i, byte in enumerate(reversed(data[6:10])))
    if data.startswith(b"APETAGEX"):
        return 32 + int.from_bytes(data[12:16], "little")
    if reply := _REPLY.match(data):
        return reply.end()
    return 128 if data.startswith(b"TAG") else 0
