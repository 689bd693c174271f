"""Reading a remote file in blocks, ahead of its reader."""

import errno
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

BLOCK_BYTES = 4 << 20
_BLOCKS_AHEAD = 3
_BLOCKS_KEPT = 8

_requests = ThreadPoolExecutor(48, thread_name_prefix="airsift-read")


class ReadAhead:
    def __init__(self, read_range: Callable[[int, int], bytes], size: int) -> None:
        self._read_range, self._size = read_range, size
        self._last_block = (self._size - 1) // BLOCK_BYTES
        self._blocks: dict[int, Future[bytes]] = {}
        self._previous = 0
        self._whole = b""

    def warm(self) -> None:
        """Opening a file looks at both its ends."""
        if self._size:
            self._request(0)
            self._request(self._last_block)

    def read(self, offset: int, size: int) -> bytes:
        """Up to the end of the block. Raises rather than give anything but the file's bytes."""
        index, start = divmod(offset, BLOCK_BYTES)
        block = self._request(index)
        if index - self._previous in (0, 1):
            for ahead in range(index + 1, min(index + _BLOCKS_AHEAD, self._last_block) + 1):
                self._request(ahead)
        self._previous = index
        return block.result()[start : start + size]

    def close(self) -> None:
        for block in self._blocks.values():
            block.cancel()
        self._blocks.clear()

    def _request(self, index: int) -> Future[bytes]:
        block = self._blocks.pop(index, None) or _requests.submit(self._fetch, index)
        self._blocks[index] = block  # most recently used last
        if len(self._blocks) > _BLOCKS_KEPT:
            del self._blocks[next(i for i in self._blocks if i != self._last_block)]
        return block

    def _fetch(self, index: int) -> bytes:
        start, end = index * BLOCK_BYTES, min((index + 1) * BLOCK_BYTES, self._size)
        data = self._whole or self._read_range(start, end)
        if len(data) == self._size:  # some web servers ignore the range
            self._whole, data = data, data[start:end]
        if len(data) != end - start:
            raise OSError(errno.ESTALE, "it changed while it was being read")
        return data
