"""The tasks in flight, and what to do with each result."""

import queue
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple, TypeVar

from airsift.engine.cluster import Runner, scheduler_lost
from airsift.errors import AirsiftError
from airsift.storage.s3 import KeysNeededError

T = TypeVar("T")

_MOST_LOSSES = 10
"""Of one task to dying workers, each time after Dask's own retries."""


class _Task(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    then: Callable[[Any], None]
    losses: int = 0


class Flight:
    """Results are handled in the thread that calls `land`, so handlers need no locks."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._tasks: dict[Future[Any], _Task] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    def __len__(self) -> int:
        return len(self._tasks)

    def launch(
        self, function: Callable[..., T], *arguments: Any, then: Callable[[T], None]
    ) -> None:
        self._submit(_Task(function, arguments, then))

    def land(self, *, wait_s: float) -> None:
        """Handles the next result, if one comes in time."""
        try:
            future = self._finished.get(timeout=wait_s)
        except queue.Empty:
            return
        task = self._tasks.pop(future)
        try:
            result = future.result()
        except CancelledError as error:
            raise scheduler_lost() from error
        except KeysNeededError:
            self.runner.context.aws.release_keys()
            self._submit(task)
            return
        except Exception as error:
            # Files cannot kill a worker, only its decoders, so the task is not to blame.
            if type(error).__name__ != "KilledWorker":
                raise
            if task.losses >= _MOST_LOSSES:
                raise AirsiftError("Workers keep dying. Look at their logs and memory.") from error
            self._submit(task._replace(losses=task.losses + 1))
            return
        task.then(result)

    def _submit(self, task: _Task) -> None:
        future = self.runner.submit(task.function, *task.arguments)
        self._tasks[future] = task
        future.add_done_callback(self._finished.put)
