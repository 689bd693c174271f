"""One HTML page that sums up an OUT and needs no network."""

import base64
import hashlib
import json
from datetime import date
from importlib.resources import files
from string import Template
from typing import Any

from airsift.results.colours import COLOURS
from airsift.results.mirror import Mirror
from airsift.results.query.database import add_views, connect, zone_of
from airsift.results.query.selection import Names, Selection
from airsift.results.report.failures import failures
from airsift.results.report.months import months, tags
from airsift.results.report.recordings import listed_recordings
from airsift.results.report.scope import restrict, scope
from airsift.results.report.summary import summary
from airsift.storage.locations import Location, PathOrUrl
from airsift.storage.redaction import without_secrets

_SCRIPTS = (
    *("data", "text", "elements", "readout"),
    *("totals", "months", "series", "week"),
    *("player", "timeline", "gestures", "address", "search", "lists", "main"),
)
_STYLES = ("page", "charts", "phone", "print")


def report(
    out: PathOrUrl,
    output: PathOrUrl,
    *,
    title: str = "Airtime report",
    timezone: str | None = None,
    recording: Names = None,
    station: Names = None,
    since: str | date | None = None,
    until: str | date | None = None,
    root: PathOrUrl | None = None,
    audio_url: str | None = None,
) -> None:
    """Write a report on the tables in `out` to the file `output`. See `docs/report.md`."""
    selection = Selection(recording, station, since, until)
    tables = "recordings", "segments", "tags"
    with connect(out, tables, timezone=timezone, only_for=selection) as db:
        restrict(db, selection)
        add_views(db, ("shares_by_hour", "tags_by_month", "dead_air"))
        mirror = Mirror.of(db, root)
        content = {
            "title": title,
            "zone": zone_of(db),
            "labels": list(COLOURS),
            "root": mirror.root,
            "audio": audio_url and without_secrets(mirror.address(mirror.root, audio_url)),
            "scope": scope(db, selection),
            **summary(db),
            "tags": tags(db),
            "months": months(db),
            "failures": failures(db),
        }
        silent = [row["recording"] for row in content["deadAir"]]
        content["recordings"] = listed_recordings(db, mirror.root, first=silent)
    with (file := Location.of(output)).reported("cannot be written"):
        file.write(_page(content).encode())


def _page(content: dict[str, Any]) -> str:
    def asset(name: str) -> str:
        return (files("airsift.results.report") / "page" / name).read_text(encoding="utf-8")

    script = "\n".join(asset(f"{name}.js") for name in _SCRIPTS)
    data = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    return Template(asset("page.html")).substitute(
        colours=" ".join(f"--{label}: {colour};" for label, colour in COLOURS.items()),
        style="\n".join(asset(f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Users' names are in the data alone, and without `<` none can end its element.
        data=data.replace("<", "\\u003c"),
    )
