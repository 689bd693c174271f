"""`airsift.status`."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from airsift.engine.progress import describe_progress
from airsift.storage.locations import PathOrUrl
from airsift.tables.damage import find_damage
from airsift.tables.lease import last_job, may_be_alive
from airsift.tables.reading import open_tables
from airsift.tables.tally import Tally, tally_of

_SILENT_FOR_S = 180
"""A job that has not written its heartbeat for this long has died, even allowing for clocks."""


@dataclass(kw_only=True)
class Status(Tally):
    """The counts are of committed recordings, which lag a running job by half a minute at most."""

    state: str
    """Of the last job: `running`, `finished`, `stopped`, `died`, or `unknown`."""
    job: dict[str, Any]
    """Its last heartbeat: `host`, `started_at`, `hours`, `speed`, `left_s` and more."""
    damaged: list[str]
    """A message for each file of a part that is lost or damaged."""

    def __str__(self) -> str:
        lines = [super().__str__(), f"Last job: {self.state}"]
        if "started_at" in self.job:
            lines[-1] += f" (started {self.job['started_at']} on {self.job['host']})"
        if "speed" in self.job:
            figures = self.job if self.state == "running" else self.job | {"left_s": None}
            lines.append(f"  {describe_progress(figures)}")
        return "\n".join(lines + self.damaged)


def status(out: PathOrUrl, *, check: bool = False) -> Status:
    """What `out` holds, and how its last job stands. Safe to call while that job runs.

    With `check`, every part is read and compared with its checksums.
    """
    tables = open_tables(out)
    damage = find_damage(tables, read_bytes=math.inf if check else 0)
    readable = [part for part in tables.parts if "recordings" not in damage.get(part.name, ())]
    tally = tally_of(replace(tables, parts=readable))
    with tables.out.reported("cannot be read"):
        job = last_job(tables.out)
    state = job.get("state", "unknown")
    if state == "running":
        silent_s = (datetime.now(UTC) - datetime.fromisoformat(job["updated_at"])).total_seconds()
        state = "running" if may_be_alive(job) and silent_s < _SILENT_FOR_S else "died"
    damaged = [message for by_table in damage.values() for message in by_table.values()]
    return Status(**vars(tally), state=state, job=job, damaged=damaged)
