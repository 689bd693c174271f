"""Whether a WAV header's size field can be believed. FFmpeg always believes it."""

import struct
from typing import NamedTuple

from airsift.audio.elementary import after_tags, find_frames
from airsift.audio.signatures import format_at, is_placeholder
from airsift.audio.view import View

_MOST_CHUNKS = 1000
_LONGEST_PACKET_BYTES = 1 << 17
_STARTS = (b"RIFF", b"RF64", b"BW64")


class WavHeader(NamedTuple):
    blocks: int | None
    """How many it declares. In PCM a block is one sample of each channel."""
    size: int | None
    """Of the file, with the chunks that follow the audio."""
    audio_goes_on: bool
    """The bytes after the declared end are more audio, not further chunks or another file."""
    bytes_per_s: int

    def demuxer_options(self, head: bytes) -> dict[str, str]:
        """Long packets cost less. So does a short search for DTS or MP2 that poses as PCM."""
        size = min(self.bytes_per_s // 2, _LONGEST_PACKET_BYTES)
        starts_with_sound = head[size // 4 : size // 2].strip(b"\0")
        return {
            "ignore_length": str(int(self.audio_goes_on)),
            "max_size": str(size),
            "max_probe_packets": "1" if starts_with_sound else "8",
        }


def read_wav_header(view: View) -> WavHeader | None:
    """None for a file that is not WAV, BWF or RF64, or has no data chunk."""
    head = view.peek(0, 12)
    if head[:4] not in _STARTS or head[8:] != b"WAVE":
        return None
    start, block_bytes, bytes_per_s, size_64 = 12, 0, 0, None
    for _ in range(_MOST_CHUNKS):
        name, size, field = _chunk_head(view, start)
        if name == b"fmt ":
            block_bytes, bytes_per_s = field >> 32 & 0xFFFF, field & 0xFFFFFFFF
        elif name == b"ds64":
            size_64 = field
        elif name == b"data":
            size = size if size_64 is None else size_64
            if is_placeholder(size):
                return WavHeader(None, None, True, bytes_per_s)
            end = _end_of_chunks(view, audio_end := start + 8 + size)
            goes_on = end == audio_end and not _is_end(view, end)
            blocks = size // block_bytes if block_bytes else None
            return WavHeader(blocks, end, goes_on, bytes_per_s)
        if (start := start + 8 + size + size % 2) >= view.size:
            break
    return None


def _chunk_head(view: View, position: int) -> tuple[bytes, int, int]:
    """Name and size, and the 64 bits that start 8 bytes into the body."""
    return struct.unpack("<4sI8xQ", view.peek(position, 24).ljust(24, b"\0"))


def _end_of_chunks(view: View, end: int) -> int:
    for _ in range(_MOST_CHUNKS):
        for start in (end, end + end % 2):  # not every writer pads to even sizes
            name, size, _ = _chunk_head(view, start)
            is_name = name.rstrip(b" ").replace(b"_", b"").isalnum()
            if is_name and start + 8 + size <= view.size and not format_at(view.peek(start, 32)):
                end = start + 8 + size
                break
        else:
            break
    return end


def _is_end(view: View, position: int) -> bool:
    if position + 8 > view.size:
        return position <= view.size
    for start in (position, position + position % 2):
        head = view.peek(start, 1 << 14)
        if format_at(head) or find_frames(head[:2], head) or after_tags(view, start) > start:
            return True
    return False
