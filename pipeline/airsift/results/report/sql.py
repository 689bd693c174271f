"""What the report's queries have in common."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.analysis.damage import IN_DOUBT
from airsift.results.colours import COLOURS
from airsift.results.query.repeats import IS_DATED

LABEL_SECONDS = "[" + ", ".join(f"coalesce(round(sum({x}_s), 1), 0)" for x in COLOURS) + "]"
"""Each label's total, in the order of `COLOURS`."""

AIRED_MS = f"if({IS_DATED}, epoch_ms(aired_at), NULL)"

IS_IN_DOUBT = f"contains(error, '{IN_DOUBT}')"


def records(db: DuckDBPyConnection, sql: str, *parameters: object) -> list[dict[str, Any]]:
    return db.sql(sql, params=parameters).to_arrow_table().to_pylist()
