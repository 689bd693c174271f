"""Training rows that stay on the workers, and map-reduce over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import dask
from dask.delayed import delayed
from distributed import Client
from tlz import partition_all

from airsift.engine.context import WorkerContext
from airsift.models.examples import Examples

T = TypeVar("T")

FAN_IN = 4

_task = partial(delayed, pure=False, traverse=False)


@dataclass(frozen=True)
class DaskPartitions:
    parts: Sequence[Any]
    """Futures of `Examples`; with no client, the `Examples` themselves."""
    client: Client | None = None
    context: WorkerContext | None = None
    """Lends its processes to the heavy steps, which threads would only take in turn."""

    def reduce(self, summarise: Callable[[Examples], T], combine: Callable[[list[T]], T]) -> T:
        results = list(map(_task(self._in_turn(summarise)), self._parts()))
        joined = _task(self._in_turn(combine))
        while len(results) > 1:
            results = [joined(list(some)) for some in partition_all(FAN_IN, results)]
        return self._compute(results)[0]

    def shuffle(
        self, split: Callable[[Examples], list[Any]], combine: Callable[[list[Any]], T], n_out: int
    ) -> list[T]:
        combine = partial(_in_process, self.context, combine) if self.context else combine
        pieces = list(map(_task(self._in_turn(split), nout=n_out), self._parts()))
        return self._compute([_task(combine)(list(shares)) for shares in zip(*pieces, strict=True)])

    def _in_turn(self, step: Callable[[Any], T]) -> Callable[[Any], T]:
        return partial(_one_per_cpu, self.context, step) if self.context else step

    def _parts(self) -> Sequence[Any]:
        return self.parts if self.client else list(map(_task, self.parts))

    def _compute(self, results: list[Any]) -> list[Any]:
        return list(dask.compute(*results, scheduler=self.client or "sync", optimize_graph=False))


def _one_per_cpu(context: WorkerContext, step: Callable[[Any], T], argument: Any) -> T:
    """A worker may have more threads than CPUs, and each step at work needs scratch memory."""
    with context.enter().borrow():
        return step(argument)


def _in_process(context: WorkerContext, step: Callable[[list[Any]], T], shares: list[Any]) -> T:
    with context.enter().borrow() as process:
        return process.call(step, shares)
