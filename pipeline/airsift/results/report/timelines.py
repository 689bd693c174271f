"""The segments that a report holds: those of as many recordings as fit."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.results.colours import COLOURS
from airsift.results.report.summary import records

ROOM_BYTES = 5_000_000
_BYTES_A_SEGMENT = 11
_BYTES_A_RECORDING = 80


def timelines(db: DuckDBPyConnection, *, first: list[str]) -> list[dict[str, Any]]:
    """Those named in `first`, then the latest of each station in turn.

    `segments` has three numbers for each: its length in centiseconds, its label's place in
    `COLOURS`, and its confidence in percent.
    """
    db.execute(
        f"""CREATE TABLE candidates AS
        SELECT recording, station, aired_at,
               if(list_contains(?::VARCHAR[], recording), 0, row_number() OVER (
                   PARTITION BY station ORDER BY aired_at DESC, recording)) AS turn
        FROM recordings WHERE duration_s > 0
        ORDER BY turn, recording LIMIT {ROOM_BYTES // _BYTES_A_RECORDING};
        """,
        [first],
    )
    db.execute(
        f"""CREATE TABLE shown AS
        SELECT *, {_BYTES_A_RECORDING} + strlen(recording) + strlen(coalesce(station, ''))
                  + {_BYTES_A_SEGMENT} * count AS size
        FROM candidates JOIN (
            SELECT recording, count(*) AS count FROM segments
            SEMI JOIN candidates USING (recording) GROUP BY recording) USING (recording)
        WHERE size <= {ROOM_BYTES}
        QUALIFY sum(size) OVER (ORDER BY turn, recording) <= {ROOM_BYTES}"""
    )
    return records(
        db,
        """SELECT recording, shown.station, epoch_ms(shown.aired_at) AS aired, flatten(list([
                      (round(100 * end_s) - round(100 * start_s))::BIGINT,
                      list_position(?, label) - 1,
                      round(100 * confidence)::BIGINT] ORDER BY start_s)) AS segments
        FROM shown JOIN segments USING (recording)
        GROUP BY recording, shown.station, shown.aired_at ORDER BY aired DESC, recording""",
        list(COLOURS),
    )
