"""Parts: the same recordings' rows in one Parquet file for each table, under one name."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from airsift.errors import AirsiftError
from airsift.inputs.path_pattern import OnAir
from airsift.storage.locations import in_parallel, remove_file, write_bytes
from airsift.storage.retry import retry
from airsift.tables.layout import part_path
from airsift.tables.rows import Rows, restamped
from airsift.tables.schemas import SCHEMAS

FULL_PART_BYTES = 32 << 20
"""Of its `features` file: about 700 hours."""
SMALL_PART_BYTES = FULL_PART_BYTES // 4

_FILES_AT_ONCE = 32
_ROW_GROUP_ROWS = 1 << 17
_WORDY_COLUMNS = ["recording", "label", "content", "station", "status", "model", "codec"]


class Part(NamedTuple):
    name: str
    size: int
    """Of its `features` file."""
    staged: bool = False


@dataclass
class Edits:
    """What is to change in one committed part."""

    drop: set[str] = field(default_factory=set)
    restamp: dict[str, OnAir] = field(default_factory=dict)


def stage(fs: AbstractFileSystem, root: str, rows: Rows, *, name: str | None = None) -> Part:
    """Writes rows where no reader looks. A task that runs twice makes two parts; one is used."""
    name = name or f"part-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(6).hex()}"
    files = {table: _parquet(rows[table]) for table in SCHEMAS}
    in_parallel(lambda t: write_bytes(fs, part_path(root, t, name, staged=True), files[t]), SCHEMAS)
    return Part(name, len(files["features"]), staged=True)


def discard(fs: AbstractFileSystem, root: str, names: Sequence[str]) -> None:
    """Removes staged parts."""
    paths = [part_path(root, table, name, staged=True) for name in names for table in SCHEMAS]
    in_parallel(lambda path: remove_file(fs, path), paths)


def rewrite(
    fs: AbstractFileSystem, root: str, parts: Sequence[Part], edits: Edits | None = None
) -> Part | None:
    """Stages the parts' rows as one part. None if no row is left."""

    def read(table: str) -> pa.Table:
        paths = [part_path(root, table, part.name, staged=part.staged) for part in parts]
        return pa.concat_tables(read_each(fs, paths))

    rows = dict(zip(SCHEMAS, in_parallel(read, SCHEMAS), strict=True))
    if edits and edits.drop:
        rows = _without(rows, edits.drop)
    if not len(rows["recordings"]):
        return None
    return stage(fs, root, restamped(rows, edits.restamp) if edits and edits.restamp else rows)


def read_each(
    fs: AbstractFileSystem, paths: Sequence[str], columns: Sequence[str] | None = None
) -> list[pa.Table]:
    """One request a file."""

    def read(path: str) -> pa.Table:
        data = retry(lambda: fs.cat_file(path))
        try:
            return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise AirsiftError(
                f"{path}: this part is damaged ({error}). Delete the files of that name from the "
                "three tables, and run the job again to redo its recordings."
            ) from None

    return in_parallel(read, paths)


def read_in_turn(
    fs: AbstractFileSystem, paths: Sequence[str], columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """For more files than should be in memory at once."""
    for first in range(0, len(paths), _FILES_AT_ONCE):
        yield from read_each(fs, paths[first : first + _FILES_AT_ONCE], columns)


def groups_to_merge(parts: Sequence[Part]) -> list[list[Part]]:
    """Neighbours, up to a full part each."""
    groups: list[list[Part]] = []
    size = FULL_PART_BYTES
    for part in parts:
        if size + part.size > FULL_PART_BYTES or not groups:
            groups.append([])
            size = 0
        groups[-1].append(part)
        size += part.size
    return groups


def _without(rows: Mapping[str, pa.Table], recordings: Collection[str]) -> Rows:
    names = pa.array(list(recordings), pa.string())
    return {
        name: table.filter(pc.invert(pc.is_in(table["recording"], names)))
        for name, table in rows.items()
    }


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        row_group_size=_ROW_GROUP_ROWS,
        use_dictionary=_WORDY_COLUMNS,
    )
    return sink.getvalue().to_pybytes()
