"""The base's transformer, as far as it can be known before a replica has loaded it."""

import inspect
from pathlib import Path
from typing import Any

from aliquot.models.generators.checkpoints.adapters import match_lora
from aliquot.models.generators.checkpoints.contents import INDEX, Saved, saved_as
from aliquot.models.generators.checkpoints.fitting import Misfit, Target, match_transformer
from aliquot.models.generators.checkpoints.headers import NotWhole, json_in

STEM = "diffusion_pytorch_model"


def check_fit(saved: Saved, folder: Path) -> None:
    """`folder` has the base transformer's config.json, and perhaps its weights."""
    match = match_lora if saved.is_lora else match_transformer
    refusal: Misfit | None = None
    if target := by_headers(folder):
        try:
            match(saved, target)
            return
        except Misfit as misfit:  # perhaps only in what the class ignores, which takes the import of torch to know
            refusal = misfit
    if target := by_class(folder):
        match(saved, target)
    elif refusal:
        raise refusal


def weights_of_base(folder: Path) -> Saved:
    index = folder / f"{STEM}{INDEX}"
    return saved_as(index if index.exists() else folder / f"{STEM}.safetensors")


def by_headers(folder: Path) -> Target | None:
    try:
        config, saved = json_in(folder / "config.json"), weights_of_base(folder)
    except NotWhole:
        return None
    shapes = {name: tensor.shape for name, tensor in saved.header.tensors.items()}
    layers = {name.removesuffix(".weight") for name in shapes if name.endswith(".weight") and len(shapes[name]) == 2}
    return Target(str(config.get("_class_name")), config, shapes, layers)


def by_class(folder: Path) -> Target | None:
    import diffusers
    from accelerate import init_empty_weights

    config = json_in(folder / "config.json")
    if (kind := getattr(diffusers, str(config.get("_class_name")), None)) is None:
        return None
    with init_empty_weights():
        return target_of(kind.from_config(config))


def target_of(transformer: Any) -> Target:
    """Before anything has wrapped or replaced its layers."""
    import torch

    parameters = inspect.signature(type(transformer).__init__).parameters.values()
    return Target(
        kind=type(transformer).__name__,
        config=dict(getattr(transformer, "config", {})),
        shapes={name: tuple(tensor.shape) for name, tensor in transformer.state_dict().items()},
        layers={name for name, layer in transformer.named_modules() if isinstance(layer, torch.nn.Linear)},
        defaults={each.name: each.default for each in parameters if each.default is not each.empty},
        obsolete=getattr(transformer, "_keys_to_ignore_on_load_unexpected", None) or (),
    )
