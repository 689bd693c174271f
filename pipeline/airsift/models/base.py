"""What the pipeline asks of a model. Silence and missing time are never a model's business."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Frames
from airsift.grid import TICKS_PER_S


@dataclass(frozen=True)
class DecisionOptions:
    """The user's say in how scores become labels."""

    speech_bias: float = 0.0
    """Added to the log-odds of "any speech"."""
    music_bias: float = 0.0
    """Added to the log-odds of "any music"."""
    unclassified: bool = False
    """Label a pattern never seen in training `unclassified`, instead of taking the vote."""


class Prediction(NamedTuple):
    """A model's answer for each of n ticks or pieces."""

    labels: NDArray[np.int8]
    """(n,) `Label` values."""
    confidence: NDArray[np.float32]
    """(n,) the probability that the label is right."""
    speech: NDArray[np.float32]
    """(n,) the probability of any speech."""
    music: NDArray[np.float32]
    """(n,) the probability of any music."""


class Scores(NamedTuple):
    """What a `FrameModel` makes of audio. Its decisions need nothing else."""

    ticks: NDArray[np.floating]
    """(ticks, k)."""
    embeddings: NDArray[np.uint8]
    """(seconds, size)."""

    @classmethod
    def without_embeddings(cls, ticks: NDArray[np.floating]) -> Self:
        return cls(ticks, np.empty((math.ceil(len(ticks) / TICKS_PER_S), 0), np.uint8))


class Model(ABC):
    """A fitted model: plain data that a model file can hold."""

    kind: ClassVar[str]

    @property
    def stored_scores(self) -> dict[str, float]:
        """The names of the scores that the tables keep, each with the unit that it is in."""
        return {}

    @property
    def scores_digest(self) -> str | None:
        """Models with the same one give the same scores, and so can decide from each other's."""
        return None

    @property
    def tag_names(self) -> tuple[str, ...]:
        return ()

    def prepare(self) -> None:  # noqa: B027
        """Fetches and checks what the model needs beyond its file, or raises UsageError."""

    @abstractmethod
    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """JSON-able settings, and numeric arrays."""

    @classmethod
    @abstractmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The inverse of `to_data`. Raises KeyError or ValueError for data that makes no model."""


class FrameModel(Model):
    """Scores frames while the audio is decoded, and then decides from a recording's scores."""

    knows_room_tone: ClassVar[bool] = False
    """Whether its `music` can be believed of sound that is very quiet and steady."""

    @abstractmethod
    def score(self, frames: Frames) -> Scores:
        """The map step, for whole seconds of frames, a chunk with its halo."""

    @abstractmethod
    def decide(self, scores: Scores, options: DecisionOptions) -> Prediction:
        """The reduce step: a prediction per tick from the scores of a whole recording."""

    def tags(self, scores: Scores, labels: NDArray[np.int8]) -> dict[str, NDArray[np.float32]]:
        """Each tag's confidence per tick, 0 where it is absent. `labels` are the segments'."""
        return {}

    def music_db(self, scores: Scores) -> NDArray[np.float32] | None:
        """Per tick, the music's level relative to the talk, were there both."""
        return None


class PieceModel(Model):
    """Classifies rows of the `features` table, each on its own."""

    @abstractmethod
    def classify(self, pieces: Mapping[str, NDArray[Any]], options: DecisionOptions) -> Prediction:
        """A prediction per piece, from columns named as in the `features` table."""
