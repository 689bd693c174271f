"""A fitted tree as a model: on 100 Hz frames, as in the paper, or on stored rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from airsift.features.castan import castan_features
from airsift.features.frames import Frames
from airsift.features.names import CASTAN_FEATURES, PIECE_FEATURES
from airsift.grid import SHORT_FRAMES_PER_S, TICKS_PER_S
from airsift.labels import Label
from airsift.models.base import DecisionOptions, FrameModel, Model, PieceModel, Prediction, Scores
from airsift.models.c45.rules import rules
from airsift.models.c45.tree import Columns, Tree
from airsift.models.probabilities import labels_named, prediction_of

FRAMES_PER_TICK = SHORT_FRAMES_PER_S // TICKS_PER_S
SMOOTHING_TICKS = 31
"""Two passes of this moving mean. Alone, a frame's label flickers many times a second."""

_DTYPES = (("feature", "i8"), ("threshold", "f4"), ("left", "i8"), ("counts", "i8"))


@dataclass(frozen=True)
class C45(Model):
    features: ClassVar[tuple[str, ...]]

    tree: Tree
    labels: tuple[Label, ...]

    @cached_property
    def _probabilities(self) -> NDArray[np.float32]:
        """(nodes, classes)."""
        counts = self.tree.counts + 1  # Laplace: a leaf of two cases is not certain
        return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    def describe(self) -> str:
        return "\n".join(rules(self.tree, self.features, self.labels))

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {"labels": [label.text for label in self.labels]}, dict(vars(self.tree))

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        tree = Tree(**{name: arrays[name].astype(to, casting="equiv") for name, to in _DTYPES})
        labels = labels_named(settings["labels"])
        tree.check(features=len(cls.features), classes=len(labels))
        return cls(tree, labels)


class C45Frames(C45, FrameModel):
    kind = "c45"
    features = CASTAN_FEATURES

    def score(self, frames: Frames) -> Scores:
        return self.tick_scores(castan_features(frames).T)

    def tick_scores(self, columns: Columns) -> Scores:
        """(ticks, classes): the mean log probability over each tick's frames."""
        probabilities = self._probabilities.take(self.tree.leaves_of(columns), axis=0)
        by_tick = np.log(probabilities).reshape(-1, FRAMES_PER_TICK, len(self.labels))
        return Scores.without_embeddings(np.einsum("tfc->tc", by_tick) / FRAMES_PER_TICK)

    def decide(self, scores: Scores, options: DecisionOptions) -> Prediction:
        smoothed = scores.ticks
        for _ in range(2):
            smoothed = scipy.ndimage.uniform_filter1d(smoothed, SMOOTHING_TICKS, axis=0)
        probabilities = np.exp(smoothed, dtype=np.float32)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return prediction_of(probabilities, self.labels, options)


class C45Rows(C45, PieceModel):
    kind = "c45-rows"
    features = PIECE_FEATURES

    def classify(self, pieces: Mapping[str, NDArray[Any]], options: DecisionOptions) -> Prediction:
        columns = np.array([pieces[name] for name in self.features], np.float32)
        probabilities = self._probabilities.take(self.tree.leaves_of(columns), axis=0)
        return prediction_of(probabilities, self.labels, options)
