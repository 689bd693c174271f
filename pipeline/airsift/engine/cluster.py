"""Where tasks run: the user's Dask cluster, a local one, or plain threads for a small job."""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Protocol, cast

from airsift.engine.context import WorkerContext, usable_cpus
from airsift.errors import AirsiftError, UsageError

if TYPE_CHECKING:
    from distributed import Client

THREADS_PER_DECODER = 2
"""While one task decodes, the next one reads ahead and the last one writes."""

_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
    # Training rows go to disk past 40 % of the limit. The process is the user's: never stop it.
    "distributed.worker.memory.target": 0.4,
    **{f"distributed.worker.memory.{step}": False for step in ("spill", "pause", "terminate")},
}
_CONNECT_TIMEOUT_S = 30
_COUNT_WORKERS_EVERY_S = 1.0
_TIDY_EVERY_TASKS = 1000


class Runner(Protocol):
    context: WorkerContext

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def capacity(self) -> tuple[int, int]:
        """How many recordings can be decoded at once, and how many tasks to keep in flight."""

    def stop(self) -> None: ...


class ThreadRunner:
    """The work is done in decoder processes either way, so only Dask's start-up is saved."""

    def __init__(self, context: WorkerContext, workers: int) -> None:
        self.context, self._workers = context, workers
        self._threads = ThreadPoolExecutor(THREADS_PER_DECODER * workers + 1)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._threads.submit(task, *arguments)

    def capacity(self) -> tuple[int, int]:
        return self._workers, THREADS_PER_DECODER * self._workers

    def stop(self) -> None:
        self.context.stop()


class DaskRunner:
    def __init__(self, client: "Client", context: WorkerContext) -> None:
        self._client, self.context = client, context
        self._numbers = itertools.count()
        self._counted_at, self._threads = 0.0, 0

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # The scheduler keeps totals for each key's first element, so that one must not vary.
        key = (task.__name__, self.context.job, number := next(self._numbers))
        if number % _TIDY_EVERY_TASKS == _TIDY_EVERY_TASKS - 1:
            with contextlib.suppress(Exception):  # not every scheduler allows it
                self._client.run_on_scheduler(_forget_submissions)
        with self._scheduler_errors():
            return cast(Future[Any], self._client.submit(_Call(task, arguments), key=key))

    def capacity(self) -> tuple[int, int]:
        if time.monotonic() > self._counted_at + _COUNT_WORKERS_EVERY_S:
            with self._scheduler_errors():
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        if self.context.decoders:
            return self.context.decoders, self._threads - 1
        return self._threads, self._threads + (self._threads + 7) // 8

    def stop(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be what has failed
            self._client.run(self.context.stop, callback_timeout=3, on_error="ignore")

    @contextlib.contextmanager
    def _scheduler_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise scheduler_lost() from error


class _Call:
    """Hides the arguments from Dask, which would search them for keys and print them in logs."""

    def __init__(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._task, self._arguments = task, arguments

    def __call__(self) -> Any:
        return self._task(*self._arguments)


def _forget_submissions(dask_scheduler: Any) -> None:
    """The scheduler notes each `submit` for good: 650 bytes that say only that it took place."""
    for span in dask_scheduler.extensions["spans"].spans.values():
        if span.metadata:
            notes = span.metadata["collections"]
            notes[:] = [note for note in notes if note != {"type": "Future"}]


def scheduler_lost() -> AirsiftError:
    return AirsiftError(
        "The Dask scheduler has gone away. What was committed is kept: "
        "run the same command again to go on."
    )


def local_workers(
    workers: int | None, scheduler: str | None, client: "Client | None"
) -> int | None:
    """How many decoders to run on this machine; None when the work goes to a cluster."""
    if workers is not None and workers < 1:
        raise UsageError(f"--workers is 1 or more, not {workers}.")
    if scheduler and client:
        raise UsageError("Give a scheduler's address or a client, not both.")
    return None if scheduler or client else workers or usable_cpus()


@contextlib.contextmanager
def connect(
    *, client: "Client | None" = None, scheduler: str | None = None, workers: int | None = None
) -> Iterator["Client"]:
    """The user's client, a new one for `scheduler`, or a local cluster for `workers` decoders."""
    count = local_workers(workers, scheduler, client)
    if client:
        yield client
        return
    import dask
    from distributed import Client, LocalCluster

    if count is None:
        try:
            remote = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            kind = AirsiftError if isinstance(error, OSError) else UsageError
            raise kind(f"{scheduler}: no Dask scheduler there: {error}") from None
        with remote:
            yield remote
        return
    # One worker in this process, so no port takes tasks. Its threads drive the decoder processes.
    with (
        dask.config.set(_LOCAL_CONFIG),
        LocalCluster(
            n_workers=1,
            threads_per_worker=THREADS_PER_DECODER * count + 1,
            processes=False,
            memory_limit="1GiB",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as local,
    ):
        yield local


@contextlib.contextmanager
def open_runner(
    context: WorkerContext, *, client: "Client | None", scheduler: str | None, is_small: bool
) -> Iterator[Runner]:
    with contextlib.ExitStack() as stack:
        runner: Runner
        if context.decoders and is_small:
            runner = ThreadRunner(context, context.decoders)
        else:
            connection = connect(client=client, scheduler=scheduler, workers=context.decoders)
            runner = DaskRunner(stack.enter_context(connection), context)
        stack.callback(runner.stop)
        yield runner
