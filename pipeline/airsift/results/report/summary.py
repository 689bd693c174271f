"""Stations, shares over time and dead air, each bounded in size however large the archive."""

from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from airsift.results.query.database import batches_of
from airsift.results.query.periods import PERIODS
from airsift.results.report.sql import AIRED_MS, IS_IN_DOUBT, LABEL_SECONDS, records
from airsift.tables.recordings import SAME_START_COLUMNS, same_starts

MOST_STATIONS = 50
"""Those with less audio are shown together, as one more."""
MOST_PERIODS = 2000
MOST_BARS = 60_000
MOST_DEAD_AIR = 10

_KEY_OF = {"month": "date_trunc('month', day)::DATE", "day": "day", "hour": "hour"}
_NAME_OF = {"month": "%b %Y", "day": "%a %-d %b %Y", "hour": "%-d %b %H:%M"}


def summary(db: DuckDBPyConnection) -> dict[str, Any]:
    """A `lane` is a place in `stations`. Leaves the tables `lanes` and `counted`."""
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
               count(*) AS recordings,
               count(*) FILTER (status = 'failed') AS failed,
               count(*) FILTER (status = 'partial') AS partial,
               count(*) FILTER ({IS_IN_DOUBT}) AS inDoubt,
               count(*) FILTER (status != 'failed' AND {AIRED_MS} IS NULL) AS undated
        FROM recordings JOIN lanes ON recordings.station IS NOT DISTINCT FROM lanes.station
        GROUP BY lane ORDER BY lane"""
    week = f"""
        SELECT lane, isodow(day) - 1, extract(hour FROM hour), {LABEL_SECONDS}
        FROM hours GROUP BY ALL ORDER BY ALL"""
    dead_air = f"""
        SELECT station, {AIRED_MS} AS aired, duration_s, recording, start_s FROM dead_air
        ORDER BY duration_s DESC, recording, start_s LIMIT {MOST_DEAD_AIR}"""
    starts = f"SELECT {', '.join(SAME_START_COLUMNS)} FROM recordings"
    return {
        "stations": records(db, stations),
        "series": _series(db),
        "week": db.sql(week).fetchall(),
        "deadAir": records(db, dead_air),
        "sameStart": same_starts(map(pa.table, batches_of(db.sql(starts)))),
    }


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
            SELECT lane, place, {LABEL_SECONDS} FROM hours JOIN ({axis}) ON period = {key}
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
