"""Telling a recording by its content, from one small read."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import replace

from airsift.errors import UsageError
from airsift.inputs.sources import Source
from airsift.storage.locations import Location, is_url
from airsift.storage.retry import CredentialsError, on_each
from airsift.storage.s3 import AwsSettings

# The tables store fingerprints, so none of these may change.
_WHOLE_BYTES = 256 << 10
_SAMPLE_BYTES = 64 << 10
_PROBE_BYTES = 16 << 10
_LEAST_ENTROPY = 0.25

_BLOCK_BYTES = 8 << 20


def with_fingerprints(sources: Sequence[Source], aws: AwsSettings) -> list[Source]:
    """One that cannot be read just now gets none."""

    def completed(source: Source) -> Source:
        if source.fingerprint or not source.size:
            return source
        try:
            location = replace(source.location, aws=aws)
            return source._replace(fingerprint=_fingerprint(location, source.size))
        except CredentialsError:
            raise
        except OSError, UsageError:
            return source

    return list(on_each(completed, sources, lambda source: is_url(source.name)))


def _fingerprint(location: Location, size: int) -> str:
    digest = hashlib.sha256(str(size).encode())

    def read(start: int, end: int) -> bytes:
        data = location.read(start, end)
        return data[start:end] if len(data) == size else data  # a server may ignore the range

    sample = read(size // 2, size // 2 + _SAMPLE_BYTES) if size > _WHOLE_BYTES else b""
    # Dead air, a test tone or padding is alike in different recordings: all of those is read.
    if sample and len(zlib.compress(sample[:_PROBE_BYTES], 1)) > _LEAST_ENTROPY * _PROBE_BYTES:
        digest.update(sample)
    else:
        for start in range(0, size, _BLOCK_BYTES):
            digest.update(read(start, min(start + _BLOCK_BYTES, size)))
    return digest.hexdigest()[:24]
