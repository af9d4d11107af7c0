"""Whether a whole transformer's weights fit a model, by headers alone. Only the makers' naming needs torch."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from aliquot.models.generators.checkpoints.contents import Saved
from aliquot.models.generators.checkpoints.headers import Shape, Stored, json_in
from aliquot.runner.errors import InputError, listed

if TYPE_CHECKING:
    from aliquot.models.generators.checkpoints.naming import Conversion

# What peft, ComfyUI, diffusers, DDP, torch.compile and activation checkpointing add to a name.
WRAPPERS = re.compile(
    r"^(?:(?:base_model\.model|model\.diffusion_model|diffusion_model|transformer|module|_orig_mod)\.)+"
    r"|(?<=\.)(?:_orig_mod|_checkpoint_wrapped_module)\."
)
OTHER_COMPONENTS = re.compile(r"(vae|audio_vae|vocoder|text_encoders?)\.")
INTEGERS = re.compile(r"[IU]\d")
MOST_PROBLEMS = 6


class Misfit(InputError):
    def __init__(self, saved: Saved, problems: list[str]) -> None:
        super().__init__(
            f"{saved.origin} does not fit this model, so none of it was loaded:{listed(problems, MOST_PROBLEMS)}\n"
            "Choose the preset that it was trained from, or give a whole pipeline as model.weights=FOLDER."
        )


@dataclass(frozen=True)
class Target:
    """The base's transformer."""

    kind: str  # the name of its class
    config: Mapping[str, Any]
    shapes: Mapping[str, Shape]
    layers: Collection[str]  # the linear ones
    # Only the class itself tells these.
    defaults: Mapping[str, Any] | None = None
    obsolete: Collection[str] = ()  # patterns for tensors that older versions saved, and none uses


class Matched(NamedTuple):
    tensors: dict[str, Stored]
    conversion: "Conversion | None"  # where their names are the makers'


def unwrapped(saved: Saved) -> dict[str, Stored]:
    tensors = {WRAPPERS.sub("", name): tensor for name, tensor in saved.header.tensors.items()}
    if len(tensors) < len(saved.header.tensors):
        raise Misfit(saved, ["it has some tensors twice, under different prefixes"])
    # Whole numbers would need the scales of the library that quantised them.
    if integers := [name for name, each in tensors.items() if name.endswith("weight") and INTEGERS.match(each.kind)]:
        raise Misfit(saved, summed("of quantised weights only GGUF's are read, and it has integers in", integers))
    return tensors


def other_components(saved: Saved) -> list[str]:
    """That a single file holds beside the transformer."""
    return sorted({found[1] for name in saved.header.tensors if (found := OTHER_COMPONENTS.match(name))})


def match_transformer(saved: Saved, target: Target) -> Matched:
    """Raises Misfit unless it has every tensor of the model, and no other."""
    if saved.config and (problems := config_problems(json_in(saved.config), target)):
        raise Misfit(saved, problems)
    tensors = {name: tensor for name, tensor in unwrapped(saved).items() if not OTHER_COMPONENTS.match(name)}
    shapes, conversion = {name: tensor.shape for name, tensor in tensors.items()}, None
    if extra(shapes, target):
        from aliquot.models.generators.checkpoints.naming import Conversion

        tried = Conversion(target, shapes)
        if len(tried.shapes.keys() & target.shapes) > len(shapes.keys() & target.shapes):
            shapes, conversion = tried.shapes | {name: shapes[name] for name in tried.dropped}, tried
    problems = [
        f"{name} is {list(shapes[name])}, and the model's is {list(shape)}"
        for name, shape in target.shapes.items()
        if shapes.get(name, shape) != shape
    ]
    problems += summed("the model has no place for", extra(shapes, target))
    problems += summed("it lacks", [name for name in target.shapes if name not in shapes])
    if problems:
        raise Misfit(saved, problems[::-1])
    return Matched(tensors, conversion)


def extra(names: Collection[str], target: Target) -> list[str]:
    return [
        name for name in names if name not in target.shapes and not any(re.search(p, name) for p in target.obsolete)
    ]


def summed(words: str, names: list[str]) -> list[str]:
    return [f"{words} {names[0]}" + f", and {len(names) - 1} more" * (len(names) > 1)] if names else []


def config_problems(config: Mapping[str, Any], target: Target) -> list[str]:
    """A setting can change what the same tensors compute, such as the number of heads."""
    if (kind := config.get("_class_name", target.kind)) != target.kind:
        return [f"it is a {kind}, and the model is a {target.kind}"]
    if config.get("quantization_config"):
        return ["its config.json has a quantization_config, and of quantised weights only GGUF is read"]
    defaults = target.defaults or {}
    ours, theirs = (json.loads(json.dumps({**defaults, **each}, default=str)) for each in (config, target.config))
    return [
        f"its config.json has {name}={ours.get(name)}, and the model has {theirs.get(name)}"
        for name in defaults or sorted(ours.keys() | theirs.keys())
        if not name.startswith("_") and ours.get(name) != theirs.get(name)
    ]
