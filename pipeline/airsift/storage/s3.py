"""S3: the usual AWS settings, how they reach workers, and listing a bucket as a stream."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import fsspec
from fsspec import AbstractFileSystem

if TYPE_CHECKING:
    from airsift.storage.locations import Location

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
    """One job's AWS variables, for processes that lack their own. They never print."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    keys_withheld: bool = False

    @classmethod
    def for_workers(cls) -> "AwsSettings":
        """This process's. Its keys stay off the network until a task raises `KeysNeededError`."""
        return cls(_variables(_PLACE), bool(_variables(_KEYS)))

    def release_keys(self) -> None:
        self.values, self.keys_withheld = self.values | _variables(_KEYS), False

    def file_system(self) -> AbstractFileSystem:
        has_identity = bool(_variables((_KEYS[0], *_OTHER_IDENTITIES)))
        if self.keys_withheld and not has_identity:
            raise KeysNeededError("This worker has no AWS keys; the driver will now send its own.")

        def setting(*names: str) -> str | None:
            values = (source.get(name) for source in (os.environ, self.values) for name in names)
            return next(filter(None, values), None)

        keys = _variables(_KEYS) if has_identity else self.values
        options: dict[str, Any] = {
            "endpoint_url": setting(*_PLACE[:2]),
            "client_kwargs": {"region_name": setting(*_PLACE[2:])},
            **dict(zip(("key", "secret", "token"), map(keys.get, _KEYS), strict=True)),
        }
        retries = {"mode": "standard", "total_max_attempts": 1}  # `Location.call` retries
        fs = fsspec.filesystem(
            "s3",
            use_listings_cache=False,  # other processes write too
            max_concurrency=1,  # or every small read is preceded by a request for the size
            config_kwargs={"retries": retries, "max_pool_connections": 64},
            **{name: value for name, value in options.items() if value},
        )
        fs.retries = 1
        return fs


def _variables(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def list_objects(folder: "Location") -> Iterator[tuple[str, int, str]]:
    """Path, size and ETag, a page at a time: `fs.find` would hold a million entries at once."""
    bucket, _, key = f"{folder.path}/".partition("/")
    request = {"Bucket": bucket, "Prefix": key}
    while True:
        page = folder.call(lambda fs, _: fs.call_s3("list_objects_v2", **request))
        for entry in page.get("Contents", ()):
            if not entry["Key"].endswith("/"):
                yield f"{bucket}/{entry['Key']}", entry["Size"], entry["ETag"].strip('"')
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
