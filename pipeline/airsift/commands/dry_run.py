"""What `label` would do."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from airsift.commands.rerun import Rerun
from airsift.commands.summary import skipped_text
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.tables.done_index import DoneIndex
from airsift.tables.lease import last_job

_SECONDS_PER_BYTE = 8 / 128_000
_SPEED_PER_WORKER = 1000
_TELLING_HOURS = 10
"""In a shorter job, starting up takes much of the time."""


@dataclass
class Forecast:
    new: int = 0
    changed: int = 0
    """With those that failed in a way that may pass."""
    moved: int = 0
    done: int = 0
    gone: int = 0
    bytes: int = 0
    """Of the new and the changed."""
    estimated_s: float = 0.0
    skipped: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        names = "new", "changed", "moved", "done", "gone"
        counts = (f"{getattr(self, name):,} {name}" for name in names)
        skipped = skipped_text(self.skipped)
        lines = [
            f"Recordings: {', '.join(counts)}",
            f"To read: {self.bytes / 1e6:,.1f} MB, in about {_in_words(self.estimated_s)}",
            f"Skipped: {skipped}" * bool(skipped),
            "Nothing was written.",
        ]
        return "\n".join(filter(None, lines))


def _in_words(seconds: float) -> str:
    if seconds > 90 * 60:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.0f} min" if seconds > 120 else f"{seconds:.0f} s"


def forecast(
    sources: Iterable[Source], rerun: Rerun, done: DoneIndex, out: Location, workers: int
) -> Forecast:
    """The time follows the bit rate of OUT's recordings and the speed of its last job, if known."""
    found = Forecast()
    for source in rerun.to_do(sources):
        found.changed += rerun.replaces_row(source)
        found.new += not rerun.replaces_row(source)
        found.bytes += source.size or 0
    found.moved, found.done = rerun.moved, rerun.already_done - rerun.moved
    job, speed = last_job(out), _SPEED_PER_WORKER * max(workers, 1)
    if job.get("hours", 0) >= _TELLING_HOURS:
        speed = job["speed"]
    found.estimated_s = 1 + found.bytes * (done.seconds_per_byte() or _SECONDS_PER_BYTE) / speed
    return found
