"""SQL over the output tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyRelation

from airsift.errors import UsageError
from airsift.results.query.database import NAMES, connect
from airsift.storage.locations import PathOrUrl

Parameters = Sequence[Any] | Mapping[str, Any] | None


def query(
    out: PathOrUrl, sql: str, *, timezone: str | None = None, parameters: Parameters = None
) -> pa.Table:
    """Run DuckDB SQL over the tables in `out` and the ready views (see `docs/queries.md`).

    Hours, days, months and times written without a zone are in `timezone` (default: OUT's).
    `parameters` fill the places marked `?` or `$name`, and are never read as SQL.
    """
    with answer(out, sql, timezone=timezone, parameters=parameters) as rows:
        return pa.table({}) if rows is None else rows.to_arrow_table()


@contextmanager
def answer(
    out: PathOrUrl, sql: str, *, timezone: str | None = None, parameters: Parameters = None
) -> Iterator[DuckDBPyRelation | None]:
    """The rows of the last statement, not yet computed. None for one like COPY, which has none."""
    if not sql.strip(" \t\r\n;"):
        raise UsageError(f"The query is empty. Select from one of {', '.join(NAMES)}.")
    # Each table costs a look at a file, so only those that the query mentions are opened.
    mentioned = set(re.findall(r"\w+", sql.lower())) & set(NAMES)
    with connect(out, mentioned or NAMES, timezone=timezone, only_for=(sql, parameters)) as db:
        yield db.sql(sql, params=parameters)
