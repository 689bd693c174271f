"""A stretch of a file, which FFmpeg reads as a file of its own."""

import os
import re
from typing import BinaryIO

LONGEST_SIGNATURE = 64


def read_at(file: BinaryIO, position: int, size: int) -> bytes:
    return file.read(size) if size > 0 and file.seek(position) >= 0 else b""


class View:
    """Bytes `start` to `end` of `file`. It keeps its own position, so views can share a file."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self.file, self.start, self.end = file, start, end
        self.hides_size = False
        """FFmpeg then does not look at the end."""
        self._position = 0
        self._stop: tuple[re.Pattern[bytes], int] | None = None

    @property
    def size(self) -> int:
        return self.end - self.start

    def stop_at(self, signature: re.Pattern[bytes], *, after: int) -> None:
        """The view ends where a read first meets this, which starts another file."""
        self._stop = signature, after

    def in_file(self, position: int) -> int:
        """Where a position of the view lies in the file."""
        return self.start + position

    def know(self, position: int, in_file: int) -> None:
        """Takes an earlier answer of `in_file`, for a view that has to read to find it."""

    def peek(self, position: int, size: int) -> bytes:
        start = self.start + position
        if not self._stop:
            return read_at(self.file, start, min(size, self.end - start))
        data = read_at(self.file, start, min(size + LONGEST_SIGNATURE, self.end - start))
        signature, after = self._stop
        if found := signature.search(data, max(after - position, 0)):
            self.end = start + found.start()
        return data[: min(size, max(self.end - start, 0))]

    def read(self, size: int) -> bytes:
        data = self.peek(self._position, size)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0 or (whence == os.SEEK_END and self.hides_size):
            return -1
        self._position = position
        return position
