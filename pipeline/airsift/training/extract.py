"""The map step of `train`: recordings to features, from their audio or from stored tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.extract import Scorer, ShardResult, extract_shard
from airsift.analysis.steps import Analysis, Heartbeat
from airsift.audio.shards import Shard
from airsift.audio.track import Track
from airsift.engine.tasks import Batch, Job
from airsift.storage.locations import Location
from airsift.tables.columns import by_recording
from airsift.tables.features import stored_pieces
from airsift.tables.parts import Part
from airsift.tables.snapshot import Snapshot
from airsift.training.supervision import UNANNOTATED, AnnotatedFeatures

T = TypeVar("T")


@dataclass(frozen=True)
class ExtractJob(Job, Analysis):
    """Its packs have no time limit: Dask may compute one again, and must get the same."""

    scorer: Scorer | None

    pack_bytes = 64 << 20

    def analysis(self) -> Analysis:
        return self

    def extract(self, track: Track, shard: Shard, heartbeat: Heartbeat) -> ShardResult:
        return extract_shard(track, shard, self.scorer, heartbeat)

    def reduce(self, shards: Iterable[ShardResult]) -> AnnotatedFeatures:
        return AnnotatedFeatures.of(UNANNOTATED, ShardResult.join(shards))


def parts_with(tables: Snapshot, wanted: Mapping[str, T]) -> Iterator[tuple[Part, dict[str, T]]]:
    """The parts that hold any of the `wanted` recordings, each with its own."""
    for part, rows in zip(tables.parts, tables.read("recordings", ["recording"]), strict=True):
        if own := {name: wanted[name] for name in rows["recording"].to_pylist() if name in wanted}:
            yield part, own


def stored_features(out: Location, part: Part, names: list[str]) -> Batch:
    features = part.read(out, "features")
    features = features.filter(pc.is_in(features["recording"], pa.array(names)))
    found = {
        name: AnnotatedFeatures(UNANNOTATED, rows["end_s"][-1].as_py(), stored_pieces(rows))
        for name, rows in by_recording(features).items()
    }
    return Batch(found)
