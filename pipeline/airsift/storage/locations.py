"""Locations on any fsspec file system, and whole-file operations on them."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from airsift.errors import UsageError
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import reported, retry
from airsift.storage.s3 import S3_SCHEMES, list_objects, s3_file_system

Location = str | os.PathLike[str]
T = TypeVar("T")
U = TypeVar("U")

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*::)*[a-zA-Z][a-zA-Z0-9+.-]+://")


def is_url(location: Location) -> bool:
    """Anything else is a local path, taken as typed: `a:b.mp3` and `x::y.wav` are file names."""
    return _URL.match(os.fspath(location)) is not None


def locate(location: Location, *, retrying: bool = False) -> tuple[AbstractFileSystem, str]:
    """The file system of a location, and the path on it.

    Wrap each call on it in `retry`, or ask for a `retrying` one to hand to another library.
    """
    if not is_url(location):
        path = os.path.abspath(os.path.expanduser(location))
        return LocalFileSystem(auto_mkdir=True), path.replace(os.sep, "/")
    url = os.fspath(location)
    try:
        if url.startswith(S3_SCHEMES):
            return s3_file_system(retrying=retrying), url.partition("://")[2].rstrip("/")
        fs, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError, OSError) as error:
        raise UsageError(without_secrets(f"{url}: {error}")) from None
    return locate(path) if is_local(fs) else (fs, path)


def split_chain(location: str) -> tuple[str, str]:
    """`zip://a.mp3::s3://bucket/b.zip` is `zip://a.mp3` and `::s3://bucket/b.zip`."""
    scheme, mark, rest = location.partition("://")
    if not is_url(location) or location.startswith(S3_SCHEMES):
        return location, ""
    path, link, outer = rest.partition("::")
    return scheme + mark + path, link + outer


def is_local(fs: AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def read_bytes(location: Location) -> bytes:
    """A small file that the user named, whole."""
    fs, path = locate(location)
    with reported(location, "cannot be read"):
        return retry(lambda: fs.cat_file(path), timeout_s=5)


def write_bytes(
    fs: AbstractFileSystem, path: str, data: bytes, *, timeout_s: float | None = None
) -> None:
    """No reader ever sees part of the file, and it outlasts a power cut."""
    if not is_local(fs):
        retry(lambda: fs.pipe_file(path, data), timeout_s=timeout_s)
        return
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    unfinished = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(unfinished, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, path)
    finally:
        if os.path.exists(unfinished):
            os.remove(unfinished)


def remove_file(fs: AbstractFileSystem, path: str) -> None:
    """`fs.rm` would read the path as a pattern."""
    with contextlib.suppress(FileNotFoundError):
        retry(lambda: fs.rm_file(path))


def list_files(fs: AbstractFileSystem, folder: str) -> dict[str, int]:
    """The size of each file below a folder, by path."""
    if "s3" in fs.protocol:  # `find` asks three times about an empty folder
        return {path: size for path, size, _ in list_objects(fs, f"{folder}/", retry)}
    found = retry(lambda: fs.find(f"{folder}/", detail=True))
    return {path: details["size"] for path, details in sorted(found.items())}


def in_parallel(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For requests, which spend their time waiting."""
    threads = ThreadPoolExecutor(16)
    try:
        return list(threads.map(action, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a store
