"""Annotated recordings on the workers, split into those to fit on and those to test on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from distributed import Client, Future
from numpy.typing import NDArray

from airsift.analysis.settings import Settings
from airsift.engine.context import WorkerContext
from airsift.engine.partitions import DaskPartitions
from airsift.engine.progress import Progress, ProgressView
from airsift.inputs.annotations import Annotated, dominant_groups, folds_of_groups, held_out_groups
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.examples import FOLDS, Examples
from airsift.training.extract import Batch
from airsift.training.supervision import AnnotatedFeatures, Supervision

ROWS_IN_A_PARTITION = 500_000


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

    client: Client
    counts: NDArray[np.int64]
    """Of each class."""
    recordings: int = 0
    _parts: list[Future] = field(default_factory=list)
    _waiting: list[Future] = field(default_factory=list)
    _waiting_rows: int = 0

    def add(self, examples: Future, counts: NDArray[np.int64], recordings: int) -> None:
        """Small batches are joined, since each pass over the rows costs a task per partition."""
        self.counts, self.recordings = self.counts + counts, self.recordings + recordings
        if counts.any():
            self._waiting.append(examples)
            self._waiting_rows += counts.sum()
        if self._waiting_rows >= ROWS_IN_A_PARTITION:
            self.parts()

    def parts(self) -> list[Future]:
        if self._waiting:
            self._parts.append(self.client.submit(Examples.join, self._waiting, pure=False))
            self._waiting, self._waiting_rows = [], 0
        return self._parts


class TrainingSet:
    def __init__(
        self,
        client: Client,
        context: WorkerContext,
        labels: Sequence[Label],
        features: Sequence[str],
    ) -> None:
        self._client, self._site, self._labels, self._features = client, context, labels, features
        self.kept, self.held = (Split(client, np.zeros(len(labels), np.int64)) for _ in range(2))
        self.extracted: set[str] = set()
        self.failed: dict[str, str] = {}
        self.hours = 0.0
        self._exams: list[Future] = []

    def take_in(self, batches: Iterable[Future], view: ProgressView, recordings: int) -> None:
        """Turns each batch into rows, and lets go of it."""
        submit = partial(self._client.submit, pure=False)
        examples = partial(_examples, labels=self._labels, features=self._features)
        waiting = []
        for batch in batches:
            sides = [submit(examples, batch, is_held_out=held) for held in (False, True)]
            waiting.append((sides, submit(_report, batch, sides, len(self._labels))))
            self._exams.append(submit(_extracted, batch, is_held_out=True))
        while waiting:
            sides, report = waiting.pop(0)
            tallies, hours, failed = report.result()
            for side, rows, tally in zip((self.kept, self.held), sides, tallies, strict=True):
                side.add(rows, *tally)
            self.extracted.update(hours)
            self.failed.update(failed)
            self.hours += sum(hours.values())
            done = len(self.extracted) + len(self.failed)
            view.show(Progress(done, recordings, len(self.failed), self.hours, done / recordings))

    def partitions(self, *sides: Split) -> DaskPartitions:
        parts = [part for side in sides for part in side.parts()]
        return DaskPartitions(parts, self._client, self._site)

    def evaluate(self, model: Model) -> NDArray[np.float64]:
        """The confusion matrix over the held-out recordings. It can be asked for once."""
        shared = self._client.scatter(model, hash=False)
        matrices = [self._client.submit(_confusion, e, shared, pure=False) for e in self._exams]
        self._exams = []
        return np.sum(self._client.gather(matrices), axis=0)


def _extracted(batch: Batch, *, is_held_out: bool) -> list[AnnotatedFeatures]:
    extracted = (one for one in batch.values() if isinstance(one, AnnotatedFeatures))
    return [one for one in extracted if one.supervision.is_held_out == is_held_out]


def _examples(
    batch: Batch, *, is_held_out: bool, labels: Sequence[Label], features: Sequence[str]
) -> Examples:
    none = Examples(np.empty((len(features), 0), np.float32), *np.empty((2, 0), np.int8))
    extracted = _extracted(batch, is_held_out=is_held_out)
    return Examples.join([none, *(one.examples(labels, features) for one in extracted)])


def _report(
    batch: Batch, sides: list[Examples], class_count: int
) -> tuple[list[tuple[NDArray[np.int64], int]], dict[str, float], dict[str, str]]:
    """Each side's class counts and recordings; hours by recording; causes by recording."""
    tallies = [
        (np.bincount(rows.classes, minlength=class_count), len(_extracted(batch, is_held_out=held)))
        for held, rows in zip((False, True), sides, strict=True)
    ]
    hours = {
        name: one.duration_s / 3600
        for name, one in batch.items()
        if isinstance(one, AnnotatedFeatures)
    }
    return tallies, hours, {name: str(one) for name, one in batch.items() if name not in hours}


def _confusion(exam: list[AnnotatedFeatures], model: Model) -> NDArray[np.float64]:
    return sum(
        (one.confusion(model, Settings()) for one in exam), np.zeros((len(Label), len(Label)))
    )
