"""`airsift.segment`."""

import contextlib
import functools
import io
import math
import os
from dataclasses import replace
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from airsift.analysis.classify import scorer_of
from airsift.analysis.extract import ShardResult, extract_features
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Labelling, Media, index_shard, open_media, read_shard
from airsift.audio.arrays import array_blocks
from airsift.audio.resampler import Resampler
from airsift.audio.shards import Shard, whole_chunks
from airsift.errors import RecordingError, UsageError
from airsift.grid import CHUNK_S, SAMPLE_RATE
from airsift.inputs.sources import Source, source_at
from airsift.inputs.walk import look_up
from airsift.models.store import read_model_bytes
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.columns import replaced
from airsift.tables.rows import Rows, rows_of
from airsift.tables.scores import by_tick

_labelling = functools.lru_cache(4)(Labelling)

COLUMNS = {
    "segments": ["start_s", "end_s", "label", "confidence", "music_db"],
    "tags": ["start_s", "end_s", "tag", "confidence"],
}
_MARGIN_S = 15
"""Read beyond `start` and `end`, so that the decoder sees what leads up to them."""


def segment(
    recording: PathOrUrl | BinaryIO | ArrayLike,
    *,
    table: Literal["segments", "tags", "scores"] = "segments",
    start: float = 0.0,
    end: float | None = None,
    sample_rate: int = SAMPLE_RATE,
    model: PathOrUrl = "default",
    track: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
) -> pa.Table:
    """Labels one recording in this process, or its seconds from `start` to `end`.

    `recording` is a location, a file open for reading bytes, or samples at `sample_rate`: floats
    from -1 to 1 or integers, mono or with the channels along the shorter axis. Raises
    `RecordingError` if it cannot be read. Each `table` has `start_s` and `end_s`, counted from the
    recording's start, and then:

    - `segments`: `label`, `confidence` and `music_db`.
    - `tags`: `tag` and `confidence`.
    - `scores`: for each 0.1 s, `level_db` and a net's outputs.
    """
    if table not in (*COLUMNS, "scores"):
        raise UsageError(f"table is segments, tags or scores, not {table!r}.")
    settings = Settings(track, min_segment, max_pause, favour, unclassified)
    return tables_of(recording, settings, start, end, sample_rate, model)[table]


def tables_of(
    recording: Any,
    settings: Settings,
    start: float = 0.0,
    end: float | None = None,
    sample_rate: int = SAMPLE_RATE,
    model: PathOrUrl = "default",
) -> dict[str, pa.Table]:
    """All that `segment` can return."""
    end = checked_end(start, end)
    analysis = _labelling(read_model_bytes(model), settings, str(Location.of(model)))
    source, open_file = _source_of(recording)
    first_s = int(max(start - _MARGIN_S, 0) // CHUNK_S) * CHUNK_S
    shard = Shard(first_s, whole_chunks(end + _MARGIN_S) if end < math.inf else None)
    try:
        if open_file:
            with open_media(open_file, source.suffix) as media:
                result = _read_file(analysis, media, shard)
        else:
            result = _read_samples(analysis, np.asarray(recording), int(sample_rate), shard)
        if start and not (result and result.features and result.end_s > start):
            raise UsageError(f"{source.name}: it ends before start ({start:g} s).")
        assert result
        holes = [(a - first_s, b - first_s) for a, b in result.holes]
        labelled = analysis.reduce([replace(result, end_s=result.end_s - first_s, holes=holes)])
    except RecordingError as error:
        raise type(error)(f"{source.name}: {error}.") from None
    return shown(rows_of([(source, labelled)], model=""), start, end, offset_s=first_s)


def checked_end(start: float, end: float | None) -> float:
    end = math.inf if end is None else end
    if not 0 <= start < end:
        raise UsageError(f"start is 0 or more and end is after it, not {start} and {end}.")
    return end


def shown(rows: Rows, start: float, end: float, *, offset_s: int = 0) -> dict[str, pa.Table]:
    """One recording's rows as `segment` returns them, moved by `offset_s` and cut to a span."""
    tables = {name: rows[name].select(columns) for name, columns in COLUMNS.items()}
    for name, table in (tables | {"scores": by_tick(rows["scores"])}).items():
        starts, ends = (table[column].to_numpy() for column in ("start_s", "end_s"))
        if offset_s:
            starts, ends = (starts + offset_s).round(9), (ends + offset_s).round(9)
        times = {"start_s": starts.clip(min=start), "end_s": ends.clip(max=end)}
        tables[name] = replaced(table, times).filter((ends > start) & (starts < end))
    return tables


def _read_file(analysis: Labelling, media: Media, shard: Shard) -> ShardResult | None:
    """None if it ends before the shard."""
    if shard.start_s:
        if not (found := index_shard(analysis, media, analysis.track, Shard(0, shard.start_s))):
            return None
        shard = replace(found, stop_s=shard.stop_s)
    return read_shard(analysis, media, analysis.track, shard)


def _read_samples(analysis: Labelling, samples: np.ndarray, rate: int, shard: Shard) -> ShardResult:
    resampler = Resampler(shard.first_s)
    blocks = (block for block in array_blocks(samples, rate) if block.start_s >= shard.first_s)
    features = extract_features(resampler.resample(blocks), shard, scorer_of(analysis.model))
    end_s = min(resampler.end_s, shard.stop_s or math.inf)
    return ShardResult(None, features, end_s, [], None, None)


def _source_of(recording: Any) -> tuple[Source, Any]:
    """Its name, and a way to open it unless it is samples."""
    if isinstance(recording, str | os.PathLike):
        source = look_up(Location.of(recording))[1]
        return source, source.location.open
    if not hasattr(recording, "read"):
        return Source("samples"), None
    if isinstance(recording, io.TextIOBase):
        raise UsageError('The file is open as text. Open it with "rb".')
    file = recording if recording.seekable() else io.BytesIO(recording.read())
    name = str(getattr(recording, "name", "the file"))
    return source_at(name), lambda: contextlib.nullcontext(file)
