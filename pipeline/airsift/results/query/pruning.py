"""The parts that a query can do without, by their stations and air times.

DuckDB plans the query over empty stand-ins, and the plan shows which conditions reach each table
and view. A condition that is not understood here rules nothing out.
"""

import contextlib
import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, StatementType

from airsift.results.query.views import PERIOD_VIEWS
from airsift.tables.coverage import Wanted
from airsift.tables.parts import Part
from airsift.tables.registry import SCHEMAS

_OPTIMISERS = ("expression_rewriter", "filter_pushdown", "cte_inlining")
"""Others would conclude things from the stand-ins' being empty."""
_LONGEST_S = {"aired_at": 0, "hour": 3600, "day": 25 * 3600, "month": (31 * 24 + 1) * 3600}
"""How much air time lies behind one value of each column."""

_TEXT = "'[^']*'"
_CONDITION = re.compile(rf"(?:{_TEXT}|[^'\n])+")
_BOUND = re.compile(r"\(\w+ ([<>]=?|=) '([^']*)'::")
_TEXT_WORDS = {"station", "AND", "OR", "IN", "IS", "NOT", "NULL"}
_TIME_WORDS = {"AND", "DATE", "TIMESTAMP", "WITH", "TIME", "ZONE"}


def needed_parts(
    empty: DuckDBPyConnection,
    names: Collection[str],
    parts: Sequence[Part],
    zone: tzinfo,
    sql: str,
    parameters: Any,
) -> list[Part]:
    """`empty` offers `names` with no rows, and is of no use afterwards."""
    stations = list({s for part in parts if part.coverage for s in part.coverage.stations or ()})
    try:
        scans = _scans(empty, names, sql, parameters)
        wanted = [
            Wanted(_stations(empty, conditions, stations), _span(name, conditions, zone))
            for name, conditions in scans
        ]
    except duckdb.Error:  # the query itself will say what is wrong
        wanted = []
    return [
        part
        for part in parts
        if not (wanted and part.coverage) or any(one.is_in(part.coverage) for one in wanted)
    ]


def _scans(
    db: DuckDBPyConnection, names: Collection[str], sql: str, parameters: Any
) -> list[tuple[str, list[str]]]:
    """The name and the conditions of each. Every condition is on one column."""
    statements = db.extract_statements(sql)
    if len(statements) != 1 or statements[0].type not in (StatementType.SELECT, StatementType.COPY):
        return []
    for name in names:
        db.execute(f"CREATE TABLE empty_{name} AS FROM {name} LIMIT 0")
    for (view,) in db.sql(
        "SELECT view_name FROM duckdb_views WHERE schema_name = 'main'"
    ).fetchall():
        db.execute(f"DROP VIEW {view}")
    for name in names:
        db.execute(f"ALTER TABLE empty_{name} RENAME TO {name}")
    db.execute("DROP SCHEMA internal CASCADE")
    others = {name for (name,) in db.sql("FROM duckdb_optimizers()").fetchall()} - {*_OPTIMISERS}
    db.execute("SET disabled_optimizers = ?", [",".join(others)])
    [(_, plan)] = db.execute(f"EXPLAIN (FORMAT JSON) {sql}", parameters).fetchall()
    return list(_scans_in(json.loads(plan)))


def _scans_in(nodes: list[dict[str, Any]]) -> Iterator[tuple[str, list[str]]]:
    for node in nodes:
        if table := (facts := node["extra_info"]).get("Table"):
            lines = facts.get("Filters", [])
            text = lines if isinstance(lines, str) else "\n".join(lines)
            # An optional one is checked again further up, so it holds all the same.
            text = re.sub(f"({_TEXT})|optional: ", lambda found: found[1] or "", text)
            yield table.rpartition(".")[2], _CONDITION.findall(text)
        yield from _scans_in(node["children"])


def _words(condition: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(_TEXT, "", condition)))


def _stations(
    db: DuckDBPyConnection, conditions: list[str], stations: list[str | None]
) -> set[str | None] | None:
    # The plan may not spell blanks and control characters as they are.
    own = [one for one in conditions if _words(one) <= _TEXT_WORDS and one.isprintable()]
    among = "SELECT unnest(?::VARCHAR[]) AS station"
    rows = db.execute(f"FROM ({among}) WHERE {' AND '.join(own) or 'true'}", [[*stations, None]])
    found = {station for (station,) in rows.fetchall()}
    return None if None in found else found  # a copy with no station yields to any that has one


def _span(name: str, conditions: list[str], zone: tzinfo) -> tuple[float, float] | None:
    if name not in (*SCHEMAS, *PERIOD_VIEWS):  # a cue or a gap may go on for any time
        return None
    first_s, last_s = -math.inf, math.inf
    for column, longest_s in _LONGEST_S.items():
        own = (one for one in conditions if _words(one) - _TIME_WORDS == {column})
        for relation, text in _BOUND.findall(" ".join(own)):
            with contextlib.suppress(ValueError, OverflowError):  # such as infinity
                time = datetime.fromisoformat(text)
                seconds = time.replace(tzinfo=time.tzinfo or zone).timestamp()
                first_s = first_s if "<" in relation else max(first_s, seconds)
                last_s = last_s if ">" in relation else min(last_s, seconds + longest_s)
    return None if (first_s, last_s) == (-math.inf, math.inf) else (first_s, last_s)
