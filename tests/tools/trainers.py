"""The miniature's transformer after some training, saved as each trainer saves it. The names are from their source."""

import json
import re
from pathlib import Path

import gguf
import torch
from diffusers import WanPipeline, WanTransformer3DModel
from peft import LoraConfig, get_peft_model_state_dict
from safetensors.torch import save_file

from aliquot.models.hub import local_path

MINIATURE = local_path("aliquot://models/miniature/weights")
IN_BLOCKS = ["to_q", "to_k", "to_v", "to_out.0", "ffn.net.0.proj", "ffn.net.2"]
WANS_OWN = {
    "condition_embedder.time_embedder.linear_1": "time_embedding.0",
    "condition_embedder.time_embedder.linear_2": "time_embedding.2",
    "condition_embedder.text_embedder.linear_1": "text_embedding.0",
    "condition_embedder.text_embedder.linear_2": "text_embedding.2",
    "condition_embedder.time_proj": "time_projection.1",
    "attn1": "self_attn",
    "attn2": "cross_attn",
    "to_out.0": "o",
    ".to_": ".",
    "ffn.net.0.proj": "ffn.0",
    "ffn.net.2": "ffn.2",
    "norm2": "norm3",
    "proj_out": "head.head",
    ".scale_shift_table": ".modulation",
    "scale_shift_table": "head.modulation",
}
FASTVIDEOS = {"attn1.": "", "to_out.0": "to_out", "net.0.proj": "fc_in", "net.2": "fc_out", ".weight": ""}


def renamed(tensors, names):
    def rename(name):
        for ours, theirs in names.items():
            name = name.replace(ours, theirs)
        return name

    return {rename(name): tensor for name, tensor in tensors.items()}


def base():
    return WanTransformer3DModel.from_pretrained(MINIATURE / "transformer")


@torch.no_grad()
def trained(seed=1, transformer=None):
    transformer, noise = transformer or base(), torch.Generator().manual_seed(seed)
    for weight in transformer.parameters():
        weight.data = weight + 0.02 * torch.randn(weight.shape, generator=noise)
    return transformer


@torch.no_grad()
def fill_lora(model, seed=1):
    noise = torch.Generator().manual_seed(seed)
    for name, weight in model.named_parameters():
        if "lora_" in name:
            weight.copy_(0.1 * torch.randn(weight.shape, generator=noise))
    return model


def lora_config(**settings):
    return LoraConfig(**{"r": 4, "lora_alpha": 12, "target_modules": IN_BLOCKS} | settings)


def with_lora(seed=1, transformer=None, **settings):
    transformer = transformer or base()
    transformer.add_adapter(lora_config(**settings))
    return fill_lora(transformer, seed)


def save(tensors, path, **metadata):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path, metadata or None)
    return path


def diffusers_lora(model, folder, with_config=True):
    config = model.peft_config["default"].to_dict() if with_config else None
    WanPipeline.save_lora_weights(folder, get_peft_model_state_dict(model), transformer_lora_adapter_metadata=config)
    return folder


def diffusion_pipe_lora(model, folder):
    model.peft_config["default"].save_pretrained(folder)
    tensors = renamed(get_peft_model_state_dict(model), WANS_OWN)
    save({f"diffusion_model.{name}": t for name, t in tensors.items()}, f"{folder}/adapter_model.safetensors")
    return folder


def musubi_lora(model, file):
    tensors = {}
    for name, tensor in renamed(get_peft_model_state_dict(model), WANS_OWN).items():
        layer, matrix = re.fullmatch(r"(.+)\.lora_([AB])\.weight", name).groups()
        flat = f"lora_unet_{layer}".replace(".", "_")
        tensors[f"{flat}.lora_{'down' if matrix == 'A' else 'up'}.weight"] = tensor
        tensors[f"{flat}.alpha"] = torch.tensor(model.peft_config["default"].lora_alpha)
    return save(tensors, file)


def fastvideo_lora(model, folder):
    tensors = renamed(get_peft_model_state_dict(model), FASTVIDEOS)
    save(tensors, f"{folder}/transformer/diffusion_pytorch_model.safetensors")
    Path(folder, "transformer/config.json").write_text(model.to_json_string())
    return folder


def early_fastvideo_lora(model, folder):
    config = model.peft_config["default"]
    diffusers_lora(model, folder, with_config=False)
    settings = {"lora_rank": config.r, "lora_alpha": config.lora_alpha, "target_modules": IN_BLOCKS}
    Path(folder, "lora_config.json").write_text(json.dumps({"step": 1, "lora_params": settings}))
    return folder


def save_gguf(tensors, file, kind):
    """Returns the values that the file holds. Only matrices are quantised."""
    writer, held = gguf.GGUFWriter(file, "wan"), {}
    for name, tensor in tensors.items():
        own = gguf.GGMLQuantizationType[kind if tensor.ndim == 2 else "F32"]
        data = gguf.quantize(tensor.numpy(), own)
        writer.add_tensor(name, data, raw_dtype=own)
        held[name] = torch.from_numpy(gguf.dequantize(data, own).copy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return held


def pipeline_with(transformer, folder):
    """For model.weights."""
    Path(folder).mkdir()
    for part in MINIATURE.iterdir():
        if part.name != "transformer":
            Path(folder, part.name).symlink_to(part)
    transformer.save_pretrained(f"{folder}/transformer")
    return folder
