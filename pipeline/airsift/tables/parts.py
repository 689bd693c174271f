"""Parts: the same recordings' rows in one Parquet file for each table, under one name."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from airsift.errors import UsageError
from airsift.storage.locations import Location
from airsift.storage.retry import in_parallel
from airsift.tables import layout
from airsift.tables.columns import conformed
from airsift.tables.part_file import FileFacts, PartFile
from airsift.tables.registry import FORMAT_VERSION, SCHEMAS, VERSION_KEY
from airsift.tables.rows import Edits, Rows, edited

FULL_PART_BYTES = 32 << 20
"""Of its largest file: about 700 hours."""
SMALL_PART_BYTES = FULL_PART_BYTES // 4

_FILES_AT_ONCE = 16
_ROW_GROUP_ROWS = 1 << 17


class Part(NamedTuple):
    name: str
    files: dict[str, FileFacts]
    """By table. A part that is older than a table has no file in it."""
    version: int = FORMAT_VERSION
    origin: str | None = None
    """The part of another OUT that `relabel` made it from."""
    staged: bool = False

    @property
    def size(self) -> int:
        return max(facts.size for facts in self.files.values())

    def file(self, out: Location, table: str) -> PartFile:
        return PartFile(out, table, self.name, self.files[table], self.staged)

    def read(self, out: Location, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """With today's columns, whichever release wrote it. One request."""
        schema = pa.schema(map(SCHEMAS[table].field, columns or SCHEMAS[table].names))
        if table not in self.files:
            return schema.empty_table()
        data = (file := self.file(out, table)).read()
        try:
            parquet = pq.ParquetFile(pa.BufferReader(data))
            check_version(int((parquet.metadata.metadata or {}).get(VERSION_KEY, 1)), out)
            rows = parquet.read(schema.names, use_threads=False)
            rows.validate(full=file.facts.checksums is None)
            return conformed(rows, schema)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise file.damaged(f"is damaged ({str(error).strip()})") from None


def check_version(version: int, out: Location) -> None:
    if version > FORMAT_VERSION:
        raise UsageError(f"{out}: written by a newer airsift. Upgrade airsift to use it.")


def read_parts(
    out: Location, parts: Sequence[Part], table: str, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """One table of each part, a few at a time."""
    for first in range(0, len(parts), _FILES_AT_ONCE):
        some = parts[first : first + _FILES_AT_ONCE]
        yield from in_parallel(lambda part: part.read(out, table, columns), some)


def stage(out: Location, rows: Rows, *, origin: str | None = None) -> Part:
    """Writes rows where no reader looks. A task that runs twice makes two parts; one is used."""
    name, files = layout.new_part_name(), {table: _parquet(rows[table]) for table in SCHEMAS}
    in_parallel(lambda t: (out / layout.part_path(t, name, layout.STAGING)).write(files[t]), files)
    facts = {table: FileFacts.of(data) for table, data in files.items()}
    return Part(name, facts, origin=origin, staged=True)


def staged_files(out: Location, parts: Sequence[Part]) -> list[Location]:
    return [
        out / layout.part_path(t, part.name, layout.STAGING) for part in parts for t in part.files
    ]


def rewrite(out: Location, parts: Sequence[Part], edits: Edits) -> Part | None:
    """Stages the parts' rows as one part of today's format. None if no row is left."""
    tables = in_parallel(lambda table: pa.concat_tables(read_parts(out, parts, table)), SCHEMAS)
    rows = dict(zip(SCHEMAS, tables, strict=True))
    rows = edited(rows, edits) if edits else rows
    return stage(out, rows, origin=parts[0].origin) if len(rows["recordings"]) else None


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


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)}),
        sink,
        compression="zstd",
        row_group_size=_ROW_GROUP_ROWS,
        use_dictionary=[field.name for field in table.schema if field.type == pa.string()],
    )
    return sink.getvalue().to_pybytes()
