"""The weightless ONNX graph of `LAYERS`. After changing them, run this module to rewrite it."""

from typing import Any

from onnx import NodeProto, TensorProto, helper

from airsift.features.frames import MEL_BANDS
from airsift.models.net.model import GRAPH_FILE, LAYERS, WEIGHT_SHAPES


def graph_bytes() -> bytes:
    nodes: list[NodeProto] = []

    def apply(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    signal = "input"
    for index, layer in enumerate(LAYERS):
        convolved = apply(
            "Conv",
            signal,
            f"weight{index}",
            f"bias{index}",
            strides=layer.stride,
            pads=layer.padding * 2,
            dilations=layer.dilation,
        )
        signal = apply("Add", convolved, signal) if layer.residual else convolved
        if layer is not LAYERS[-1]:
            signal = apply("Relu", signal)

    floats = TensorProto.FLOAT
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("input", floats, [1, 2, MEL_BANDS, "frames"])],
        [helper.make_tensor_value_info(signal, floats, [1, LAYERS[-1].outputs, 1, "ticks"])],
        [_placeholder(name, shape) for name, shape in WEIGHT_SHAPES.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return model.SerializeToString()


def _placeholder(name: str, shape: tuple[int, ...]) -> TensorProto:
    """A tensor whose values `Net` supplies from memory."""
    tensor = TensorProto(
        name=name, dims=shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value="supplied-by-the-model")
    return tensor


if __name__ == "__main__":
    GRAPH_FILE.write_bytes(graph_bytes())
