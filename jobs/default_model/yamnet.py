"""YAMNet (Google, Apache 2.0), the teacher: log-odds of AudioSet's 521 classes for each second.

Its 8-bit TensorFlow Lite file is run by onnxruntime, in batches, which is several times faster.
"""

import hashlib
import os
from pathlib import Path

import numpy as np
import scipy.fft
from ai_edge_litert.interpreter import Interpreter
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

from airsift.grid import SAMPLE_RATE

SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
CLASSES = 521
SPEECH, LAUGHTER, SINGING, APPLAUSE, MUSIC, SILENCE = 0, 13, 24, 62, 132, 494

_WINDOW, _MEL, _LOG_MEL, _LAST_MAP, _DENSE = 11, 22, 32, 113, 116  # tensors of the file


class Yamnet:
    def __init__(self, path: Path) -> None:
        if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
            raise SystemExit(f"{path} is not the YAMNet file that docs/model-card.md names.")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        self._file = Interpreter(str(path))
        self._details = {tensor["index"]: tensor for tensor in self._file.get_tensor_details()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(self._convolutions(), options)
        self._window, self._mel = self._values(_WINDOW), self._values(_MEL).T
        self._mel_offset = self._values(_MEL + 1)
        self._dense, self._bias = (
            self._values(_DENSE + i) * self._scale(_DENSE + i) for i in (0, 1)
        )

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(seconds, `CLASSES`). A last part of a second is padded."""
        seconds = np.pad(samples, (0, -len(samples) % SAMPLE_RATE)).reshape(-1, SAMPLE_RATE)
        frames = sliding_window_view(seconds.astype(np.float32), 400, axis=1)[:, 200::160][:, :96]
        magnitudes = np.abs(scipy.fft.rfft(frames * self._window, 512))
        log_mel = np.log(magnitudes @ self._mel + self._mel_offset)
        (maps,) = self._session.run(None, {"input": log_mel[:, None]})
        return maps.mean(axis=(2, 3)) @ self._dense.T + self._bias

    def _values(self, tensor: int) -> np.ndarray:
        return self._file.get_tensor(tensor)

    def _scale(self, tensor: int) -> np.ndarray:
        return self._details[tensor]["quantization_parameters"]["scales"].squeeze()

    def _convolutions(self) -> bytes:
        constants = {}

        def constant(values: np.ndarray) -> str:
            constants[name := f"constant{len(constants)}"] = np.asarray(values)
            return name

        def quantised(tensor: int) -> list[str]:
            zero = np.uint8(self._details[tensor]["quantization"][1] + 128)
            return [constant(self._scale(tensor)), constant(zero)]

        nodes = [
            helper.make_node("QuantizeLinear", ["input", *quantised(_LOG_MEL)], [f"{_LOG_MEL}"])
        ]
        # A layer is four tensors in a row: its input, kernel, bias and output.
        for signal in range(_LOG_MEL, _LAST_MAP, 3):
            kernel, result = self._values(signal + 1), signal + 3
            depthwise = len(kernel) == 1
            kernel = kernel.transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
            stride = int(self._details[signal]["shape"][1] // self._details[result]["shape"][1])
            weights = [kernel, self._scale(signal + 1), np.zeros(len(kernel), np.int8)]
            inputs = [f"{signal}", *quantised(signal), *map(constant, weights), *quantised(result)]
            reach = kernel.shape[-1] // 2
            nodes.append(
                helper.make_node(
                    "QLinearConv",
                    [*inputs, constant(self._values(signal + 2))],
                    [f"{result}"],
                    group=len(kernel) if depthwise else 1,
                    strides=[stride] * 2,
                    pads=[reach * (stride == 1)] * 2 + [reach] * 2,
                )
            )
        last = [f"{_LAST_MAP}", *quantised(_LAST_MAP)]
        nodes.append(helper.make_node("DequantizeLinear", last, ["output"]))
        graph = helper.make_graph(
            nodes,
            "yamnet",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, [None, 1, 96, 64])],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, [None, 1024, 3, 2])],
            [numpy_helper.from_array(values, name) for name, values in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        return model.SerializeToString()
