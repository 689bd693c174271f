"""S3: the usual AWS settings, how they reach workers, and listing a bucket as a stream."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import fsspec
from fsspec import AbstractFileSystem

S3_SCHEMES = ("s3://", "s3a://")

_PLACE = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION")
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_OTHER_IDENTITIES = (
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)

_adopted: dict[str, str] = {}


@dataclass(frozen=True)
class AwsSettings:
    """The driver's AWS variables. Dask logs a failed task's arguments, so they never print."""

    values: Mapping[str, str] = field(repr=False)

    @classmethod
    def of_this_process(cls) -> "AwsSettings":
        return cls({name: os.environ[name] for name in (*_PLACE, *_KEYS) if os.environ.get(name)})

    def adopt(self) -> None:
        """A worker takes from the driver only what it has not been given itself."""
        global _adopted
        if self.values == AwsSettings.of_this_process().values:
            _adopted = {}
            return
        has_identity = any(map(os.environ.get, (_KEYS[0], *_OTHER_IDENTITIES)))
        _adopted = {k: v for k, v in self.values.items() if not (has_identity and k in _KEYS)}


def s3_file_system(*, retrying: bool) -> AbstractFileSystem:
    def setting(*names: str) -> str | None:
        values = (source.get(name) for source in (os.environ, _adopted) for name in names)
        return next(filter(None, values), None)

    options: dict[str, Any] = {
        "endpoint_url": setting(*_PLACE[:2]),
        "client_kwargs": {"region_name": setting(*_PLACE[2:])},
        **dict(zip(("key", "secret", "token"), map(setting, _KEYS), strict=True)),
    }
    retries = {"mode": "standard", "total_max_attempts": 8 if retrying else 1}
    fs = fsspec.filesystem(
        "s3",
        use_listings_cache=False,  # other processes write too
        max_concurrency=1,  # or every small read is preceded by a request for the size
        config_kwargs={"retries": retries, "max_pool_connections": 64},
        **{name: value for name, value in options.items() if value},
    )
    fs.retries = 1
    return fs


def list_objects(
    fs: AbstractFileSystem, prefix: str, attempt: Callable[[Callable[[], Any]], Any]
) -> Iterator[tuple[str, int, str]]:
    """Path, size and ETag, a page at a time: `fs.find` would hold a million entries at once."""
    bucket, _, key = prefix.partition("/")
    request = {"Bucket": bucket, "Prefix": key}
    while True:
        page = attempt(lambda: fs.call_s3("list_objects_v2", **request))
        for entry in page.get("Contents", ()):
            if not entry["Key"].endswith("/"):
                yield f"{bucket}/{entry['Key']}", entry["Size"], entry["ETag"].strip('"')
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
