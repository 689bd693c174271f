"""The steps that a job runs on one open file. Each returns a little plain data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from airsift.analysis.classify import Labelled, reduce_recording, scorer_of
from airsift.analysis.extract import Scorer, ShardResult, extract_shard
from airsift.analysis.settings import Settings
from airsift.audio.select_track import open_programme
from airsift.audio.shards import Shard, ShardReader, first_shard
from airsift.audio.track import Track
from airsift.models.base import Model

LONGEST_SHARD_S = 2 * 3600
"""Bounds the work that a killed job loses, and the memory of a task."""
SHORTEST_SHARD_S = 600
"""Less is not worth a task."""


@dataclass(frozen=True)
class Media:
    file: BinaryIO
    suffix: str
    heartbeat: Callable[[float], None] = lambda _: None
    """Called as the work moves on, with the time reached in the recording."""

    def open(self, track: int | None) -> Track:
        return open_programme(self.file, suffix=self.suffix, number=track)


@dataclass(frozen=True)
class Splitting:
    shard_seconds: float | None = None
    """The user's choice, if any."""
    ways: int = 1
    """How many workers have nothing better to do than share this recording."""

    def seconds(self, expected_s: float) -> float:
        if self.shard_seconds:
            return self.shard_seconds
        if expected_s <= 1.5 * SHORTEST_SHARD_S:
            return math.inf
        rounds = math.ceil(expected_s / self.ways / (1.25 * LONGEST_SHARD_S))
        return max(expected_s / (rounds * self.ways), SHORTEST_SHARD_S)


@dataclass(frozen=True)
class Split:
    """A recording that is to be read in shards."""

    track: int
    first: Shard
    expected_s: float


def label_or_split(
    media: Media, model: Model, settings: Settings, splitting: Splitting
) -> Labelled | Split:
    with media.open(settings.track) as track:
        if split := _split(track, splitting):
            return split
        result = extract_shard(track, Shard(), scorer_of(model), media.heartbeat)
    return reduce_recording(result, model, settings)


def _split(track: Track, splitting: Splitting) -> Split | None:
    seconds = splitting.seconds(track.length.expected_s)
    if seconds >= track.length.expected_s:
        return None
    return Split(track.number, first_shard(seconds), track.length.expected_s)


def index_shard(media: Media, track: int | None, shard: Shard) -> Shard | None:
    """The shard after this one, at a tenth of the cost of reading this one."""
    with media.open(track) as opened:
        reader = ShardReader(opened, shard, media.heartbeat)
        reader.index()
        return reader.next_shard


def read_shard(
    media: Media, scorer: Scorer | Model | None, track: int | None, shard: Shard
) -> ShardResult:
    with media.open(track) as opened:
        scorer = scorer_of(scorer) if isinstance(scorer, Model) else scorer
        return extract_shard(opened, shard, scorer, media.heartbeat)


def reduce_shards(
    fetch: Callable[[Shard], ShardResult], shards: Sequence[Shard], model: Model, settings: Settings
) -> Labelled:
    return reduce_recording(ShardResult.join(map(fetch, shards)), model, settings)
