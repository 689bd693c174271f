"""`airsift.status`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from airsift.engine.progress import describe_progress
from airsift.storage.locations import Location, locate
from airsift.tables.layout import table_files
from airsift.tables.lease import last_job, may_be_alive
from airsift.tables.tally import Tally, tally_of_files

_SILENT_FOR_S = 60
"""A job that has not written its heartbeat for this long has died, even allowing for clocks."""


@dataclass(kw_only=True)
class Status(Tally):
    """The counts are of committed recordings, which lag a running job by half a minute at most."""

    state: str
    """Of the last job: `running`, `finished`, `stopped`, `died`, or `unknown`."""
    job: dict[str, Any]
    """Its last heartbeat: `host`, `started_at`, `hours`, `speed`, `left_s` and more."""

    def __str__(self) -> str:
        lines = [super().__str__(), f"Last job: {self.state}"]
        if "started_at" in self.job:
            lines[-1] += f" (started {self.job['started_at']} on {self.job['host']})"
        if "speed" in self.job:
            figures = self.job if self.state == "running" else self.job | {"left_s": None}
            lines.append(f"  {describe_progress(figures)}")
        return "\n".join(lines)


def status(out: Location) -> Status:
    """What `out` holds, and how its last job stands. Safe to call while that job runs."""
    tally = tally_of_files(*table_files(out, "recordings"))
    job = last_job(*locate(out)) or {}
    state = job.get("state", "unknown")
    if state == "running":
        silent_s = (datetime.now(UTC) - datetime.fromisoformat(job["updated_at"])).total_seconds()
        state = "running" if may_be_alive(job) and silent_s < _SILENT_FOR_S else "died"
    return Status(**vars(tally), state=state, job=job)
