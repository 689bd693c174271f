"""Annotated recordings on the workers, split into those to fit on and those to test on."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from airsift.analysis.extract import Scorer
from airsift.analysis.settings import Settings
from airsift.engine.executor import Executor, Result
from airsift.engine.graph import Graph
from airsift.engine.partitions import DaskPartitions
from airsift.engine.plan import Plan
from airsift.engine.progress import ProgressView
from airsift.engine.tasks import Batch
from airsift.inputs.annotations import Annotated, dominant_groups, folds_of_groups, held_out_groups
from airsift.inputs.sources import Source
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.examples import FOLDS, Examples
from airsift.tables.snapshot import Snapshot
from airsift.training.extract import ExtractJob, parts_with, stored_features
from airsift.training.supervision import AnnotatedFeatures, Supervision


def plan_supervisions(annotated: Sequence[Annotated], held_out: float) -> list[Supervision]:
    held, supervisions = held_out_groups(annotated, held_out), {}
    for is_held_out in (False, True):
        side = [one for one in annotated if (one.group in held) == is_held_out]
        folds, dominant = folds_of_groups(side, FOLDS), dominant_groups(side)
        for index, one in enumerate(side):
            spreads = one.group in dominant
            fold = index if spreads else folds[one.group]
            supervisions[one.recording] = Supervision(one.spans, is_held_out, fold, spreads)
    return [supervisions[one.recording] for one in annotated]


@dataclass
class Split:
    """The rows on one side of the split."""

    counts: NDArray[np.int64]
    """Of each class."""
    recordings: int = 0
    parts: list[Any] = field(default_factory=list)


class TrainingSet:
    def __init__(
        self,
        executor: Executor,
        supervisions: Mapping[str, Supervision],
        labels: Sequence[Label],
        features: Sequence[str],
    ) -> None:
        self._executor, self._supervisions = executor, supervisions
        self._labels, self._features = labels, features
        self.kept, self.held = (Split(np.zeros(len(labels), np.int64)) for _ in range(2))
        self.seconds: dict[str, float] = {}
        self.failed: dict[str, str] = {}
        self._held_out: list[Any] = []

    def add_audio(
        self, sources: Iterable[Source], scorer: Scorer | None, view: ProgressView
    ) -> None:
        def extend(graph: Graph, batch: TaskRef, pack: Sequence[Source]) -> TaskRef:
            own = {source.name: self._supervisions[source.name] for source in pack}
            return self._to_rows(graph, batch, own)

        job = ExtractJob(self._executor.context, scorer)
        self._take_in(Plan(job, self._executor, extend=extend).run(sources, view))

    def add_stored(self, tables: Snapshot) -> None:
        """From the `features` table, a part to a graph."""
        out = self._executor.context.for_workers(tables.out)

        def graphs() -> Iterable[Graph]:
            for part, own in parts_with(tables, self._supervisions):
                graph = Graph()
                batch = graph.add(stored_features, out, part, list(own))
                graph.fetch(self._to_rows(graph, batch, own))
                yield graph

        self._take_in(self._executor.execute(graphs()))

    def partitions(self, *splits: Split) -> DaskPartitions:
        return DaskPartitions([part for split in splits for part in split.parts], self._executor)

    def evaluate(self, model: Model) -> NDArray[np.float64]:
        """The confusion matrix over the held-out recordings. It can be asked for once."""
        graph = Graph()
        shared = graph.add(copy.copy, model)  # so that it is sent once
        graph.fetch(*(graph.add(held_out_confusion, some, shared) for some in self._held_out))
        self._held_out = []
        return np.sum(self._executor.compute(graph), axis=0)

    def _to_rows(self, graph: Graph, batch: TaskRef, own: Mapping[str, Supervision]) -> TaskRef:
        sides = [graph.add(annotate, batch, own, is_held_out) for is_held_out in (False, True)]
        rows = [graph.add(training_rows, side, self._labels, self._features) for side in sides]
        graph.keep(*rows, sides[1])
        return graph.add(count_rows, batch, len(self._labels), *rows)

    def _take_in(self, results: Iterable[Result | None]) -> None:
        for batch, (*rows, held_out) in filter(None, results):
            counts, outcomes = batch.value
            for split, own_counts, part in zip((self.kept, self.held), counts, rows, strict=True):
                split.counts += own_counts
                split.parts += [part] * bool(own_counts.any())
            self._held_out.append(held_out)
            for name, outcome in outcomes.items():
                if isinstance(outcome, str):
                    self.failed[name] = outcome
                else:
                    self.seconds[name] = outcome
                    self.held.recordings += self._supervisions[name].is_held_out


def annotate(
    batch: Batch, supervisions: Mapping[str, Supervision], is_held_out: bool
) -> list[AnnotatedFeatures]:
    return [
        replace(one, supervision=supervisions[name])
        for name, one in batch.value.items()
        if isinstance(one, AnnotatedFeatures) and supervisions[name].is_held_out == is_held_out
    ]


def training_rows(
    recordings: list[AnnotatedFeatures], labels: Sequence[Label], features: Sequence[str]
) -> Examples:
    none = Examples(np.empty((len(features), 0), np.float32), *np.empty((2, 0), np.int8))
    return Examples.join([none, *(one.examples(labels, features) for one in recordings)])


def count_rows(batch: Batch, class_count: int, *sides: Examples) -> Batch:
    """With each side's class counts, and each recording's seconds or its cause of failure."""
    counts = [np.bincount(rows.classes, minlength=class_count) for rows in sides]
    outcomes = {
        name: one.duration_s if isinstance(one, AnnotatedFeatures) else str(one)
        for name, one in batch.value.items()
    }
    return replace(batch, value=(counts, outcomes))


def held_out_confusion(recordings: list[AnnotatedFeatures], model: Model) -> NDArray[np.float64]:
    matrices = (one.confusion(model, Settings()) for one in recordings)
    return sum(matrices, np.zeros((len(Label), len(Label))))
