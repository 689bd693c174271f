"""`airsift.segment`."""

import contextlib
import functools
import io
import os
import posixpath
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from airsift.analysis.evidence import Evidence, measure
from airsift.analysis.reduce import reduce_recording, scorer_of
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Media, read_shard
from airsift.audio.arrays import array_stretches
from airsift.audio.shards import Shard
from airsift.audio.tape import Tape
from airsift.engine.decoder_process import RandomAccess, Watched
from airsift.engine.remote_file import RemoteFile
from airsift.errors import PassingError, RecordingError
from airsift.grid import SAMPLE_RATE
from airsift.models.base import Model
from airsift.models.file import model_from_bytes
from airsift.tables.listing import look_up
from airsift.tables.model_store import read_model_bytes
from airsift.tables.rows import rows_of
from airsift.tables.sources import Source
from airsift.tables.storage import Location, cause_of, is_url, without_secrets


def segment(
    recording: Location | ArrayLike,
    *,
    sample_rate: int = SAMPLE_RATE,
    model: Location = "default",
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
    fitted = _model(read_model_bytes(model), without_secrets(os.fspath(model)))
    source = Source("samples")
    try:
        if isinstance(recording, str | os.PathLike):
            source = look_up(os.fspath(recording))[1]
            with _open(source) as media:
                evidence = read_shard(media, fitted, track, Shard())
        else:
            tape = Tape()
            samples = tape.play(array_stretches(np.asarray(recording), int(sample_rate)))
            measures = measure(samples, Shard(), scorer_of(fitted))
            evidence = Evidence(None, measures, tape.end_s, tape.holes, None, None)
        labelled = reduce_recording(evidence, fitted, settings)
    except RecordingError as error:
        raise type(error)(f"{source.name}: {error}.") from None
    segments = rows_of([(source, labelled)], model="")["segments"]
    return segments.select(["start_s", "end_s", "label", "confidence"])


@functools.lru_cache(4)
def _model(data: bytes, name: str) -> Model:
    return model_from_bytes(data, name=name).model


@contextlib.contextmanager
def _open(source: Source) -> Iterator[Media]:
    if source.size is None:
        raise PassingError(f"it cannot be read: {source.version}")
    with contextlib.ExitStack() as stack:
        try:
            if is_url(source.location):
                remote = stack.enter_context(contextlib.closing(RemoteFile(source)))
                raw: io.RawIOBase = RandomAccess(remote.read, source.size)
            else:
                raw = io.FileIO(source.location)
            with Watched(io.BufferedReader(raw)) as file:
                yield Media(file, posixpath.splitext(source.name)[1])
        except OSError as error:
            raise PassingError(f"it cannot be read: {cause_of(error)}") from None
