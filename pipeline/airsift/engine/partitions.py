"""Training rows that stay on the workers, and map-reduce over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import dask
from dask.delayed import delayed
from distributed import Client
from tlz import partition_all

from airsift.engine.context import Site
from airsift.models.examples import Examples

T = TypeVar("T")

FAN_IN = 4

_task = partial(delayed, pure=False, traverse=False)


@dataclass(frozen=True)
class DaskPartitions:
    parts: Sequence[Any]
    """Futures of `Examples`; with no client, the `Examples` themselves."""
    client: Client | None = None
    site: Site | None = None
    """Lends its processes to the heavy steps, which threads would only take in turn."""

    def reduce(self, summarise: Callable[[Examples], T], combine: Callable[[list[T]], T]) -> T:
        results = list(map(_task(self._in_turn(summarise)), self._parts()))
        joined = _task(self._in_turn(combine))
        while len(results) > 1:
            results = [joined(list(some)) for some in partition_all(FAN_IN, results)]
        return self._compute(results)[0]

    def regroup(
        self, deal: Callable[[Examples], list[Any]], finish: Callable[[list[Any]], T], hands: int
    ) -> list[T]:
        finish = partial(_in_process, self.site, finish) if self.site else finish
        dealt = list(map(_task(self._in_turn(deal), nout=hands), self._parts()))
        return self._compute([_task(finish)(list(shares)) for shares in zip(*dealt, strict=True)])

    def _in_turn(self, step: Callable[[Any], T]) -> Callable[[Any], T]:
        return partial(_one_per_cpu, self.site, step) if self.site else step

    def _parts(self) -> Sequence[Any]:
        return self.parts if self.client else list(map(_task, self.parts))

    def _compute(self, results: list[Any]) -> list[Any]:
        return list(dask.compute(*results, scheduler=self.client or "sync", optimize_graph=False))


def _one_per_cpu(site: Site, step: Callable[[Any], T], argument: Any) -> T:
    """A worker may have more threads than CPUs, and each step at work needs scratch memory."""
    with site.enter().borrow():
        return step(argument)


def _in_process(site: Site, step: Callable[[list[Any]], T], shares: list[Any]) -> T:
    with site.enter().borrow() as process:
        return process.call(step, shares)
