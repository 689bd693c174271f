"""Where things lie under OUT, and which files make up a table at this moment."""

import json
import os
import posixpath
from dataclasses import dataclass, field

import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from airsift.errors import UsageError
from airsift.inputs.sources import full_location
from airsift.storage.locations import Location, list_files, locate
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import FIRST_TIMEOUT_S, reported, retry
from airsift.tables.schemas import FORMAT_VERSION, SCHEMAS, VERSION_KEY

CONTROL = "_airsift"
SETTINGS = f"{CONTROL}/settings.json"
MODEL = f"{CONTROL}/model.airsift"
JOURNAL = f"{CONTROL}/commit.json"
LOCKS = f"{CONTROL}/lock"
STAGING = f"{CONTROL}/staging"
SHARDS = f"{CONTROL}/shards"


def own_folders(out: Location) -> list[str]:
    return [f"{full_location(out).rstrip('/')}/{name}" for name in (*SCHEMAS, CONTROL)]


def part_path(root: str, table: str, part: str, *, staged: bool = False) -> str:
    # Staged files do not end in .parquet, so that no glob over OUT takes them for rows.
    return f"{root}/{STAGING}/{part}.{table}" if staged else f"{root}/{table}/{part}.parquet"


@dataclass(frozen=True)
class Commit:
    """One change to the tables. It has happened once it is in the journal."""

    add: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)


def unfinished_commit(fs: AbstractFileSystem, root: str) -> Commit | None:
    try:
        return Commit(**json.loads(retry(lambda: fs.cat_file(f"{root}/{JOURNAL}"))))
    except FileNotFoundError:
        return None


def list_parts(fs: AbstractFileSystem, root: str, table: str) -> dict[str, int]:
    """The size of each part in a table's folder, by name."""
    folder = f"{root}/{table}/"
    return {
        path.removeprefix(folder).removesuffix(".parquet"): size
        for path, size in list_files(fs, f"{root}/{table}").items()
        if path.endswith(".parquet") and not posixpath.basename(path).startswith(".")
    }


def table_files(out: Location, table: str) -> tuple[AbstractFileSystem, list[str]]:
    """The files of a table, right even where a job died inside a commit. There may be none."""
    fs, root = locate(out)
    name = without_secrets(os.fspath(out))
    with reported(out, "cannot be read"):
        marks = (f"{root}/{SETTINGS}", f"{root}/recordings", f"{root}/{table}")
        retry(lambda: fs.ls(root), timeout_s=FIRST_TIMEOUT_S)
        if not retry(lambda: any(map(fs.exists, marks))):
            raise UsageError(f"{name}: holds no airsift tables. Name the OUT of `airsift label`.")
        commit = unfinished_commit(fs, root) or Commit()
        parts = list_parts(fs, root, table)
        files = [part_path(root, table, part) for part in parts if part not in commit.remove]
        files += [part_path(root, table, p, staged=True) for p in commit.add if p not in parts]
        if files:
            _check_version(fs, files[-1], name)
    return locate(out, retrying=True)[0], files


def _check_version(fs: AbstractFileSystem, path: str, name: str) -> None:
    try:
        metadata = retry(lambda: pq.read_schema(path, filesystem=fs)).metadata or {}
    except ValueError as error:
        raise UsageError(f"{path}: not a Parquet file ({error}).") from None
    if int(metadata.get(VERSION_KEY, FORMAT_VERSION)) > FORMAT_VERSION:
        raise UsageError(f"{name}: written by a newer airsift. Upgrade airsift to read it.")
