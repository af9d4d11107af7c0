"""Copying tensors out of their files. A mapped file would kill the process if the trainer cut it short."""

from collections.abc import Iterator
from typing import Any

import torch

from aliquot.models.generators.checkpoints.fitting import Matched
from aliquot.models.generators.checkpoints.headers import NotWhole, Stored
from aliquot.runner.errors import InputError

KINDS = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "I64": torch.int64,
    "I32": torch.int32,
    "BOOL": torch.bool,
}


def read(stored: Stored) -> Any:
    data = torch.empty(stored.size, dtype=torch.uint8, device="cpu")
    with stored.file.open("rb") as file:
        file.seek(stored.start)
        if file.readinto(data.numpy()) != stored.size:
            raise NotWhole(f"{stored.file} is cut short")
    if stored.kind in KINDS:
        return data.view(KINDS[stored.kind]).reshape(stored.shape)
    try:
        import gguf

        values = gguf.dequantize(data.numpy(), gguf.GGMLQuantizationType[stored.kind])
    except (ImportError, KeyError, NotImplementedError):
        raise InputError(f"{stored.file} has numbers of the kind {stored.kind}. Save it in another.") from None
    return torch.from_numpy(values).reshape(stored.shape)


def tensors_of(matched: Matched) -> Iterator[tuple[str, Any]]:
    """One at a time, under diffusers' names."""
    if matched.conversion:
        return matched.conversion.tensors(lambda name: read(matched.tensors[name]))
    return ((name, read(stored)) for name, stored in matched.tensors.items())
