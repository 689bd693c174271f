"""The `recordings` table: one row per input file."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.classify import Labelled
from airsift.errors import RecordingError, TransientError
from airsift.inputs.sources import NOT_ON_AIR, Source
from airsift.labels import LABEL_NAMES, SHOWN_LABELS, Label
from airsift.tables.columns import ON_AIR, UTC_TIME, conformed, owners_of, replaced

Outcome = Labelled | RecordingError

SCHEMA = pa.schema(
    [
        ("recording", pa.string()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("will_retry", pa.bool_()),
        ("duration_s", pa.float64()),
        ("declared_s", pa.float64()),
        *ON_AIR,
        ("model", pa.string()),
        *[(f"{label}_s", pa.float64()) for label in SHOWN_LABELS],
        ("container", pa.string()),
        ("codec", pa.string()),
        ("sample_rate", pa.int32()),
        ("channels", pa.int32()),
        ("track", pa.int32()),
        ("clock_jumps", pa.int32()),
        ("source_size", pa.int64()),
        ("source_version", pa.string()),
        ("labelled_at", UTC_TIME),
        ("source_fingerprint", pa.string()),
        ("music_over_talk_s", pa.float64()),
        ("music_under_talk_s", pa.float64()),
    ]
)

SAME_START_COLUMNS = ["recording", "station", "aired_at", "duration_s", "source_fingerprint"]

_SOURCE_NOTE = re.compile(
    r"^its source can no longer be read \(.*?\), so these labels are old(; )?"
)


def row_of(source: Source, outcome: Outcome) -> dict[str, Any]:
    record = {"recording": source.name, **(source.on_air or NOT_ON_AIR)._asdict()}
    if source.size is not None:
        record |= {"source_size": source.size, "source_version": source.version}
        record["source_fingerprint"] = source.fingerprint
    if isinstance(outcome, RecordingError):
        will_retry = isinstance(outcome, TransientError)
        return record | {"status": "failed", "error": str(outcome), "will_retry": will_retry}
    return record | {
        **(vars(outcome.facts) if outcome.facts else {}),
        "status": "partial" if outcome.damage else "ok",
        "error": outcome.damage,
        "will_retry": False,
        "duration_s": outcome.duration_s,
        "clock_jumps": outcome.clock_jumps,
    }


def error_with_note(error: str | None, unreadable: Exception | None) -> str | None:
    """The `error` of a labelled recording, saying whether its source can still be read."""
    note = f"its source can no longer be read ({unreadable}), so these labels are old"
    notes = (note if unreadable else "", _SOURCE_NOTE.sub("", error or ""))
    return "; ".join(filter(None, notes)) or None


def same_starts(tables: Iterable[pa.Table]) -> int:
    """How many recordings start with a different one of their station. See `SAME_START_COLUMNS`."""
    contents: dict[int, int] = {}
    clashing: set[tuple[int, int]] = set()
    for rows in tables:
        rows = rows.filter(pc.and_(rows["aired_at"].is_valid(), rows["duration_s"].is_valid()))
        content = pc.coalesce(rows["source_fingerprint"], rows["recording"]).to_pylist()
        starts = zip(
            rows["station"].to_pylist(), rows["aired_at"].cast(pa.int64()).to_pylist(), strict=True
        )
        for start, one in zip(map(hash, starts), map(hash, content), strict=True):
            if (first := contents.setdefault(start, one)) != one:
                clashing |= {(start, first), (start, one)}
    return len(clashing)


def with_totals(recordings: pa.Table, segments: pa.Table) -> pa.Table:
    """With each label's seconds. A recording with no segments has failed, or lost them."""
    labels = pc.index_in(segments["label"], pa.array(LABEL_NAMES)).to_numpy()
    lengths = segments["end_s"].to_numpy() - segments["start_s"].to_numpy()
    seconds = np.zeros((len(Label), len(recordings)))
    owners = owners_of(segments["recording"], recordings)
    np.add.at(seconds, (labels, owners), lengths)
    failed = np.bincount(owners, minlength=len(recordings)) == 0
    totals = {f"{label.text}_s": pa.array(seconds[label].round(9), mask=failed) for label in Label}
    music_db = segments["music_db"].to_numpy()  # NaN where it is null, and so neither
    for name, counts in (("over", music_db > 0), ("under", music_db <= 0)):
        total = np.bincount(owners, lengths * counts, len(recordings))
        totals[f"music_{name}_talk_s"] = pa.array(total.round(9), mask=failed)
    for name, value in {"status": "failed", "duration_s": None}.items():
        totals[name] = pc.if_else(failed, pa.scalar(value, recordings[name].type), recordings[name])
    return replaced(recordings, totals)


def from_segments(segments: pa.Table) -> pa.Table:
    """As much of their recordings' rows as segments tell."""
    firsts = pc.equal(segments["start_s"], 0)
    ends = segments["end_s"].filter(np.roll(firsts.to_numpy(), -1))
    known = segments.filter(firsts).select(["recording", "station", "aired_at"])
    known = known.append_column("duration_s", ends)
    return conformed(known.append_column("status", pa.repeat("partial", len(known))), SCHEMA)


def to_label_again(recordings: pa.Table, cause: str) -> pa.Table:
    """Marked for the next run that is given them."""
    count = len(recordings)
    return replaced(recordings, {"error": [cause] * count, "will_retry": [True] * count})
