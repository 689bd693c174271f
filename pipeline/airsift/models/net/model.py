"""The `net` model: a small convolutional network on mel frames, run by onnxruntime.

A model file holds only weights. The graph that they are poured into, `net.onnx`, is part of the
package, so no model file can name an operator or another file.
"""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import MEL_BANDS, Floats, Frames
from airsift.grid import LONG_FRAMES_PER_S, TICKS_PER_S
from airsift.models.base import DecisionOptions, FrameModel, Prediction
from airsift.models.net.viterbi import Calibration, calibrated, prediction, viterbi

FRAMES_PER_TICK = LONG_FRAMES_PER_S // TICKS_PER_S
GRAPH_FILE = Path(__file__).with_name("net.onnx")


class Layer(NamedTuple):
    """A convolution. Pairs are (bands, time)."""

    inputs: int
    outputs: int
    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilation: tuple[int, int] = (1, 1)
    residual: bool = False


LAYERS = (
    Layer(2, 32, (4, 4), (2, 2), (1, 1)),
    Layer(32, 32, (3, 3), (2, 1), (1, 1)),
    Layer(32, 64, (3, 4), (2, 2), (1, 1)),
    Layer(64, 64, (3, 3), (2, 1), (1, 1)),
    Layer(64, 128, (MEL_BANDS // 16, 1)),
    *(Layer(128, 128, (1, 3), (1, 1), (0, d), (1, d), True) for d in (1, 2, 4, 8, 16, 1)),
    Layer(128, 4, (1, 1)),
)
"""All but the last end in a ReLU. The outputs are log-odds per tick: of any speech, of any music,
and that each of the two has just changed. With `net_input`, they see 5 s to each side: the halo."""

WEIGHT_SHAPES = {
    f"{name}{index}": shape
    for index, layer in enumerate(LAYERS)
    for name, shape in (
        ("weight", (layer.outputs, layer.inputs, *layer.kernel)),
        ("bias", (layer.outputs,)),
    )
}

_LEVEL_REACH, _BAND_REACH = 10, 5  # ticks to each side
_FLOOR = np.float32(1e-5)

PRIOR_LOG_ODDS = (0.7, 0.8)
"""Added to the log-odds of speech and of music: on air, the net misses more than it imagines."""
MAX_LOG_ODDS = 4.0
"""No tick counts for more than these log-odds, so a moment cannot outvote its neighbours."""
SWITCH_COST = 24.0
"""Of a switch where the net gives a change even odds."""
CHANGE_WEIGHT = 10.0
CHEAPEST_SWITCH = 4.0


def net_input(mel: Floats) -> Floats:
    """(clips, frames, bands) mel power -> (clips, 2, bands, frames), the same at any gain.

    The first channel is log power relative to the mean of the 2 s around. The second also has each
    band's mean over 1 s taken away, and with it the colour of the microphone and the channel.
    """
    clips, frames, bands = mel.shape
    by_tick = mel.reshape(clips, -1, FRAMES_PER_TICK, bands)
    level = _moving_mean(by_tick.mean(axis=(2, 3), keepdims=True), _LEVEL_REACH)
    relative = by_tick / (level + np.float32(1e-20))
    relative += _FLOOR
    np.log(relative, out=relative)
    band_mean = _moving_mean(relative.mean(axis=2, keepdims=True), _BAND_REACH)
    channels = np.empty((clips, 2, bands, frames), np.float32)
    for index, channel in enumerate(((relative + 4) / 3, (relative - band_mean) / 1.5)):
        channels[:, index] = channel.reshape(mel.shape).transpose(0, 2, 1)
    return channels


def _moving_mean(values: Floats, reach: int) -> Floats:
    """Along axis 1. Running sums would be no faster, and lose quiet sound after loud."""
    ticks = values.shape[1]
    padded = np.pad(values, [(0, 0), (reach, reach), (0, 0), (0, 0)], "symmetric")
    total = padded[:, :ticks].copy()
    for shift in range(1, 2 * reach + 1):
        total += padded[:, shift : shift + ticks]
    return total / np.float32(2 * reach + 1)


def decode_chain(scores: Floats, chain: int, bias: float = 0) -> tuple[Floats, NDArray[np.bool_]]:
    """The evidence per tick and the best path of chain 0 (any speech) or 1 (any music)."""
    evidence = np.clip(
        scores[:, chain] + np.float32(PRIOR_LOG_ODDS[chain] + bias), -MAX_LOG_ODDS, MAX_LOG_ODDS
    )
    cost = np.maximum(SWITCH_COST - CHANGE_WEIGHT * scores[:, 2 + chain], CHEAPEST_SWITCH)
    return evidence, viterbi(evidence, cost)


@dataclass(eq=False)
class Net(FrameModel):
    kind: ClassVar[str] = "net"

    weights: dict[str, NDArray[np.float16]]
    """Named and shaped as in `WEIGHT_SHAPES`."""
    speech_calibration: Calibration = field(default_factory=Calibration)
    music_calibration: Calibration = field(default_factory=Calibration)

    def score(self, frames: Frames) -> Floats:
        return self.score_mel(frames.mel)

    def score_mel(self, mel: Floats) -> Floats:
        """(frames, bands) mel power -> (ticks, 4) log-odds."""
        (scores,) = self._session.run(None, {"input": net_input(mel[None])})
        return np.ascontiguousarray(scores[0, :, 0].T)

    def decide(self, scores: Floats, options: DecisionOptions) -> Prediction:
        speech, is_speech = decode_chain(scores, 0, options.speech_bias)
        speech = calibrated(speech, is_speech, self.speech_calibration)
        music, is_music = decode_chain(scores, 1, options.music_bias)
        music = calibrated(music, is_music, self.music_calibration)
        return prediction(is_speech, is_music, speech, music)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "speech_calibration": asdict(self.speech_calibration),
            "music_calibration": asdict(self.music_calibration),
        }
        return settings, dict(self.weights)

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        weights = {name: arrays[name].astype(np.float16) for name in WEIGHT_SHAPES}
        for name, shape in WEIGHT_SHAPES.items():
            if weights[name].shape != shape or not np.isfinite(weights[name]).all():
                raise ValueError(f"{name} must be {shape} finite numbers")
        calibrations = (settings["speech_calibration"], settings["music_calibration"])
        return cls(weights, *(Calibration(**calibration) for calibration in calibrations))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every length of clip
        arrays = [weight.astype(np.float32) for weight in self.weights.values()]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays]
        options.add_external_initializers(list(self.weights), values)
        return onnxruntime.InferenceSession(
            GRAPH_FILE.read_bytes(), options, providers=["CPUExecutionProvider"]
        )
