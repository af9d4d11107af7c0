"""What a file of weights holds, by its header alone. Nothing here imports torch."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from aliquot.runner.errors import InputError

Shape = tuple[int, ...]

LENGTH_BYTES = 8
LONGEST_HEADER = 100_000_000  # safetensors' own limit


class NotWhole(InputError):
    """A checkpoint is absent, half written or half deleted."""


class Stored(NamedTuple):
    """One tensor, and where its bytes are."""

    file: Path
    kind: str  # of number, in its format's own word
    shape: Shape
    start: int
    size: int


@dataclass(frozen=True)
class Header:
    tensors: dict[str, Stored]
    metadata: dict[str, str]


def header_of(file: Path) -> Header:
    try:
        header = gguf_header(file) if file.suffix == ".gguf" else safetensors_header(file)
        promised = max(tensor.start + tensor.size for tensor in header.tensors.values())
        size = file.stat().st_size
    except OSError as error:
        raise NotWhole(f"{file} cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NotWhole(f"{file} is cut short, or is no {file.suffix} file") from None
    if size < promised:
        raise NotWhole(f"{file} has {size} of its {promised} bytes")
    return header


def safetensors_header(file: Path) -> Header:
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(LENGTH_BYTES), "little")
        entries = json.loads(stream.read(min(length, LONGEST_HEADER)))
    metadata = dict(entries.pop("__metadata__", None) or {})
    tensors = {}
    for name, entry in entries.items():
        start, end = entry["data_offsets"]
        tensors[name] = Stored(file, entry["dtype"], tuple(entry["shape"]), LENGTH_BYTES + length + start, end - start)
    return Header(tensors, metadata)


def gguf_header(file: Path) -> Header:
    from gguf import GGUFReader

    reader, tensors = GGUFReader(file), {}
    for tensor in reader.tensors:
        # ComfyUI's converter reshapes what would not divide into blocks.
        original = reader.get_field(f"comfy.gguf.orig_shape.{tensor.name}")
        shape = tuple(map(int, original.contents() if original else reversed(tensor.shape)))
        if math.prod(shape) != tensor.n_elements:
            raise ValueError(tensor.name)
        tensors[tensor.name] = Stored(file, tensor.tensor_type.name, shape, int(tensor.data_offset), tensor.n_bytes)
    return Header(tensors, {})


def json_in(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except OSError as error:
        raise NotWhole(f"{file} cannot be read ({error.strerror})") from None
    except (ValueError, TypeError):
        raise NotWhole(f"{file} is cut short, or is no JSON object") from None
