"""Stores a model's linear layers in oneDNN's layout, which the usual kernel makes at every call."""

from typing import Any

import torch


class _PackedLinear(torch.nn.Module):
    def __init__(self, linear: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 64)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self._bias, "none", [], "")


def pack_linear_layers(module: Any) -> None:
    """Only on a CPU. A model that reads a layer's `weight` then fails, so try it afterwards."""
    if not torch.backends.mkldnn.is_available():
        return
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if type(child) is not torch.nn.Linear:
            pack_linear_layers(child)
        elif child.weight.device.type == "cpu" and child.weight.dtype == torch.float32:
            setattr(module, name, _PackedLinear(child))
