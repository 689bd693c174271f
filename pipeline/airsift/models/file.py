"""The model file: a zip of one JSON document and plain arrays. Reading one runs no code."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from airsift.errors import AirsiftError, UsageError
from airsift.models.base import Model
from airsift.models.kinds import KINDS

FORMAT_VERSION = 2
FEATURE_SETTINGS = {"version": 1, "sample_rate": 16_000, "mel_bands": 80}
"""`version` rises when a feature is added. No feature ever changes under its old name, so a model
of an earlier version still finds all that it was fitted on."""

LARGEST_MODEL_BYTES = 1 << 30
"""Packed or unpacked. A node of a tree takes up to 52 bytes, and a tree may have millions."""
SHIPPED_FOLDER = Path(__file__).parent / "shipped"
SHIPPED_NAMES = ("default", "large", "knn-bn", "c45")

_HEADER = "model.json"
_LARGEST_HEADER_BYTES = 1 << 24  # parsed, JSON can take 50 times the size of its text
_MOST_MEMBERS = 10_000
_DIRECTORY_ENTRY = b"PK\x01\x02"
_LARGEST_SETTING = 1e30  # leaves room for arithmetic in float32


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
    with _damage_reported(name):
        archive = _open_archive(data, name)
        header = _read_header(archive, name)
    model_class = KINDS[header["kind"]].model_class()
    with _damage_reported(name):
        members = (member for member in archive.namelist() if member != _HEADER)
        arrays = {member.removesuffix(".npy"): _read_array(archive, member) for member in members}
        model = model_class.from_data(header["settings"], arrays)
        _check_fields(model)
    return StoredModel(model, header["trained_on"], digest_of(data))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def check_size(size: int, name: str) -> None:
    if size > LARGEST_MODEL_BYTES:
        raise UsageError(f"{name}: larger than the limit for a model, 1 GiB packed or unpacked.")


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except AirsiftError:
        raise
    except Exception as error:  # on bad bytes, zipfile, json and NumPy raise a dozen classes
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UsageError(
            f"{name}: not an airsift model file, or a damaged one "
            f"({cause[:200] or type(error).__name__}). `airsift train` writes model files."
        ) from error


def _open_archive(data: bytes, name: str) -> zipfile.ZipFile:
    """Its members have the sizes and checksums that they state. None is held to find that out."""
    if data.count(_DIRECTORY_ENTRY) > _MOST_MEMBERS:  # opening makes an object of each
        raise ValueError(f"it has over {_MOST_MEMBERS:,} members")
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    check_size(sum(member.file_size for member in members), name)
    # zipfile unpacks bzip2 and LZMA with no bound, however little is asked of it.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is packed by another method than deflate")
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} does not match its checksum")
    return archive


def _read_header(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    if _HEADER not in archive.namelist():
        raise KeyError(_HEADER)
    if (size := archive.getinfo(_HEADER).file_size) > _LARGEST_HEADER_BYTES:
        raise ValueError(f"{_HEADER} is over {_LARGEST_HEADER_BYTES >> 20} MiB")
    # Without a size, `read` unpacks all there is before it cuts that to the stated size.
    header = json.loads(archive.open(_HEADER).read(size))
    if (
        _typed(header["format_version"], int, "format_version") > FORMAT_VERSION
        or _typed(header["features"]["version"], int, "version") > FEATURE_SETTINGS["version"]
        or _typed(header["kind"], str, "kind") not in KINDS
    ):
        raise UsageError(f"{name}: made by a newer airsift. Upgrade airsift to use this model.")
    _typed(header["trained_on"], dict, "trained_on")
    return header


def _read_array(archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    """NumPy allocates what an array's header claims, so that is checked first."""
    with archive.open(member) as file:
        if np.lib.format.read_magic(file) != (1, 0):  # later versions allow a header of 4 GiB
            raise ValueError(f"{member} is not in version 1 of NumPy's format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biuf":
            raise ValueError(f"{member} does not hold plain numbers")
        if file.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(member).file_size:
            raise ValueError(f"{member} is not the size of its shape, {shape}")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _check_fields(value: Any) -> None:
    """Each number and text in a model's records must have the type that the record declares.

    Otherwise a wrong setting would load, and fail only when the model is used.
    """
    if is_dataclass(value) or hasattr(value, "_fields"):
        for field, declared in get_type_hints(type(value)).items():
            if declared in (bool, int, float, str):
                _typed(getattr(value, field), declared, field)
            _check_fields(getattr(value, field))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check_fields(item)


def _typed(value: Any, declared: type, field: str) -> Any:
    fits = isinstance(value, int | float if declared is float else declared)
    if not fits or (declared in (int, float) and not abs(value) < _LARGEST_SETTING):
        raise ValueError(f"{field} is not a valid {declared.__name__}")
    return value
