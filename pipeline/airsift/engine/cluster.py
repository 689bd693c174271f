"""Where a job runs: on this machine's threads, on a local Dask cluster, or on the user's."""

import contextlib
import ctypes
import logging
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import dask
from dask.system import cpu_count

from airsift.engine.context import WorkerContext
from airsift.engine.decoders import DEFAULT_TIMEOUT_S
from airsift.engine.executor import THREADS_PER_DECODER, Executor, ThreadedExecutor
from airsift.errors import AirsiftError, UsageError

if TYPE_CHECKING:
    from distributed import Client

_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
    # Training rows go to disk past 40 % of the limit. The process is the user's: never stop it.
    "distributed.worker.memory.target": 0.4,
    **{f"distributed.worker.memory.{step}": False for step in ("spill", "pause", "terminate")},
}
_CONNECT_TIMEOUT_S = 30
_TRIM_EVERY_S = 0.2

log = logging.getLogger("airsift")


@dataclass(frozen=True)
class Cluster:
    """The user's options."""

    workers: int | None = None
    scheduler: str | None = None
    client: "Client | None" = None
    dashboard: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"--workers is 1 or more, not {self.workers}.")
        if self.scheduler and self.client:
            raise UsageError("Give a scheduler's address or a client, not both.")
        if self.dashboard is None:
            return
        if self.scheduler or self.client or not 0 <= self.dashboard < 1 << 16:
            raise UsageError(
                "--dashboard is a port, for a job on this machine. A cluster has its own."
            )
        if not find_spec("bokeh"):
            raise UsageError(
                "--dashboard needs an extra. In airsift's clone: pip install '.[dashboard]'"
            )

    @contextlib.contextmanager
    def open(
        self, *, timeout_s: float = DEFAULT_TIMEOUT_S, spill: bool = False
    ) -> Iterator[Executor]:
        """With `spill`, the results that tasks keep may not fit in memory."""
        decoders = None if self.scheduler or self.client else self.workers or cpu_count()
        context = WorkerContext(decoders, timeout_s)
        with contextlib.ExitStack() as stack:
            executor: Executor
            if decoders and not spill and self.dashboard is None:
                executor = ThreadedExecutor(context)
            else:
                from airsift.engine.distributed import DistributedExecutor

                client = self.client or stack.enter_context(
                    local_client(decoders, self.dashboard) if decoders else _connect(self.scheduler)
                )
                executor = DistributedExecutor(context, client)
            yield stack.enter_context(contextlib.closing(executor))


def _connect(scheduler: str | None) -> "Client":
    from distributed import Client

    try:
        return Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        kind = AirsiftError if isinstance(error, OSError) else UsageError
        raise kind(f"{scheduler}: no Dask scheduler there: {error}") from None


@contextlib.contextmanager
def local_client(decoders: int, dashboard: int | None = None) -> Iterator["Client"]:
    """One worker in this process, so no port takes tasks. Its threads drive the decoders."""
    from distributed import Client, LocalCluster

    with (
        dask.config.set(_LOCAL_CONFIG),
        LocalCluster(
            n_workers=1,
            threads_per_worker=THREADS_PER_DECODER * decoders + 1,
            processes=False,
            memory_limit="1GiB",
            dashboard_address=f"127.0.0.1:{dashboard or 0}",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": dashboard is not None},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        if dashboard is not None:
            log.info(
                "Dask's dashboard: http://127.0.0.1:%d/status",
                cluster.scheduler_info["services"]["dashboard"],
            )
        threading.Thread(target=_trim, args=[closed := threading.Event()], daemon=True).start()
        try:
            yield client
        finally:
            closed.set()


def _trim(closed: threading.Event) -> None:
    """As Dask's nanny would: glibc keeps the room of every row that went to disk."""
    trim = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)
    while trim and not closed.wait(_TRIM_EVERY_S):
        trim(0)
