"""The Dask cluster as `train` needs it."""

import contextlib
import ctypes
import logging
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from airsift.engine.cluster import DaskRunner, connect, local_workers
from airsift.engine.context import WorkerContext
from airsift.errors import AirsiftError
from airsift.storage.s3 import KeysNeededError

_TRIM_EVERY_S = 0.2

log = logging.getLogger("airsift")


@contextlib.contextmanager
def training_cluster(
    workers: int | None, scheduler: str | None, client: Client | None, *, on_s3: bool
) -> Iterator[tuple[Client, WorkerContext]]:
    context = WorkerContext(local_workers(workers, scheduler, client))
    with connect(client=client, scheduler=scheduler, workers=workers) as client, _trimming():
        try:
            if not client.nthreads():
                log.info("Waiting for workers")
                client.wait_for_workers(1)
            if on_s3 and any(client.run(_lacks_keys, context).values()):
                context.aws.release_keys()
            yield client, context
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise AirsiftError(
                "The Dask scheduler has gone away, or workers keep dying. No model was written."
            ) from error
        finally:
            DaskRunner(client, context).stop()


def _lacks_keys(context: WorkerContext) -> bool:
    try:
        context.aws.file_system()
    except KeysNeededError:
        return True
    return False


@contextlib.contextmanager
def _trimming() -> Iterator[None]:
    """Hands freed memory back, as Dask's nanny has its workers do.

    The local worker has no nanny, and glibc would keep the room of every row that went to disk.
    """
    trim = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)
    done = threading.Event()

    def keep_trimming() -> None:
        while trim and not done.wait(_TRIM_EVERY_S):
            trim(0)

    threading.Thread(target=keep_trimming, daemon=True).start()
    try:
        yield
    finally:
        done.set()
