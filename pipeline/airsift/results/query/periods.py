"""The hours, days and months of a time zone, as spans of real time."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa

from airsift.tables.columns import UTC_TIME

GRAINS = ("hour", "day", "month")


def local_days(first_s: float, last_s: float, zone: ZoneInfo) -> pa.Table:
    """`day`, `opens` and `closes` of the days that touch a span of epoch seconds."""
    first, last = (datetime.fromtimestamp(s, zone).date() for s in (first_s, last_s))
    days = [first + timedelta(count) for count in range((last - first).days + 2)]
    midnights = pa.array(
        [datetime.combine(day, time(), zone).astimezone(UTC) for day in days], UTC_TIME
    )
    return pa.table({"day": days[:-1], "opens": midnights[:-1], "closes": midnights[1:]})


# Converting each of millions of rows to local time is slow. They are joined to these instead.
PERIODS = {
    # Hours are counted from midnight, so a day has 23, 24 or 25 and each is a row of its own.
    "hour": """
        SELECT to_timestamp(second) AS hour, day, hour AS opens,
               least(to_timestamp(second + 3600), day_closes) AS closes
        FROM (SELECT day, closes AS day_closes,
                     unnest(range(epoch(opens)::BIGINT, epoch(closes)::BIGINT, 3600)) AS second
              FROM internal.days)""",
    "day": "SELECT day, opens, closes FROM internal.days",
    "month": """
        SELECT date_trunc('month', day)::DATE AS month, min(opens) AS opens, max(closes) AS closes
        FROM internal.days GROUP BY ALL""",
}
