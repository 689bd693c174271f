"""Finding, reading and writing model files."""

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
from airsift.storage.locations import Location, PathOrUrl


def read_model_bytes(model: PathOrUrl | Location) -> bytes:
    """`model` is a shipped model's name, or a location."""
    if model in SHIPPED_NAMES:
        return (SHIPPED_FOLDER / f"{model}.airsift").read_bytes()
    location, blocks, size = Location.of(model).failing_fast(), [], 0
    try:
        with location.reported("cannot be read"), location.open() as file:
            check_size((location.info() or {}).get("size") or 0, str(location))
            while block := file.read(1 << 20):  # a device or a web server may state no size
                check_size(size := size + len(block), str(location))
                blocks.append(block)
    except UsageError as error:
        raise UsageError(f"{error} The shipped models are {', '.join(SHIPPED_NAMES)}.") from None
    return b"".join(blocks)


def load_model(model: PathOrUrl | Location) -> StoredModel:
    return model_from_bytes(read_model_bytes(model), name=str(Location.of(model)))


def save_model(model: Model, out: PathOrUrl, *, trained_on: Mapping[str, Any]) -> None:
    Location.of(out).write(model_to_bytes(model, trained_on=trained_on))
