"""Reading a remote file in blocks, ahead of the decoder."""

from concurrent.futures import Future, ThreadPoolExecutor

from airsift.errors import TransientError
from airsift.inputs.sources import Source
from airsift.storage.locations import locate
from airsift.storage.retry import cause_of, is_store_error, retry

BLOCK_BYTES = 4 << 20
_BLOCKS_AHEAD = 3
_BLOCKS_KEPT = 8

_requests = ThreadPoolExecutor(48, thread_name_prefix="airsift-read")


class RemoteFile:
    def __init__(self, source: Source) -> None:
        self._fs, self._path = locate(source.location)
        self._size = source.size or 0
        self._last_block = (self._size - 1) // BLOCK_BYTES
        self._blocks: dict[int, Future[bytes]] = {}
        self._previous = 0
        self._whole = b""
        self._closed = False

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
        try:
            return block.result()[start : start + size]
        except Exception as error:
            if not is_store_error(error):
                raise
            raise TransientError.unreadable(cause_of(error)) from None

    def close(self) -> None:
        self._closed = True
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
        data = self._whole or retry(
            lambda: b"" if self._closed else self._fs.cat_file(self._path, start=start, end=end)
        )
        if len(data) == self._size:  # some web servers ignore the range
            self._whole, data = data, data[start:end]
        if len(data) != end - start:
            raise TransientError("it changed while it was being read")
        return data
