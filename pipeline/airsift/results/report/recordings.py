"""The recordings that a report lists: as many timelines, and as many errors, as fit."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.results.colours import COLOURS
from airsift.results.report.failures import LONGEST_ERROR
from airsift.results.report.sql import AIRED_MS, IS_IN_DOUBT, records

TIMELINE_BYTES = 5_000_000
FAILURE_BYTES = 4_000_000
_BYTES_A_SEGMENT = 12
_BYTES_A_TAG = 15
_BYTES_A_RECORDING = 110

_CENTISECONDS = "round(100 * {})::BIGINT"
_START, _END, _PERCENT = map(_CENTISECONDS.format, ("start_s", "end_s", "confidence"))


def listed_recordings(
    db: DuckDBPyConnection, root: str, *, first: list[str]
) -> list[dict[str, Any]]:
    """The latest first, each named from below `root`. A field that would be null is left out.

    Times are in centiseconds and confidence in percent, as flat lists of numbers:
    `segments`: length, the label's place in `COLOURS`, confidence.
    `levels`: the `music_db` of each `both` segment.
    `tags`: for each tag, its place in `shown_tags`, then start, length, confidence.
    """
    db.execute(
        f"""CREATE TABLE entries AS
        SELECT recording, substr(recording, length($1) + 1) AS name, station, {AIRED_MS} AS aired,
               status, left(error, {LONGEST_ERROR}) AS error,
               nullif({IS_IN_DOUBT}, false) AS inDoubt,
               {_BYTES_A_RECORDING} + strlen(concat(name, station, left(error, {LONGEST_ERROR})))
               AS size
        FROM recordings""",
        [root],
    )
    _choose_timelines(db, first)
    _choose_failures(db)
    rows = records(
        db,
        f"""WITH labels AS (
            SELECT recording,
                   flatten(list([{_END} - {_START}, list_position(?, label) - 1, {_PERCENT}]
                                ORDER BY start_s)) AS segments,
                   list(music_db ORDER BY start_s) FILTER (label = 'both') AS levels
            FROM segments SEMI JOIN with_timeline USING (recording) GROUP BY recording),
        stretches AS (
            SELECT recording, place,
                   flatten(list([{_START}, {_END} - {_START}, {_PERCENT}] ORDER BY start_s))
                   AS spans
            FROM tags SEMI JOIN with_timeline USING (recording) JOIN shown_tags USING (tag)
            GROUP BY ALL)
        SELECT * EXCLUDE (recording, size)
        FROM entries
        SEMI JOIN (FROM with_timeline UNION FROM with_error) USING (recording)
        LEFT JOIN labels USING (recording)
        LEFT JOIN (SELECT recording, list(list_prepend(place, spans) ORDER BY place) AS tags
                   FROM stretches GROUP BY recording) USING (recording)
        LEFT JOIN (SELECT recording, list(DISTINCT cause ORDER BY cause) AS causes
                   FROM causes SEMI JOIN with_error USING (recording) GROUP BY recording)
             USING (recording)
        ORDER BY aired DESC, name""",
        list(COLOURS),
    )
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def _choose_timelines(db: DuckDBPyConnection, first: list[str]) -> None:
    """Those named in `first`, then the latest whole and partial ones of each station in turn."""
    db.execute(
        f"""CREATE TABLE candidates AS
        SELECT recording, size, if(list_contains(?::VARCHAR[], recording), 0, row_number() OVER (
                   PARTITION BY station, status ORDER BY aired DESC, recording)) AS turn
        FROM entries WHERE status != 'failed'
        ORDER BY turn, recording LIMIT {TIMELINE_BYTES // _BYTES_A_RECORDING}""",
        [first],
    )
    db.execute(
        f"""CREATE TABLE with_timeline AS
        SELECT recording FROM (
            SELECT recording, turn, size + spans_size AS total
            FROM candidates JOIN (
                SELECT recording, sum(bytes) AS spans_size
                FROM (SELECT recording, {_BYTES_A_SEGMENT} AS bytes FROM segments
                      UNION ALL SELECT recording, {_BYTES_A_TAG} FROM tags)
                SEMI JOIN candidates USING (recording) GROUP BY recording) USING (recording))
        WHERE total <= {TIMELINE_BYTES}
        QUALIFY sum(total) OVER (ORDER BY turn, recording) <= {TIMELINE_BYTES}"""
    )


def _choose_failures(db: DuckDBPyConnection) -> None:
    """The latest of each cause in turn, so that a common cause does not hide a rare one."""
    db.execute(
        f"""CREATE TABLE with_error AS
        SELECT recording FROM (
            SELECT recording, size, min(turn) AS turn FROM (
                SELECT recording, size,
                       row_number() OVER (PARTITION BY cause ORDER BY aired DESC, recording) AS turn
                FROM causes JOIN entries USING (recording)) GROUP BY ALL)
        QUALIFY sum(size) OVER (ORDER BY turn, recording) <= {FAILURE_BYTES}"""
    )
