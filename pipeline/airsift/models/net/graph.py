"""The package's weightless ONNX graphs. After changing one, run this module to rewrite them."""

from collections.abc import Mapping
from typing import Any

from onnx import NodeProto, TensorProto, helper

from airsift.features.frames import MEL_BANDS
from airsift.models.net.layers import HIDDEN_LAYERS, weight_shapes
from airsift.models.net.runtime import GRAPHS


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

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
    graph, signal = _Graph(), "input"
    graph.declare(weight_shapes(HIDDEN_LAYERS))
    for index, layer in enumerate(HIDDEN_LAYERS):
        convolved = graph.apply(
            "Conv",
            signal,
            f"weight{index}",
            f"bias{index}",
            strides=layer.stride,
            pads=layer.padding * 2,
            dilations=layer.dilation,
        )
        signal = graph.apply("Add", convolved, signal) if layer.residual else convolved
        signal = graph.apply("Relu", signal)
    return graph.to_bytes({"input": [1, 2, MEL_BANDS, "frames"]}, [signal])


def graphs() -> dict[str, bytes]:
    return {"net.onnx": _net()}


if __name__ == "__main__":
    for name, content in graphs().items():
        (GRAPHS / name).write_bytes(content)
