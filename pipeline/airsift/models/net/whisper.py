"""The first layers of Whisper's encoder, on a few seconds at a time, with 8-bit matrices."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.grid import CELLS_PER_S
from airsift.models.net.eight_bit import row_scales
from airsift.models.net.runtime import session_of

WIDTH, HEAD_WIDTH, DEPTH = 512, 64, 5
BANDS, WINDOW, HOP, POSITIONS_PER_S = 80, 400, 160, 50

MATRICES = {"self_attn.q_proj": (1, 1), "self_attn.k_proj": (1, 1), "self_attn.v_proj": (1, 1)}
MATRICES |= {"self_attn.out_proj": (1, 1), "fc1": (1, 4), "fc2": (4, 1)}
"""Those of one layer, with their inputs and outputs in widths."""

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


class Encoder:
    def __init__(self, path: Path, mel_filters: Floats) -> None:
        self._mel_filters = mel_filters
        weights = _weights(path)
        self._positions = weights.pop("embed_positions.weight")
        self._session = session_of("whisper", weights)

    def __call__(self, samples: Floats) -> Floats:
        """Whole seconds, up to 30 -> (cells, `DEPTH`, `WIDTH`): each layer's normalised output."""
        log_mel = self._log_mel(samples)
        inputs = {"input": log_mel.T[None], "positions": self._positions[: len(log_mel) // 2]}
        layers = np.stack(self._session.run(None, inputs), axis=2)
        return layers.reshape(-1, POSITIONS_PER_S // CELLS_PER_S, *layers.shape[2:]).mean(axis=1)

    def _log_mel(self, samples: Floats) -> Floats:
        """Whisper's own input, of the samples brought to one level."""
        samples = np.pad(samples * (0.05 / (samples.std() + 1e-9)), WINDOW // 2, "reflect")
        spectra = scipy.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP][:-1] * _HANN)
        log_mel = np.log10(np.abs(spectra) ** 2 @ self._mel_filters + 1e-10)
        return (np.maximum(log_mel, log_mel.max() - 8) + 4) / 4


def _weights(path: Path) -> dict[str, NDArray[Any]]:
    from safetensors import safe_open

    wanted = ("conv", "embed_positions", *(f"layers.{index}." for index in range(DEPTH)))
    with safe_open(path, "numpy") as file:
        names = {key.removeprefix("model.encoder."): key for key in file.keys()}  # noqa: SIM118
        weights = {n: file.get_tensor(key) for n, key in names.items() if n.startswith(wanted)}
    for name in (f"layers.{index}.{matrix}" for index in range(DEPTH) for matrix in MATRICES):
        matrix = weights[f"{name}.weight"]
        weights[f"{name}.scale"] = scale = row_scales(matrix)
        weights[f"{name}.weight"] = np.ascontiguousarray(np.round(matrix.T / scale), np.int8)
        weights.setdefault(f"{name}.bias", np.zeros_like(scale))
    return weights | {"ones": np.ones(weights["conv1.bias"].shape, np.float32)}
