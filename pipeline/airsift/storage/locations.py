"""A file or folder on any fsspec file system."""

import contextlib
import io
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, BinaryIO, TypeVar

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from airsift.errors import AirsiftError, UsageError
from airsift.storage import disk
from airsift.storage.files import RandomAccess
from airsift.storage.read_ahead import ReadAhead
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import cause_of, is_mistake, is_store_error, retry
from airsift.storage.s3 import S3_SCHEMES, AwsSettings, list_objects

PathOrUrl = str | os.PathLike[str]
T = TypeVar("T")

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*::)*[a-zA-Z][a-zA-Z0-9+.-]+://")


def is_url(text: str) -> bool:
    """Anything else is a local path, taken as typed: `a:b.mp3` and `x::y.wav` are file names."""
    return _URL.match(text) is not None


def split_chain(text: str) -> tuple[str, str]:
    """`zip://a.mp3::s3://bucket/b.zip` is `zip://a.mp3` and `::s3://bucket/b.zip`."""
    scheme, mark, rest = text.partition("://")
    if not is_url(text) or text.startswith(S3_SCHEMES):
        return text, ""
    path, link, outer = rest.partition("::")
    return scheme + mark + path, link + outer


@dataclass(frozen=True)
class Location:
    """It prints without passwords and signatures, and retries each request that may yet succeed."""

    text: str
    """As it was given, secrets and all."""
    aws: AwsSettings = field(default_factory=AwsSettings, compare=False)
    fails_fast: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, given: "PathOrUrl | Location") -> "Location":
        return given if isinstance(given, Location) else cls(os.fspath(given))

    def __str__(self) -> str:
        return without_secrets(self.text)

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return Location, (self.text, self.aws)

    def __truediv__(self, name: str) -> "Location":
        head, chain = split_chain(self.text)
        return replace(self, text=posixpath.join(head, name) + chain)

    @property
    def name(self) -> str:
        return posixpath.basename(str(self).rstrip("/"))

    @property
    def is_s3(self) -> bool:
        return self.text.startswith(S3_SCHEMES)

    @property
    def is_local(self) -> bool:
        return not is_url(self.text) or self.text.startswith(("file://", "local://"))

    @property
    def path(self) -> str:
        """As its file system spells it."""
        if self.is_s3:
            return self.text.partition("://")[2].rstrip("/")
        if is_url(self.text):
            return self._opened[1]
        return os.path.abspath(os.path.expanduser(self.text)).replace(os.sep, "/")

    @cached_property
    def _opened(self) -> tuple[AbstractFileSystem, str]:
        try:
            if self.is_s3:
                return self.aws.file_system(), self.path
            if self.is_local:
                fs = LocalFileSystem(auto_mkdir=True)
                return fs, fsspec.core.strip_protocol(self.text) if is_url(self.text) else self.path
            return fsspec.core.url_to_fs(self.text)
        except (ImportError, ValueError, OSError) as error:
            raise UsageError(f"{self}: {error}") from None

    def resolved(self) -> "Location":
        """One spelling for each file: a URL, or an absolute path with symbolic links followed."""
        if self.is_local:
            return replace(self, text=os.path.realpath(self.path))
        return replace(self, text=f"s3://{self.path}") if self.is_s3 else self

    def failing_fast(self) -> "Location":
        """For the first look at a location, where a mistake is likelier than an outage."""
        return replace(self, fails_fast=True)

    def call(self, request: Callable[[AbstractFileSystem, str], T]) -> T:
        """Every request to a store goes through here."""
        return retry(lambda: request(*self._opened), briefly=self.fails_fast)

    @contextlib.contextmanager
    def reported(self, what: str) -> Iterator[None]:
        """Turns an error of the store into one that names the place and the cause."""
        try:
            yield
        except Exception as error:
            if not is_store_error(error):
                raise
            kind = UsageError if is_mistake(error) else AirsiftError
            raise kind(f"{self}: {what}: {cause_of(error)}.") from None

    def info(self) -> dict[str, Any] | None:
        """As fsspec gives it. None if nothing is there."""
        with contextlib.suppress(FileNotFoundError):
            return self.call(lambda fs, path: fs.info(path))
        return None

    def files(self, *, recursive: bool = True) -> dict[str, int]:
        """The size of each file in a folder, by its path there. Raises if it cannot be listed."""
        if self.is_local:
            return dict(sorted(disk.list_files(self.path, recursive=recursive)))
        if self.is_s3:  # `find` asks three times about an empty folder
            sizes = {path: size for path, size, _ in list_objects(self)}
        else:
            found = self.call(lambda fs, path: fs.find(path, detail=True, on_error="raise"))
            sizes = {path: details["size"] for path, details in found.items()}
        below = ((path.removeprefix(self.path).lstrip("/"), size) for path, size in sizes.items())
        return dict(sorted((name, size) for name, size in below if recursive or "/" not in name))

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        return self.call(lambda fs, path: fs.cat_file(path, start=start, end=end))

    def open(self) -> BinaryIO:
        if self.is_local:
            return open(self.path, "rb")
        if (size := self.call(lambda fs, path: fs.size(path))) is None:
            return self.call(lambda fs, path: fs.open(path, "rb"))
        return io.BufferedReader(RandomAccess(ReadAhead(self.read, size).read, size))

    def write(self, data: bytes) -> None:
        """No reader ever sees part of the file, and it outlasts a power cut."""
        if self.is_local:
            disk.write(self.path, data)
        else:
            self.call(lambda fs, path: fs.pipe_file(path, data))

    def create(self, data: bytes) -> bool:
        """As `write`, for a file with a folder to itself. False if another writer came first."""
        try:
            if self.is_local:
                disk.create(self.path, data)
            else:
                self.call(lambda fs, path: fs.pipe_file(path, data, mode="create"))
        except OSError:
            # Each store has its own error for this, and a retry may meet its own first attempt.
            with contextlib.suppress(OSError):
                return self.read() == data
            raise
        return True

    def move(self, target: "Location") -> None:
        """At every moment the file is in one place or both. Does nothing if it is gone already."""
        if self.is_local:
            disk.move(self.path, target.path)
            return
        with contextlib.suppress(FileNotFoundError):
            self.call(lambda fs, path: fs.cp_file(path, target.path))
            self.remove()

    def remove(self, *, with_folder: bool = False) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.call(lambda fs, path: fs.rm_file(path))  # `rm` would read the path as a pattern
        if with_folder and self.is_local:
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(self.path))


def read_bytes(location: Location) -> bytes:
    """A small file that the user named, whole."""
    with location.reported("cannot be read"):
        return location.failing_fast().read()


def locations_of(given: PathOrUrl | Iterable[PathOrUrl | Location]) -> list[Location]:
    return list(map(Location.of, [given] if isinstance(given, str | os.PathLike) else given))
