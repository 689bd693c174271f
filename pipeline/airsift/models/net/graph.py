"""The package's weightless ONNX graphs. After changing one, run this module to rewrite them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from airsift.features.frames import MEL_BANDS
from airsift.models.net import whisper
from airsift.models.net.eight_bit import PAIRED
from airsift.models.net.layers import EMBEDDING_LAYER, HIDDEN_LAYERS, Layer, weight_shapes
from airsift.models.net.runtime import GRAPHS

_NET_INPUT = {"input": [1, 2, "frames", MEL_BANDS]}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.array(value), name))
        return name

    def declare(self, shapes: Mapping[str, tuple[int, ...]], form: int = TensorProto.FLOAT) -> None:
        """Tensors whose values `session_of` supplies from memory."""
        for name, shape in shapes.items():
            tensor = TensorProto(
                name=name, dims=shape, data_type=form, data_location=TensorProto.EXTERNAL
            )
            tensor.external_data.add(key="location", value="supplied-by-the-model")
            self.tensors.append(tensor)

    def to_bytes(self, inputs: Mapping[str, Any], outputs: list[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "airsift",
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.tensors,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def _net() -> bytes:
    """For a net without ranges, as releases 0.1.0 and 0.2.0 wrote them."""
    graph, hidden = _Graph(), []
    graph.declare(weight_shapes(HIDDEN_LAYERS))
    signal = graph.apply("Transpose", "input", perm=[0, 1, 3, 2])
    for index, layer in enumerate(HIDDEN_LAYERS):
        convolved = graph.apply("Conv", signal, f"weight{index}", f"bias{index}", **_reach(layer))
        signal = graph.apply("Add", convolved, signal) if layer.residual else convolved
        hidden.append(signal := graph.apply("Relu", signal))
    return graph.to_bytes(_NET_INPUT, [hidden[EMBEDDING_LAYER], signal])


def _net_8_bit() -> bytes:
    """A signal is its bytes, its step and its zero. A zero of 0 cuts off as a ReLU does.

    Time comes before bands, as in the input: turning that would cost a fifth of the time.
    """
    graph, hidden = _Graph(), []
    signed, unsigned = graph.constant(np.uint8(128)), graph.constant(np.uint8(0))

    def step(name: str) -> str:
        graph.declare({name: ()})
        return name

    coding = step("input_step"), signed
    values = graph.apply("QuantizeLinear", "input", *coding)
    values = graph.apply("Pad", values, graph.constant([0, 0, 0, 1] * 2), signed)
    values = graph.apply("Transpose", values, perm=[0, 2, 3, 1])
    values = graph.apply("Reshape", values, graph.constant([1, 0, -1, PAIRED.inputs]))
    signal = graph.apply("Transpose", values, perm=[0, 3, 1, 2]), *coding
    for index, layer in enumerate((PAIRED, *HIDDEN_LAYERS[1:])):
        weight, scale, bias = (f"{name}{index}" for name in ("weight", "scale", "bias"))
        shape = layer.outputs, layer.inputs, *layer.kernel[::-1]
        graph.declare({weight: shape}, TensorProto.INT8)
        graph.declare({scale: (layer.outputs,)})
        graph.declare({bias: (layer.outputs,)}, TensorProto.INT32)
        kernel = weight, scale, graph.constant(np.int8(0))
        coding = step(f"step{index}"), unsigned
        branch = (step(f"branch_step{index}"), signed) if layer.residual else coding
        reach = {name: axes[::-1] for name, axes in _reach(layer).items()}
        values = graph.apply("QLinearConv", *signal, *kernel, *branch, bias, **reach)
        if layer.residual:
            terms = values, *branch, *signal
            values = graph.apply("QLinearAdd", *terms, *coding, domain="com.microsoft")
        hidden.append(signal := (values, *coding))
    outputs = [graph.apply("DequantizeLinear", *one) for one in (hidden[EMBEDDING_LAYER], signal)]
    return graph.to_bytes(_NET_INPUT, outputs)


def _reach(layer: Layer) -> dict[str, tuple[int, ...]]:
    return {"strides": layer.stride, "pads": layer.padding * 2, "dilations": layer.dilation}


def _whisper() -> bytes:
    """Tensors are named as in Hugging Face's file. A matrix's input is made 8-bit as it comes."""
    graph, width = _Graph(), whisper.WIDTH
    fused = partial(graph.apply, domain="com.microsoft")

    def weights(name: str, shape: tuple[int, ...]) -> tuple[str, str]:
        graph.declare({f"{name}.weight": shape, f"{name}.bias": shape[:1]})
        return f"{name}.weight", f"{name}.bias"

    def dense(layer: str, matrix: str, signal: str) -> str:
        name, (inputs, outputs) = f"{layer}.{matrix}", whisper.MATRICES[matrix]
        graph.declare({f"{name}.weight": (inputs * width, outputs * width)}, TensorProto.INT8)
        graph.declare({f"{name}.{part}": (outputs * width,) for part in ("scale", "bias")})
        parts = (f"{name}.weight", f"{name}.scale", "", f"{name}.bias")
        return fused("DynamicQuantizeMatMul", signal, *parts)

    signal, outputs = "input", []
    for name, inputs, stride in (("conv1", whisper.BANDS, 1), ("conv2", width, 2)):
        kernel = weights(name, (width, inputs, 3))
        signal = fused("Gelu", graph.apply("Conv", signal, *kernel, pads=[1, 1], strides=[stride]))
    signal = graph.apply("Add", graph.apply("Transpose", signal, perm=[0, 2, 1]), "positions")
    graph.declare({"ones": (width,)})
    for layer in (f"layers.{index}" for index in range(whisper.DEPTH)):
        norm = weights(f"{layer}.self_attn_layer_norm", (width,))
        normal = graph.apply("LayerNormalization", signal, *norm)
        projected = (dense(layer, f"self_attn.{part}_proj", normal) for part in "qkv")
        attended = fused("MultiHeadAttention", *projected, num_heads=width // whisper.HEAD_WIDTH)
        signal = graph.apply("Add", signal, dense(layer, "self_attn.out_proj", attended))
        norm = weights(f"{layer}.final_layer_norm", (width,))
        wide = dense(layer, "fc1", graph.apply("LayerNormalization", signal, *norm))
        signal = graph.apply("Add", signal, dense(layer, "fc2", fused("Gelu", wide)))
        outputs.append(graph.apply("LayerNormalization", signal, "ones"))
    shapes = {"input": [1, whisper.BANDS, "frames"], "positions": ["positions", width]}
    return graph.to_bytes(shapes, outputs)


def graphs() -> dict[str, bytes]:
    return {"net.onnx": _net(), "net-8-bit.onnx": _net_8_bit(), "whisper.onnx": _whisper()}


if __name__ == "__main__":
    for name, content in graphs().items():
        (GRAPHS / name).write_bytes(content)
