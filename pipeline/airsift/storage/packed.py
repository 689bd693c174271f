"""The members of tar and zip files, as a file system that many threads can read."""

import bz2
import contextlib
import errno
import functools
import gzip
import io
import lzma
import os
import posixpath
import struct
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from fsspec import AbstractFileSystem

from airsift.storage.files import RandomAccess

if TYPE_CHECKING:
    from airsift.storage.locations import Location

MOST_UNPACKED_BYTES = 64 << 30
"""Of one compressed tar file or zip member, which is unpacked to the temporary folder."""

ReadRange = Callable[[int, int], bytes]

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
_opening = threading.Lock()


class _Member(NamedTuple):
    size: int
    version: str
    open: Callable[[], ReadRange]


class _Index(NamedTuple):
    members: dict[str, _Member]
    damage: OSError | None = None
    """What ended the list of members early."""


def open_packed(location: "Location") -> tuple[AbstractFileSystem, str]:
    """For `tar://member::archive`."""
    member, _, archive = location.text.partition("://")[2].partition("::")
    return PackedFileSystem(location.scheme, replace(location, text=archive)), _plain(member)


def forget_archives() -> None:
    """Frees the temporary folder."""
    _index.cache_clear()


class PackedFileSystem(AbstractFileSystem):
    cachable = False

    def __init__(self, kind: str, archive: "Location") -> None:
        super().__init__()
        self._kind, self._archive, self._lock = kind, archive, threading.Lock()
        self._opened: dict[str, ReadRange] = {}

    @functools.cached_property
    def index(self) -> _Index:
        if not (details := self._archive.info()):
            raise FileNotFoundError(str(self._archive))
        # Another job may reach another store under the same name.
        identity = repr((details, self._archive.aws.values))
        with _opening, _damage_reported():
            return _index(self._kind, self._archive, details["size"], identity)

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        if member := self.index.members.get(path):
            return {"name": path, "type": "file", "size": member.size, "etag": member.version}
        if path and not any(name.startswith(f"{path}/") for name in self.index.members):
            raise self.index.damage or FileNotFoundError(path)
        return {"name": path, "type": "directory", "size": 0}

    def find(self, path: str, **_: Any) -> dict[str, dict[str, Any]]:
        names = (name for name in self.index.members if not path or name.startswith(f"{path}/"))
        return {name: self.info(name) for name in names}

    def ls(self, path: str, **_: Any) -> list[str]:
        return [name for name in self.index.members if posixpath.dirname(name) == path]

    def cat_file(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        size = self.info(path)["size"]
        with self._lock, _damage_reported():
            read = self._opened.get(path) or self.index.members[path].open()
            self._opened[path] = read
        return read(start or 0, size if end is None else min(end, size)) if size else b""


@functools.lru_cache(2 * (os.cpu_count() or 1) + 2)
def _index(kind: str, archive: "Location", size: int, _: str) -> _Index:
    return (_zip_index if kind == "zip" else _tar_index)(archive.read, size)


def _tar_index(read: ReadRange, size: int) -> _Index:
    head = read(0, min(size, 6))
    for magic, module in _COMPRESSIONS.items():
        if head.startswith(magic):  # it cannot be read from the middle
            read, size = _unpacked(module.open(_file(read, size, 4 << 20)))
    members = {}
    with tarfile.open(fileobj=_file(read, size), mode="r:") as tar:
        try:
            with _damage_reported():
                for one in filter(tarfile.TarInfo.isreg, tar):
                    opener = functools.partial(_tar_member, read, size, one)
                    members[_plain(one.name)] = _Member(one.size, str(one.mtime), opener)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return _Index(members, error)
    return _Index(members)


def _tar_member(read: ReadRange, size: int, member: tarfile.TarInfo) -> ReadRange:
    if not member.issparse():
        return _from(read, member.offset_data)
    with tarfile.open(fileobj=_file(read, size), mode="r:") as tar:
        return _unpacked(tar.extractfile(member))[0]


def _zip_index(read: ReadRange, size: int) -> _Index:
    archive = zipfile.ZipFile(_file(read, size))

    def open_member(member: zipfile.ZipInfo) -> ReadRange:
        if member.flag_bits & 1:
            raise PermissionError("it is encrypted")
        if member.compress_type != zipfile.ZIP_STORED:
            return _unpacked(archive.open(member))[0]
        header = member.header_offset
        return _from(read, header + 30 + sum(struct.unpack("<HH", read(header + 26, header + 30))))

    return _Index(
        {
            _plain(one.filename): _Member(
                one.file_size, f"{one.CRC:08x}", functools.partial(open_member, one)
            )
            for one in archive.infolist()
            if not one.is_dir()
        }
    )


def _unpacked(stream: IO[bytes] | None) -> tuple[ReadRange, int]:
    """Into a file with no name, which goes when the function that reads it does."""
    assert stream
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    with stream:
        while block := stream.read(4 << 20):
            if file.write(block) < len(block) or file.tell() > MOST_UNPACKED_BYTES:
                limit = f"{MOST_UNPACKED_BYTES >> 30} GiB, or the room in {tempfile.gettempdir()}"
                raise OSError(errno.EFBIG, f"unpacked, it is larger than {limit}")

    def read(start: int, end: int) -> bytes:
        return os.pread(file.fileno(), end - start, start)

    weakref.finalize(read, file.close)
    return read, file.tell()


def _from(read: ReadRange, offset: int) -> ReadRange:
    return lambda start, end: read(offset + start, offset + end)


def _file(read: ReadRange, size: int, buffer_bytes: int = 8 << 10) -> io.BufferedReader:
    return io.BufferedReader(RandomAccess(lambda at, n: read(at, at + n), size), buffer_bytes)


def _plain(member: str) -> str:
    return posixpath.normpath(f"/{member}").lstrip("/")


@contextlib.contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, EOFError, struct.error, NotImplementedError, ValueError) as error:
        raise OSError(
            errno.EINVAL, f"the archive is damaged or of another sort ({error})"
        ) from None
