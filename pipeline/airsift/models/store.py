"""Finding, reading and writing model files."""

import os
from collections.abc import Mapping
from typing import Any

from airsift.errors import UsageError
from airsift.models.base import Model
from airsift.models.file import (
    SHIPPED_FOLDER,
    SHIPPED_NAMES,
    StoredModel,
    check_size,
    model_from_bytes,
    model_to_bytes,
)
from airsift.storage.locations import Location, locate, write_bytes
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import reported, retry

_BLOCK_BYTES = 1 << 20


def read_model_bytes(model: Location) -> bytes:
    """`model` is a shipped model's name, or a location."""
    if model in SHIPPED_NAMES:
        return (SHIPPED_FOLDER / f"{model}.airsift").read_bytes()
    try:
        with reported(model, "cannot be read"):
            return retry(lambda: _read_within_limit(model), timeout_s=5)
    except UsageError as error:
        raise UsageError(f"{error} The shipped models are {', '.join(SHIPPED_NAMES)}.") from None


def _read_within_limit(location: Location) -> bytes:
    fs, path = locate(location)
    name, blocks, size = without_secrets(os.fspath(location)), [], 0
    with fs.open(path, "rb") as file:
        check_size(file.size or 0, name)
        # A device or a web server may state no size.
        while block := file.read(file.size or _BLOCK_BYTES):
            check_size(size := size + len(block), name)
            blocks.append(block)
    return b"".join(blocks)


def load_model(model: Location) -> StoredModel:
    return model_from_bytes(read_model_bytes(model), name=without_secrets(os.fspath(model)))


def save_model(model: Model, location: Location, *, trained_on: Mapping[str, Any]) -> None:
    write_bytes(*locate(location), model_to_bytes(model, trained_on=trained_on))
