"""What a job reports when it ends."""

from dataclasses import dataclass, field

from airsift.tables.registry import SCHEMAS
from airsift.tables.tally import Tally


@dataclass(kw_only=True)
class Summary(Tally):
    """The counts cover every recording that the job was given, done now or earlier."""

    out: str
    elapsed_s: float
    hours_now: float
    """Labelled by this run."""
    already_done: int = 0
    moved: int = 0
    """Done earlier, under another name."""
    gone: int = 0
    """In the tables, and no longer under the inputs. They are not in the counts."""
    same_start: int = 0
    """In all of OUT: different recordings that claim one start on one station."""
    restamped: int = 0
    """Done earlier, and now given another station or air time."""
    unmatched: int = 0
    """Paths that the path pattern did not match."""
    skipped: dict[str, int] = field(default_factory=dict)
    """Files and folders left out, by reason."""

    def __str__(self) -> str:
        speed = f", {self.hours_now * 3600 / self.elapsed_s:,.0f}x real time" * (self.hours_now > 0)
        notes = {
            "Done in earlier runs": f"{self.already_done:,}" * (self.already_done > 0),
            "Moved or renamed": f"{self.moved:,}" * (self.moved > 0),
            "Gone from the inputs": f"{self.gone:,} (kept; see `airsift forget --gone`)"
            * (self.gone > 0),
            "Different, with the same station and start": f"{self.same_start:,} (each counts)"
            * (self.same_start > 0),
            "Given a new station or air time": f"{self.restamped:,}" * (self.restamped > 0),
            "Not matched by the path pattern": f"{self.unmatched:,}" * (self.unmatched > 0),
            "Skipped": skipped_text(self.skipped),
            "Took": f"{self.elapsed_s:,.1f} s{speed}",
            "Tables": f"{self.out}/{{{','.join(SCHEMAS)}}}",
        }
        return "\n".join([super().__str__(), *(f"{k}: {v}" for k, v in notes.items() if v)])


def skipped_text(skipped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {why}" for why, count in skipped.items())
