"""The `tagger` model: a net, and a classifier whose classes become tags."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.base import Scores
from airsift.models.net.extension import Extension, Linear, by_tick
from airsift.models.net.outputs.base import Labels
from airsift.models.net.viterbi import run_means, sigmoid, viterbi

MAX_LOG_ODDS = 4.0
SWITCH_COST = 20.0
"""A clear second of a class stands, and a clear second without it parts two stretches."""
MOST_CLASSES = 100


class Classifier(NamedTuple):
    """It tells components apart. Each is a set of classes that occur together, or is none."""

    log_likelihoods: Callable[[NDArray[np.uint8]], Floats]
    """Embeddings -> (seconds, components), up to a constant for each second."""
    has_class: NDArray[np.bool_]
    """(classes, components)."""

    def stretches(
        self, embeddings: NDArray[np.uint8], audible: NDArray[np.bool_]
    ) -> Iterator[tuple[NDArray[np.bool_], Floats]]:
        """For each class and tick: whether it is there, and the mean log-odds of its stretch."""
        scores = self.log_likelihoods(embeddings)
        likelihoods = np.exp(scores - scores.max(axis=1, keepdims=True)) + np.float32(1e-30)
        for own in self.has_class:
            log_odds = np.log(likelihoods[:, own].sum(axis=1) / likelihoods[:, ~own].sum(axis=1))
            # Clipped less at first, so that an edge falls nearer to the weaker of two seconds.
            evidence = by_tick(log_odds.clip(-4 * MAX_LOG_ODDS, 4 * MAX_LOG_ODDS), len(audible))
            clipped = np.where(audible, evidence, -np.inf).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
            present = viterbi(clipped, SWITCH_COST) & audible
            yield present, run_means(evidence, present)


class Calibration(NamedTuple):
    """The log-odds that a stretch is right, as a linear function of its mean log-odds."""

    slope: float = 0.3
    constant: float = -0.5


@dataclass(eq=False)
class Tagger(Extension):
    kind: ClassVar[str] = "tagger"
    base_kinds: ClassVar[tuple[str, ...]] = ("net", "large", "adapted")

    classes: tuple[str, ...]
    classifier: Classifier
    calibration: Calibration

    @property
    def tag_names(self) -> tuple[str, ...]:
        return (*self.base.tag_names, *self.classes)

    def tags(self, scores: Scores, labels: Labels) -> dict[str, Floats]:
        """A class with the name of one of the net's tags takes its place."""
        audible = (labels != Label.SILENCE) & (labels != Label.MISSING)
        found, (slope, constant) = self.base.tags(scores, labels), self.calibration
        stretches = self.classifier.stretches(scores.embeddings, audible)
        for name, (present, log_odds) in zip(self.classes, stretches, strict=True):
            found[name] = np.maximum(sigmoid(slope * log_odds + constant), 1e-4) * present
        return found

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, arrays = super().to_data()
        linear, has_class = self.classifier
        assert isinstance(linear, Linear)
        settings |= {"classes": self.classes, "calibration": self.calibration._asdict()}
        return settings, arrays | {"components": linear.weights, "has_class": has_class}

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        classes, has_class = tuple(settings["classes"]), arrays["has_class"].astype(bool)
        names = {name.encode() for name in classes if name}
        if not 0 < len(names) == len(classes) == len(has_class) <= MOST_CLASSES:
            raise ValueError(f"it must name 1 to {MOST_CLASSES} classes, each once")
        if has_class.ndim != 2 or not (has_class.any(axis=1) & ~has_class.all(axis=1)).all():
            raise ValueError("each class must be in some components, and not in all")
        linear = Linear.checked(arrays["components"], has_class.shape[1])
        calibration = Calibration(**settings["calibration"])
        return cls(
            cls.base_from(settings, arrays), classes, Classifier(linear, has_class), calibration
        )
