"""LoRAs beside a model's layers. Merged into weights of 16 or 8 bits, their small changes would be rounded away."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.nn.functional import linear

from aliquot.models.generators.checkpoints.adapters import Lora
from aliquot.models.generators.checkpoints.fitting import Target
from aliquot.models.generators.checkpoints.naming import by_layer
from aliquot.models.generators.checkpoints.reading import read


class Change(NamedTuple):
    """What one LoRA adds to one layer. These are no parameters, so offloading leaves them on the device."""

    down: Any
    up: Any
    bias: Any
    scale: Any  # a tensor, since compiled code would have a number built in


class Adapted(torch.nn.Module):  # type: ignore[misc]
    """It stays when its LoRAs go, because offloading may have hooked it since."""

    def __init__(self, base_layer: Any) -> None:
        super().__init__()
        self.base_layer = base_layer
        self.changes: list[Change] = []

    @property
    def weight(self) -> Any:
        """Models read their precision from it."""
        return self.base_layer.weight

    def forward(self, inputs: Any) -> Any:
        outputs = self.base_layer(inputs)
        for down, up, bias, scale in self.changes:
            narrow = (linear(inputs.to(down.dtype), down).float() * scale).to(up.dtype)
            shift = None if bias is None else (bias * scale).to(up.dtype)
            outputs = outputs + linear(narrow, up, shift).to(outputs.dtype)
        return outputs


def adapted(transformer: Any, name: str) -> Adapted:
    layer = transformer.get_submodule(name)
    if not isinstance(layer, Adapted):
        transformer.set_submodule(name, layer := Adapted(layer))
    return layer


def matrices_of(lora: Lora, target: Target) -> Iterator[tuple[str, Any, Any, Any, float]]:
    """For each layer of the model that it changes: its name, both matrices, any bias, and the scale in training."""
    for layer in lora.layers:
        name, down = lora.makers_names.get(layer.name, layer.name), read(layer.down)
        alpha = float(read(layer.alpha)) if layer.alpha else 0
        scale = lora.scales.get(layer.name, alpha / layer.rank or 1)  # to musubi-tuner, an alpha of 0 is the rank
        biases = by_layer(name, read(layer.bias).float()[:, None], target) if layer.bias else {}
        for place, up in by_layer(name, read(layer.up), target).items():
            yield place, down, up, biases[place][:, 0] if biases else None, scale
