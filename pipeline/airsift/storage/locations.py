"""A file or folder on any fsspec file system."""

import contextlib
import errno
import io
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, BinaryIO

import fsspec.asyn
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from airsift.errors import AirsiftError, UsageError
from airsift.storage import disk
from airsift.storage.files import RandomAccess
from airsift.storage.read_ahead import ReadAhead
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import CredentialsError, cause_of, is_mistake, retry
from airsift.storage.s3 import S3_SCHEMES, AwsSettings
from airsift.storage.s3_listing import first_key, list_objects
from airsift.storage.stores import open_store

PathOrUrl = str | os.PathLike[str]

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
    is_input: bool = field(default=False, compare=False)
    """Recordings may have AWS settings of their own."""
    fails_fast: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, given: PathOrUrl | Location) -> Location:
        return given if isinstance(given, Location) else cls(os.fspath(given))

    def __str__(self) -> str:
        return without_secrets(self.text)

    __repr__ = __str__

    def __reduce__(self) -> tuple[Any, ...]:
        return Location, (self.text, self.aws, self.is_input)

    def __truediv__(self, name: str) -> Location:
        head, chain = split_chain(self.text)
        return replace(self, text=posixpath.join(head, name) + chain)

    @property
    def name(self) -> str:
        return posixpath.basename(str(self).rstrip("/"))

    @property
    def scheme(self) -> str:
        return re.split("://|::", self.text, maxsplit=1)[0].lower() if is_url(self.text) else "file"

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
                return self.aws.file_system(for_input=self.is_input), self.path
            if self.is_local:
                fs = LocalFileSystem(auto_mkdir=True)
                return fs, fsspec.core.strip_protocol(self.text) if is_url(self.text) else self.path
            return open_store(self)
        except (ImportError, ValueError, OSError) as error:
            raise UsageError(f"{self}: {error}") from None

    def resolved(self) -> Location:
        """One spelling for each file: a URL, or an absolute path with symbolic links followed."""
        if self.is_local:
            return replace(self, text=os.path.realpath(self.path))
        return replace(self, text=f"s3://{self.path}") if self.is_s3 else self

    def require(self, schemes: Collection[str], role: str) -> None:
        if self.scheme not in schemes:
            known = ", ".join(
                f"{scheme}://" for scheme in schemes if scheme not in ("file", "local")
            )
            raise UsageError(
                f"{self}: {role} cannot be on {self.scheme}://. Use a disk, or {known}."
            )

    def as_input(self) -> Location:
        return replace(self, is_input=True)

    def failing_fast(self) -> Location:
        """For the first look at a location, where a mistake is likelier than an outage."""
        return replace(self, fails_fast=True)

    def call[T](self, request: Callable[[AbstractFileSystem, str], T]) -> T:
        """Every request to a store goes through here."""
        return retry(lambda: request(*self._opened), briefly=self.fails_fast)

    @contextlib.contextmanager
    def reported(self, what: str) -> Iterator[None]:
        """Turns an error of the store into one that names the place and the cause."""
        try:
            yield
        except OSError as error:
            kind = UsageError if is_mistake(error) else AirsiftError
            raise kind(f"{self}: {what}: {cause_of(error).rstrip('.')}.") from None

    def info(self) -> dict[str, Any] | None:
        """As fsspec gives it. None if nothing is there."""
        with contextlib.suppress(FileNotFoundError):
            try:
                return self._look(lambda fs, path: fs.info(path))
            except IsADirectoryError:
                return {"name": self.path, "type": "directory", "size": 0}
        return None

    def _look[T](self, request: Callable[[AbstractFileSystem, str], T]) -> T:
        """Under a policy for one prefix, S3 refuses a key that is absent. A listing tells more."""
        try:
            return self.call(request)
        except OSError as error:
            # The answer to a HEAD has no body, so an expired token is only a bad request.
            is_vague = type(error) is PermissionError or error.errno == errno.EINVAL
            if not (self.is_s3 and is_vague):
                raise
            try:
                is_folder = first_key(self, "/")
                is_absent = is_folder or first_key(self, "") != self.path
            except CredentialsError:
                raise
            except OSError:
                is_absent = False
            if is_absent:
                raise (IsADirectoryError if is_folder else FileNotFoundError)(str(self)) from None
            raise

    def files(self, *, recursive: bool = True) -> dict[str, int]:
        """The size of each file in a folder, by its path there. Raises if it cannot be listed."""
        if self.is_local:
            return dict(sorted(disk.list_files(self.path, recursive=recursive)))
        if self.is_s3:  # `find` asks three times about an empty folder
            sizes = {path: details["size"] for path, details in list_objects(self)}
        else:
            found = self.call(lambda fs, path: fs.find(path, detail=True, on_error="raise"))
            sizes = {path: details["size"] for path, details in found.items()}
        below = ((path.removeprefix(self.path).lstrip("/"), size) for path, size in sizes.items())
        return dict(sorted((name, size) for name, size in below if recursive or "/" not in name))

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        if self.is_local:  # fsspec would take longer than the disk
            return retry(lambda: disk.read(self.path, start or 0, end), briefly=self.fails_fast)
        return self._look(lambda fs, path: fs.cat_file(path, start=start, end=end))

    def open(self) -> BinaryIO:
        if self.is_local:
            return open(self.path, "rb")
        if (size := self.call(lambda fs, path: fs.info(path)["size"])) is None:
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

    def move(self, target: Location) -> None:
        """At every moment the file is in one place or both. Does nothing if it is gone already."""
        if self.is_local:
            disk.move(self.path, target.path)
            return
        with contextlib.suppress(FileNotFoundError):
            self.call(lambda fs, path: fs.cp_file(path, target.path))
            if self.scheme.startswith(("az", "abfs")):
                target.call(_wait_for_azure_copy)
            self.remove()

    def remove(self, *, with_folder: bool = False) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.call(lambda fs, path: fs.rm_file(path))  # `rm` would read the path as a pattern
        if with_folder and self.is_local:
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(self.path))


def _wait_for_azure_copy(fs: Any, path: str) -> None:
    """adlfs returns once the copy has begun. Removing its source then would make it fail."""

    async def copy_status() -> str:
        blob = fs.service_client.get_blob_client(*path.split("/", 1))
        return (await blob.get_blob_properties()).copy.status

    if (status := fsspec.asyn.sync(fs.loop, copy_status)) != "success":
        raise OSError(errno.EAGAIN, f"the copy is {status}")


def read_bytes(location: Location) -> bytes:
    """A small file that the user named, whole."""
    with location.reported("cannot be read"):
        return location.failing_fast().read()


def locations_of(given: PathOrUrl | Iterable[PathOrUrl | Location]) -> list[Location]:
    return list(map(Location.of, [given] if isinstance(given, str | os.PathLike) else given))
