"""Whether a WAV header's size field can be believed. FFmpeg always believes it."""

import os
import struct
from typing import BinaryIO, NamedTuple

_MOST_CHUNKS = 1000
_PLACEHOLDERS = range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 1 << 32)
"""What recorders write while they do not know the size yet."""


class WavHeader(NamedTuple):
    blocks: int | None
    """How many it declares. In PCM a block is one sample of each channel."""
    audio_goes_on: bool
    """The bytes after the declared end are more audio, not further chunks."""


def read_wav_header(file: BinaryIO) -> WavHeader | None:
    """None for a file that is not WAV, BWF or RF64, or has no data chunk."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    block_bytes, size_64 = 0, None
    for _ in range(_MOST_CHUNKS):
        start = file.tell() + 8
        name, size, field = _chunk_head(file)
        if name == b"fmt ":
            block_bytes = field >> 32 & 0xFFFF
        elif name == b"ds64":
            size_64 = field
        elif name == b"data":
            size = size if size_64 is None else size_64
            is_placeholder = size == 0 or any(size in values for values in _PLACEHOLDERS)
            return WavHeader(
                blocks=None if is_placeholder or not block_bytes else size // block_bytes,
                audio_goes_on=not _chunk_or_end_at(file, start + size, file_size),
            )
        if start + size >= file_size:
            break
        file.seek(start + size + size % 2)
    return None


def _chunk_head(file: BinaryIO) -> tuple[bytes, int, int]:
    """Name and size, and the 64 bits that start 8 bytes into the body."""
    return struct.unpack("<4sI8xQ", file.read(24).ljust(24, b"\0"))


def _chunk_or_end_at(file: BinaryIO, position: int, file_size: int) -> bool:
    if position + 8 > file_size:
        return position <= file_size
    for start in (position, position + position % 2):  # not every writer pads to even sizes
        file.seek(start)
        name, size, _ = _chunk_head(file)
        is_chunk = name.rstrip(b" ").replace(b"_", b"").isalnum() and start + size <= file_size
        if is_chunk or name[:3] in (b"ID3", b"TAG"):
            return True
    return False
