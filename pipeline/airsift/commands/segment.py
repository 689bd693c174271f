"""`airsift.segment`."""

import contextlib
import functools
import io
import os
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from airsift.analysis.classify import scorer_of
from airsift.analysis.extract import ShardResult, extract_features
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Labelling, open_media, read_shard
from airsift.audio.arrays import array_blocks
from airsift.audio.resampler import Resampler
from airsift.audio.shards import Shard
from airsift.errors import RecordingError, UsageError
from airsift.grid import SAMPLE_RATE
from airsift.inputs.sources import Source, source_at
from airsift.inputs.walk import look_up
from airsift.models.store import read_model_bytes
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.rows import rows_of

_labelling = functools.lru_cache(4)(Labelling)


def segment(
    recording: PathOrUrl | BinaryIO | ArrayLike,
    *,
    sample_rate: int = SAMPLE_RATE,
    model: PathOrUrl = "default",
    track: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
) -> pa.Table:
    """Labels one recording in this process: `start_s`, `end_s`, `label`, `confidence`, `music_db`.

    `recording` is a location, a file open for reading bytes, or samples at `sample_rate`: floats
    from -1 to 1 or integers, mono or with the channels along the shorter axis. Raises
    `RecordingError` if it cannot be read.
    """
    settings = Settings(track, min_segment, max_pause, favour, unclassified)
    analysis = _labelling(read_model_bytes(model), settings, str(Location.of(model)))
    source, open_file = _source_of(recording)
    try:
        if open_file:
            with open_media(open_file, source.suffix) as media:
                result = read_shard(analysis, media, track, Shard())
        else:
            resampler = Resampler()
            samples = resampler.resample(array_blocks(np.asarray(recording), int(sample_rate)))
            features = extract_features(samples, Shard(), scorer_of(analysis.model))
            result = ShardResult(None, features, resampler.end_s, resampler.holes, None, None)
        labelled = analysis.reduce([result])
    except RecordingError as error:
        raise type(error)(f"{source.name}: {error}.") from None
    segments = rows_of([(source, labelled)], model="")["segments"]
    return segments.select(["start_s", "end_s", "label", "confidence", "music_db"])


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
    return source_at(str(getattr(recording, "name", "the file"))), lambda: contextlib.nullcontext(
        file
    )
