"""The net's input and hidden layers, as plain data that torch and onnxruntime both follow."""

from typing import NamedTuple

import numpy as np

from airsift.features.frames import MEL_BANDS, Floats
from airsift.features.mirror import mirrored
from airsift.grid import LONG_FRAMES_PER_S, TICKS_PER_S

FRAMES_PER_TICK = LONG_FRAMES_PER_S // TICKS_PER_S


class Layer(NamedTuple):
    """A convolution and a ReLU. Pairs are (bands, time)."""

    inputs: int
    outputs: int
    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilation: tuple[int, int] = (1, 1)
    residual: bool = False


EMBEDDING_SIZE = 128
HIDDEN_LAYERS = (
    Layer(2, 32, (4, 4), (2, 2), (1, 1)),
    Layer(32, 32, (3, 3), (2, 1), (1, 1)),
    Layer(32, 64, (3, 4), (2, 2), (1, 1)),
    Layer(64, 64, (3, 3), (2, 1), (1, 1)),
    Layer(64, 128, (MEL_BANDS // 16, 1)),
    *(Layer(128, 128, (1, 3), (1, 1), (0, d), (1, d), True) for d in (1, 2, 4, 8, 16, 1)),
)
"""With `net_input`, they see 5 s to each side: the halo."""
EMBEDDING_LAYER = 7
"""It hears a second to each side. Later ones tell a short clip from a long recording."""


def with_head(outputs: int) -> tuple[Layer, ...]:
    """The head has no ReLU, and one row for each output."""
    return (*HIDDEN_LAYERS, Layer(EMBEDDING_SIZE, outputs, (1, 1)))


def weight_shapes(layers: tuple[Layer, ...]) -> dict[str, tuple[int, ...]]:
    return {
        f"{name}{index}": shape
        for index, layer in enumerate(layers)
        for name, shape in (
            ("weight", (layer.outputs, layer.inputs, *layer.kernel)),
            ("bias", (layer.outputs,)),
        )
    }


_LEVEL_REACH, _BAND_REACH = 10, 5  # ticks to each side
_FLOOR = np.float32(1e-5)
_TICK_MEAN = np.full((1, FRAMES_PER_TICK), 1 / FRAMES_PER_TICK, np.float32)


def net_input(mel: Floats) -> Floats:
    """(clips, frames, bands) mel power -> (clips, 2, bands, frames), the same at any gain.

    The first channel is log power relative to the mean of the 2 s around. The second also has each
    band's mean over 1 s taken away, and with it the colour of the microphone and the channel.
    """
    clips, _, bands = mel.shape
    by_tick = mel.reshape(clips, -1, FRAMES_PER_TICK, bands)
    channels = np.empty((clips, 2, *by_tick.shape[1:]), np.float32)
    relative, colourless = channels[:, 0], channels[:, 1]
    level = _moving_mean(by_tick.mean(axis=(2, 3), keepdims=True), _LEVEL_REACH)
    np.divide(by_tick, level + np.float32(1e-20), out=relative)
    relative += _FLOOR
    np.log(relative, out=relative)
    np.subtract(relative, _moving_mean(_TICK_MEAN @ relative, _BAND_REACH), out=colourless)
    colourless /= 1.5
    relative += 4
    relative /= 3
    return channels.reshape(clips, 2, -1, bands).swapaxes(2, 3)


def _moving_mean(values: Floats, reach: int) -> Floats:
    """Along axis 1. Running sums would be no faster, and lose quiet sound after loud."""
    ticks = values.shape[1]
    padded = mirrored(values, reach, reach, axis=1)
    total = padded[:, :ticks].copy()
    for shift in range(1, 2 * reach + 1):
        total += padded[:, shift : shift + ticks]
    return total / np.float32(2 * reach + 1)
