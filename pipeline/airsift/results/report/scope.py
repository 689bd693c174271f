"""Which part of the archive a report covers."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.results.query.repeats import IS_DATED
from airsift.results.query.selection import Selection, as_names
from airsift.results.report.sql import records
from airsift.storage.redaction import without_secrets


def restrict(db: DuckDBPyConnection, selection: Selection) -> None:
    """Segments are narrowed too, so that a silence is cut where the selection begins and ends."""
    if selection != Selection():
        db.execute(
            "CREATE OR REPLACE VIEW segments AS "
            "FROM internal.segments SEMI JOIN recordings USING (recording)"
        )


def scope(db: DuckDBPyConnection, selection: Selection) -> dict[str, Any]:
    """The conditions as they were given, the first and last day, and counts of the whole OUT."""
    [days] = records(
        db,
        f"""SELECT strftime(min(aired_at), $1) AS first, strftime(max(make_timestamptz(
                   epoch_us(aired_at) + (greatest(duration_s - 1, 0) * 1e6)::BIGINT)), $1) AS last
        FROM recordings WHERE {IS_DATED}""",
        "%-d %B %Y",
    )
    [archive] = records(
        db,
        """SELECT count(*) AS recordings, count(*) FILTER (status != 'ok') AS incomplete
        FROM internal.every_recording""",
    )
    return days | {
        "stations": list(as_names(selection.station)),
        "paths": list(map(without_secrets, as_names(selection.recording))),
        "since": selection.since and str(selection.since),
        "until": selection.until and str(selection.until),
        "archive": archive,
    }
