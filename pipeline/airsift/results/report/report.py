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
from airsift.results.query.database import add_views, connect, narrow, zone_of
from airsift.results.query.selection import Names, Selection
from airsift.results.report.summary import summary
from airsift.results.report.timelines import timelines
from airsift.storage.locations import Location, PathOrUrl
from airsift.storage.redaction import without_secrets

_SCRIPTS = ("common.js", "charts.js", "timeline.js", "recordings.js", "main.js")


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
    with connect(out, ("recordings", "segments"), timezone=timezone, frugal=True) as db:
        narrow(db, Selection(recording, station, since, until))
        add_views(db, ("shares_by_hour", "dead_air"))
        mirror = Mirror.of(db, root)
        content = {
            "title": title,
            "zone": zone_of(db),
            "colours": COLOURS,
            "root": mirror.root,
            "audio": audio_url and without_secrets(mirror.address(mirror.root, audio_url)),
            **summary(db),
        }
        content["timelines"] = timelines(db, first=[row["recording"] for row in content["deadAir"]])
    with (file := Location.of(output)).reported("cannot be written"):
        file.write(_page(content).encode())


def _page(content: dict[str, Any]) -> str:
    def asset(name: str) -> str:
        return (files("airsift.results.report") / "page" / name).read_text(encoding="utf-8")

    script = "\n".join(map(asset, _SCRIPTS))
    data = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    return Template(asset("page.html")).substitute(
        style=asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Users' names are in the data alone, and without `<` none can end its element.
        data=data.replace("<", "\\u003c"),
    )
