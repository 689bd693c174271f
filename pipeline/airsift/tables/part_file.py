"""Reading one file of a part: wherever commits have moved it, and only bytes that check out."""

import contextlib
import io
import zlib
from bisect import bisect_right
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from airsift.errors import AirsiftError
from airsift.storage.files import RandomAccess
from airsift.storage.locations import Location
from airsift.tables import layout

_FOOTER_BYTES = 64 << 10
_BLOCK_BYTES = 1 << 20
_BLOCKS_KEPT = 16


class DamagedPartError(AirsiftError):
    """A file of a part is lost, or is not what was written."""


class FileFacts(NamedTuple):
    size: int
    checksums: list[int] | None = None
    """The CRC-32 of each block, so that a query checks just what it reads. Format 1 has none."""

    @classmethod
    def of(cls, data: bytes) -> FileFacts:
        blocks = pairwise(_block_edges(len(data)))
        return cls(len(data), [zlib.crc32(memoryview(data)[start:end]) for start, end in blocks])


def _block_edges(size: int) -> list[int]:
    """The last block is short, since a query often wants only the footer."""
    return [0, *reversed(range(size - _FOOTER_BYTES, 0, -_BLOCK_BYTES)), size]


class PartFile(NamedTuple):
    out: Location
    table: str
    part: str
    facts: FileFacts
    staged: bool = False

    @property
    def path(self) -> str:
        return layout.part_path(self.table, self.part)

    def read(self) -> bytes:
        data = self._fetch(None, None)
        if self.facts.checksums is not None and FileFacts.of(data) != self.facts:
            raise self.damaged("is damaged (its checksum is wrong)")
        return data

    def open(self) -> io.BufferedReader:
        edges, checksums = _block_edges(self.facts.size), self.facts.checksums

        @lru_cache(_BLOCKS_KEPT)
        def block(index: int) -> bytes:
            data = self._fetch(edges[index], edges[index + 1])
            if checksums is not None and zlib.crc32(data) != checksums[index]:
                raise self.damaged("is damaged (its checksum is wrong)")
            return data

        def read_range(offset: int, size: int) -> bytes:
            index = bisect_right(edges, offset) - 1
            return block(index)[offset - edges[index] : offset - edges[index] + size]

        if not self.facts.size:
            raise self.damaged("is lost or empty")
        return io.BufferedReader(RandomAccess(read_range, self.facts.size))

    def damaged(self, how: str) -> DamagedPartError:
        """Also leaves word for the next job, which would otherwise check only some parts."""
        with contextlib.suppress(Exception):  # a reader may have no right to write
            if (self.out / layout.SETTINGS).info():
                (self.out / layout.DAMAGE_FOUND).failing_fast().write(b"")
        return DamagedPartError(
            f"{self.out / self.path}: this part {how}. Put back a copy, or run the job that "
            "wrote it again, which labels the part's recordings anew."
        )

    def _fetch(self, start: int | None, end: int | None) -> bytes:
        # A file only moves onward through these folders, so looking in their order cannot miss it.
        folders = (layout.STAGING, None, layout.REPLACED)
        for folder in folders if self.staged else (None, *folders):
            place = self.out / layout.part_path(self.table, self.part, folder)
            with place.reported("cannot be read"), contextlib.suppress(FileNotFoundError):
                try:
                    return place.read(start, end)
                except OSError:
                    # S3 refuses a range past the end of a file that was cut short.
                    if start and (place.info() or {}).get("size", start + 1) <= start:
                        raise self.damaged("is cut short") from None
                    raise
        raise self.damaged("is lost")
