"""The `net` model: a small convolutional network on mel frames, run by onnxruntime."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats, Frames
from airsift.models.base import DecisionOptions, FrameModel, Prediction, Scores
from airsift.models.net.eight_bit import RANGES_SHAPE, eight_bit_tensors
from airsift.models.net.layers import HIDDEN_LAYERS, net_input, weight_shapes, with_head
from airsift.models.net.outputs import OUTPUTS, activity
from airsift.models.net.outputs.base import Labels
from airsift.models.net.outputs.music_level import MUSIC_DB
from airsift.models.net.rounding import rounded
from airsift.models.net.runtime import session_of
from airsift.models.net.viterbi import Calibration, calibrated, prediction, sigmoid, viterbi

PRIOR_LOG_ODDS = (0.7, 0.8)
"""Added to the log-odds of speech and of music: on air, a net misses more than it imagines."""
MAX_LOG_ODDS = 4.0
"""No tick counts for more than these log-odds, so a moment cannot outvote its neighbours."""
SWITCH_COST = 24.0
"""Of a switch where the net gives a change even odds."""
CHANGE_WEIGHT = 10.0
CHEAPEST_SWITCH = 4.0

_FORMAT_1: dict[str, Any] = {"outputs": activity.NAMES, "prior_log_odds": PRIOR_LOG_ODDS}
_FORMAT_1 |= {"singing_discount": 0.0}
"""What files of format 1 leave unsaid."""


@dataclass(eq=False)
class Net(FrameModel):
    kind: ClassVar[str] = "net"
    knows_room_tone: ClassVar[bool] = True

    weights: dict[str, NDArray[np.float16]]
    """Named and shaped as `weight_shapes` says."""
    outputs: tuple[str, ...] = activity.NAMES
    """Names in `OUTPUTS`, one for each column of the scores."""
    prior_log_odds: tuple[float, float] = PRIOR_LOG_ODDS
    speech_calibration: Calibration = field(default_factory=Calibration)
    music_calibration: Calibration = field(default_factory=Calibration)
    singing_discount: float = 0.0
    """Taken off the log-odds of speech where there is music: a voice there is often a singer."""
    ranges: Floats | None = None
    """Of `RANGES_SHAPE`. A net that has them runs in 8 bits."""

    @property
    def stored_scores(self) -> dict[str, float]:
        return {name: OUTPUTS[name].unit or 1.0 for name in self.outputs}

    @property
    def scores_digest(self) -> str:
        arrays = (values.tobytes() for _, values in sorted(self.to_data()[1].items()))
        return hashlib.sha256(b"".join([repr(self.outputs).encode(), *arrays])).hexdigest()[:12]

    @property
    def tag_names(self) -> tuple[str, ...]:
        one_tick = Scores.without_embeddings(np.zeros((1, len(self.outputs))))
        return tuple(self.tags(one_tick, np.zeros(1, np.int8)))

    def score(self, frames: Frames) -> Scores:
        ticks, hidden = self._run(frames.mel)
        return rounded(self.reviewed(ticks, frames), hidden)

    def score_mel(self, mel: Floats) -> Scores:
        """Of (frames, bands) mel power, which need not be whole seconds."""
        return Scores.without_embeddings(self._run(mel)[0])

    def reviewed(self, ticks: Floats, frames: Frames) -> Floats:
        """Where a larger model has its say."""
        return ticks

    def _run(self, mel: Floats) -> tuple[Floats, Floats]:
        """Each tick's scores, and its values in `EMBEDDING_LAYER`."""
        inputs = {"input": net_input(mel[None]).swapaxes(2, 3)}
        hidden, last = (one.reshape(one.shape[1], -1).T for one in self._session.run(None, inputs))
        head = len(HIDDEN_LAYERS)
        kernel = self.weights[f"weight{head}"][:, :, 0, 0].astype(np.float32)
        return last @ kernel.T + self.weights[f"bias{head}"], hidden

    def log_odds(self, scores: Scores, chain: int) -> Floats:
        """Per tick, of chain 0 (any speech) or 1 (any music), with the priors."""
        shifted = _column(scores, chain) + np.float32(self.prior_log_odds[chain])
        if chain == 0:
            shifted -= np.float32(self.singing_discount) * sigmoid(_column(scores, 1))
        return shifted

    def decode(
        self, scores: Scores, chain: int, bias: float = 0
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The evidence per tick, and the chain's best path."""
        evidence = np.clip(
            self.log_odds(scores, chain) + np.float32(bias), -MAX_LOG_ODDS, MAX_LOG_ODDS
        )
        cost = np.maximum(SWITCH_COST - CHANGE_WEIGHT * _column(scores, 2 + chain), CHEAPEST_SWITCH)
        return evidence, viterbi(evidence, cost)

    def decide(self, scores: Scores, options: DecisionOptions) -> Prediction:
        speech, is_speech = self.decode(scores, 0, options.speech_bias)
        speech = calibrated(speech, is_speech, self.speech_calibration)
        music, is_music = self.decode(scores, 1, options.music_bias)
        music = calibrated(music, is_music, self.music_calibration)
        return prediction(is_speech, is_music, speech, music)

    def tags(self, scores: Scores, labels: Labels) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for index, name in enumerate(self.outputs):
            if tags_of := OUTPUTS[name].tags:
                found |= tags_of(_column(scores, index), labels)
        return found

    def music_db(self, scores: Scores) -> Floats | None:
        if MUSIC_DB.name not in self.outputs:
            return None
        return _column(scores, self.outputs.index(MUSIC_DB.name)) * np.float32(MUSIC_DB.unit)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {name: getattr(self, name) for name in _FORMAT_1} | {
            "speech_calibration": asdict(self.speech_calibration),
            "music_calibration": asdict(self.music_calibration),
        }
        ranges = {} if self.ranges is None else {"ranges": self.ranges}
        return settings, {**self.weights, **ranges}

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        settings = {**_FORMAT_1, **settings}
        outputs = tuple(settings["outputs"])
        if outputs[: len(activity.NAMES)] != activity.NAMES or not set(outputs) <= set(OUTPUTS):
            raise ValueError(f"its outputs are not those of this airsift: {outputs}")
        weights = checked_weights(arrays, weight_shapes(with_head(len(outputs))))
        speech_prior, music_prior = map(float, settings["prior_log_odds"])
        if not (abs(speech_prior) < 100 and abs(music_prior) < 100):
            raise ValueError("prior_log_odds must lie between -100 and 100")
        speech, music = (Calibration(**settings[f"{name}_calibration"]) for name in outputs[:2])
        priors, discount = (speech_prior, music_prior), settings["singing_discount"]
        ranges = _checked_ranges(arrays["ranges"]) if "ranges" in arrays else None
        return cls(weights, outputs, priors, speech, music, discount, ranges)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        hidden = weight_shapes(HIDDEN_LAYERS)
        weights = {name: self.weights[name].astype(np.float32) for name in hidden}
        if self.ranges is None:
            return session_of("net", weights)
        return session_of("net-8-bit", eight_bit_tensors(weights, self.ranges))


def _column(scores: Scores, index: int) -> Floats:
    return scores.ticks[:, index].astype(np.float32)


def _checked_ranges(ranges: NDArray[Any]) -> Floats:
    if ranges.shape != RANGES_SHAPE or not ((ranges > 1e-6) & (ranges < 1e6)).all():
        raise ValueError(f"ranges must be {RANGES_SHAPE} positive numbers")
    return ranges.astype(np.float32)


def checked_weights(
    arrays: Mapping[str, NDArray[Any]], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, NDArray[np.float16]]:
    weights = {name: arrays[name].astype(np.float16) for name in shapes}
    for name, shape in shapes.items():
        if weights[name].shape != shape or not np.isfinite(weights[name]).all():
            raise ValueError(f"{name} must be {shape} finite numbers")
    return weights
