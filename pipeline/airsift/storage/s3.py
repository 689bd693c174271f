"""S3: the usual AWS settings, how they reach workers, and listing a bucket as a stream."""

import os
from collections.abc import Callable, Iterator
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


class KeysNeededError(Exception):
    """A worker has no AWS identity of its own, and the driver has keys to give."""


@dataclass
class AwsSettings:
    """The driver's AWS variables, as they travel to workers. They never print."""

    values: dict[str, str] = field(repr=False)
    keys_withheld: bool = False

    @classmethod
    def of_this_process(cls, *, withhold_keys: bool = False) -> "AwsSettings":
        """Withheld keys stay off the network until a task raises `KeysNeededError`."""
        withheld = withhold_keys and bool(os.environ.get(_KEYS[0]))
        names = _PLACE if withheld else (*_PLACE, *_KEYS)
        return cls({name: os.environ[name] for name in names if os.environ.get(name)}, withheld)

    def release_keys(self) -> None:
        self.values, self.keys_withheld = AwsSettings.of_this_process().values, False

    def adopt(self) -> None:
        """A worker takes from the driver only what it has not been given itself."""
        global _adopted
        has_identity = any(map(os.environ.get, (_KEYS[0], *_OTHER_IDENTITIES)))
        lacking = {k: v for k, v in self.values.items() if not os.environ.get(k)}
        values = {k: v for k, v in lacking.items() if not (has_identity and k in _KEYS)}
        _adopted = AwsSettings(values, self.keys_withheld and not has_identity)


_adopted = AwsSettings({})


def s3_file_system(*, retrying: bool) -> AbstractFileSystem:
    def setting(*names: str) -> str | None:
        values = (source.get(name) for source in (os.environ, _adopted.values) for name in names)
        return next(filter(None, values), None)

    if _adopted.keys_withheld:
        raise KeysNeededError("This worker has no AWS keys; the driver will now send its own.")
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
