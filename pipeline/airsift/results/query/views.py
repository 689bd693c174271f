"""The ready views, in SQL. `docs/queries.md` describes their columns."""

from airsift.labels import ANY_MUSIC, ANY_SPEECH, SHOWN_LABELS
from airsift.results.query.periods import GRAINS, PERIODS
from airsift.results.query.repeats import IS_DATED, counted_once

SHORTEST_S = 5
"""Shorter silences and gaps are a broadcast's or a logger's normal breathing."""

SEAM_S = 1
"""Stretches this close together, at the end of one file and the start of the next, are one."""

_GROUPS: dict[str, tuple[str, ...]] = {label: (label,) for label in SHOWN_LABELS}
_GROUPS |= {"any_speech": ANY_SPEECH, "any_music": ANY_MUSIC}

# Neither holds where the model does not estimate the music's level.
_IS_OVER, _IS_UNDER = "music_db > 0", "music_db <= 0"


def each_label(template: str) -> str:
    """A list of SQL expressions, with `{0}` standing for each label in turn."""
    return ", ".join(template.format(label) for label in SHOWN_LABELS)


def _shares(grain: str, *, with_levels: bool = True) -> str:
    """Most recordings lie within one period, and their totals serve: no segment is read.

    Older parts lack the totals of the music's level. Filters on station and period reach every
    scan, so that a day of one station reads one part.
    """
    keys = "hour, day" if grain == "hour" else grain
    sums = {
        name: f"sum({' + '.join(f'{label}_s' for label in labels)})"
        for name, labels in _GROUPS.items()
    }
    whole = f"sum({' + '.join(f'{label}_s' for label in SHOWN_LABELS)})"
    totals = (f"round({total}, 3) AS {name}_s" for name, total in sums.items())
    shares = (f"round({total} / {whole}, 6) AS {name}_share" for name, total in sums.items())
    levels = f"""
        UNION ALL BY NAME
        SELECT wholes.station, {keys}, {_over_and_under("end_s - start_s")}
        FROM wholes JOIN segments USING (recording)
        WHERE music_over_talk_s IS NULL AND both_s > 0 AND music_db IS NOT NULL GROUP BY ALL"""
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
        SELECT placed.station, {keys}, label, music_db,
               least(end_s, to_s) - greatest(start_s, from_s) AS cut
        FROM placed JOIN segments USING (recording)
        WHERE NOT is_within AND least(end_s, to_s) > greatest(start_s, from_s)),
    wholes AS NOT MATERIALIZED (
        FROM placed WHERE is_within UNION ALL BY NAME FROM spans WHERE aired_at IS NULL),
    seconds AS (
        SELECT station, {keys}, {each_label("coalesce({0}_s, 0) AS {0}_s")},
               coalesce(music_over_talk_s, 0) AS over_s, coalesce(music_under_talk_s, 0) AS under_s
        FROM wholes
        UNION ALL BY NAME
        SELECT station, {keys}, {each_label("sum(if(label = '{0}', cut, 0)) AS {0}_s")},
               {_over_and_under("cut")}
        FROM cuts GROUP BY ALL {levels * with_levels})
    SELECT station, {keys}, round({whole}, 3) AS recorded_s, {", ".join([*totals, *shares])},
           round(sum(music_s) + sum(over_s), 3) AS foreground_s,
           round(sum(under_s), 3) AS background_s,
           round(abs(sum(both_s) - sum(over_s + under_s)), 3) AS unknown_level_s
    FROM seconds GROUP BY station, {keys} ORDER BY station, {grain}"""


def _over_and_under(seconds: str) -> str:
    """The totals of `both` in which the music is known to be over the talk, and under it."""
    return (
        f"sum(if({_IS_OVER}, {seconds}, 0)) AS over_s, "
        f"sum(if({_IS_UNDER}, {seconds}, 0)) AS under_s"
    )


def _tags(grain: str) -> str:
    """A tag's time is cut at the edges of periods, and set against what was recorded in each."""
    keys = "hour, day" if grain == "hour" else grain
    return f"""
    WITH periods AS NOT MATERIALIZED (
        SELECT *, {_slots("opens", "closes", grain)} FROM ({PERIODS[grain]})),
    spans AS NOT MATERIALIZED (
        SELECT station, tag, if({IS_DATED}, aired_at, NULL) AS aired_at,
               end_s - start_s AS whole_s, {_after("aired_at", "whole_s")} AS ends_at
        FROM {counted_once("tags")} SEMI JOIN recordings USING (recording)),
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
    FROM totals JOIN ({_shares(grain, with_levels=False)}) AS shares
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


def _stretches(labels: tuple[str, ...], **totals: str) -> str:
    """A row for each unbroken run of `labels`, followed from one recording into the next.

    Each of `totals` is a condition on segments, and gives a column of their seconds. A seam's gap
    or overlap goes to the segment after it. With no air time, a recording is a timeline of its own.
    """
    sums = "".join(
        f"round(sum(if({condition}, length_s, 0)), 3) AS {name}, "
        for name, condition in totals.items()
    )
    in_order = "PARTITION BY station, timeline ORDER BY recording_us, recording, start_s"
    return f"""
    WITH spans AS (
        SELECT * REPLACE (if({IS_DATED}, aired_at, NULL) AS aired_at)
        FROM {counted_once("segments")} WHERE label IN {labels}),
    placed AS (
        SELECT *, if(aired_at IS NULL, recording, '') AS timeline,
               epoch_us(aired_at) - round(start_s * 1e6)::BIGINT AS recording_us,
               coalesce(epoch(aired_at), start_s) AS opens, opens + end_s - start_s AS closes
        FROM spans),
    marked AS (
        SELECT *, lag(closes) OVER in_order AS reached,
               coalesce(abs(opens - reached) <= if(start_s > first_s, 1e-3, {SEAM_S}), false)
               AS goes_on,
               closes - if(goes_on, reached, opens) AS length_s
        FROM placed WINDOW in_order AS ({in_order})),
    runs AS (SELECT *, sum((NOT goes_on)::INT) OVER ({in_order}) AS run FROM marked),
    joined AS (
        SELECT station, min(aired_at) AS aired_at, round(sum(length_s), 3) AS duration_s, {sums}
               any_value(recording) FILTER (NOT goes_on) AS recording,
               any_value(start_s) FILTER (NOT goes_on) AS start_s
        FROM runs GROUP BY station, timeline, run)
    SELECT station, aired_at, {_after("aired_at", "duration_s")} AS ends_at,
           * EXCLUDE (station, aired_at)
    FROM joined"""


_IN_ORDER = "ORDER BY station, aired_at, recording, start_s"

_DEAD_AIR = f"{_stretches(('silence',))} WHERE duration_s >= {SHORTEST_S} {_IN_ORDER}"

_MUSIC_CUES = _stretches(
    ANY_MUSIC,
    foreground_s=f"label = 'music' OR {_IS_OVER}",
    background_s=_IS_UNDER,
    unknown_level_s="label = 'both' AND music_db IS NULL",
)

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
    "music_cues": f"{_MUSIC_CUES} {_IN_ORDER}",
    "dead_air": _DEAD_AIR,
    "coverage_gaps": _COVERAGE_GAPS,
    "coverage_overlaps": _COVERAGE_OVERLAPS,
}
