"""A net whose log-odds of speech and of music are corrected from its embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from airsift.grid import TICKS_PER_S
from airsift.models.base import DecisionOptions, Prediction, Scores
from airsift.models.net.extension import Extension, Linear, by_tick
from airsift.models.net.model import Net


@dataclass(eq=False)
class Adapted(Extension):
    kind: ClassVar[str] = "adapted"
    base_kinds: ClassVar[tuple[str, ...]] = ("net", "large")

    base: Net
    correction: Linear

    def decide(self, scores: Scores, options: DecisionOptions) -> Prediction:
        ticks, by_second = scores.ticks.copy(), self.correction(scores.embeddings).clip(-100, 100)
        corrected = scores._replace(ticks=ticks)
        for chain in (1, 0):
            correction = by_tick(by_second[:, chain], len(ticks))
            # The log-odds of speech depend on the music's score, whose correction is not theirs.
            shift = self.base.log_odds(corrected, chain) - self.base.log_odds(scores, chain)
            ticks[:, chain] += correction - shift
            # Where the correction steps, the net heard no change, and would forbid a switch.
            step = TICKS_PER_S * np.abs(np.diff(correction, prepend=correction[0]))
            change = ticks[:, 2 + chain]
            ticks[:, 2 + chain] = np.maximum(change, np.minimum(change + step, 0))
        return self.base.decide(corrected, options)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, arrays = super().to_data()
        return settings, arrays | {"correction": self.correction.weights}

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(cls.base_from(settings, arrays), Linear.checked(arrays["correction"], 2))
