"""Checkpoints of the miniature, as a diffusers trainer leaves them."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from aliquot.models.hub import local_path

WEIGHTS = "diffusion_pytorch_model.safetensors"


def save_checkpoint(step, seed=None, without=None, folder="train"):
    """Its weights are the miniature's, with noise. Returns its folder."""
    source, checkpoint = (
        local_path("aliquot://models/miniature/weights/transformer"),
        Path(folder, f"checkpoint-{step}"),
    )
    (checkpoint / "transformer").mkdir(parents=True, exist_ok=True)
    shutil.copy(source / "config.json", checkpoint / "transformer")
    noise = torch.Generator().manual_seed(step if seed is None else seed)
    tensors = {
        name: tensor + 0.01 * torch.randn(tensor.shape, generator=noise)
        for name, tensor in load_file(source / WEIGHTS).items()
        if not (without and name.startswith(without))
    }
    save_file(tensors, checkpoint / "transformer" / WEIGHTS)
    return checkpoint
