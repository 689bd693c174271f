"""FTP and SFTP, where a connection serves one request at a time."""

import contextlib
import ftplib
import functools
import queue
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from fsspec.implementations.ftp import FTPFileSystem
from fsspec.utils import infer_storage_options

CONNECTIONS = 4
"""To one server from one process. Servers refuse many more."""

_TIMEOUT_S = 60


def open_sessions(scheme: str, url: str) -> tuple[Any, str]:
    parts = infer_storage_options(url)
    names = ("host", "port", "username", "password")
    login = {name: parts[name] for name in names if name in parts}
    login |= {name: unquote(login[name]) for name in names[2:] if name in login}
    return _sessions(scheme, **login), parts["path"].rstrip("/") or "/"


@functools.cache
def _sessions(scheme: str, **login: Any) -> _Sessions:
    if scheme == "ftp":
        kind = _Ftp
    else:
        try:
            from airsift.storage.sftp import Sftp as kind
        except ImportError:
            raise ImportError(
                "SFTP needs an extra. In airsift's clone: pip install '.[sftp]'"
            ) from None
    options = {"timeout": _TIMEOUT_S, "skip_instance_cache": True, "use_listings_cache": False}
    return _Sessions(lambda: kind(**login, **options))


class _Sessions:
    """Stands for a file system, and lends each call a connection of its own."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(CONNECTIONS):
            self._idle.put(None)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        fs = self._idle.get()
        try:
            fs = fs or self._connect()
            return getattr(fs, method)(*arguments, **options)
        except FileNotFoundError, PermissionError:
            raise
        except BaseException as error:
            broken, fs = fs, None  # a retry connects again
            with contextlib.suppress(Exception):
                broken.disconnect()
            if isinstance(error, EOFError):
                raise ConnectionError("the server closed the connection") from None
            raise
        finally:
            self._idle.put(fs)


class _Ftp(FTPFileSystem):
    def ls(self, path: str, detail: bool = True, **options: Any) -> Any:
        try:  # or a folder that cannot be read would seem empty
            self.ftp.cwd(self._strip_protocol(path))
        except ftplib.error_perm as error:
            raise _refusal(error) from None
        return super().ls(path, detail, **options)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        self.ftp.voidcmd("TYPE I")
        try:
            connection = self.ftp.transfercmd(f"RETR {path}", start or None)
        except ftplib.error_perm as error:
            raise _refusal(error) from None
        with connection, connection.makefile("rb") as stream:
            data = stream.read(-1 if end is None else end - (start or 0))
        try:
            self.ftp.voidresp()
        except ftplib.error_temp:  # the server minds that the rest was not wanted
            if end is None or len(data) < end - (start or 0):
                raise
        return data

    def disconnect(self) -> None:
        self.ftp.close()

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):  # it never connected
            self.disconnect()


def _refusal(error: ftplib.error_perm) -> OSError:
    """FTP has one code for both, so only the words tell."""
    is_absent = any(words in str(error).lower() for words in ("no such", "not found", "not exist"))
    return (FileNotFoundError if is_absent else PermissionError)(str(error))
