"""The ready views, in SQL. `docs/queries.md` describes their columns."""

from airsift.labels import ANY_MUSIC, ANY_SPEECH, SHOWN_LABELS
from airsift.results.query.periods import GRAINS, PERIODS
from airsift.results.query.repeats import IS_DATED, counted_once

SHORTEST_S = 5
"""Shorter silences and gaps are a broadcast's or a logger's normal breathing."""

SEAM_S = 1
"""Silences this close together, at the end of one file and the start of the next, are one."""

_GROUPS: dict[str, tuple[str, ...]] = {label: (label,) for label in SHOWN_LABELS}
_GROUPS |= {"any_speech": ANY_SPEECH, "any_music": ANY_MUSIC}


def each_label(template: str) -> str:
    """A list of SQL expressions, with `{0}` standing for each label in turn."""
    return ", ".join(template.format(label) for label in SHOWN_LABELS)


def _shares(grain: str) -> str:
    """Most recordings lie within one period, and their totals serve: no segment is read.

    Filters on station and period reach both scans, so that a day of one station reads one part.
    """
    keys = "hour, day" if grain == "hour" else grain
    sums = {
        name: f"sum({' + '.join(f'{label}_s' for label in labels)})"
        for name, labels in _GROUPS.items()
    }
    whole = f"sum({' + '.join(f'{label}_s' for label in SHOWN_LABELS)})"
    totals = (f"round({total}, 3) AS {name}_s" for name, total in sums.items())
    shares = (f"round({total} / {whole}, 6) AS {name}_share" for name, total in sums.items())
    return f"""
    WITH periods AS NOT MATERIALIZED (
        SELECT *, {_slots("opens", "closes", grain)} FROM ({PERIODS[grain]})),
    spans AS NOT MATERIALIZED (
        SELECT * REPLACE (if({IS_DATED}, aired_at, NULL) AS aired_at),
               {_after("aired_at", "duration_s")} AS ends_at, coalesce(repeated_s, 0) AS first_s
        FROM recordings LEFT JOIN internal.repeats USING (recording)
        WHERE duration_s > first_s),
    placed AS NOT MATERIALIZED (
        SELECT spans.*, {keys},
               aired_at >= opens AND ends_at <= closes AND first_s = 0 AS is_within,
               greatest({_seconds("aired_at", "opens")}, first_s) AS from_s,
               {_seconds("aired_at", "closes")} AS to_s
        FROM (SELECT *, {_slots("aired_at", "ends_at", grain)} FROM spans) AS spans
        JOIN periods USING (slot)
        WHERE aired_at < closes AND ends_at > opens
          AND slot = greatest(spans.first_slot, periods.first_slot)),
    cuts AS (
        SELECT placed.station, {keys}, label, least(end_s, to_s) - greatest(start_s, from_s) AS cut
        FROM placed JOIN segments USING (recording)
        WHERE NOT is_within AND least(end_s, to_s) > greatest(start_s, from_s)),
    seconds AS (
        SELECT station, {keys}, {each_label("coalesce({0}_s, 0) AS {0}_s")}
        FROM placed WHERE is_within
        UNION ALL BY NAME
        SELECT station, {keys}, {each_label("sum(if(label = '{0}', cut, 0)) AS {0}_s")}
        FROM cuts GROUP BY ALL
        UNION ALL BY NAME
        SELECT station, {each_label("coalesce({0}_s, 0) AS {0}_s")}
        FROM spans WHERE aired_at IS NULL)
    SELECT station, {keys}, round({whole}, 3) AS recorded_s, {", ".join([*totals, *shares])}
    FROM seconds GROUP BY station, {keys} ORDER BY station, {grain}"""


def _tags(grain: str) -> str:
    """A tag's time is cut at the edges of periods, and set against what was recorded in each."""
    keys = "hour, day" if grain == "hour" else grain
    return f"""
    WITH periods AS NOT MATERIALIZED (
        SELECT *, {_slots("opens", "closes", grain)} FROM ({PERIODS[grain]})),
    spans AS NOT MATERIALIZED (
        SELECT station, tag, if({IS_DATED}, aired_at, NULL) AS aired_at,
               end_s - start_s AS whole_s, {_after("aired_at", "whole_s")} AS ends_at
        FROM {counted_once("tags")}),
    cuts AS (
        SELECT station, {keys}, tag,
               {_seconds("greatest(aired_at, opens)", "least(ends_at, closes)")} AS cut
        FROM (SELECT *, {_slots("aired_at", "ends_at", grain)} FROM spans) AS spans
        JOIN periods USING (slot)
        WHERE aired_at < closes AND ends_at > opens
          AND slot = greatest(spans.first_slot, periods.first_slot)
        UNION ALL BY NAME
        SELECT station, tag, whole_s AS cut FROM spans WHERE aired_at IS NULL),
    totals AS (SELECT station, {keys}, tag, sum(cut) AS total FROM cuts GROUP BY ALL)
    SELECT totals.* EXCLUDE (total), round(total, 3) AS seconds,
           round(total / recorded_s, 6) AS share
    FROM totals JOIN ({_shares(grain)}) AS shares
      ON totals.station IS NOT DISTINCT FROM shares.station
     AND totals.{grain} IS NOT DISTINCT FROM shares.{grain}
    ORDER BY totals.station, totals.{grain}, tag"""


