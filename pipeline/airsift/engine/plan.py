"""Recordings to graphs: short ones share a task, and a long one maps over its shards."""

import contextlib
import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from dask.task_spec import TaskRef

from airsift.analysis.steps import Long, Splitting
from airsift.audio.shards import Shard
from airsift.engine.backlog import Backlog
from airsift.engine.executor import Executor, Result
from airsift.engine.graph import Graph
from airsift.engine.progress import Progress, ProgressView
from airsift.engine.tasks import (
    Batch,
    Job,
    Shards,
    index_shards,
    read_pack,
    read_shard,
    reduce_shards,
)
from airsift.inputs.sources import Source

Extend = Callable[[Graph, TaskRef, Sequence[Source]], TaskRef]
"""Adds tasks after the one that makes a `Batch` of the sources, and gives the `Batch` to fetch."""

_MOST_FILES_IN_PACK = 500
_LEAST_BYTES_IN_PACK = 1 << 20
_LONGEST_LANE_S = 86_400
"""On a cluster, where workers may join after a graph is made."""


class Plan:
    """Only opening a recording tells that it is long, so results feed back into the plan."""

    def __init__(
        self,
        job: Job,
        executor: Executor,
        *,
        shard_seconds: float | None = None,
        extend: Extend = lambda _, batch, __: batch,
    ) -> None:
        self._job, self._executor = job, executor
        self._shard_seconds, self._extend = shard_seconds, extend
        self._long: deque[tuple[Source, Long]] = deque()
        self._under_way: dict[str | None, tuple[float, float]] = {}
        """For each long recording: the seconds that are read, and its bytes a second."""
        self._done: Counter[str] = Counter()
        self._running = 0

    def run(
        self,
        sources: Iterable[Source],
        view: ProgressView,
        stop_requested: Callable[[], bool] = bool,
    ) -> Iterator[Result | None]:
        """Each `Batch` as it comes, and None ten times a second otherwise."""
        with contextlib.closing(Backlog(sources)) as self._backlog:
            self._backlog.is_complete(wait_s=1)
            for result in self._executor.execute(self._graphs(), stop_requested):
                if result and isinstance(result.value, Shards):
                    self._count(result.value)
                    result = None
                elif result:
                    self._take_in(result.value)
                view.show(self._progress())
                yield result

    def _graphs(self) -> Iterator[Graph | None]:
        backlog = self._backlog
        while (
            not (is_listed := backlog.is_complete()) or backlog.files or self._long or self._running
        ):
            graph = None
            if self._long:
                graph = self._long_graph(*self._long.popleft())
            # A short queue would go out in crumbs while the listing is still filling it.
            elif backlog.files > (0 if is_listed else self._running):
                graph = self._pack_graph()
            self._running += graph is not None
            yield graph

    def _pack_graph(self) -> Graph:
        # Packs shrink as the backlog does, so that all workers finish together.
        even_bytes = max(self._backlog.bytes / self._executor.window, _LEAST_BYTES_IN_PACK)
        most_bytes = min(even_bytes, self._job.pack_bytes)
        pack = self._backlog.take(most_files=_MOST_FILES_IN_PACK, most_bytes=most_bytes)
        splitting = Splitting(self._shard_seconds, self._ways(pack[0]) if len(pack) == 1 else 1)
        graph, job = Graph(), self._job.for_sources(pack)
        graph.fetch(self._extend(graph, graph.add(read_pack, job, pack, splitting), pack))
        return graph

    def _long_graph(self, source: Source, long: Long) -> Graph:
        """Lanes of shards, side by side, and one reduce.

        Reading a shard tells for free where the next one starts, so a lane is a chain. Only the
        start of each further lane has to be found by indexing.
        """
        job, ways = self._job.for_sources([source]), self._ways(source)
        if not job.context.decoders:
            ways = max(ways, math.ceil(long.expected_s / _LONGEST_LANE_S))
        lanes = list(Splitting(self._shard_seconds, ways).lanes(long.expected_s))
        graph, reads, start_s = Graph(width=len(lanes)), list[TaskRef](), 0
        lane: Shards | TaskRef = Shards(source.name, first := Shard(0, lanes[0][1]))
        total = sum(count for count, _ in lanes)
        for count, seconds in lanes:
            if start_s:
                lane = graph.add(index_shards, job, source, long.track, lane, start_s, seconds)
            before, start_s = lane, start_s + count * seconds
            for _ in range(count):
                is_last = len(reads) == total - 1
                before = graph.add(read_shard, job, source, long.track, before, is_last)
                reads.append(before)
        if job.checkpoint(source, first):  # then the results are only names, and tell of progress
            graph.fetch(*reads)
        graph.fetch(self._extend(graph, graph.add(reduce_shards, job, source, *reads), [source]))
        self._under_way[source.name] = 0, (source.size or 0) / long.expected_s
        return graph

    def _ways(self, source: Source) -> int:
        """More than one if it would outlast all else that is left."""
        left = max(self._backlog.found_bytes - self._done["size"], 1)
        fair_shares = (source.size or 0) * self._executor.workers / left
        return max(math.ceil(fair_shares - 0.2), 1) if self._backlog.is_complete() else 1

    def _count(self, shards: Shards) -> None:
        if known := self._under_way.get(shards.recording):  # its reduce may have come first
            self._under_way[shards.recording] = known[0] + shards.seconds, known[1]

    def _take_in(self, batch: Batch) -> None:
        self._running -= 1
        self._backlog.give_back(batch.rest)
        self._long += batch.long
        self._under_way.pop(batch.sharded, None)
        for name in ("recordings", "failed", "seconds", "size"):
            self._done[name] += getattr(batch, name)

    def _progress(self) -> Progress:
        done, backlog, context = self._done, self._backlog, self._job.context
        seconds, size = float(done["seconds"]), float(done["size"])
        for read_s, bytes_per_s in self._under_way.values():
            seconds, size = seconds + read_s, size + read_s * bytes_per_s
        if context.decoders:  # they are in this process, and can be asked
            decoding_s = sum(decoder.decoded_s for decoder in context.pool().decoders)
            seconds, size = seconds + decoding_s, size * (1 + decoding_s / max(seconds, 1))
        share = min(size / max(backlog.found_bytes, 1), 1.0)
        return Progress(
            recordings=done["recordings"],
            recordings_to_do=backlog.found_files,
            failed=done["failed"],
            hours=seconds / 3600,
            share=share if backlog.is_complete() else None,
            workers=self._executor.workers,
        )
