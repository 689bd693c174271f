"""The papers' models as the user orders them: checked options, and a way to fit each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsift.errors import UsageError
from airsift.features.names import CELL_STATISTICS, STATISTICS_OF
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.c45 import C45Frames, C45Rows
from airsift.models.c45.criterion import Options
from airsift.models.c45.fit import fit_c45
from airsift.models.examples import Partitions
from airsift.models.knn_bn.model import NETWORKS

LEAST_FRAMES_ON_A_BRANCH = 100
"""Neighbouring frames share their windows, so a second of them is worth about one case."""


@dataclass(frozen=True)
class KnnBnRecipe:
    network: str | None = None
    best: int = 5

    features = CELL_STATISTICS
    on = "rows"

    def __post_init__(self) -> None:
        if self.network not in (None, *NETWORKS):
            raise UsageError(f"--network is one of {', '.join(NETWORKS)}, not {self.network!r}.")
        if self.best not in range(1, len(STATISTICS_OF) + 1):
            raise UsageError(f"--best is from 1 to {len(STATISTICS_OF)}, not {self.best}.")

    def fit(self, rows: Partitions, labels: Sequence[Label], counts: NDArray[np.int64]) -> Model:
        from airsift.models.knn_bn.fit import fit_knn_bn  # pgmpy takes seconds to import

        return fit_knn_bn(rows, labels, network=self.network, best=self.best)


@dataclass(frozen=True)
class C45Recipe:
    on: str = "frames"
    min_cases: int | None = None
    confidence: float = Options.confidence

    def __post_init__(self) -> None:
        if self.on not in ("frames", "rows"):
            raise UsageError(f"--on is frames or rows, not {self.on!r}.")
        if self.min_cases is not None and self.min_cases < 1:
            raise UsageError(f"--min-cases is 1 or more, not {self.min_cases}.")
        if not 0 < self.confidence <= 0.5:
            raise UsageError(f"--confidence is over 0 and at most 0.5, not {self.confidence}.")

    @property
    def features(self) -> tuple[str, ...]:
        return (C45Frames if self.on == "frames" else C45Rows).features

    def fit(self, rows: Partitions, labels: Sequence[Label], counts: NDArray[np.int64]) -> Model:
        on_frames = self.on == "frames"
        least = self.min_cases or (LEAST_FRAMES_ON_A_BRANCH if on_frames else Options.min_cases)
        tree = fit_c45(rows, counts, Options(least, self.confidence))
        return (C45Frames if on_frames else C45Rows)(tree, tuple(labels))


Recipe = KnnBnRecipe | C45Recipe