def _slots(start: str, end: str, grain: str) -> str:
    """A row for each fixed slot of time that a span touches.

    Joined by their overlap alone, spans and periods may be compared each with each.
    """
    size = {"hour": 3600, "day": 86_400, "month": 30 * 86_400}[grain] * 10**6
    return (
        f"epoch_us({start}) // {size} AS first_slot, "
        f"unnest(generate_series(first_slot, epoch_us({end}) // {size})) AS slot"
    )


def _after(instant: str, seconds: str) -> str:
    # Adding an interval to a TIMESTAMPTZ would consult the time zone for every row.
    return f"make_timestamptz(epoch_us({instant}) + round(({seconds}) * 1e6)::BIGINT)"


def _seconds(start: str, end: str) -> str:
    return f"(epoch_us({end}) - epoch_us({start})) / 1e6"


# With no air time, each recording is a timeline of its own.
_DEAD_AIR = f"""
    WITH silences AS (
        SELECT station, recording, start_s, first_s,
               if(aired_at IS NULL, recording, '') AS timeline,
               aired_at, coalesce(epoch(aired_at), start_s) AS opens,
               opens + end_s - start_s AS closes
        FROM {counted_once("segments")} WHERE label = 'silence'),
    marked AS (
        SELECT *, coalesce(opens > max(closes) OVER earlier + {SEAM_S}, true)
                  OR start_s > first_s AS is_first
        FROM silences
        WINDOW earlier AS (PARTITION BY station, timeline ORDER BY opens, recording
                           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)),
    runs AS (
        SELECT *, sum(is_first::INT) OVER (
            PARTITION BY station, timeline ORDER BY opens, recording) AS run
        FROM marked),
    joined AS (
        SELECT station, min(aired_at) AS aired_at, round(max(closes) - min(opens), 3) AS duration_s,
               arg_min(recording, opens) AS recording, arg_min(start_s, opens) AS start_s
        FROM runs GROUP BY station, timeline, run)
    SELECT station, aired_at, {_after("aired_at", "duration_s")} AS ends_at,
           duration_s, recording, start_s
    FROM joined WHERE duration_s >= {SHORTEST_S} ORDER BY station, aired_at, recording, start_s"""

# Each dated recording, and the one that reaches furthest among those that start before it.
_NEIGHBOURS = f"""
    SELECT station, recording, aired_at, ends_at,
           max(ends_at) OVER earlier AS covered_to,
           arg_max(recording, (ends_at, aired_at)) OVER earlier AS previous,
           arg_max(status, (ends_at, aired_at)) OVER earlier AS previous_status
    FROM (SELECT *, {_after("aired_at", "coalesce(duration_s, 0)")} AS ends_at
          FROM recordings WHERE {IS_DATED})
    WINDOW earlier AS (PARTITION BY station ORDER BY aired_at, recording
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"""

_COVERAGE_GAPS = f"""
    WITH gaps AS (
        SELECT station, covered_to AS aired_at, aired_at AS ends_at, previous AS recording,
               if(previous_status = 'failed', 'failed', 'not recorded') AS cause
        FROM ({_NEIGHBOURS})
        UNION ALL
        SELECT station, aired_at, {_after("aired_at", "end_s - start_s")}, recording, 'missing'
        FROM {counted_once("segments")} WHERE label = 'missing')
    SELECT station, aired_at, ends_at, {_seconds("aired_at", "ends_at")} AS duration_s,
           cause, recording
    FROM gaps WHERE duration_s >= {SHORTEST_S} ORDER BY station, aired_at"""

_COVERAGE_OVERLAPS = f"""
    SELECT station, aired_at, {_seconds("aired_at", "least(ends_at, covered_to)")} AS duration_s,
           recording, previous AS other_recording
    FROM ({_NEIGHBOURS})
    WHERE covered_to IS NOT NULL AND duration_s >= {SHORTEST_S} ORDER BY station, aired_at"""

PERIOD_VIEWS = {f"shares_by_{grain}": _shares(grain) for grain in GRAINS}
PERIOD_VIEWS |= {f"tags_by_{grain}": _tags(grain) for grain in GRAINS}
VIEWS = PERIOD_VIEWS | {
    "dead_air": _DEAD_AIR,
    "coverage_gaps": _COVERAGE_GAPS,
    "coverage_overlaps": _COVERAGE_OVERLAPS,
}
