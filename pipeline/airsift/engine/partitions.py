"""Training rows that stay on the workers, and map-reduce over them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any

import dask

from airsift.engine.context import WorkerContext
from airsift.engine.decoder_process import Request
from airsift.engine.executor import Executor
from airsift.engine.graph import Graph
from airsift.models.examples import Examples

FAN_IN = 4


@dataclass(frozen=True)
class DaskPartitions:
    parts: Sequence[Any]
    """Kept results of the executor; with none, the `Examples` themselves."""
    executor: Executor | None = None

    def reduce[T](self, summarise: Callable[[Examples], T], combine: Callable[[list[T]], T]) -> T:
        graph, context = Graph(), self.executor and self.executor.context
        level = [graph.add(map_rows, context, summarise, part) for part in self.parts]
        while len(level) > 1:
            groups = (level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN))
            level = [graph.add(reduce_summaries, context, combine, *group) for group in groups]
        graph.fetch(*level)
        return self._compute(graph)[0]

    def shuffle[T](
        self, split: Callable[[Examples], list[Any]], combine: Callable[[list[Any]], T], n_out: int
    ) -> list[T]:
        graph, context = Graph(), self.executor and self.executor.context
        pieces = [graph.add(map_rows, context, split, part) for part in self.parts]
        for index in range(n_out):
            shares = (graph.add(getitem, piece, index) for piece in pieces)
            graph.fetch(graph.add(fit_share, context, combine, *shares))
        return self._compute(graph)

    def _compute(self, graph: Graph) -> list[Any]:
        if self.executor:
            return self.executor.compute(graph)
        return list(dask.get(graph.tasks, graph.outputs))


def map_rows[T](context: WorkerContext | None, step: Callable[[Any], T], rows: Any) -> T:
    """A worker has more threads than CPUs, and each step at work needs scratch memory."""
    with context.pool().borrow() if context else contextlib.nullcontext():
        return step(rows)


def reduce_summaries[T](
    context: WorkerContext | None, step: Callable[[Any], T], *summaries: Any
) -> T:
    return map_rows(context, step, list(summaries))


def fit_share[T](context: WorkerContext | None, step: Callable[[Any], T], *shares: Any) -> T:
    """In a decoder process, since threads would only take such heavy steps in turn."""
    if not context:
        return step(list(shares))
    with context.pool().borrow() as process:
        return process.call(Request(_apply, None, None, (step, list(shares))))


def _apply[T](_: None, __: Any, step: Callable[[Any], T], shares: list[Any]) -> T:
    return step(shares)
