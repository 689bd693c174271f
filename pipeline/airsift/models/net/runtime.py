"""Runs weights in one of the package's own ONNX graphs.

A model file holds only weights, so none can name an operator or another file.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

GRAPHS = Path(__file__).with_name("graphs")


def session_of(graph: str, weights: Mapping[str, NDArray[Any]]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every length of clip
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(
        (GRAPHS / f"{graph}.onnx").read_bytes(), options, providers=["CPUExecutionProvider"]
    )
