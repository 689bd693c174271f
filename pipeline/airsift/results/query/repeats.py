"""Air time that several recordings hold, in SQL. The views count it once."""

from airsift.inputs.dates import FIRST_YEAR

SHORTEST_OVERLAP_S = 1
"""An encoder's padding makes every file of a logger a little longer than its period."""

IS_DATED = f"aired_at BETWEEN TIMESTAMPTZ '{FIRST_YEAR}-01-01' AND TIMESTAMPTZ '2200-01-01'"
"""Tables of format 1 may hold a placeholder, such as the year 9999."""

# The same audio at another time, or on another station, was on air again.
REPEATS = f"""
    WITH copies AS (
        SELECT recording, duration_s AS repeated_s
        FROM recordings WHERE duration_s > 0 AND source_fingerprint IN (
            SELECT source_fingerprint FROM recordings GROUP BY ALL HAVING count(*) > 1)
        WINDOW alike AS (PARTITION BY source_fingerprint, speech_s, music_s, both_s),
               on_station AS (PARTITION BY source_fingerprint, speech_s, music_s, both_s, station),
               at_once AS (PARTITION BY source_fingerprint, speech_s, music_s, both_s, station,
                                        aired_at ORDER BY recording)
        QUALIFY row_number() OVER at_once > 1
             OR (aired_at IS NULL AND count(aired_at) OVER on_station > 0)
             OR (aired_at IS NULL AND station IS NULL
                 AND count(station) OVER alike + count(aired_at) OVER alike > 0)),
    overlapping AS (
        SELECT recording, (max(opens + round(duration_s * 1e6)::BIGINT) OVER earlier - opens) / 1e6
               AS repeated_s
        FROM (SELECT *, epoch_us(aired_at) AS opens FROM recordings
              WHERE duration_s > 0 AND {IS_DATED})
        WINDOW earlier AS (PARTITION BY station ORDER BY opens
                           RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        QUALIFY repeated_s >= {SHORTEST_OVERLAP_S})
    SELECT recording, max(repeated_s) AS repeated_s
    FROM (FROM copies UNION ALL FROM overlapping) GROUP BY recording"""
"""The seconds, from a recording's start, that another holds as well. Most have no row."""


def counted_once(table: str) -> str:
    """A table of spans, without their repeated time. `first_s` is where a recording's begins."""
    return f"""(
        SELECT * EXCLUDE (repeated_s) REPLACE (
                   greatest(start_s, repeated_s) AS start_s,
                   if(repeated_s > start_s, make_timestamptz(
                      epoch_us(aired_at) + round((repeated_s - start_s) * 1e6)::BIGINT), aired_at)
                   AS aired_at),
               coalesce(repeated_s, 0) AS first_s
        FROM {table} LEFT JOIN internal.repeats USING (recording)
        WHERE end_s > coalesce(repeated_s, 0))"""
