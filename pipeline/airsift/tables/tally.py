"""Counts and totals over `recordings` rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.damage import IN_DOUBT
from airsift.labels import SHOWN_LABELS
from airsift.tables.snapshot import Snapshot
from airsift.wording import counted, for_terminal

_NUMBER = re.compile(r"(?<![\w-])\d[\d,.]*")
_MOST_EXAMPLES = 10


@dataclass
class Tally:
    ok: int = 0
    partial: int = 0
    failed: int = 0
    in_doubt: int = 0
    """Of the partial ones: those whose later air times are in doubt."""
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(SHOWN_LABELS, 0.0))
    """By label."""
    causes: Counter[str] = field(default_factory=Counter)
    """Failed recordings by cause, with the numbers taken out of the message."""
    failures: dict[str, str] = field(default_factory=dict)
    """The first few failed recordings, each with its error."""

    @classmethod
    def of(cls, recordings: pa.Table, *, failed_names: Sequence[str] | None = None) -> Tally:
        """`failed_names` stands in for the `recording` column."""
        ok, partial = (pc.sum(pc.equal(recordings["status"], one)) for one in ("ok", "partial"))
        tally = cls(ok=ok.as_py() or 0, partial=partial.as_py() or 0)
        tally.in_doubt = pc.sum(pc.match_substring(recordings["error"], IN_DOUBT)).as_py() or 0
        for label in SHOWN_LABELS:
            if f"{label}_s" in recordings.column_names:
                tally.seconds[label] = pc.sum(recordings[f"{label}_s"]).as_py() or 0.0
        failed = recordings.filter(pc.equal(recordings["status"], "failed"))
        names = failed["recording"].to_pylist() if failed_names is None else failed_names
        for name, error in zip(names, failed["error"].to_pylist(), strict=True):
            tally.add_failure(name, error or "")
        return tally

    @property
    def recordings(self) -> int:
        return self.ok + self.partial + self.failed

    @property
    def hours(self) -> float:
        return sum(self.seconds.values()) / 3600

    def add_failure(self, recording: str, error: str) -> None:
        self.failed += 1
        self.causes[_NUMBER.sub("N", error)] += 1
        if len(self.failures) < _MOST_EXAMPLES:
            self.failures[recording] = error

    def add(self, other: Tally) -> None:
        self.ok += other.ok
        self.partial += other.partial
        self.failed += other.failed
        self.in_doubt += other.in_doubt
        self.seconds = {label: s + other.seconds[label] for label, s in self.seconds.items()}
        self.causes.update(other.causes)
        self.failures |= list(other.failures.items())[: _MOST_EXAMPLES - len(self.failures)]

    def __str__(self) -> str:
        total_s = sum(self.seconds.values())
        lines = [
            f"{counted(self.recordings)}: {self.ok:,} ok, "
            f"{self.partial:,} partial, {self.failed:,} failed; {_clock(total_s)} of audio"
        ]
        lines += [
            f"  {label:<13}{_clock(seconds):>14}{seconds / total_s:8.1%}"
            for label, seconds in self.seconds.items()
            if seconds
        ]
        if self.in_doubt:
            lines += [f"Partial, and later {IN_DOUBT}: {self.in_doubt:,} (see `error`)"]
        if self.failed > len(self.failures):
            lines += ["Failed, by cause:"]
            lines += [f"  {count:>7,}  {cause}" for cause, count in self.causes.most_common(10)]
        if self.failures:
            lines += ["Failed, for example:" if self.failed > len(self.failures) else "Failed:"]
            lines += [f"  {for_terminal(name)}: {error}" for name, error in self.failures.items()]
        return "\n".join(lines)


def tally_of(snapshot: Snapshot) -> Tally:
    tally = Tally()
    for rows in snapshot.read("recordings"):
        tally.add(Tally.of(rows))
    return tally


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60:,}:{minutes % 60:02}:{second:02}"
