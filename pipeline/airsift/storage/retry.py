"""Requests to a store: which errors are transient, and waiting those out."""

import errno
import logging
import random
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from airsift.storage.redaction import without_secrets

T = TypeVar("T")
U = TypeVar("U")

RETRY_TIMEOUT_S = 150.0
"""How long a store may stay away before a read or write is given up."""
BRIEF_TIMEOUT_S = 4.0
_LASTING_ERRORS = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError)
_FULL_CODES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LASTING_CODES = {errno.EINVAL, errno.EROFS, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP}
_LASTING_CODES |= _FULL_CODES
_NETWORK_PACKAGES = {"aiobotocore", "aiohttp", "botocore", "urllib3"}
_LASTING_NETWORK_ERRORS = {"NoCredentialsError", "PartialCredentialsError", "ParamValidationError"}

log = logging.getLogger("airsift")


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


def retry(action: Callable[[], T], *, briefly: bool = False) -> T:
    """Runs `action`, again with back-off while it fails in a way that may pass."""
    give_up_at = time.monotonic() + (BRIEF_TIMEOUT_S if briefly else RETRY_TIMEOUT_S)
    pause_s = 0.05
    while True:
        try:
            return action()
        except Exception as error:
            if not _is_transient(error) or time.monotonic() + pause_s > give_up_at:
                raise
            if pause_s > 2:
                log.warning("The store does not answer (%s). Trying again.", cause_of(error))
        time.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(2 * pause_s, 5.0)


def _is_transient(error: Exception) -> bool:
    return (
        is_store_error(error)
        and not isinstance(error, _LASTING_ERRORS)
        and getattr(error, "errno", None) not in _LASTING_CODES
        and type(error).__name__ not in _LASTING_NETWORK_ERRORS
    )


def is_mistake(error: Exception) -> bool:
    """A store that is away or full does not make the call wrong."""
    return not _is_transient(error) and getattr(error, "errno", None) not in _FULL_CODES


def in_parallel(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For requests, which spend their time waiting."""
    threads = ThreadPoolExecutor(16)
    try:
        return list(threads.map(action, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a store
