"""Time zones, by their IANA names."""

from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from airsift.errors import UsageError


@cache
def zone_named(name: str | None) -> ZoneInfo:
    """The zone called `name` in any letter case. No name means UTC."""
    if name is None or name.upper() == "UTC":
        return ZoneInfo("UTC")
    known = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    wanted = name.strip().lower().replace(" ", "_")
    if wanted in known:
        return ZoneInfo(known[wanted])
    close = [zone for zone in known if zone.endswith(f"/{wanted}")]
    close = close or get_close_matches(wanted, known, n=1, cutoff=0.8)
    advice = f"Did you mean {known[close[0]]}?" if close else "Give a name such as Europe/Paris."
    raise UsageError(f"There is no time zone {name!r}. {advice}")
