"""A DuckDB connection in which the tables of an OUT, and the ready views, can be queried."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from airsift.errors import AirsiftError, UsageError
from airsift.inputs.zones import zone_named
from airsift.results.query.part_store import PartStore
from airsift.results.query.periods import local_days
from airsift.results.query.pruning import needed_parts
from airsift.results.query.repeats import IS_DATED, REPEATS
from airsift.results.query.selection import Selection, literal
from airsift.results.query.views import PERIOD_VIEWS, VIEWS
from airsift.storage.locations import PathOrUrl
from airsift.tables import catalogue
from airsift.tables.coverage import Wanted
from airsift.tables.reading import open_tables
from airsift.tables.registry import FORMAT_VERSION, SCHEMAS
from airsift.tables.snapshot import Snapshot

NAMES = (*SCHEMAS, *VIEWS)

# The ids of DuckDB's types.
FLOATS = {"float", "double"}
NUMBERS = re.compile("u?(tiny|small|big|huge)int|u?integer|decimal|float|double")

_NO_SURPRISES = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_FRUGAL: dict[str, Any] = {"memory_limit": "1GB", "threads": min(4, os.cpu_count() or 1)}
_NOT_THE_CALLERS_FAULT = (duckdb.IOException, duckdb.OutOfMemoryException)
_OWN_ERROR = re.compile(r"\b(?:DamagedPart|Airsift|Usage)Error: (.*)")
"""DuckDB passes on only the text of what `PartStore` raises."""


@contextmanager
def connect(
    out: PathOrUrl,
    names: Collection[str] = NAMES,
    *,
    timezone: str | None = None,
    only_for: tuple[str, Any] | Selection | None = None,
) -> Iterator[DuckDBPyConnection]:
    """Offers the tables and views in `names`. Times show in `timezone` (default: OUT's).

    Parts that `only_for` does not need are left unopened. It is a query and its parameters, or a
    selection. With a selection, `recordings` holds just that, `internal.every_recording` has every
    name and status in OUT, and what does not fit in 1 GB spills to a temporary folder.
    """
    snapshot = open_tables(out)
    zone = zone_named(timezone or snapshot.air_time_rules().timezone)
    try:
        if isinstance(only_for, Selection):
            snapshot, unopened = _selected(snapshot, only_for.wanted(zone))
            with _database(snapshot, names, zone, for_selection=True) as db:
                _narrow(db, only_for.condition(zone), unopened)
                yield db
            return
        if only_for and len(snapshot.parts) > catalogue.FEW_PARTS:
            with _database(replace(snapshot, parts=[]), names, zone) as empty:
                parts = needed_parts(empty, names, snapshot.parts, zone, *only_for)
            snapshot = replace(snapshot, parts=parts)
        with _database(snapshot, names, zone) as db:
            yield db
    except duckdb.Error as error:
        if found := _OWN_ERROR.search(str(error)):
            raise AirsiftError(found[1]) from None
        is_mistake = not isinstance(error, _NOT_THE_CALLERS_FAULT)
        raise (UsageError if is_mistake else AirsiftError)(f"{out}: {error}") from None


@contextmanager
def _database(
    snapshot: Snapshot, names: Collection[str], zone: ZoneInfo, *, for_selection: bool = False
) -> Iterator[DuckDBPyConnection]:
    store, all_alike = PartStore(snapshot), all(p.version == FORMAT_VERSION for p in snapshot.parts)
    limits = _FRUGAL if for_selection else {}
    with (
        tempfile.TemporaryDirectory(prefix="airsift-") as scratch,
        duckdb.connect(config={**_NO_SURPRISES, **limits, "temp_directory": scratch}) as db,
    ):
        db.execute(f"SET TimeZone = {literal(zone.key)}")
        # It would print to stdout. A notebook without ipywidgets has none, and objects.
        with suppress(duckdb.InvalidInputException):
            db.execute("SET enable_progress_bar = false")
        db.execute("SET parquet_metadata_cache = true; CREATE SCHEMA internal")
        views = [name for name in VIEWS if name in names]
        wanted = {*names, *re.findall(r"\w+", " ".join(VIEWS[name] for name in views))}
        wanted |= {"recordings"} if views else set()
        db.register_filesystem(store)
        for table in filter(wanted.__contains__, SCHEMAS):
            # These scan `recordings` many times, and each scan would fetch every part again.
            kind = "TABLE" if table == "recordings" and (views or for_selection) else "VIEW"
            _attach(db, kind, table, store.paths(table), all_alike=all_alike)
        add_views(db, views)
        yield db


def batches_of(rows: DuckDBPyRelation) -> Iterator[pa.RecordBatch]:
    """A result of any size, a piece at a time."""
    try:
        yield from filter(len, rows.to_arrow_reader(50_000))
    except OSError as error:  # Arrow's name for whatever goes wrong after the first batch
        raise duckdb.IOException(f"The query stopped early: {error}") from None


def zone_of(db: DuckDBPyConnection) -> str:
    return db.sql("SELECT current_setting('TimeZone')").fetchall()[0][0]


def _selected(snapshot: Snapshot, wanted: Wanted) -> tuple[Snapshot, pa.Table]:
    """With only the parts to open, and the catalogue's rows of the others."""
    spare = [p.name for p in snapshot.parts if p.coverage and not wanted.is_in(p.coverage)]
    rows = catalogue.read_catalogue(snapshot.out) if spare else catalogue.SCHEMA.empty_table()
    rows = rows.filter(pc.is_in(rows["part"], pa.array(spare, pa.string())))
    unopened = set(pc.unique(rows["part"]).to_pylist())
    return replace(snapshot, parts=[p for p in snapshot.parts if p.name not in unopened]), rows


def _narrow(db: DuckDBPyConnection, condition: str, unopened: pa.Table) -> None:
    db.from_arrow(unopened).create("internal.unopened")
    db.execute(
        """CREATE VIEW internal.every_recording AS SELECT recording, status FROM internal.recordings
        UNION ALL SELECT recording, status FROM internal.unopened WHERE tag IS NULL"""
    )
    db.execute(f"CREATE OR REPLACE VIEW recordings AS FROM internal.recordings WHERE {condition}")
    if condition != "true" and not db.sql("FROM recordings SELECT 1 LIMIT 1").fetchall():
        raise UsageError(
            "No recording meets the conditions. `airsift query OUT 'FROM recordings'` lists "
            "their names, stations and air times."
        )


def add_views(db: DuckDBPyConnection, names: Collection[str]) -> None:
    if any("internal.repeats" in VIEWS[name] for name in names):
        db.execute(f"CREATE TABLE internal.repeats AS {REPEATS}")
    if any(name in PERIOD_VIEWS for name in names):
        [(first_s, last_s)] = db.sql(
            "SELECT min(epoch(aired_at)), max(epoch(aired_at) + coalesce(duration_s, 0)) "
            f"FROM recordings WHERE {IS_DATED}"
        ).fetchall()
        days = local_days(first_s or 0, last_s or 0, zone_named(zone_of(db)))
        db.from_arrow(days).create("internal.days")
    for name in names:
        db.execute(f"CREATE VIEW {name} AS {VIEWS[name]}")


def _attach(
    db: DuckDBPyConnection, kind: str, table: str, paths: list[str], *, all_alike: bool
) -> None:
    db.from_arrow(SCHEMAS[table].empty_table()).create(f"internal.no_{table}")
    rows = f"FROM internal.no_{table}"
    if paths:
        files = f"read_parquet([{', '.join(map(literal, paths))}], union_by_name = {not all_alike})"
        # Older parts, and tables that another tool rewrote, lack some columns.
        rows = f"FROM {files}" if all_alike else f"{rows} UNION ALL BY NAME FROM {files}"
    db.execute(f"CREATE {kind} internal.{table} AS {rows}")
    db.execute(f"CREATE VIEW {table} AS FROM internal.{table}")
