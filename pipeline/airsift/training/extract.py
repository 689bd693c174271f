"""The map step of `train`: annotated recordings to features, which stay on the workers.

Audio goes through the decoders and steps that `label` uses. Each future holds a `Batch`.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future

from airsift.analysis import steps
from airsift.analysis.extract import Evidence, Scorer
from airsift.audio.shards import Shard, first_shard
from airsift.engine.context import Site
from airsift.errors import RecordingError
from airsift.inputs.sources import Source, full_location
from airsift.storage.locations import Location, locate
from airsift.tables.layout import table_files
from airsift.tables.parts import read_each
from airsift.tables.rows import stored_pieces
from airsift.training.supervision import Heard, Lesson

Batch = dict[str, Heard | RecordingError]
"""By recording."""

PACK_BYTES = 32 << 20
"""Smaller recordings share a task, and larger ones are read in shards."""
PACK_FILES = 32
SHARD_S = 1800


def hear_audio(
    client: Client, site: Site, lessons: Mapping[Source, Lesson], scorer: Scorer | None
) -> Iterator[Future]:
    submit = partial(client.submit, pure=False)
    large = [source for source in lessons if (source.size or 0) > PACK_BYTES]
    plans = [submit(partial(_plan, site, source)) for source in large]
    pack: dict[Source, Lesson] = {}
    small = sorted(lessons.keys() - set(large))
    for source in small:
        pack[source] = lessons[source]
        size = sum(one.size or 0 for one in pack)
        if len(pack) == PACK_FILES or size > PACK_BYTES or source is small[-1]:
            yield submit(partial(_hear_pack, site, pack, scorer))
            pack = {}
    for source, plan in zip(large, plans, strict=True):
        shards = [submit(partial(_read, site, source, scorer, shard)) for shard in plan.result()]
        yield submit(partial(_join, source, lessons[source]), shards)


def hear_stored(
    client: Client, site: Site, out: Location, lessons: Mapping[str, Lesson]
) -> Iterator[Future]:
    """From the `features` table, a part to a task. `lessons` is by name in that table."""
    shared: Future = client.submit(partial(dict, lessons), pure=False)
    for path in table_files(out, "features")[1]:
        yield client.submit(partial(_hear_part, site, full_location(out), path), shared, pure=False)


def _plan(site: Site, source: Source) -> list[Shard]:
    shards = [first_shard(SHARD_S)]
    with site.enter().borrow() as decoder:
        try:
            while following := decoder.run(steps.skim_shard, source, None, shards[-1]):
                shards.append(following)
        except RecordingError:
            return [Shard()]  # reading it will meet the same fault, and report it
    return shards


def _read(
    site: Site, source: Source, scorer: Scorer | None, shard: Shard
) -> Evidence | RecordingError:
    try:
        with site.enter().borrow() as decoder:
            return decoder.run(steps.read_shard, source, scorer, None, shard)
    except RecordingError as error:
        return error


def _join(source: Source, lesson: Lesson, shards: list[Evidence | RecordingError]) -> Batch:
    read = [shard for shard in shards if isinstance(shard, Evidence)]
    try:
        if failed := [shard for shard in shards if isinstance(shard, RecordingError)]:
            raise failed[0]
        return {source.name: Heard.of(lesson, Evidence.join(read))}
    except RecordingError as error:
        return {source.name: error}


def _hear_pack(site: Site, lessons: Mapping[Source, Lesson], scorer: Scorer | None) -> Batch:
    batch: Batch = {}
    for source, lesson in lessons.items():
        batch |= _join(source, lesson, [_read(site, source, scorer, Shard())])
    return batch


def _hear_part(site: Site, out: str, path: str, lessons: Mapping[str, Lesson]) -> Batch:
    site.enter()
    (features,) = read_each(locate(out)[0], [path])
    features = features.filter(pc.is_in(features["recording"], pa.array(list(lessons))))
    firsts = np.flatnonzero(features["start_s"].to_numpy() == 0)
    batch: Batch = {}
    for first, length in zip(firsts, np.diff(firsts, append=len(features)), strict=True):
        rows = features.slice(first, length)
        name, duration_s = rows["recording"][0].as_py(), rows["end_s"][-1].as_py()
        batch[name] = Heard(lessons[name], duration_s, stored_pieces(rows))
    return batch
