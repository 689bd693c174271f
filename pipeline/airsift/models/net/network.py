"""The net in torch, and the way between its parameters and a `Net`."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from airsift.models.net.layers import Layer, with_head
from airsift.models.net.model import Net


class Convolution(nn.Module):
    def __init__(self, layer: Layer, *, batch_norm: bool) -> None:
        super().__init__()
        self.layer = layer
        # Muon optimises matrices. Seen as a kernel, this one has its channels last, which is fast.
        fan_in = layer.inputs * layer.kernel[0] * layer.kernel[1]
        self.matrix = nn.Parameter(torch.randn(layer.outputs, fan_in) / fan_in**0.5)
        self.bias = None if batch_norm else nn.Parameter(torch.zeros(layer.outputs))
        self.norm = nn.BatchNorm2d(layer.outputs, momentum=0.02) if batch_norm else None
        if self.norm and layer.residual:
            nn.init.constant_(self.norm.weight, 0.4)

    @property
    def kernel(self) -> Tensor:
        return self.matrix.view(self.layer.outputs, *self.layer.kernel, -1).permute(0, 3, 1, 2)

    def convolved(self, signal: Tensor) -> Tensor:
        layer = self.layer
        result = torch.conv2d(
            signal, self.kernel, self.bias, layer.stride, layer.padding, layer.dilation
        )
        return self.norm(result) if self.norm else result

    def with_residual(self, convolved: Tensor, signal: Tensor) -> Tensor:
        return convolved + signal if self.layer.residual else convolved

    def forward(self, signal: Tensor) -> Tensor:
        return self.with_residual(self.convolved(signal), signal)

    def folded(self) -> tuple[Tensor, ...]:
        """The kernel and bias that do the same without batch normalisation."""
        if (norm := self.norm) is None:
            assert self.bias is not None
            return self.kernel, self.bias
        assert norm.running_mean is not None
        assert norm.running_var is not None
        return fuse_conv_bn_weights(
            self.kernel, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )


class Network(nn.Module):
    def __init__(self, outputs: tuple[str, ...], *, batch_norm: bool = True) -> None:
        super().__init__()
        self.outputs = outputs
        layers = with_head(len(outputs))
        self.convolutions = [
            Convolution(layer, batch_norm=batch_norm and layer is not layers[-1])
            for layer in layers
        ]
        self.registered = nn.ModuleList(self.convolutions)

    def forward(self, signal: Tensor) -> Tensor:
        """(clips, 2, bands, frames) -> (clips, ticks, outputs)."""
        return self.head(self.last_hidden(signal))

    def through(self, layers: slice, signal: Tensor) -> Tensor:
        """Some of the hidden layers."""
        signal = signal.contiguous(memory_format=torch.channels_last)
        for convolution in self.convolutions[:-1][layers]:
            signal = convolution(signal).relu_()
        return signal

    def last_hidden(self, signal: Tensor, first_layer: int = 0) -> Tensor:
        """The input of `first_layer` -> (clips, ticks, `EMBEDDING_SIZE`)."""
        return self.through(slice(first_layer, None), signal).squeeze(2).transpose(1, 2)

    def head(self, hidden: Tensor) -> Tensor:
        last = self.convolutions[-1]
        return nn.functional.linear(hidden, last.matrix, last.bias).float()

    def ranges(self, signal: Tensor) -> Tensor:
        """Of `RANGES_SHAPE`, on that input."""
        ranges = []
        for convolution in self.convolutions[:-1]:
            convolved = convolution.convolved(signal)
            signal = convolution.with_residual(convolved, signal).relu()
            ranges.append([convolved.abs().max(), signal.max()])
        return torch.tensor(ranges).clamp(min=1e-3)

    def to_net(self) -> Net:
        weights = {
            f"{name}{index}": tensor.detach().contiguous().numpy().astype(np.float16)
            for index, convolution in enumerate(self.convolutions)
            for name, tensor in zip(("weight", "bias"), convolution.folded(), strict=True)
        }
        return Net(weights, self.outputs)

    @classmethod
    def from_net(cls, net: Net) -> Self:
        network = cls(net.outputs, batch_norm=False)
        with torch.no_grad():
            for index, convolution in enumerate(network.convolutions):
                for name, tensor in zip(("weight", "bias"), convolution.folded(), strict=True):
                    tensor.copy_(torch.tensor(net.weights[f"{name}{index}"]))
        return network
