"""File objects to hand to FFmpeg."""

import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, cast


class RandomAccess(io.RawIOBase):
    """A file of known size, over a function that reads a range."""

    def __init__(self, read_range: Callable[[int, int], bytes], size: int) -> None:
        self._read_range, self._size, self._position = read_range, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._size - self._position)
        data = self._read_range(self._position, size) if size > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Watched:
    """Remembers a failed read, which FFmpeg would take for the end of the file or for damage.

    It has no `name`, so that FFmpeg goes by content alone.
    """

    def __init__(self, file: BinaryIO, on_read: Callable[[], None]) -> None:
        self._file, self._on_read = file, on_read
        self.tell = file.tell
        self.error: Exception | None = None

    def read(self, size: int) -> bytes:
        self._on_read()
        try:
            return b"" if self.error else self._file.read(size)
        except Exception as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError, ValueError, OverflowError:  # a damaged header points outside the file
            return -1

    def __enter__(self) -> BinaryIO:
        return cast(BinaryIO, self)

    def __exit__(self, *_: object) -> None:
        if self.error:
            raise self.error
