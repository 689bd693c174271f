"""The map step of `train`: annotated recordings to features, which stay on the workers.

Audio goes through the decoders and steps that `label` uses. Each future holds a `Batch`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future

from airsift.analysis import steps
from airsift.analysis.extract import Scorer, ShardResult
from airsift.audio.shards import Shard, first_shard
from airsift.engine.context import WorkerContext
from airsift.errors import RecordingError
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.tables.features import stored_pieces
from airsift.tables.parts import Part
from airsift.tables.snapshot import Snapshot
from airsift.training.supervision import AnnotatedFeatures, Supervision

Batch = dict[str, AnnotatedFeatures | RecordingError]
"""By recording."""

PACK_BYTES = 32 << 20
"""Smaller recordings share a task, and larger ones are read in shards."""
PACK_FILES = 32
SHARD_S = 1800


def extract_audio(
    client: Client,
    context: WorkerContext,
    supervisions: Mapping[Source, Supervision],
    scorer: Scorer | None,
) -> Iterator[Future]:
    submit = partial(client.submit, pure=False)
    large = [source for source in supervisions if (source.size or 0) > PACK_BYTES]
    plans = [submit(partial(_plan, context, source)) for source in large]
    pack: dict[Source, Supervision] = {}
    small = sorted(supervisions.keys() - set(large))
    for source in small:
        pack[source] = supervisions[source]
        size = sum(one.size or 0 for one in pack)
        if len(pack) == PACK_FILES or size > PACK_BYTES or source is small[-1]:
            yield submit(partial(_extract_pack, context, pack, scorer))
            pack = {}
    for source, plan in zip(large, plans, strict=True):
        shards = [submit(partial(_read, context, source, scorer, shard)) for shard in plan.result()]
        yield submit(partial(_join, source, supervisions[source]), shards)


def extract_stored(
    client: Client,
    context: WorkerContext,
    tables: Snapshot,
    supervisions: Mapping[str, Supervision],
) -> Iterator[Future]:
    """From the `features` table, a part to a task. `supervisions` is by name in that table."""
    shared: Future = client.submit(partial(dict, supervisions), pure=False)
    out = replace(tables.out.resolved(), aws=context.aws)
    for part in tables.parts:
        yield client.submit(partial(_extract_part, out, part), shared, pure=False)


def _plan(context: WorkerContext, source: Source) -> list[Shard]:
    shards = [first_shard(SHARD_S)]
    with context.enter().borrow() as decoder:
        try:
            while following := decoder.run(steps.index_shard, source, None, shards[-1]):
                shards.append(following)
        except RecordingError:
            return [Shard()]  # reading it will meet the same fault, and report it
    return shards


def _read(
    context: WorkerContext, source: Source, scorer: Scorer | None, shard: Shard
) -> ShardResult | RecordingError:
    try:
        with context.enter().borrow() as decoder:
            return decoder.run(steps.read_shard, source, scorer, None, shard)
    except RecordingError as error:
        return error


def _join(
    source: Source, supervision: Supervision, shards: list[ShardResult | RecordingError]
) -> Batch:
    read = [shard for shard in shards if isinstance(shard, ShardResult)]
    try:
        if failed := [shard for shard in shards if isinstance(shard, RecordingError)]:
            raise failed[0]
        return {source.name: AnnotatedFeatures.of(supervision, ShardResult.join(read))}
    except RecordingError as error:
        return {source.name: error}


def _extract_pack(
    context: WorkerContext, supervisions: Mapping[Source, Supervision], scorer: Scorer | None
) -> Batch:
    batch: Batch = {}
    for source, supervision in supervisions.items():
        batch |= _join(source, supervision, [_read(context, source, scorer, Shard())])
    return batch


def _extract_part(out: Location, part: Part, supervisions: Mapping[str, Supervision]) -> Batch:
    features = part.read(out, "features")
    features = features.filter(pc.is_in(features["recording"], pa.array(list(supervisions))))
    firsts = np.flatnonzero(features["start_s"].to_numpy() == 0)
    batch: Batch = {}
    for first, length in zip(firsts, np.diff(firsts, append=len(features)), strict=True):
        rows = features.slice(first, length)
        name, duration_s = rows["recording"][0].as_py(), rows["end_s"][-1].as_py()
        batch[name] = AnnotatedFeatures(supervisions[name], duration_s, stored_pieces(rows))
    return batch
