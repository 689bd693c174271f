"""A net's hidden layers in 8-bit integers, which run over twice as fast as in floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.models.net.layers import HIDDEN_LAYERS, Layer

RANGES_SHAPE = (len(HIDDEN_LAYERS), 2)
"""For each layer, the largest size of its convolution's result, and of its output."""
INPUT_RANGE = 6.5
PAIRED = Layer(4, HIDDEN_LAYERS[0].outputs, (2, 4), (1, 2), (0, 1))
"""The first layer, on padded pairs of bands: onnxruntime's fast convolution needs four channels."""

_LARGEST_WEIGHT = 63  # without VNNI, a sum of two products of full bytes overflows 16 bits


def row_scales(matrix: Floats) -> Floats:
    """The size of 1 in each row's integers."""
    return np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT + 1e-12


def quantised_kernel(kernel: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Each weight takes on the last one's rounding error, which then cancels in a steady signal."""
    rows = kernel.reshape(len(kernel), -1)
    scales = row_scales(rows)
    sums = np.round(np.cumsum(rows / scales[:, None], axis=1, dtype=np.float64))
    return np.diff(sums, prepend=0).astype(np.int8).reshape(kernel.shape), scales


def eight_bit_tensors(weights: Mapping[str, Floats], ranges: Floats) -> dict[str, NDArray[Any]]:
    """As the graph `net-8-bit` names them. A step is the size of 1 in a signal's bytes."""
    step = np.float32(INPUT_RANGE / 127)
    tensors: dict[str, NDArray[Any]] = {"input_step": np.array(step)}
    for index, (layer, (convolved, output)) in enumerate(zip(HIDDEN_LAYERS, ranges, strict=True)):
        kernel, scales = quantised_kernel(weights[f"weight{index}"])
        if index == 0:  # the place within a pair joins the channels
            kernel = np.concatenate([kernel[:, :, 0::2], kernel[:, :, 1::2]], axis=1)
        bias = weights[f"bias{index}"].astype(np.float64) / (step * scales)
        step = np.float32(output / 255)
        tensors |= {f"weight{index}": kernel.swapaxes(2, 3).copy(), f"scale{index}": scales}
        tensors[f"bias{index}"] = np.round(bias).clip(-(2**30), 2**30).astype(np.int32)
        tensors[f"step{index}"] = np.array(step)
        if layer.residual:
            tensors[f"branch_step{index}"] = np.array(convolved / 127, np.float32)
    return tensors
