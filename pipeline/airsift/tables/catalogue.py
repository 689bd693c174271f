"""The names, statuses and tags of all parts in one file, so that a selection opens only its own.

It is a cache. A part never changes under its name, so no row of it can be out of date.
"""

import contextlib

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airsift.storage.locations import Location
from airsift.tables import layout
from airsift.tables.columns import conformed
from airsift.tables.part_file import DamagedPartError
from airsift.tables.parts import read_parts
from airsift.tables.snapshot import Snapshot

FEW_PARTS = 16
"""Opening so many costs less than finding out which are needed."""

SCHEMA = pa.schema([(name, pa.string()) for name in ("part", "recording", "status", "tag")])
"""A part has a row for each of its recordings, and one for each tag that it holds."""


def read_catalogue(out: Location) -> pa.Table:
    """With no rows if it is absent or damaged."""
    with contextlib.suppress(OSError, pa.ArrowException):
        data = pa.BufferReader((out / layout.CATALOGUE).read())
        return conformed(pq.ParquetFile(data, page_checksum_verification=True).read(), SCHEMA)
    return SCHEMA.empty_table()


def update_catalogue(snapshot: Snapshot) -> None:
    out, names = snapshot.out, {part.name for part in snapshot.parts}
    if len(names) <= FEW_PARTS:
        (out / layout.CATALOGUE).remove()
        return
    old = read_catalogue(out)
    if (listed := set(pc.unique(old["part"]).to_pylist())) == names:
        return
    new = [part for part in snapshot.parts if part.name not in listed]
    tables = [old.filter(pc.is_in(old["part"], pa.array(names)))]
    recordings = read_parts(out, new, "recordings", ["recording", "status"])
    tags = (
        pa.table({"tag": rows["tag"].unique()}) for rows in read_parts(out, new, "tags", ["tag"])
    )
    with contextlib.suppress(DamagedPartError):  # the next job mends it, and lists the rest
        for part, *both in zip(new, recordings, tags, strict=True):
            for rows in both:
                named = rows.append_column("part", pa.repeat(part.name, len(rows)))
                tables.append(conformed(named, SCHEMA))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.concat_tables(tables), sink, compression="zstd", write_page_checksum=True)
    (out / layout.CATALOGUE).write(sink.getvalue().to_pybytes())
