"""`airsift.segment`."""

import functools
import os

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from airsift.analysis.classify import reduce_recording, scorer_of
from airsift.analysis.extract import ShardResult, extract_features
from airsift.analysis.settings import Settings
from airsift.analysis.steps import read_shard
from airsift.audio.arrays import array_blocks
from airsift.audio.resampler import Resampler
from airsift.audio.shards import Shard
from airsift.engine.in_process import open_source
from airsift.errors import RecordingError
from airsift.grid import SAMPLE_RATE
from airsift.inputs.listing import look_up
from airsift.inputs.sources import Source
from airsift.models.base import Model
from airsift.models.file import model_from_bytes
from airsift.models.store import read_model_bytes
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.rows import rows_of


def segment(
    recording: PathOrUrl | ArrayLike,
    *,
    sample_rate: int = SAMPLE_RATE,
    model: PathOrUrl = "default",
    track: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
) -> pa.Table:
    """Labels one recording in this process: `start_s`, `end_s`, `label` and `confidence`.

    `recording` is a location, or samples at `sample_rate`: floats from -1 to 1 or integers, mono or
    with the channels along the shorter axis. Raises `RecordingError` if it cannot be read.
    """
    settings = Settings(track, min_segment, max_pause, favour, unclassified)
    fitted = _model(read_model_bytes(model), str(Location.of(model)))
    source = Source("samples")
    try:
        if isinstance(recording, str | os.PathLike):
            source = look_up(Location.of(recording))[1]
            with open_source(source) as media:
                result = read_shard(media, fitted, track, Shard())
        else:
            resampler = Resampler()
            samples = resampler.resample(array_blocks(np.asarray(recording), int(sample_rate)))
            features = extract_features(samples, Shard(), scorer_of(fitted))
            result = ShardResult(None, features, resampler.end_s, resampler.holes, None, None)
        labelled = reduce_recording(result, fitted, settings)
    except RecordingError as error:
        raise type(error)(f"{source.name}: {error}.") from None
    segments = rows_of([(source, labelled)], model="")["segments"]
    return segments.select(["start_s", "end_s", "label", "confidence"])


@functools.lru_cache(4)
def _model(data: bytes, name: str) -> Model:
    return model_from_bytes(data, name=name).model
