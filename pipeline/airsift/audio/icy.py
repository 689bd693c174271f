"""Web streams that were saved with their title blocks (SHOUTcast's ICY metadata) inside.

After every `period` bytes of audio comes a byte n, and then 16 n bytes of text. Mostly n is 0.
"""

import bisect
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from airsift.audio.elementary import find_frames
from airsift.audio.view import View, read_at

_USUAL_PERIODS = (8192, 16000, 16384, 32768, 24576, 32000, 45000, 65536, 8000, 4096, 2048, 1024)
_HEAD_BYTES = 1 << 18
_TEXT = re.compile(rb"[A-Za-z_]{4,}=|\0{15}")


class IcyView(View):
    """The audio without the blocks. It ends where one is out of place, as after a reconnection."""

    def __init__(self, file: BinaryIO, start: int, end: int, *, first: int, period: int) -> None:
        super().__init__(file, start, end)
        self._period, self._shift = period, period - first
        self._numbers, self._starts = [0], [start - self._shift]
        """Where stretches of audio start in the file. The first is cut short by `_shift`."""

    def in_file(self, position: int) -> int:
        number, within = divmod(position + self._shift, self._period)
        at = bisect.bisect_right(self._numbers, number) - 1
        start = self._starts[at]
        for _ in range(self._numbers[at], number):
            if (block := start + self._period) >= self.end:
                return self.end
            head = read_at(self.file, block, 16) or b"\0"
            if head[0] and not _TEXT.match(head, 1):
                self.end = block
            start = block + 1 + 16 * head[0]
        if self._numbers[at] != number:
            self.know(position, start + within)
        return min(start + within, self.end)

    def know(self, position: int, in_file: int) -> None:
        number, within = divmod(position + self._shift, self._period)
        at = bisect.bisect_right(self._numbers, number)
        self._numbers.insert(at, number)
        self._starts.insert(at, in_file - within)

    def peek(self, position: int, size: int) -> bytes:
        data = bytearray()
        while left := size - len(data):
            start = self.in_file(at := position + len(data))
            to_block = self._period - (at + self._shift) % self._period
            if not (part := read_at(self.file, start, min(left, to_block, self.end - start))):
                break
            data += part
        return bytes(data)


def without_titles(view: View, reply: bytes) -> IcyView | None:
    """A guess at the blocks' places is believed if the frames run on unbroken across them."""
    head = view.peek(0, _HEAD_BYTES)
    for first, period in _guesses(head, reply):
        guess = IcyView(view.file, view.start, view.end, first=first, period=period)
        audio = guess.peek(0, first + 2 * period + 8192)
        frames = guess.end == view.end and find_frames(audio[: first + period], audio)
        if frames and frames.end >= len(audio) - 8 > first:
            return guess
    return None


def _guesses(head: bytes, reply: bytes) -> Iterator[tuple[int, int]]:
    """The first block's place, and the period."""
    if stated := re.search(rb"(?i)icy-metaint: *([1-9]\d{2,5})\b", reply):
        yield int(stated[1]), int(stated[1])
    if (title := head.find(b"StreamTitle=") - 1) >= 0:
        periods = (title, *_USUAL_PERIODS) if title > 100 else _USUAL_PERIODS
        yield from ((title % (period + 1), period) for period in periods)
    elif find_frames(head[:8192], head):
        for period in _USUAL_PERIODS:
            if rows := len(head) // (period + 1):
                table = np.frombuffer(head, np.uint8, rows * (period + 1)).reshape(rows, -1)
                empty = np.flatnonzero(~table.any(axis=0))[::-1][:4]
                yield from ((first, period) for first in empty.tolist())
