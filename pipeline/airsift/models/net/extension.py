"""Models that add to a net's decisions from its embeddings, and leave its scores as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats, Frames
from airsift.grid import TICKS_PER_S
from airsift.models.base import DecisionOptions, FrameModel, Prediction, Scores
from airsift.models.kinds import KINDS
from airsift.models.net.layers import EMBEDDING_SIZE
from airsift.models.net.outputs.base import Labels

_LARGEST_WEIGHT = 1e9


@dataclass(frozen=True)
class Linear:
    """A linear function of an embedding."""

    weights: Floats
    """(`EMBEDDING_SIZE` + 1, outputs). The last row is the constant."""

    def __call__(self, embeddings: NDArray[Any]) -> Floats:
        # In double precision, a row's result hardly depends on how many are multiplied with it.
        weights = self.weights.astype(np.float64)
        hours = np.split(embeddings, range(3600, len(embeddings), 3600))
        return np.concatenate(
            [hour @ weights[:-1] + weights[-1] for hour in hours], dtype=np.float32
        )

    @classmethod
    def checked(cls, weights: NDArray[Any], outputs: int) -> Linear:
        shape = (EMBEDDING_SIZE + 1, outputs)
        if weights.shape != shape or not (np.abs(weights) < _LARGEST_WEIGHT).all():
            raise ValueError(f"the weights on its embeddings must be {shape} finite numbers")
        return cls(weights.astype(np.float32))


def by_tick(by_second: NDArray[np.floating], ticks: int) -> Floats:
    """A straight line from the middle of each second to the middle of the next."""
    middles = np.arange(len(by_second)) * TICKS_PER_S + (TICKS_PER_S - 1) / 2
    return np.interp(np.arange(ticks), middles, by_second).astype(np.float32)


@dataclass(eq=False)
class Extension(FrameModel):
    knows_room_tone: ClassVar[bool] = True
    base_kinds: ClassVar[tuple[str, ...]]

    base: FrameModel

    @property
    def stored_scores(self) -> dict[str, float]:
        return self.base.stored_scores

    @property
    def scores_digest(self) -> str | None:
        return self.base.scores_digest

    @property
    def tag_names(self) -> tuple[str, ...]:
        return self.base.tag_names

    def prepare(self) -> None:
        self.base.prepare()

    def score(self, frames: Frames) -> Scores:
        return self.base.score(frames)

    def decide(self, scores: Scores, options: DecisionOptions) -> Prediction:
        return self.base.decide(scores, options)

    def tags(self, scores: Scores, labels: Labels) -> dict[str, Floats]:
        return self.base.tags(scores, labels)

    def music_db(self, scores: Scores) -> Floats | None:
        return self.base.music_db(scores)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, arrays = self.base.to_data()
        return {"base_kind": self.base.kind, "base": settings}, arrays

    @classmethod
    def base_from(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Any:
        if settings["base_kind"] not in cls.base_kinds:
            raise ValueError("it is not built on a net")
        return KINDS[settings["base_kind"]].model_class().from_data(settings["base"], arrays)
