"""The steps that a job runs on one open file. Each returns a little plain data."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from airsift.analysis.classify import Labelled, reduce_recording, scorer_of
from airsift.analysis.extract import ShardResult, extract_shard
from airsift.analysis.settings import Settings
from airsift.audio.select_track import open_programme
from airsift.audio.shards import Shard, ShardReader, whole_chunks
from airsift.audio.track import Track
from airsift.errors import TransientError
from airsift.grid import CHUNK_S
from airsift.models.base import Model
from airsift.models.file import model_from_bytes
from airsift.storage.files import Watched
from airsift.storage.retry import CredentialsError, cause_of

LONGEST_SHARD_S = 9000
"""Bounds the work that a killed job loses, and the memory of a task."""
SHORTEST_SHARD_S = 600
"""Less is not worth a task."""
INDEXING_COST = 0.07
"""Of finding where a span ends, against reading it."""

Heartbeat = Callable[[float], None]
"""Called as the work moves on, with the seconds of audio that the step has decoded."""


class Media(NamedTuple):
    file: BinaryIO
    suffix: str
    heartbeat: Heartbeat = lambda _: None

    def open(self, track: int | None, mixes: bool) -> Track:
        return open_programme(self.file, suffix=self.suffix, number=track, mixes=mixes)


@contextlib.contextmanager
def open_media(
    open_file: Callable[[], contextlib.AbstractContextManager[BinaryIO]],
    suffix: str,
    heartbeat: Heartbeat = lambda _: None,
) -> Iterator[Media]:
    with read_errors(), open_file() as file, Watched(file, lambda: heartbeat(0)) as watched:
        yield Media(watched, suffix, heartbeat)


@contextlib.contextmanager
def read_errors() -> Iterator[None]:
    """An error of the store says nothing about the recording."""
    try:
        yield
    except CredentialsError:
        raise
    except OSError as error:
        raise TransientError.unreadable(cause_of(error)) from None


class Splitting(NamedTuple):
    shard_seconds: float | None = None
    """The user's choice, if any."""
    ways: int = 1
    """How many workers have nothing better to do than share this recording."""

    def lanes(self, expected_s: float) -> Iterator[tuple[int, int]]:
        """Each lane's count of shards, and their seconds. All lanes should end together."""
        left_s = expected_s
        for ways in range(self.ways, 0, -1):
            # Each lane starts once those before it are indexed, and so gets less than they do.
            lane_s = left_s * INDEXING_COST / (1 - (1 - INDEXING_COST) ** ways)
            even_s = max(lane_s / math.ceil(lane_s / LONGEST_SHARD_S), SHORTEST_SHARD_S)
            if ways == self.ways > 1:  # the first lane's decoder has yet to start
                even_s -= even_s % CHUNK_S
            seconds = whole_chunks(min(self.shard_seconds or even_s, expected_s))
            count = max(round(lane_s / seconds), 1) if ways > 1 else math.ceil(left_s / seconds)
            yield count, seconds
            if (left_s := left_s - count * seconds) <= 0:
                return

    def splits(self, expected_s: float) -> bool:
        longest_s = 1.5 * SHORTEST_SHARD_S if self.ways > 1 else LONGEST_SHARD_S
        return expected_s > (self.shard_seconds or longest_s)


class Long(NamedTuple):
    """A recording that is to be read in shards."""

    track: int
    expected_s: float


class Analysis(ABC):
    """What a job makes of each recording."""

    @property
    def track(self) -> int | None:
        return None

    @property
    def mixes(self) -> bool:
        """Whether a mono track is heard together with the other mono tracks of its master."""
        return self.track is None

    @abstractmethod
    def extract(self, track: Track, shard: Shard, heartbeat: Heartbeat) -> Any:
        """The map step. The result has a `next_shard`."""

    @abstractmethod
    def reduce(self, shards: Iterable[Any]) -> Any:
        """The reduce step. The result has a `duration_s`."""


@dataclass(frozen=True)
class Labelling(Analysis):
    model_file: bytes
    settings: Settings
    model_name: str = "the model"

    @cached_property
    def model(self) -> Model:
        return model_from_bytes(self.model_file, name=self.model_name).model

    @property
    def track(self) -> int | None:
        return self.settings.track

    def extract(self, track: Track, shard: Shard, heartbeat: Heartbeat) -> ShardResult:
        return extract_shard(track, shard, scorer_of(self.model), heartbeat)

    def reduce(self, shards: Iterable[ShardResult]) -> Labelled:
        return reduce_recording(ShardResult.join(shards), self.model, self.settings)


def read_unless_long(analysis: Analysis, media: Media, splitting: Splitting) -> Any:
    with media.open(analysis.track, analysis.mixes) as track:
        if splitting.splits(expected_s := track.length.expected_s):
            return Long(track.number, expected_s)
        whole = analysis.extract(track, Shard(), media.heartbeat)
    return analysis.reduce([whole])


def read_shard(analysis: Analysis, media: Media, track: int | None, shard: Shard) -> Any:
    with media.open(track, analysis.mixes) as opened:
        return analysis.extract(opened, shard, lambda s: media.heartbeat(max(s - shard.start_s, 0)))


def index_shard(analysis: Analysis, media: Media, track: int | None, shard: Shard) -> Shard | None:
    """The shard after this one, with no decoding."""
    with media.open(track, analysis.mixes) as opened:
        reader = ShardReader(opened, shard)
        reader.index()
        return reader.next_shard


def reduce_shards(analysis: Analysis, fetch: Callable[[int], Any], count: int) -> Any:
    return analysis.reduce(map(fetch, range(count)))


def self_test(analysis: Analysis, media: Media) -> None:
    analysis.reduce([read_shard(analysis, media, None, Shard())])
