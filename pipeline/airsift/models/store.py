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
    model_from_bytes,
    model_to_bytes,
)
from airsift.storage.locations import Location, locate, read_bytes, write_bytes
from airsift.storage.redaction import without_secrets


def read_model_bytes(model: Location) -> bytes:
    """`model` is a shipped model's name, or a location."""
    if model in SHIPPED_NAMES:
        return (SHIPPED_FOLDER / f"{model}.airsift").read_bytes()
    try:
        return read_bytes(model)
    except UsageError as error:
        raise UsageError(f"{error} The shipped models are {', '.join(SHIPPED_NAMES)}.") from None


def load_model(model: Location) -> StoredModel:
    return model_from_bytes(read_model_bytes(model), name=without_secrets(os.fspath(model)))


def save_model(model: Model, location: Location, *, trained_on: Mapping[str, Any]) -> None:
    write_bytes(*locate(location), model_to_bytes(model, trained_on=trained_on))
