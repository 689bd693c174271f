"""Requests to a store: one kind of error for all stores, and waiting out the transient ones."""

import errno
import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from airsift.errors import AirsiftError
from airsift.storage.redaction import without_secrets

RETRY_TIMEOUT_S = 150.0
"""How long a store may stay away before a read or write is given up."""
BRIEF_TIMEOUT_S = 4.0
REQUESTS_AT_ONCE = 16
_ITEMS_AT_ONCE = 256

_LASTING_ERRORS = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError)
_FULL_CODES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LASTING_CODES = {errno.EINVAL, errno.EROFS, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP}
_LASTING_CODES |= _FULL_CODES

_STORE_PACKAGES = {"aiobotocore", "aiohttp", "botocore", "urllib3", "ftplib", "paramiko"}
_STORE_PACKAGES |= {"adlfs", "azure", "gcsfs", "google"}
# Each of these is a service's code for an error, or the name of a library's class for it.
_ARCHIVED = {"InvalidObjectState", "BlobArchived"}
_EXPIRED = {"ExpiredToken", "TokenRefreshRequired", "TokenRetrievalError", "RefreshError"}
_WRONG_KEYS = {"InvalidAccessKeyId", "InvalidToken", "InvalidTokenId", "SignatureDoesNotMatch"}
_WRONG_KEYS |= {"NoCredentialsError", "PartialCredentialsError", "ProfileNotFound"}
_WRONG_KEYS |= {"AuthenticationFailed"}
_REFUSED = {"ParamValidationError", "AuthenticationException", "BadHostKeyException", "error_perm"}

log = logging.getLogger("airsift")


class CredentialsError(AirsiftError, PermissionError):
    """Every further request would fail alike, so it stops a job and is no file's fault."""


class ExpiredError(CredentialsError):
    """The call was right, and will work with fresh credentials."""


def retry[T](action: Callable[[], T], *, briefly: bool = False) -> T:
    """Runs `action`, again with back-off while it fails in a way that may pass.

    Whatever a store's library raises comes out as an OSError.
    """
    give_up_at = time.monotonic() + (BRIEF_TIMEOUT_S if briefly else RETRY_TIMEOUT_S)
    pause_s = 0.05
    while True:
        try:
            return action()
        except Exception as raised:
            if not (error := _as_os_error(raised)):
                raise
            if not _is_transient(error) or time.monotonic() + pause_s > give_up_at:
                raise error from None
            if pause_s > 2:
                log.warning("The store does not answer (%s). Trying again.", cause_of(error))
        time.sleep(pause_s * random.uniform(0.5, 1))
        pause_s = min(2 * pause_s, 5.0)


def _as_os_error(error: Exception) -> OSError | None:
    """None for an error that is not the store's."""
    is_foreign = type(error).__module__.partition(".")[0] in _STORE_PACKAGES
    if not is_foreign and not isinstance(error, OSError):
        return None
    response = getattr(error.__cause__, "response", None)  # s3fs keeps botocore's there
    code = response["Error"].get("Code") if isinstance(response, dict) else None
    names, cause = {code, getattr(error, "error_code", None), type(error).__name__}, cause_of(error)
    if names & _ARCHIVED:
        return PermissionError("it is in cold storage. Restore it, and run the job again")
    if names & _EXPIRED:
        return ExpiredError(f"the credentials have expired ({cause.rstrip('.')})")
    if names & _WRONG_KEYS:
        return CredentialsError(cause)
    if isinstance(error, OSError):
        return error
    status = next(
        filter(None, (getattr(error, n, 0) for n in ("status", "status_code", "code"))), 0
    )
    if status in (404, 410):
        return FileNotFoundError(cause)
    if names & _REFUSED or (status in range(400, 500) and status not in (408, 429)):
        return PermissionError(cause)
    return OSError(errno.EIO, cause)


def _is_transient(error: OSError) -> bool:
    return not isinstance(error, _LASTING_ERRORS) and error.errno not in _LASTING_CODES


def is_mistake(error: OSError) -> bool:
    """A store that is away or full, or a token that has expired, does not make the call wrong."""
    is_full_or_expired = error.errno in _FULL_CODES or isinstance(error, ExpiredError)
    return not _is_transient(error) and not is_full_or_expired


def cause_of(error: BaseException) -> str:
    """A store error in a few words."""
    if isinstance(error, FileNotFoundError) and not error.strerror:
        return f"not found ({without_secrets(str(error))})"
    return without_secrets(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def on_each[T, U](
    action: Callable[[T], U], items: Iterable[T], is_remote: Callable[[T], object]
) -> Iterator[U]:
    """As a stream and in order. A disk answers sooner than threads could share out the work."""
    for some in batched(items, _ITEMS_AT_ONCE, strict=False):
        yield from in_parallel(action, some) if any(map(is_remote, some)) else map(action, some)


def in_parallel[T, U](action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For requests, which spend their time waiting."""
    threads = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        return list(threads.map(action, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a store
