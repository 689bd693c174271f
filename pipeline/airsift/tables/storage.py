"""Locations on any fsspec file system, and patience with the ones that are briefly away."""

import contextlib
import errno
import logging
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from airsift.errors import AirsiftError, UsageError
from airsift.tables.s3 import S3_SCHEMES, s3_file_system

Location = str | os.PathLike[str]
T = TypeVar("T")
U = TypeVar("U")

PATIENCE_S = 150.0
"""How long a store may stay away before a read or write is given up."""

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*::)*[a-zA-Z][a-zA-Z0-9+.-]+://")
_USER_INFO = re.compile(r"(?<=://)[^/@\s]*:[^/\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^\s?]*)\?([^\s'\"]*)")
_SECRET_FIELD = re.compile(
    r"x-amz-|x-goog-|.*(sig|token|key|secret|pass|auth|cred|expires|policy)", re.I
)
_LASTING_ERRORS = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError)
_FULL_CODES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LASTING_CODES = {errno.EINVAL, errno.EROFS, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP}
_LASTING_CODES |= _FULL_CODES
_NETWORK_PACKAGES = {"aiobotocore", "aiohttp", "botocore", "urllib3"}
_LASTING_NETWORK_ERRORS = {"NoCredentialsError", "PartialCredentialsError", "ParamValidationError"}

log = logging.getLogger("airsift")


def is_url(location: Location) -> bool:
    """Anything else is a local path, taken as typed: `a:b.mp3` and `x::y.wav` are file names."""
    return _URL.match(os.fspath(location)) is not None


def locate(location: Location, *, retrying: bool = False) -> tuple[AbstractFileSystem, str]:
    """The file system of a location, and the path on it.

    Wrap each call on it in `patiently`, or ask for a `retrying` one to hand to another library.
    """
    if not is_url(location):
        path = os.path.abspath(os.path.expanduser(location))
        return LocalFileSystem(auto_mkdir=True), path.replace(os.sep, "/")
    url = os.fspath(location)
    try:
        if url.startswith(S3_SCHEMES):
            return s3_file_system(retrying=retrying), url.partition("://")[2].rstrip("/")
        fs, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UsageError(without_secrets(f"{url}: {error}")) from None
    return locate(path) if is_local(fs) else (fs, path)


def is_local(fs: AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def without_secrets(text: str) -> str:
    """Drops passwords and signed queries from the URLs in a name or message."""
    return _WEB_QUERY.sub(_public_url, _USER_INFO.sub("", text)) if "://" in text else text


def _public_url(url: re.Match[str]) -> str:
    # The other fields stay: they may be all that tells two recordings apart.
    fields = [f for f in url[2].split("&") if not _SECRET_FIELD.match(f.partition("=")[0])]
    return f"{url[1]}?{'&'.join(fields)}" if fields else url[1]


def is_store_error(error: BaseException) -> bool:
    """s3fs lets some of its network libraries' own exceptions through."""
    return isinstance(error, OSError) or (
        type(error).__module__.partition(".")[0] in _NETWORK_PACKAGES
    )


def cause_of(error: BaseException) -> str:
    """A store error in a few words."""
    if isinstance(error, FileNotFoundError) and not error.strerror:
        return f"not found ({without_secrets(str(error))})"
    return without_secrets(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def patiently(action: Callable[[], T], *, patience_s: float | None = None) -> T:
    """Runs `action`, again with back-off while it fails in a way that may pass."""
    give_up_at = time.monotonic() + (PATIENCE_S if patience_s is None else patience_s)
    pause_s = 0.05
    while True:
        try:
            return action()
        except Exception as error:
            if not _may_pass(error) or time.monotonic() + pause_s > give_up_at:
                raise
            if pause_s > 2:
                log.warning("The store does not answer (%s). Trying again.", cause_of(error))
        time.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(2 * pause_s, 5.0)


def _may_pass(error: Exception) -> bool:
    return (
        is_store_error(error)
        and not isinstance(error, _LASTING_ERRORS)
        and getattr(error, "errno", None) not in _LASTING_CODES
        and type(error).__name__ not in _LASTING_NETWORK_ERRORS
    )


@contextlib.contextmanager
def reported(location: Location, what: str) -> Iterator[None]:
    """Names the place and the cause. A store that is away or full does not make the call wrong."""
    try:
        yield
    except Exception as error:
        if not is_store_error(error):
            raise
        is_wrong = not _may_pass(error) and getattr(error, "errno", None) not in _FULL_CODES
        message = f"{without_secrets(os.fspath(location))}: {what}: {cause_of(error)}."
        raise (UsageError if is_wrong else AirsiftError)(message) from None


def read_bytes(location: Location) -> bytes:
    """A small file that the user named, whole."""
    fs, path = locate(location)
    with reported(location, "cannot be read"):
        return patiently(lambda: fs.cat_file(path), patience_s=5)


def write_bytes(
    fs: AbstractFileSystem, path: str, data: bytes, *, patience_s: float | None = None
) -> None:
    """No reader ever sees part of the file, and it outlasts a power cut."""
    if not is_local(fs):
        patiently(lambda: fs.pipe_file(path, data), patience_s=patience_s)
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
        patiently(lambda: fs.rm_file(path))


def list_files(fs: AbstractFileSystem, folder: str) -> dict[str, int]:
    """The size of each file below a folder, by path."""
    found = patiently(lambda: fs.find(f"{folder}/", detail=True))
    return {path: details["size"] for path, details in sorted(found.items())}


def in_parallel(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For requests, which spend their time waiting."""
    threads = ThreadPoolExecutor(16)
    try:
        return list(threads.map(action, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a store
