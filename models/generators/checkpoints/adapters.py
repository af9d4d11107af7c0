"""Reading a LoRA's header: the layers that it changes, and the scale at which it was trained."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aliquot.models.generators.checkpoints.contents import Saved
from aliquot.models.generators.checkpoints.fitting import Misfit, Target, summed, unwrapped
from aliquot.models.generators.checkpoints.headers import Stored, json_in

PARTS = {
    "down": re.compile(r"(.+)\.(?:lora_A|lora_down|lora\.down)(?:\.default)?(?:\.weight)?"),
    "up": re.compile(r"(.+)\.(?:lora_B|lora_up|lora\.up)(?:\.default)?(?:\.weight)?"),
    "bias": re.compile(r"(.+)\.lora_B(?:\.default)?\.bias"),
    "alpha": re.compile(r"(.+)\.(?:alpha|lora_alpha)"),
}
IN_METADATA = ("lora_adapter_metadata", "lora_config")
# These starts of training also change the base's weights, which the file does not hold.
CHANGES_THE_BASE = re.compile(r"pissa|olora|corda|loftq|lora_ga")


@dataclass(frozen=True)
class Layer:
    name: str  # in the file
    down: Stored
    up: Stored
    bias: Stored | None = None
    alpha: Stored | None = None

    @property
    def rank(self) -> int:
        return self.down.shape[0]


@dataclass(frozen=True)
class Lora:
    layers: list[Layer]
    scales: dict[str, float]  # by layer, where a config gives them
    makers_names: dict[str, str]  # of the layers whose names are not diffusers'


def match_lora(saved: Saved, target: Target) -> Lora:
    """Raises Misfit unless every tensor has its place."""
    layers, makers_names, problems, unknown = layers_of(saved), {}, [], []
    taken: set[str] = set()
    for layer in layers:
        rows = {layer.name: layer.up.shape[0]}
        if layer.name not in target.layers:
            from aliquot.models.generators.checkpoints.naming import locate

            makers_names[layer.name], rows = locate(layer.name, layer.up.shape, target)
        if not rows:
            unknown.append(layer.name)
        for name, count in rows.items():
            if (shape := (count, layer.down.shape[1])) != (wanted := target.shapes[f"{name}.weight"]):
                problems.append(f"{layer.name} is for a layer of {list(shape)}, and the model's is {list(wanted)}")
            if name in taken:
                problems.append(f"it changes {name} twice")
            taken.add(name)
    if problems := summed("the model has no linear layer for", unknown) + problems:
        raise Misfit(saved, problems)
    return Lora(layers, scales_of(saved, layers), makers_names)


def layers_of(saved: Saved) -> list[Layer]:
    parts: dict[str, dict[str, Stored]] = defaultdict(dict)
    others = []
    for name, tensor in unwrapped(saved).items():
        found = next(((part, match[1]) for part, rule in PARTS.items() if (match := rule.fullmatch(name))), None)
        if found and found[0] not in parts[found[1]]:
            parts[found[1]][found[0]] = tensor
        else:
            others.append(name)
    problems = summed("only a plain LoRA is read, and it also has", others)
    problems += summed("it has no matching pair of matrices for", [name for name in parts if not is_pair(parts[name])])
    if problems:
        raise Misfit(saved, problems)
    return [Layer(name, **tensors) for name, tensors in sorted(parts.items())]


def is_pair(parts: Mapping[str, Stored]) -> bool:
    down, up = (parts[part].shape if part in parts else () for part in ("down", "up"))
    if not (len(down) == len(up) == 2 and down[0] == up[1] > 0):
        return False
    has_one_alpha = "alpha" not in parts or math.prod(parts["alpha"].shape) == 1
    return has_one_alpha and ("bias" not in parts or parts["bias"].shape == up[:1])


def scales_of(saved: Saved, layers: list[Layer]) -> dict[str, float]:
    try:
        found = {
            place: {layer.name: scale_by(config, layer) for layer in layers} for place, config in configs_of(saved)
        }
    except (ValueError, TypeError, LookupError, AttributeError, re.error) as error:
        cause = f"there is no {error}" if isinstance(error, KeyError) else error
        raise Misfit(saved, [f"its LoRA settings cannot be followed: {cause}"]) from None
    first = next(iter(found.values()), {})
    if any(scales != first for scales in found.values()):
        raise Misfit(saved, [f"{' and '.join(found)} give different scales"])
    if found and any(layer.alpha for layer in layers):
        raise Misfit(saved, [f"both its alpha tensors and {next(iter(found))} give a scale"])
    return first


def configs_of(saved: Saved) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """In peft's words. `ss_network_alpha` is not among them: it stays when a converter folds alpha into the weights."""
    for key in IN_METADATA:
        if config := json.loads(saved.header.metadata.get(key) or "{}"):
            yield f"its {key}", {name.removeprefix("transformer."): value for name, value in config.items()}
    if saved.config and saved.config.name == "adapter_config.json":
        yield saved.config.name, json_in(saved.config)
    if saved.config and saved.config.name == "lora_config.json":
        own = json_in(saved.config)["lora_params"]
        yield saved.config.name, {"r": own["lora_rank"], "lora_alpha": own["lora_alpha"]}


def scale_by(config: Mapping[str, Any], layer: Layer) -> float:
    if config.get("use_dora") or config.get("peft_type", "LORA") != "LORA":
        raise ValueError("it is no plain LoRA")
    if CHANGES_THE_BASE.match(start := str(config.get("init_lora_weights"))):
        raise ValueError(f"init_lora_weights={start} changed the base too")
    rank = for_layer(config.get("rank_pattern"), layer.name, config["r"])
    if rank != layer.rank:
        raise ValueError(f"they give {layer.name} the rank {rank}, and it has {layer.rank}")
    alpha = float(for_layer(config.get("alpha_pattern"), layer.name, config["lora_alpha"]))
    return alpha / (math.sqrt(layer.rank) if config.get("use_rslora") else layer.rank)


def for_layer(patterns: Mapping[str, Any] | None, name: str, usual: Any) -> Any:
    """As in peft, the first pattern that matches the end of the name."""
    return next((value for key, value in (patterns or {}).items() if re.fullmatch(rf"(.*\.)?({key})", name)), usual)
