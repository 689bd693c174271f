"""The `tagger` model: a net, and a classifier whose classes become tags."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.base import Scores
from airsift.models.net.extension import Extension, Linear, by_tick
from airsift.models.net.outputs.base import Labels
from airsift.models.net.viterbi import run_means, sigmoid, viterbi

MAX_LOG_ODDS = 8.0
MOST_CLASSES = 100


class Classifier(NamedTuple):
    """It tells components apart. Each is a set of classes that occur together, or is none."""

    log_likelihoods: Callable[[NDArray[np.uint8]], Floats]
    """Embeddings -> (seconds, components), up to a constant for each second."""
    has_class: NDArray[np.bool_]
    """(classes, components)."""
    priors: NDArray[np.floating]
    """For each class, log-odds in its favour against no class at all."""
    switch_costs: NDArray[np.floating]
    """For each class."""

    def log_odds(self, embeddings: NDArray[np.uint8]) -> Iterator[Floats]:
        """For each class and second: its lead over no class or over the next, whichever is less."""
        scores, is_class = self.log_likelihoods(embeddings), self.has_class.any(axis=0)
        none = np.logaddexp.reduce(scores[:, ~is_class], axis=1, initial=-np.inf)
        # Alike classes would take turns from second to second, and leave no stretch to either.
        smoothed = scipy.ndimage.uniform_filter1d(scores, 3, axis=0)
        for own, prior in zip(self.has_class, self.priors, strict=True):
            others = smoothed[:, is_class & ~own].max(axis=1, initial=-np.inf)
            over_others = smoothed[:, own].max(axis=1) - others
            yield np.minimum(scores[:, own].max(axis=1) + prior - none, over_others)

    def stretches(
        self, embeddings: NDArray[np.uint8], audible: NDArray[np.bool_]
    ) -> Iterator[tuple[NDArray[np.bool_], Floats]]:
        """For each class and tick: whether it is there, and the mean log-odds of its stretch."""
        for log_odds, cost in zip(self.log_odds(embeddings), self.switch_costs, strict=True):
            # Clipped less at first, so that an edge falls nearer to the weaker of two seconds.
            evidence = by_tick(log_odds.clip(-3 * MAX_LOG_ODDS, 3 * MAX_LOG_ODDS), len(audible))
            clipped = evidence.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS) * audible
            present = viterbi(clipped, cost) & audible
            yield present, run_means(evidence, present)


class Calibration(NamedTuple):
    """The log-odds that a stretch is right, as a linear function of its mean log-odds."""

    slope: float = 0.25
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
        linear, has_class, *per_class = self.classifier
        assert isinstance(linear, Linear)
        settings |= {"classes": self.classes, "calibration": self.calibration._asdict()}
        own = {"components": linear.weights, "has_class": has_class}
        return settings, arrays | own | {"priors_and_costs": np.array(per_class, np.float32)}

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        classes, has_class = tuple(settings["classes"]), arrays["has_class"].astype(bool)
        names = {name.encode() for name in classes if name}
        if not 0 < len(names) == len(classes) == len(has_class) <= MOST_CLASSES:
            raise ValueError(f"it must name 1 to {MOST_CLASSES} classes, each once")
        if has_class.ndim != 2 or not (has_class.any(axis=1) & ~has_class.all(axis=1)).all():
            raise ValueError("each class must be in some components, and not in all")
        per_class = arrays["priors_and_costs"].astype(np.float32)
        if per_class.shape != (2, len(classes)) or not (abs(per_class - 100) <= 100).all():
            raise ValueError("each class must have a prior and a switch cost from 0 to 200")
        linear = Linear.checked(arrays["components"], has_class.shape[1])
        calibration = Calibration(**settings["calibration"])
        return cls(
            cls.base_from(settings, arrays),
            classes,
            Classifier(linear, has_class, *per_class),
            calibration,
        )
