"""The figures in a report. Each is bounded in size, however large the archive."""

from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from airsift.results.colours import COLOURS
from airsift.results.query.database import batches_of
from airsift.results.query.periods import PERIODS
from airsift.tables.recordings import SAME_START_COLUMNS, same_starts

MOST_STATIONS = 50
"""Those with less audio are shown together, as one more."""
MOST_PERIODS = 2000
MOST_BARS = 60_000
MOST_CAUSES = 30
MOST_DEAD_AIR = 10

_SECONDS = "[" + ", ".join(f"coalesce(round(sum({label}_s), 1), 0)" for label in COLOURS) + "]"
_KEY_OF = {"month": "date_trunc('month', day)::DATE", "day": "day", "hour": "hour"}
_NAME_OF = {"month": "%b %Y", "day": "%a %-d %b %Y", "hour": "%-d %b %H:%M"}


def summary(db: DuckDBPyConnection) -> dict[str, Any]:
    """Lists of seconds are in the order of `COLOURS`; a `lane` is a place in `stations`."""
    db.execute(
        f"""CREATE TABLE lanes AS
        SELECT station, least({MOST_STATIONS}, row_number() OVER (
            ORDER BY round(sum(duration_s)) DESC, station) - 1) AS lane
        FROM recordings GROUP BY station;
        CREATE TABLE counted AS
        SELECT lane, shares.* FROM shares_by_hour AS shares
        JOIN lanes ON shares.station IS NOT DISTINCT FROM lanes.station;
        CREATE VIEW hours AS FROM counted WHERE hour IS NOT NULL"""
    )
    stations = f"""
        SELECT if(count(DISTINCT [lanes.station]) > 1,
                  count(DISTINCT [lanes.station]) || ' other stations',
                  coalesce(min(lanes.station), 'No station')) AS name,
               (SELECT {_SECONDS} FROM counted WHERE counted.lane = lanes.lane) AS seconds,
               count(*) AS recordings,
               count(*) FILTER (status = 'failed') AS failed,
               count(*) FILTER (status = 'partial') AS partial,
               count(*) FILTER (aired_at IS NULL) AS undated
        FROM recordings JOIN lanes ON recordings.station IS NOT DISTINCT FROM lanes.station
        GROUP BY lane ORDER BY lane"""
    span = "SELECT strftime(min(day), $1) AS first, strftime(max(day), $1) AS last FROM hours"
    week = f"""
        SELECT lane, isodow(day) - 1, extract(hour FROM hour), {_SECONDS}
        FROM hours GROUP BY ALL ORDER BY ALL"""
    dead_air = f"""
        SELECT station, epoch_ms(aired_at) AS aired, duration_s, recording, start_s
        FROM dead_air SEMI JOIN recordings USING (recording)
        ORDER BY duration_s DESC, recording, start_s LIMIT {MOST_DEAD_AIR}"""
    starts = f"SELECT {', '.join(SAME_START_COLUMNS)} FROM recordings"
    return {
        "stations": records(db, stations),
        "span": records(db, span, "%-d %B %Y")[0],
        "series": _series(db),
        "week": db.sql(week).fetchall(),
        "deadAir": records(db, dead_air),
        "failures": _failures(db),
        "sameStart": same_starts(map(pa.table, batches_of(db.sql(starts)))),
    }


def records(db: DuckDBPyConnection, sql: str, *parameters: object) -> list[dict[str, Any]]:
    return db.sql(sql, params=parameters).to_arrow_table().to_pylist()


def _series(db: DuckDBPyConnection) -> dict[str, Any]:
    """Months, and also days and hours where there are few enough to draw."""
    series: dict[str, Any] = {}
    room = MOST_BARS
    for grain, key in _KEY_OF.items():
        axis = f"""
            SELECT {grain} AS period, row_number() OVER (ORDER BY {grain}) - 1 AS place
            FROM ({PERIODS[grain]})
            WHERE period BETWEEN (FROM hours SELECT min({key}))
                             AND (FROM hours SELECT max({key}))"""
        bars = f"""
            SELECT lane, place, {_SECONDS} FROM hours JOIN ({axis}) ON period = {key}
            GROUP BY ALL ORDER BY ALL"""
        names = db.sql(f"SELECT strftime(period, '{_NAME_OF[grain]}') FROM ({axis}) ORDER BY place")
        periods = [name for (name,) in names.limit(MOST_PERIODS + 1).fetchall()]
        if not 0 < len(periods) <= MOST_PERIODS:
            break
        rows = db.sql(bars).fetchall()
        if (room := room - len(rows)) < 0:
            break
        series[grain] = {"periods": periods, "bars": rows}
    return series


def _failures(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    """Errors that differ only in their file or their numbers have one cause."""
    return records(
        db,
        rf"""SELECT status, if(min(text) = max(text), min(text), cause) AS cause, count(*) AS count,
                    min(recording, 5) AS examples
        FROM (SELECT status, recording,
                     left(replace(coalesce(error, 'no cause given'), recording, '…'), 300) AS text,
                     regexp_replace(text, '\b\d[\d.,:]*\b', '…', 'g') AS cause
              FROM recordings WHERE status != 'ok') AS troubled
        GROUP BY status, troubled.cause ORDER BY count DESC, 1, 2 LIMIT {MOST_CAUSES}""",
    )
