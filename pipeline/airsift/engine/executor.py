"""Running a stream of graphs, a bounded window at a time, on either of Dask's schedulers."""

import contextlib
import math
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask.threaded
from dask.task_spec import TaskRef

from airsift.engine.context import WorkerContext
from airsift.engine.graph import Graph
from airsift.errors import AirsiftError, StoppedError
from airsift.storage.s3 import KeysNeededError

THREADS_PER_DECODER = 2
"""While one task decodes, the next one reads ahead and the last one writes."""
WIND_DOWN_S = 4.0

_MOST_ATTEMPTS = 10
"""At one graph whose workers keep dying, each after Dask's own retries."""


class Result(NamedTuple):
    value: Any
    kept: list[Any]
    """Its graph's kept results, as arguments for later tasks."""


@dataclass
class _Running:
    graph: Graph
    attempt: int = 1
    futures: dict[Any, Any] = field(default_factory=dict)
    awaited: dict[Any, Any] = field(default_factory=dict)
    """The key of each output that has yet to come, by its future."""


class Executor(ABC):
    workers: int
    """How many recordings can be decoded at once. On a cluster it changes, and may be 0."""

    def __init__(self, context: WorkerContext) -> None:
        self.context, self.closed = context, threading.Event()

    @property
    def window(self) -> int:
        return THREADS_PER_DECODER * self.workers

    def execute(
        self, graphs: Iterable[Graph | None], stop_requested: Callable[[], bool] = bool
    ) -> Iterator[Result | None]:
        """Each output as it comes. None, going in or coming out, means "nothing just now".

        On a request to stop, decoding ends, and what is finished within seconds still comes.
        """
        upcoming: Iterator[Any] | None = iter(graphs)
        completed: queue.SimpleQueue[tuple[_Running, Any]] = queue.SimpleQueue()
        load, give_up_at = 0, math.inf

        def submit(batch: Sequence[_Running]) -> None:
            futures = self._submit([one.graph for one in batch]) if batch else {}
            for one in batch:
                one.futures = {key: futures[key] for key in one.graph.kept}
                one.awaited = {futures[key]: key for key in one.graph.outputs}
                for future in list(one.awaited):
                    future.add_done_callback(lambda done, one=one: completed.put((one, done)))

        while (upcoming or load) and time.monotonic() < give_up_at:
            if self.closed.is_set():
                raise StoppedError
            if give_up_at == math.inf and stop_requested():
                upcoming, give_up_at = None, time.monotonic() + WIND_DOWN_S
                self.stop_decoding()
            # A scheduler keeps a note of each submission for good, so they come in batches.
            batch, has_room = [], load < self.window - self.window // 10
            while upcoming and has_room and load < self.window:
                if not isinstance(graph := next(upcoming, "over"), Graph):
                    upcoming = upcoming if graph is None else None
                    break
                batch.append(_Running(graph))
                load += graph.width
            submit(batch)
            try:
                running, future = completed.get(timeout=0.1 if load else 0.002 * bool(upcoming))
                if future not in running.awaited:
                    continue
                value = future.result()
            except queue.Empty:
                yield None
                continue
            except Exception as error:
                left, running.awaited = list(running.awaited.values()), {}
                if isinstance(error, StoppedError):
                    load -= running.graph.width
                else:
                    self._prepare_to_retry(error, running.attempt)
                    submit([_Running(running.graph.again(left), running.attempt + 1)])
                continue
            del running.awaited[future]
            load -= 0 if running.awaited else running.graph.width
            yield Result(value, [self._as_argument(one) for one in running.futures.values()])

    def compute(self, graph: Graph) -> list[Any]:
        """Its outputs, in order."""
        gathering = Graph()
        gathering.tasks = graph.tasks
        gathering.fetch(gathering.add(gather, *map(TaskRef, graph.outputs)))
        for result in filter(None, self.execute([gathering])):
            return result.value
        raise StoppedError

    def _prepare_to_retry(self, error: Exception, attempt: int) -> None:
        """Raises unless the task was not to blame. A file can kill only a decoder, no worker."""
        if isinstance(error, CancelledError):
            raise scheduler_lost() from error
        if isinstance(error, KeysNeededError) and attempt < _MOST_ATTEMPTS:
            self.context.aws.release_keys(error.prefix)
        elif type(error).__name__ != "KilledWorker":
            raise error
        elif attempt >= _MOST_ATTEMPTS:
            raise AirsiftError("Workers keep dying. Look at their logs and memory.") from error

    @abstractmethod
    def _submit(self, graphs: Sequence[Graph]) -> dict[Any, Any]:
        """A future for each output and each kept key."""

    @abstractmethod
    def _as_argument(self, future: Any) -> Any: ...

    @abstractmethod
    def stop_decoding(self) -> None: ...

    def close(self) -> None:
        self.closed.set()
        self.stop_decoding()


class ThreadedExecutor(Executor):
    """The work is done in decoder processes either way, so one machine needs no cluster."""

    def __init__(self, context: WorkerContext) -> None:
        super().__init__(context)
        self.workers = context.decoders or 1
        self._threads = ThreadPoolExecutor(self.window + 1)

    def stop_decoding(self) -> None:
        self.context.stop()

    def close(self) -> None:
        super().close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _submit(self, graphs: Sequence[Graph]) -> dict[Any, Any]:
        futures: dict[Any, Future[Any]] = {}
        for graph in graphs:
            futures |= (own := {key: Future[Any]() for key in graph.outputs + graph.kept})
            threading.Thread(target=self._get, args=[graph, own], daemon=True).start()
        return futures

    def _get(self, graph: Graph, futures: dict[Any, Future[Any]]) -> None:
        def after_task(key: Any, result: Any, *_: Any) -> None:
            if key in futures:
                futures[key].set_result(result)

        callbacks = [(None, None, None, after_task, None)]
        try:
            dask.threaded.get(graph.tasks, list(futures), pool=self._threads, callbacks=callbacks)
        except BaseException as error:
            for future in futures.values():
                with contextlib.suppress(InvalidStateError):
                    future.set_exception(error)

    def _as_argument(self, future: Any) -> Any:
        return future.result()


def gather(*results: Any) -> list[Any]:
    return list(results)


def scheduler_lost() -> AirsiftError:
    return AirsiftError(
        "The Dask scheduler has gone away. What was committed is kept: "
        "run the same command again to go on."
    )
