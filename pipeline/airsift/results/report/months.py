"""Each station's totals by month, of labels, foreground music and tags."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.results.report.sql import LABEL_SECONDS, records

MOST_TAGS = 30


def tags(db: DuckDBPyConnection) -> dict[str, Any]:
    """The names of those shown: the voices, then the longest. Leaves the table `shown_tags`."""
    db.execute(
        f"""CREATE TABLE tagged AS
        SELECT lane, month, tag, sum(seconds) AS seconds FROM tags_by_month AS by_month
        JOIN lanes ON by_month.station IS NOT DISTINCT FROM lanes.station GROUP BY ALL;
        CREATE TABLE shown_tags AS
        SELECT tag, row_number() OVER (
            ORDER BY tag = 'female_voice' DESC, tag = 'male_voice' DESC,
                     round(sum(seconds), 1) DESC, tag) - 1 AS place
        FROM tagged GROUP BY tag QUALIFY place < {MOST_TAGS}"""
    )
    return records(
        db,
        """SELECT coalesce(list(tag ORDER BY place), []) AS names,
                  (SELECT count(DISTINCT tag) FROM tagged) AS count FROM shown_tags""",
    )[0]


def months(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    """Audio with no air time has a null month. `tags` pairs a place in their names with seconds."""
    return records(
        db,
        f"""WITH labelled AS (
            SELECT lane, date_trunc('month', day)::DATE AS month, {LABEL_SECONDS} AS seconds,
                   round(sum(foreground_s), 1) AS foreground,
                   round(sum(unknown_level_s), 1) AS unknownLevel
            FROM counted GROUP BY ALL),
        heard AS (
            SELECT lane, month, list([place, round(seconds, 1)] ORDER BY place) AS tags
            FROM tagged JOIN shown_tags USING (tag) GROUP BY ALL)
        SELECT labelled.* REPLACE (strftime(labelled.month, '%Y-%m') AS month),
               coalesce(tags, []) AS tags
        FROM labelled LEFT JOIN heard
          ON labelled.lane = heard.lane AND labelled.month IS NOT DISTINCT FROM heard.month
        ORDER BY labelled.lane, labelled.month""",
    )
