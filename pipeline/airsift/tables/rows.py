"""Labelled recordings to rows of the three tables."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from airsift.analysis.classify import Labelled
from airsift.analysis.pieces import Pieces
from airsift.analysis.segments import TickSpans
from airsift.analysis.silence import SOUND
from airsift.errors import RecordingError, TransientError
from airsift.features.names import PIECE_FEATURES
from airsift.grid import TICKS_PER_S
from airsift.inputs.path_pattern import OnAir
from airsift.inputs.sources import NOT_ON_AIR, Source
from airsift.labels import LABEL_NAMES, Label
from airsift.tables.schemas import FEATURES, RECORDINGS, SEGMENTS, UTC_TIME

Rows = dict[str, pa.Table]
"""The same recordings in each table, by the table's name."""

Outcome = Labelled | RecordingError

_CONTENT_NAMES = (*LABEL_NAMES, "sound")


def rows_of(outcomes: Sequence[tuple[Source, Outcome]], *, model: str) -> Rows:
    now = datetime.now(UTC)
    records = [_record(*outcome) | {"model": model, "labelled_at": now} for outcome in outcomes]
    recordings = pa.Table.from_pylist(records, RECORDINGS)
    labelled = [outcome for _, outcome in outcomes if isinstance(outcome, Labelled)]
    if not labelled:
        empty = {"features": FEATURES.empty_table(), "segments": SEGMENTS.empty_table()}
        return empty | {"recordings": recordings}
    owners = np.flatnonzero([isinstance(outcome, Labelled) for _, outcome in outcomes])
    segments = TickSpans(
        *map(np.concatenate, zip(*(one.segments for one in labelled), strict=True))
    )
    return with_segments(recordings, _features(recordings, owners, labelled), owners, segments)


def with_segments(
    recordings: pa.Table, features: pa.Table, owners: NDArray[np.integer], spans: TickSpans
) -> Rows:
    """`owners` holds the row in `recordings` of each recording in `spans`."""
    owner, starts_s, ends_s = _times(recordings, owners, spans.ticks, spans.opens)
    columns = {
        "recording": recordings["recording"].take(owner),
        "start_s": starts_s,
        "end_s": ends_s,
        "label": pa.array(LABEL_NAMES).take(spans.labels),
        "confidence": np.round(spans.confidence.astype(np.float64), 4),
    }
    segments = pa.table(columns | _on_air_columns(recordings, owner, starts_s), SEGMENTS)
    seconds = np.zeros((len(Label), len(recordings)))
    np.add.at(seconds, (spans.labels, owner), ends_s - starts_s)
    failed = recordings["duration_s"].is_null().to_numpy()
    totals = {f"{label.text}_s": pa.array(seconds[label].round(9), mask=failed) for label in Label}
    return {"features": features, "segments": segments, "recordings": replaced(recordings, totals)}


def restamped(rows: Rows, on_air: Mapping[str, OnAir]) -> Rows:
    """With a new station and air time for the recordings in `on_air`."""
    recordings, segments = rows["recordings"], rows["segments"]
    stamps = [
        on_air.get(row["recording"]) or OnAir(row["station"], row["aired_at"])
        for row in recordings.select(["recording", *OnAir._fields]).to_pylist()
    ]
    recordings = replaced(
        recordings, dict(zip(OnAir._fields, zip(*stamps, strict=True), strict=True))
    )
    owner = owners_of(segments["recording"], recordings)
    columns = _on_air_columns(recordings, owner, segments["start_s"].to_numpy())
    return rows | {"recordings": recordings, "segments": replaced(segments, columns)}


def owners_of(names: pa.ChunkedArray, recordings: pa.Table) -> NDArray[np.integer]:
    """The row in `recordings` of each name."""
    return pc.index_in(names, recordings["recording"].combine_chunks()).to_numpy()


def stored_pieces(features: pa.Table) -> Pieces:
    """The rows of a `features` table, as they were when first classified."""
    codes = pc.index_in(features["content"], pa.array(_CONTENT_NAMES)).to_numpy()
    starts = np.round(features["start_s"].to_numpy() * TICKS_PER_S).astype(np.int64)
    ends = np.ceil(features["end_s"].to_numpy() * TICKS_PER_S - 1e-6).astype(np.int64)
    return Pieces(
        starts=starts,
        ends=np.maximum(ends, starts + 1),
        content=np.where(codes == len(LABEL_NAMES), SOUND, codes).astype(np.int8),
        level_db=features["level_db"].to_numpy(),
        features={name: features[name].to_numpy() for name in PIECE_FEATURES},
    )


def replaced(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    kept = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(kept | dict(columns), table.schema)


def _record(source: Source, outcome: Outcome) -> dict[str, Any]:
    record = {"recording": source.name, **(source.on_air or NOT_ON_AIR)._asdict()}
    if source.size is not None:
        record |= {"source_size": source.size, "source_version": source.version}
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


def _features(
    recordings: pa.Table, owners: NDArray[np.integer], labelled: Sequence[Labelled]
) -> pa.Table:
    per_recording = [
        vars(one.pieces)
        | one.pieces.features
        | {"speech_score": one.speech, "music_score": one.music}
        for one in labelled
    ]
    names = ["starts", "ends", "content", *FEATURES.names[4:]]
    columns = {name: np.concatenate([one[name] for one in per_recording]) for name in names}
    starts, ends, content = columns.pop("starts"), columns.pop("ends"), columns.pop("content")
    owner, starts_s, ends_s = _times(recordings, owners, ends - starts, starts == 0)
    head = {"recording": recordings["recording"].take(owner), "start_s": starts_s, "end_s": ends_s}
    head["content"] = pa.array(_CONTENT_NAMES).take(content % len(_CONTENT_NAMES))
    return pa.table(head | columns, FEATURES)


def _times(
    recordings: pa.Table,
    owners: NDArray[np.integer],
    ticks: NDArray[np.int64],
    opens: NDArray[np.bool_],
) -> tuple[NDArray[np.integer], NDArray[np.float64], NDArray[np.float64]]:
    """Each span's row in `recordings`, start and end. The last ends at the exact duration."""
    nth = np.cumsum(opens) - 1
    elapsed = np.cumsum(ticks) - ticks
    starts = elapsed - elapsed[opens][nth]
    ends_s = (starts + ticks) / TICKS_PER_S
    ends_s[np.roll(opens, -1)] = recordings["duration_s"].take(owners).to_numpy()
    return owners[nth], starts / TICKS_PER_S, ends_s


def _on_air_columns(
    recordings: pa.Table, owner: NDArray[np.integer], starts_s: NDArray[np.float64]
) -> dict[str, pa.ChunkedArray]:
    offsets = pa.array(np.round(starts_s * 1e6).astype(np.int64), pa.duration("us"))
    aired_at = pc.add(recordings["aired_at"].take(owner), offsets).cast(UTC_TIME)
    return {"station": recordings["station"].take(owner), "aired_at": aired_at}
