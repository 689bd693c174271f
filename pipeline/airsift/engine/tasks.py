"""What workers run on recordings. The tasks' names show on Dask's dashboard."""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from airsift.analysis import steps
from airsift.analysis.steps import Analysis, Long, Splitting
from airsift.audio.shards import Shard
from airsift.engine.context import WorkerContext
from airsift.engine.decoder_process import Request
from airsift.engine.decoders import DecoderProcess
from airsift.errors import RecordingError, StoppedError, TransientError
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.storage.read_ahead import BLOCK_BYTES, ReadAhead
from airsift.tables.shard_store import load_shard, save_shard

_FILES_AHEAD = 24


@dataclass(frozen=True)
class Job(ABC):
    """What a command does with recordings. It travels with each task."""

    context: WorkerContext

    pack_bytes: ClassVar[int] = 256 << 20
    pack_s: ClassVar[float] = math.inf
    """A task starts no further recording after this long, and hands the rest back."""

    @abstractmethod
    def analysis(self) -> Analysis: ...

    def for_sources(self, sources: Sequence[Source]) -> Job:
        """As much of the job as the tasks of these recordings need."""
        return self

    def read(
        self,
        decoder: DecoderProcess,
        step: Callable[..., Any],
        source: Source,
        remote: ReadAhead | None,
        *arguments: Any,
    ) -> Any:
        """Has the decoder run one step on one recording."""
        return decoder.read(step, self.analysis(), source, remote, *arguments)

    def finish(self, outcomes: Sequence[tuple[Source, Any]]) -> Any:
        """A task's result, from what each recording was reduced to or its `RecordingError`."""
        return {source.name: outcome for source, outcome in outcomes}

    def checkpoint(self, source: Source, shard: Shard) -> Location | None:
        """Where a shard's result is saved for a later run. With none, Dask carries it."""
        return None


@dataclass
class Batch:
    """What became of a task's recordings."""

    value: Any
    recordings: int = 0
    failed: int = 0
    seconds: float = 0.0
    size: int = 0
    checkpoints: list[Location] = field(default_factory=list)
    long: list[tuple[Source, Long]] = field(default_factory=list)
    rest: Sequence[Source] = ()
    """Those that it did not begin."""
    sharded: str | None = None
    """The recording, if it was read in shards."""


class Shards(NamedTuple):
    """An edge of a long recording's graph."""

    recording: str
    following: Shard | None
    results: Sequence[Any] = ()
    error: RecordingError | None = None
    seconds: float = 0.0
    """Read, for the progress line."""


def read_pack(job: Job, sources: Sequence[Source], splitting: Splitting) -> Batch:
    long = []
    outcomes: list[tuple[Source, Any]] = []
    with (
        contextlib.closing(_warmed(job.context, sources)) as remotes,
        contextlib.suppress(StoppedError),
    ):
        remote = next(remotes)  # its first blocks arrive while the task waits for a decoder
        with job.context.pool().borrow() as decoder:
            ends_at = time.monotonic() + job.pack_s
            for source in sources:
                try:
                    outcome = job.read(decoder, steps.read_unless_long, source, remote, splitting)
                except RecordingError as error:
                    outcome = error
                if isinstance(outcome, Long):
                    long.append((source, outcome))
                    break  # the driver can share it out at once
                outcomes.append((source, outcome))
                if time.monotonic() > ends_at:
                    break
                remote = next(remotes, None)
    return _batch(job, outcomes, long=long, rest=sources[len(outcomes) + len(long) :])


def index_shards(
    job: Job, source: Source, track: int, before: Shards, start_s: int, seconds: int
) -> Shards:
    """The first shard of the lane that starts at `start_s`, from that of the lane before it."""
    span = before.following and replace(before.following, stop_s=start_s)
    with contextlib.suppress(RecordingError):  # the task that reads this span will report it
        shard = span and _decode(job, steps.index_shard, source, track, span)
        return Shards(source.name, shard and replace(shard, stop_s=start_s + seconds))
    return Shards(source.name, None, error=TransientError("it could not be cut into shards"))


def read_shard(job: Job, source: Source, track: int, before: Shards, is_last: bool) -> Shards:
    """The last task reads on to the end, since a recording may be longer than it says."""
    shard, results = before.following, list[Any]()
    try:
        while shard and (is_last or not results):
            file = job.checkpoint(source, shard)
            if not (result := file and load_shard(file)):
                result = _decode(job, steps.read_shard, source, track, shard)
                if file:
                    save_shard(file, result)
            results.append(file or result)
            shard = result.next_shard
    except RecordingError as error:
        return Shards(source.name, None, error=error)
    seconds = shard.start_s - before.following.start_s if shard and before.following else 0
    return Shards(source.name, shard, results, before.error, seconds)


def reduce_shards(job: Job, source: Source, *shards: Shards) -> Batch:
    results = [result for one in shards for result in one.results]
    checkpoints = [result for result in results if isinstance(result, Location)]

    def fetch(index: int) -> Any:
        if not (result := load_shard(checkpoints[index]) if checkpoints else results[index]):
            raise TransientError("one of its saved shards was lost")
        return result

    if not (outcome := next((one.error for one in shards if one.error), None)):
        try:
            with job.context.pool().borrow() as decoder:
                request = Request(steps.reduce_shards, job.analysis(), None, (len(results),))
                outcome = decoder.call(request, fetch)
        except RecordingError as error:
            outcome = error
    return _batch(job, [(source, outcome)], checkpoints=checkpoints, sharded=source.name)


def _batch(job: Job, outcomes: Sequence[tuple[Source, Any]], **more: Any) -> Batch:
    read = [one.duration_s for _, one in outcomes if not isinstance(one, RecordingError)]
    count, size = len(outcomes), sum(source.size or 0 for source, _ in outcomes)
    return Batch(job.finish(outcomes), count, count - len(read), sum(read), size, **more)


def _decode(job: Job, step: Callable[..., Any], source: Source, *arguments: Any) -> Any:
    with contextlib.closing(_warmed(job.context, [source])) as remotes:
        remote = next(remotes)
        with job.context.pool().borrow() as decoder:
            return job.read(decoder, step, source, remote, *arguments)


def _warmed(context: WorkerContext, sources: Sequence[Source]) -> Generator[ReadAhead | None]:
    """Each one's reader, if it is remote. The ends of the next few are fetched meanwhile."""
    files: dict[int, ReadAhead | None] = {}
    try:
        for first in range(len(sources)):
            size = 0
            for index, source in enumerate(sources[first : first + _FILES_AHEAD], first):
                if index not in files:
                    files[index] = context.read_ahead(source)
                size += (source.size or 0) * (index > first)
                if size > 2 * BLOCK_BYTES:
                    break
            yield files[first]
            if done := files.pop(first):
                done.close()
    finally:
        for file in filter(None, files.values()):
            file.close()
