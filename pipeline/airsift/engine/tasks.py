"""What workers run for `label`. Each task reads and writes the store, and returns only names."""

import contextlib
import functools
import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from airsift.analysis import steps
from airsift.analysis.extract import ShardResult
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Split, Splitting
from airsift.audio.shards import Shard
from airsift.engine.context import WorkerContext
from airsift.engine.decoder_process import Asker, HeldModel
from airsift.engine.decoders import StoppedError, read_ahead
from airsift.errors import AirsiftError, RecordingError, TransientError
from airsift.inputs.sources import Source
from airsift.models.file import digest_of
from airsift.storage.locations import Location
from airsift.storage.read_ahead import BLOCK_BYTES, ReadAhead
from airsift.storage.retry import in_parallel
from airsift.storage.s3 import AwsSettings
from airsift.tables import layout
from airsift.tables.parts import Part, discard, rewrite, stage
from airsift.tables.recordings import Outcome
from airsift.tables.rows import Edits, rows_of
from airsift.tables.shard_store import load_shard, save_shard
from airsift.tables.tally import Tally

PACK_S = 10.0
"""A task starts no further recording after this long, and hands the rest back."""

_FILES_AHEAD = 24


@dataclass(frozen=True)
class Job:
    context: WorkerContext
    out: Location
    model_name: str
    model_digest: str
    settings: Settings

    @property
    def model(self) -> HeldModel:
        return _stored_model(self.out, self.model_digest)


@dataclass
class Packed:
    """What became of a task's recordings."""

    part: Part | None = None
    in_part: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    splits: list[tuple[Source, Split]] = field(default_factory=list)
    unreadable: dict[str, RecordingError] = field(default_factory=dict)
    untouched: int = 0
    """How many, at the end of the pack, were not begun."""


def label_pack(job: Job, sources: Sequence[Source], splitting: Splitting) -> Packed:
    pool, model = job.context.enter(), job.model
    outcomes: list[tuple[Source, Outcome]] = []
    splits = []
    with (
        contextlib.closing(_ReadAhead(sources, job.context.aws)) as ahead,
        pool.borrow() as decoder,
    ):
        ends_at = time.monotonic() + PACK_S
        for index, source in enumerate(sources):
            arguments = source, model, job.settings, splitting
            try:
                result = decoder.run(steps.label_or_split, *arguments, remote=ahead.take(index))
            except RecordingError as error:
                outcomes.append((source, error))
            except StoppedError:
                break
            else:
                if isinstance(result, Split):
                    splits.append((source, result))
                    break  # the driver can share it out at once
                outcomes.append((source, result))
            if time.monotonic() > ends_at:
                break
    packed = stage_outcomes(job, outcomes)
    packed.splits, packed.untouched = splits, len(sources) - len(outcomes) - len(splits)
    return packed


def index_shard(
    job: Job, source: Source, track: int, shard: Shard
) -> Shard | RecordingError | None:
    try:
        with job.context.enter().borrow() as decoder:
            return decoder.run(steps.index_shard, source, track, shard)
    except RecordingError as error:
        return error


def read_shard(job: Job, source: Source, track: int, shard: Shard) -> Shard | RecordingError | None:
    """Saves the shard's result, unless an earlier run has. Returns the next shard."""
    pool = job.context.enter()
    file = _shard_location(job, source, shard)
    with contextlib.suppress(FileNotFoundError):
        return load_shard(file).next_shard
    try:
        with pool.borrow() as decoder:
            result = decoder.run(steps.read_shard, source, job.model, track, shard)
    except RecordingError as error:
        return error
    save_shard(file, result)
    return result.next_shard


def reduce_shards(job: Job, source: Source, shards: Sequence[Shard]) -> Packed:
    pool = job.context.enter()

    def saved(shard: Shard) -> ShardResult:
        return load_shard(_shard_location(job, source, shard))

    outcome: Outcome
    try:
        with pool.borrow() as decoder:
            arguments = Asker(), shards, job.model, job.settings
            outcome = decoder.call(steps.reduce_shards, *arguments, answer=saved)
    except RecordingError as error:
        outcome = error
    return stage_outcomes(job, [(source, outcome)])


def forget_shards(job: Job, source: Source, shards: Sequence[Shard]) -> None:
    job.context.enter()
    in_parallel(lambda s: _shard_location(job, source, s).remove(), shards)


def stage_outcomes(job: Job, outcomes: Sequence[tuple[Source, Outcome]]) -> Packed:
    job.context.enter()
    packed, kept = Packed(), []
    for source, outcome in outcomes:
        if source.has_rows and isinstance(outcome, RecordingError):
            if not isinstance(outcome, TransientError):
                packed.unreadable[source.name] = outcome
            packed.tally.add_failure(source.name, f"{outcome} (its earlier rows are kept)")
        else:
            kept.append((source, outcome))
    if kept:
        rows = rows_of(kept, model=job.model_name)
        packed.part = stage(job.out, rows)
        packed.in_part = [source.name for source, _ in kept]
        packed.tally.add(Tally.of(rows["recordings"]))
    return packed


def rewrite_parts(job: Job, parts: Sequence[Part], edits: Edits) -> Part | None:
    job.context.enter()
    return rewrite(job.out, parts, edits)


def discard_parts(job: Job, parts: Sequence[Part]) -> None:
    """Three requests for each finished task would be too many for the driver of a large job."""
    job.context.enter()
    discard(job.out, parts)


class _ReadAhead:
    """Fetches the ends of the next remote files while the decoder is busy with this one."""

    def __init__(self, sources: Sequence[Source], aws: AwsSettings) -> None:
        self._sources, self._aws = sources, aws
        self._files: dict[int, ReadAhead] = {}
        self._warm(0)

    def take(self, index: int) -> ReadAhead | None:
        self._warm(index + 1)
        return self._files.pop(index, None)

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _warm(self, first: int) -> None:
        size = 0
        for index, source in enumerate(self._sources[first : first + _FILES_AHEAD], first):
            if size > 2 * BLOCK_BYTES:
                break
            size += source.size or 0
            if index not in self._files and source.size and not source.location.is_local:
                self._files[index] = read_ahead(source, self._aws)
                self._files[index].warm()


def _shard_location(job: Job, source: Source, shard: Shard) -> Location:
    key = (source.name, source.size, source.version, job.model_digest, job.settings.track)
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    return job.out / f"{layout.SHARDS}/{digest}-{shard.start_s}-{shard.stop_s}.npz"


@functools.lru_cache(2)
def _stored_model(out: Location, digest: str) -> HeldModel:
    with contextlib.suppress(FileNotFoundError):
        data = (out / layout.MODEL).read()
        if digest_of(data) == digest:
            return HeldModel(digest, data)
    raise AirsiftError(
        f"{out}: a worker does not see the same OUT as the driver. "
        "On a cluster, INPUT and OUT must be on S3 or on a file system that all machines share."
    )
