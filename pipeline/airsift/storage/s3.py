"""S3: the usual AWS settings, and how they reach workers."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import fsspec
from fsspec import AbstractFileSystem

S3_SCHEMES = ("s3://", "s3a://")
INPUT_PREFIX = "AIRSIFT_INPUT_"
"""In front of an AWS variable, it makes that one hold for recordings alone."""

_ENDPOINT = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
_REGION = ("AWS_REGION", "AWS_DEFAULT_REGION")
_KEYS = {
    "key": "AWS_ACCESS_KEY_ID",
    "secret": "AWS_SECRET_ACCESS_KEY",
    "token": "AWS_SESSION_TOKEN",
}
_ANONYMOUS, _PROFILE = f"{INPUT_PREFIX}ANONYMOUS", f"{INPUT_PREFIX}AWS_PROFILE"


class KeysNeededError(Exception):
    """A worker has no AWS identity of its own, and the driver has keys to give."""

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self.prefix = prefix


@dataclass
class AwsSettings:
    """One job's AWS variables, for processes that lack their own. They never print."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    withheld: set[str] = field(default_factory=set)
    """The prefixes whose keys stay off the network until a task raises `KeysNeededError`."""

    @classmethod
    def for_workers(cls) -> AwsSettings:
        prefixes = ("", INPUT_PREFIX)
        names = [prefix + name for prefix in prefixes for name in _ENDPOINT + _REGION]
        withheld = {prefix for prefix in prefixes if _keys(os.environ, prefix)}
        return cls(_variables([*names, _ANONYMOUS, _PROFILE]), withheld)

    def release_keys(self, prefix: str) -> None:
        self.values = self.values | _variables([prefix + name for name in _KEYS.values()])
        self.withheld = self.withheld - {prefix}

    def file_system(self, *, for_input: bool) -> AbstractFileSystem:
        prefixes = (INPUT_PREFIX, "") if for_input else ("",)
        options = {
            "endpoint_url": self._setting(*(p + name for p in prefixes for name in _ENDPOINT)),
            "client_kwargs": {
                "region_name": self._setting(*(p + name for p in prefixes for name in _REGION))
            },
            **next(filter(None, map(self._identity, prefixes)), {}),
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

    def _setting(self, *names: str) -> str | None:
        values = (source.get(name) for name in names for source in (os.environ, self.values))
        return next(filter(None, values), None)

    def _identity(self, prefix: str) -> dict[str, Any]:
        """A worker's own, of whatever sort, outranks the driver's."""
        if prefix and (self._setting(_ANONYMOUS) or "").lower() in ("1", "true", "yes"):
            return {"anon": True}
        if own := _keys(os.environ, prefix):
            return own
        if prefix and (profile := self._setting(_PROFILE)):
            return {"profile": profile}
        sent = _keys(self.values, prefix)
        if not (sent or prefix in self.withheld) or (not prefix and _has_own_identity()):
            return {}
        if not sent:
            raise KeysNeededError(prefix)
        return sent


def _variables(names: list[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _keys(variables: Mapping[str, str], prefix: str) -> dict[str, Any]:
    keys = {option: variables.get(prefix + name) for option, name in _KEYS.items()}
    return keys if keys["key"] else {}


@functools.cache
def _has_own_identity() -> bool:
    """A credentials file, a profile or a role."""
    import botocore.session

    return botocore.session.get_session().get_credentials() is not None
