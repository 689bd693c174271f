"""Parts: the same recordings' rows in one Parquet file for each table, under one name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from airsift.errors import UsageError
from airsift.storage.locations import Location
from airsift.storage.retry import in_parallel
from airsift.tables import layout
from airsift.tables.columns import conformed
from airsift.tables.coverage import Coverage
from airsift.tables.part_file import FileFacts, PartFile
from airsift.tables.registry import FORMAT_VERSION, SCHEMAS, VERSION_KEY
from airsift.tables.rows import Edits, edited

FULL_PART_BYTES = 32 << 20
"""Of its largest file: about 150 hours with a net, and 700 without."""
SMALL_PART_BYTES = FULL_PART_BYTES // 4

_FILES_AT_ONCE = 16
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 1 << 17, 2 << 20
"""The bytes bound a group of lists, which takes ten times as much while it is coded."""


class Part(NamedTuple):
    name: str
    files: dict[str, FileFacts]
    """By table. A part that is older than a table has no file in it."""
    version: int = FORMAT_VERSION
    origin: str | None = None
    """The part of another OUT that `relabel` made it from."""
    staged: bool = False
    coverage: Coverage | None = None
    """Parts before format 3 have none."""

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
            groups = range(parquet.num_row_groups)
            read = [parquet.read_row_group(n, schema.names, use_threads=False) for n in groups]
            rows = pa.concat_tables(read or [schema.empty_table()])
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


def stage(
    out: Location, rows: Mapping[str, pa.Table | bytes], *, origin: str | None = None
) -> Part:
    """Writes rows where no reader looks. A task that runs twice makes two parts; one is used.

    A table of spans that is unchanged may be given as its file of today's format.
    """
    name = layout.new_part_name()

    def write(table: str) -> FileFacts:
        data = one if isinstance(one := rows[table], bytes) else _parquet(one)
        (out / layout.part_path(table, name, layout.STAGING)).write(data)
        return FileFacts.of(data)

    facts = dict(zip(rows, in_parallel(write, rows), strict=True))
    return Part(name, facts, origin=origin, staged=True, coverage=Coverage.of(rows["recordings"]))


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
    sink, group_rows = pa.BufferOutputStream(), _ROW_GROUP_ROWS
    if any(map(pa.types.is_list, table.schema.types)):
        group_rows = 1 + len(table) * _ROW_GROUP_BYTES // max(table.nbytes, 1)
    texts = [field.name for field in table.schema if field.type == pa.string()]
    pq.write_table(
        table.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)}),
        sink,
        compression="zstd",
        row_group_size=group_rows,
        use_dictionary=[*texts, "per_second.list.element.list.element"],
        column_encoding={"per_tick.list.element": "DELTA_BINARY_PACKED"},
    )
    return sink.getvalue().to_pybytes()
