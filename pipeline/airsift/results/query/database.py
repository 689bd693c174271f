"""A DuckDB connection in which the tables of an OUT, and the ready views, can be queried."""

import glob
import os
import posixpath
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import fsspec
import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from fsspec import AbstractFileSystem

from airsift.errors import AirsiftError, UsageError
from airsift.inputs.zones import zone_named
from airsift.results.query.periods import local_days
from airsift.results.query.selection import Selection, literal
from airsift.results.query.views import SHARE_VIEWS, VIEWS
from airsift.storage.locations import Location, is_local, locate
from airsift.storage.redaction import without_secrets
from airsift.tables.layout import table_files
from airsift.tables.schemas import SCHEMAS

NAMES = (*reversed(SCHEMAS), *VIEWS)

_NO_SURPRISES = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_FRUGAL = {"memory_limit": "1GB", "threads": min(4, os.cpu_count() or 1)}
_NOT_THE_CALLERS_FAULT = (duckdb.IOException, duckdb.OutOfMemoryException)


@contextmanager
def connect(
    out: Location,
    names: Collection[str] = NAMES,
    *,
    timezone: str | None = None,
    frugal: bool = False,
) -> Iterator[DuckDBPyConnection]:
    """Offers the tables and views in `names`. Times show in `timezone` (default UTC).

    If `frugal`, it takes about 1 GB on any machine. What does not fit spills to a temporary folder.
    """
    zone = zone_named(timezone)
    with tempfile.TemporaryDirectory(prefix="airsift-") as scratch:
        config: dict[str, Any] = {**_NO_SURPRISES, "temp_directory": scratch}
        config |= _FRUGAL if frugal else {}
        with duckdb.connect(config=config) as db:
            try:
                db.execute(f"SET TimeZone = {literal(zone.key)}")
                # It would print to stdout. A notebook without ipywidgets has none, and objects.
                with suppress(duckdb.InvalidInputException):
                    db.execute("SET enable_progress_bar = false")
                db.execute("SET parquet_metadata_cache = true; CREATE SCHEMA internal")
                views = [name for name in VIEWS if name in names]
                store = _remote_store(db, out)
                for table in SCHEMAS:
                    if table in names or (views and table != "features"):
                        _attach(db, out, table, store)
                add_views(db, views, timezone)
                yield db
            except duckdb.Error as error:
                cause = without_secrets(f"{os.fspath(out)}: {error}")
                kind = AirsiftError if isinstance(error, _NOT_THE_CALLERS_FAULT) else UsageError
                raise kind(cause) from None


def batches_of(rows: DuckDBPyRelation) -> Iterator[pa.RecordBatch]:
    """A result of any size, a piece at a time."""
    try:
        yield from filter(len, rows.to_arrow_reader(50_000))
    except OSError as error:  # Arrow's name for whatever goes wrong after the first batch
        raise AirsiftError(without_secrets(f"The query stopped early: {error}")) from None


def narrow(db: DuckDBPyConnection, selection: Selection, timezone: str | None) -> None:
    """From now on `recordings`, and so the shares, hold only the selection."""
    condition = selection.condition(timezone)
    db.execute(f"CREATE OR REPLACE VIEW recordings AS FROM internal.recordings WHERE {condition}")
    if condition != "true" and not db.sql("FROM recordings SELECT 1 LIMIT 1").fetchall():
        raise UsageError(
            "No recording meets the conditions. `airsift query OUT 'FROM recordings'` lists "
            "their names, stations and air times."
        )


def add_views(db: DuckDBPyConnection, names: Collection[str], timezone: str | None) -> None:
    if any(name in SHARE_VIEWS for name in names):
        [(first_s, last_s)] = db.sql(
            "SELECT min(epoch(aired_at)), max(epoch(aired_at) + coalesce(duration_s, 0)) "
            "FROM recordings"
        ).fetchall()
        days = local_days(first_s or 0, last_s or 0, zone_named(timezone))
        db.from_arrow(days).create("internal.days")
    for name in names:
        db.execute(f"CREATE VIEW {name} AS {VIEWS[name]}")


def _remote_store(db: DuckDBPyConnection, out: Location) -> AbstractFileSystem | None:
    """Lets DuckDB read `out` through fsspec, if it is not on a local disk."""
    fs, _ = locate(out, retrying=True)
    if is_local(fs):
        return None
    if "s3" in fs.protocol:
        # DuckDB asks about each file a dozen times. A client of its own can answer from one
        # listing, and fetch little more than the columns wanted.
        own = {"skip_instance_cache": True, "use_listings_cache": True, "default_block_size": 2**18}
        fs = fsspec.filesystem("s3", **(fs.storage_options | own))
    db.register_filesystem(fs)
    return fs


def _attach(
    db: DuckDBPyConnection, out: Location, table: str, store: AbstractFileSystem | None
) -> None:
    _, paths = table_files(out, table)
    if store:
        for folder in set(map(posixpath.dirname, paths)):
            store.ls(folder)
        paths = [store.unstrip_protocol(path) for path in paths]
    db.from_arrow(SCHEMAS[table].empty_table()).create(f"internal.no_{table}")
    rows = f"FROM internal.no_{table}"
    if paths:
        # DuckDB takes each name as a glob, and a folder named `a=b` as a column.
        files = ", ".join(literal(glob.escape(path)) for path in paths)
        rows = f"FROM read_parquet([{files}], hive_partitioning = false)"
        if absent := sorted(set(SCHEMAS[table].names) - set(db.sql(rows).columns)):
            # Tables that another tool rewrote may have kept only the main columns.
            rows += f" LEFT JOIN (SELECT {', '.join(absent)} FROM internal.no_{table}) ON false"
    db.execute(f"CREATE VIEW internal.{table} AS {rows}")
    db.execute(f"CREATE VIEW {table} AS FROM internal.{table}")
