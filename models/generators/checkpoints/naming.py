"""From the makers' names for tensors to diffusers', by diffusers' own converters."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from diffusers.loaders.single_file_model import SINGLE_FILE_LOADABLE_CLASSES
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from aliquot.models.generators.checkpoints.fitting import Target
from aliquot.models.generators.checkpoints.headers import Shape

FLATTENED = "lora_unet_"  # musubi-tuner's, after which each dot is an underscore
MOST_UNDERSCORES = 12
# FastVideo saves a whole Wan in diffusers' naming, but a LoRA in its own.
FASTVIDEO_WAN = {
    r"^(blocks\.\d+)\.(to_[qkv]|to_out)$": r"\1.attn1.\2",
    r"\.to_out$": ".to_out.0",
    r"\.ffn\.fc_in$": ".ffn.net.0.proj",
    r"\.ffn\.fc_out$": ".ffn.net.2",
}


def convert(target: Target, tensors: Mapping[str, Any]) -> dict[str, Any]:
    """Empty where diffusers cannot."""
    converter: Any = SINGLE_FILE_LOADABLE_CLASSES.get(target.kind, {}).get("checkpoint_mapping_fn")
    # MiniMax's files come in two orders of rows, which nothing in them tells apart.
    if converter is None or "qkv_layout" in inspect.signature(converter).parameters:
        return {}
    try:
        return dict(converter(checkpoint=dict(tensors), config=dict(target.config)))
    except (LookupError, ValueError, RuntimeError):
        return {}


class Watch(TorchFunctionMode):  # type: ignore[misc]
    """Notes the tensors that anything is computed from."""

    def __init__(self) -> None:
        super().__init__()
        self.used: set[int] = set()

    def __torch_function__(self, work: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        result = work(*arguments, **(options or {}))
        if any(map(torch.is_tensor, tree_leaves(result))):
            self.used.update(map(id, tree_leaves((arguments, options))))
        return result


class Conversion:
    """Rehearsed on empty tensors, so that what is only renamed can be read one tensor at a time."""

    def __init__(self, target: Target, shapes: Mapping[str, Shape]) -> None:
        self._target = target
        self._empty = {name: torch.empty(shape, device="meta") for name, shape in shapes.items()}
        with Watch() as watch:
            converted = convert(target, self._empty)
        names = {id(tensor): name for name, tensor in self._empty.items()}
        self._renamed = {name: names[id(tensor)] for name, tensor in converted.items() if id(tensor) in names}
        self._worked_on = {name for key, name in names.items() if key in watch.used}
        self.shapes: dict[str, Shape] = {name: tuple(tensor.shape) for name, tensor in converted.items()}
        self.dropped = sorted(shapes.keys() - self._worked_on - set(self._renamed.values()))

    def tensors(self, read: Callable[[str], Any]) -> Iterator[tuple[str, Any]]:
        for name, theirs in self._renamed.items():
            yield name, read(theirs)
        converted = convert(self._target, self._empty | {name: read(name) for name in self._worked_on})
        for name in self.shapes.keys() - self._renamed.keys():
            yield name, converted[name]


def by_layer(name: str, rows: Any, target: Target) -> dict[str, Any]:
    """A LoRA's second matrix has the rows of its layer, and so is renamed, split and reordered as that layer is."""
    if name in target.layers:
        return {name: rows}
    converted = {key.removesuffix(".weight"): part for key, part in convert(target, {f"{name}.weight": rows}).items()}
    return converted if all(key in target.layers for key in converted) else {}


def locate(name: str, shape: Shape, target: Target) -> tuple[str, dict[str, int]]:
    """The name to give `by_layer`, and how many rows go to each of the model's layers."""
    empty = torch.empty(shape, device="meta")
    for spelling in spellings(name, target):
        if parts := by_layer(spelling, empty, target):
            return spelling, {layer: len(part) for layer, part in parts.items()}
    return name, {}


def spellings(name: str, target: Target) -> Iterator[str]:
    if name.startswith(FLATTENED):
        first, *words = name.removeprefix(FLATTENED).split("_")
        for marks in itertools.product("._", repeat=len(words)) if len(words) <= MOST_UNDERSCORES else ():
            yield first + "".join(mark + word for mark, word in zip(marks, words, strict=True))
        return
    yield name
    if target.kind == "WanTransformer3DModel":
        for theirs, ours in FASTVIDEO_WAN.items():
            name = re.sub(theirs, ours, name)
        yield name
