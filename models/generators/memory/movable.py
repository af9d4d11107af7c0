"""Moving weights between the host and a GPU. A pass never changes them, so a copy on the host saves the way back."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import torch

from aliquot.models.cards import GB


class Movable:
    """The tensors of some modules, without those of their children."""

    def __init__(self, modules: Iterable[Any], device: torch.device) -> None:
        self._modules, self._device = list(modules), device
        self._on_host: list[Any] = []
        self.is_on_device = False

    @property
    def gb(self) -> float:
        return float(sum(tensor.nbytes for tensor in self._tensors()) / GB)

    def bring(self, keep_copy: bool) -> None:
        if self.is_on_device:
            return
        self._on_host = [tensor.data for tensor in self._tensors()] if keep_copy else []
        self.is_on_device = True  # first, so that `park` also undoes a move that ran out of memory halfway
        for tensor in self._tensors():
            tensor.data = tensor.data.to(self._device)

    def park(self) -> None:
        if not self.is_on_device:
            return
        for number, tensor in enumerate(self._tensors()):
            tensor.data = self._on_host[number] if self._on_host else tensor.data.cpu()
        self.is_on_device = False

    def host_copies(self) -> dict[Any, Any]:
        """By tensor, those that `park` will put back."""
        return dict(zip(self._tensors(), self._on_host, strict=True)) if self.is_on_device and self._on_host else {}

    def _tensors(self) -> list[Any]:
        found = (t for each in self._modules for t in (*each.parameters(recurse=False), *each.buffers(recurse=False)))
        return list({id(tensor): tensor for tensor in found}.values())  # tied weights come once


def layers_of(module: Any) -> Iterator[Any]:
    """The members of its outermost lists of modules."""
    for child in module.children():
        yield from child if isinstance(child, torch.nn.ModuleList) else layers_of(child)


def stream_layers(module: Any, device: torch.device) -> Movable:
    """Has each layer come to the device for its own turn only. Returns the rest of the module."""
    streamed = set()
    for layer in layers_of(module):
        weights = Movable(layer.modules(), device)
        layer.register_forward_pre_hook(lambda *_, weights=weights: weights.bring(keep_copy=True))
        layer.register_forward_hook(lambda *_, weights=weights: weights.park(), always_call=True)
        streamed |= set(layer.modules())
    return Movable((part for part in module.modules() if part not in streamed), device)


def pin(modules: Iterable[Any], most_gb: float) -> None:
    """Locks weights in host memory, from which a GPU can read them while it computes.

    Each takes the place of its unpinned self at once, so that no model is ever held twice.
    """
    # torch would round each one up to a power of two, which adds half to Wan's. Older versions lack the setting.
    with suppress(AttributeError, RuntimeError, ValueError):
        settings = [torch._C._accelerator_getAllocatorSettings(), "pinned_max_round_threshold_mb:1"]
        torch._C._accelerator_setAllocatorSettings(",".join(filter(None, settings)))
    for weight in (weight for module in modules for weight in module.parameters()):
        most_gb -= weight.nbytes / GB
        if most_gb < 0:
            return
        weight.data = weight.data.pin_memory()
