"""Recordings to files of samples, by the same plan and decoders as `label`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airsift.analysis.steps import Analysis, Heartbeat
from airsift.audio.shards import Shard, ShardReader
from airsift.audio.track import Track
from airsift.engine.tasks import Job
from airsift.features.frames import Floats
from airsift.grid import BLOCK_S, SAMPLE_RATE


class Spooled(NamedTuple):
    duration_s: float
    files: tuple[str, ...] = ()
    next_shard: Shard | None = None

    def blocks(self) -> Iterator[Floats]:
        for path in self.files:
            with open(path, "rb") as file:
                while data := file.read(4 * BLOCK_S * SAMPLE_RATE):
                    yield np.frombuffer(data, np.float32)


@dataclass(frozen=True)
class SpoolJob(Job, Analysis):
    folder: str | None
    """With none, it only learns how long each recording says it is."""

    def analysis(self) -> Analysis:
        return self

    def extract(self, track: Track, shard: Shard, heartbeat: Heartbeat) -> Spooled:
        if self.folder is None:
            return Spooled(track.length.expected_s)
        reader = ShardReader(track, shard, heartbeat)
        path, at = os.path.join(self.folder, os.urandom(8).hex()), shard.first_s * SAMPLE_RATE
        start, stop = shard.start_s * SAMPLE_RATE, (shard.stop_s or 2**32) * SAMPLE_RATE
        with open(path, "wb") as file:
            for block in reader.samples():
                file.write(block[max(start - at, 0) : stop - at].tobytes())
                if (at := at + len(block)) > stop:
                    break
        return Spooled(reader.end_s, (path,), reader.next_shard)

    def reduce(self, shards: Iterable[Spooled]) -> Spooled:
        lengths, files, _ = zip(*shards, strict=True)
        return Spooled(max(lengths), sum(files, ()))
