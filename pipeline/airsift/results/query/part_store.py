"""The files of a snapshot, as a file system for DuckDB."""

import threading
from datetime import UTC, datetime
from typing import Any, BinaryIO
from urllib.parse import quote

from fsspec import AbstractFileSystem

from airsift.tables.part_file import PartFile
from airsift.tables.snapshot import Snapshot

_NEVER_CHANGES = datetime(2000, 1, 1, tzinfo=UTC)


class PartStore(AbstractFileSystem):
    """DuckDB gets checked bytes wherever a part has moved to, and asks the store nothing else."""

    protocol = "airsift"
    cachable = False

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._snapshot = snapshot
        self._files: dict[str, PartFile] = {}

    def paths(self, table: str) -> list[str]:
        out, parts = self._snapshot.out, self._snapshot.parts
        files = [part.file(out, table) for part in parts if table in part.files]
        # DuckDB takes each name as a glob, and a folder named `a=b` as a column.
        named = {f"airsift://{quote(file.path)}": file for file in files}
        self._files |= named
        return list(named)

    def glob(self, path: str, **_: Any) -> list[str]:
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": self._files[path].facts.size}

    def modified(self, path: str) -> datetime:
        return _NEVER_CHANGES

    def open(self, path: str, *_: Any, **__: Any) -> Any:
        return _SharedFile(self._files[path].open(), threading.Lock())


class _SharedFile(threading.local):
    """DuckDB's threads share a handle, and each seeks and then reads. So each has its position."""

    def __init__(self, file: BinaryIO, lock: threading.Lock) -> None:
        self._file, self._lock, self._position = file, lock, 0

    def seek(self, position: int) -> None:
        self._position = position

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        with self._lock:
            self._file.seek(self._position)
            data = self._file.read(size)
        self._position += len(data)
        return data

    def close(self) -> None:
        self._file.close()
