"""The map step of `train`: recordings to features, from their audio or from stored tables."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.extract import Scorer, ShardResult, extract_shard
from airsift.analysis.steps import Analysis, Heartbeat
from airsift.audio.shards import Shard
from airsift.audio.track import Track
from airsift.engine.tasks import Batch, Job
from airsift.errors import AirsiftError
from airsift.inputs.annotations import Annotated
from airsift.storage.locations import Location
from airsift.tables.columns import by_recording
from airsift.tables.features import stored_pieces
from airsift.tables.parts import Part
from airsift.tables.snapshot import Snapshot
from airsift.training.supervision import UNANNOTATED, AnnotatedFeatures

log = logging.getLogger("airsift")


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


def parts_with[T](tables: Snapshot, wanted: Mapping[str, T]) -> Iterator[tuple[Part, dict[str, T]]]:
    """The parts that hold any of the `wanted` recordings, each with its own."""
    for part, rows in zip(tables.parts, tables.read("recordings", ["recording"]), strict=True):
        if own := {name: wanted[name] for name in rows["recording"].to_pylist() if name in wanted}:
            yield part, own


def left_out(
    annotated: Mapping[str, Annotated], read: Collection[str], causes: Mapping[str, str], usual: str
) -> dict[str, str]:
    """The cause for each recording that was not read, or else the `usual` one. Logs them."""
    failed = {}
    for name, one in annotated.items():
        if name not in read:
            failed[one.recording] = cause = causes.get(name, usual)
            log.warning("%s: %s is left out: %s.", one.where, one.recording, cause)
    if not read:
        raise AirsiftError(
            "None of the annotated recordings could be read. On a cluster they must be on S3, or "
            "on a file system that all machines share."
        )
    return failed


def stored_features(out: Location, part: Part, names: list[str]) -> Batch:
    features = part.read(out, "features")
    features = features.filter(pc.is_in(features["recording"], pa.array(names)))
    found = {
        name: AnnotatedFeatures(UNANNOTATED, rows["end_s"][-1].as_py(), stored_pieces(rows))
        for name, rows in by_recording(features).items()
    }
    return Batch(found)
