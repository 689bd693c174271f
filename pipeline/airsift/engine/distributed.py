"""The executor on a Dask cluster."""

import contextlib
import logging
import threading
from collections.abc import Sequence
from typing import Any

from distributed import Client

from airsift.engine.context import WorkerContext
from airsift.engine.executor import Executor, scheduler_lost
from airsift.engine.graph import Graph

FROZEN_S = 30.0
"""A worker that sends no heartbeat for this long is restarted. Dask itself waits 5 minutes."""

log = logging.getLogger("airsift")


class DistributedExecutor(Executor):
    def __init__(self, context: WorkerContext, client: Client) -> None:
        super().__init__(context)
        self._client = client
        self._count_workers()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def window(self) -> int:
        # Some always wait: that hides the driver's delay, and makes an adaptive cluster grow.
        return super().window if self.context.decoders else self.workers * 5 // 4 + 1

    def stop_decoding(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be what has failed
            self._client.run(self.context.stop, callback_timeout=3, on_error="ignore")

    def _submit(self, graphs: Sequence[Graph]) -> dict[Any, Any]:
        tasks = {key: task for graph in graphs for key, task in graph.tasks.items()}
        keys = [key for graph in graphs for key in graph.outputs + graph.kept]
        try:
            return dict(zip(keys, self._client.get(tasks, keys, sync=False), strict=True))
        except Exception as error:
            if self._client.status == "running":
                raise
            raise scheduler_lost() from error

    def _as_argument(self, future: Any) -> Any:
        return future

    def _count_workers(self) -> dict[str, float]:
        """When the scheduler last heard from each."""
        workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
        self.workers = self.context.decoders or sum(one["nthreads"] for one in workers.values())
        return {address: one["last_seen"] for address, one in workers.items()}

    def _watch(self) -> None:
        """Counts its own waits and reads no clock, in case the whole machine sleeps."""
        silent: dict[tuple[str, float], float] = {}
        while not self.closed.wait(wait_s := 1 + len(silent) / 100):
            with contextlib.suppress(Exception):  # the tasks report a scheduler that is lost
                seen = self._count_workers().items()
                silent = {beat: silent.get(beat, 0) + wait_s for beat in seen}
                frozen = [address for (address, _), s in silent.items() if s > FROZEN_S]
                if frozen and not self.context.decoders:
                    log.warning("Restarting workers that do not answer: %s.", ", ".join(frozen))
                    # `Client.restart_workers` refuses those with no nanny. These are dropped.
                    self._client.sync(
                        self._client.scheduler.restart_workers,
                        workers=frozen,
                        timeout=5,
                        wait_for_workers=False,
                        on_error="return",
                        stimulus_id=f"airsift-{self.context.job}",
                    )
