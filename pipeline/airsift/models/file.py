"""The model file: a zip of one JSON document and plain arrays. Reading one runs no code."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from airsift.errors import UsageError
from airsift.models.base import Model

FORMAT_VERSION = 1
FEATURE_SETTINGS = {"version": 1, "sample_rate": 16_000, "mel_bands": 80}
"""`version` rises whenever a feature changes its meaning, which a fitted model cannot follow."""

LARGEST_MODEL_BYTES = 1 << 30
SHIPPED_FOLDER = Path(__file__).parent / "shipped"
SHIPPED_NAMES = ("default", "knn-bn", "c45")

_HEADER = "model.json"
_CLASS_OF_KIND = {
    "net": "airsift.models.net.model:Net",
    "knn-bn": "airsift.models.knn_bn:KnnBn",
    "c45": "airsift.models.c45:C45Frames",
    "c45-rows": "airsift.models.c45:C45Rows",
}


@dataclass(frozen=True)
class StoredModel:
    model: Model
    trained_on: dict[str, Any]
    digest: str
    """Tells models apart by content, whatever their files are called."""


def model_to_bytes(model: Model, *, trained_on: Mapping[str, Any]) -> bytes:
    """The same model gives the same bytes."""
    settings, arrays = model.to_data()
    header = {
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "features": FEATURE_SETTINGS,
        "trained_on": dict(trained_on),
        "settings": settings,
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        members = {_HEADER: json.dumps(header, indent=1, sort_keys=True).encode()}
        for name in sorted(arrays):
            np.save(member := io.BytesIO(), arrays[name], allow_pickle=False)
            members[f"{name}.npy"] = member.getvalue()
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def model_from_bytes(data: bytes, *, name: str) -> StoredModel:
    """`name` is for messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_MODEL_BYTES:
                raise UsageError(f"{name}: the model unpacks to more than the limit of 1 GiB.")
            header = json.loads(archive.read(_HEADER))
            _check_versions(header, name)
            arrays = {
                member.removesuffix(".npy"): np.load(archive.open(member), allow_pickle=False)
                for member in archive.namelist()
                if member != _HEADER
            }
        module, _, class_name = _CLASS_OF_KIND[header["kind"]].partition(":")
        model = getattr(import_module(module), class_name).from_data(header["settings"], arrays)
        return StoredModel(model, header["trained_on"], digest_of(data))
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, MemoryError) as error:
        raise UsageError(
            f"{name}: not an airsift model file, or a damaged one ({error}). "
            "`airsift train` writes model files."
        ) from error


def _check_versions(header: Mapping[str, Any], name: str) -> None:
    if header["format_version"] > FORMAT_VERSION or header["features"] != FEATURE_SETTINGS:
        raise UsageError(f"{name}: made by a newer airsift. Upgrade airsift to use this model.")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
