"""Which of the files that a trainer saved are the weights. The optimizer's state beside them is never opened."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from aliquot.models.generators.checkpoints.headers import Header, NotWhole, header_of, json_in
from aliquot.runner.errors import InputError, listed

SUFFIXES = (".safetensors", ".gguf")
INDEX = ".safetensors.index.json"
SHARD = re.compile(r"-\d{5}-of-\d{5}")
TRAINING_STATE = re.compile(r"(optimizer|scheduler|scaler|random_states|rng_state|discriminator)([-_.]|$)")
EMA = re.compile(r"(^|[-_])ema($|[-_])")
OF_AN_ADAPTER = re.compile(r"\.(lora[_.]|lokr_|hada_)")
PIPELINE_INDEXES = ("model_index.json", "modular_model_index.json")
# The expert that is in a folder of each name. The long ones are from FastVideo's distillation.
EXPERTS = {
    "transformer": "transformer",
    "transformer_2": "transformer_2",
    "generator_inference_transformer": "transformer",
    "generator_2_inference_transformer": "transformer_2",
}


class Ambiguous(InputError):
    def __init__(self, folder: Path, choices: Sequence[Path]) -> None:
        names = listed([str(choice) for choice in choices])
        super().__init__(f"{folder} holds several sets of weights. Give one of them as model.checkpoint:{names}")
        self.choices = choices


@dataclass(frozen=True)
class Saved:
    """One transformer's weights, or one LoRA."""

    origin: Path  # its only file, or the index of its shards
    files: tuple[Path, ...]
    config: Path | None
    header: Header  # of all its files together
    expert: str | None = None  # where the name of its folder tells

    @cached_property
    def is_lora(self) -> bool:
        return any(OF_AN_ADAPTER.search(name) for name in self.header.tensors)

    @property
    def all_files(self) -> list[Path]:
        return [*self.files, *filter(None, [self.config])]

    @property
    def keyed_files(self) -> list[Path]:
        """A LoRA's config sets its scale. A transformer's is only checked against the base's."""
        return self.all_files if self.is_lora else list(self.files)


def contents(path: Path) -> list[Saved]:
    """One for each expert. Raises NotWhole where waiting might help, and InputError where it would not."""
    try:
        if path.is_dir():
            return in_folder(path)
        if not path.exists():
            raise NotWhole(f"there is no {path}")
        if not path.name.endswith((*SUFFIXES, INDEX)):
            raise InputError(f"{path} is neither a folder, a .safetensors file nor a .gguf file. Save it as one.")
        return [saved_as(path)]
    except OSError as error:
        raise NotWhole(f"{path} cannot be read ({error.strerror})") from None


def in_folder(folder: Path) -> list[Saved]:
    loose, parts = weights_in(folder), expert_folders(folder)
    if not (loose or parts):
        raise NotWhole(f"{folder} has no .safetensors or .gguf file, and no folder named transformer")
    others = [each for each in sorted(folder.iterdir()) if EMA.search(each.name) and each.is_dir() and weights_in(each)]
    if len(loose) + bool(parts) + len(others) > 1:
        raise Ambiguous(folder, [*parts, *loose, *others])
    if loose:
        return [saved_as(loose[0], in_its_folder=True)]
    return [saved for part in parts for saved in in_folder(part)]


def weights_in(folder: Path) -> list[Path]:
    """An index stands for its shards."""
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]
    files = [file for file in files if not TRAINING_STATE.match(file.name)]
    indexes = [file for file in files if re.search(r"\.safetensors\.index(\.\w+)?\.json$", file.name)]
    whole = [file for file in files if file.suffix in SUFFIXES and not SHARD.search(file.name)]
    if not indexes and any(file.suffix in SUFFIXES and SHARD.search(file.name) for file in files):
        raise NotWhole(f"{folder} has shards, but no index of them")
    return [*indexes, *whole]


def expert_folders(folder: Path) -> list[Path]:
    """With those that are announced, and not written yet."""
    announced = set(components_of(folder))
    if (folder / "distributed_checkpoint" / "generator_2").is_dir():
        announced |= {"generator_inference_transformer", "generator_2_inference_transformer"}
    return [folder / name for name in EXPERTS if name in announced or (folder / name).is_dir()]


def components_of(folder: Path) -> list[str]:
    """Of a whole pipeline. Any other folder has none."""
    index = next((json_in(folder / name) for name in PIPELINE_INDEXES if (folder / name).is_file()), {})
    return [name for name, entry in index.items() if isinstance(entry, list) and entry and entry[0]]


def saved_as(file: Path, in_its_folder: bool = False) -> Saved:
    files = shards_of(file) if file.suffix == ".json" else [file]
    headers = [header_of(each) for each in files]
    tensors = {name: tensor for header in headers for name, tensor in header.tensors.items()}
    if len(tensors) < sum(len(header.tensors) for header in headers):
        raise InputError(f"Two of the shards in {file} hold the same tensor. Save the checkpoint again.")
    header = Header(tensors, headers[0].metadata)
    if config := config_of(file, in_its_folder):
        json_in(config)  # it may be half written too
    return Saved(file, tuple(files), config, header, EXPERTS.get(file.parent.name))


def shards_of(index: Path) -> list[Path]:
    names = json_in(index).get("weight_map")
    if not (isinstance(names, dict) and names):
        raise NotWhole(f"{index} lists no shards")
    return [index.parent / name for name in sorted(set(map(str, names.values())))]


def config_of(file: Path, in_its_folder: bool) -> Path | None:
    """peft and FastVideo write it after the weights, so its absence may mean that they are not done."""
    if file.name == "adapter_model.safetensors":
        return file.with_name("adapter_config.json")
    if file.name.endswith("lora_weights.safetensors"):
        config = file.with_name("lora_config.json")
        return config if config.exists() or file.with_name("lora_optimizer.pt").exists() else None
    if file.name.startswith("diffusion_pytorch_model"):
        config = file.with_name("config.json")
        return config if in_its_folder or config.exists() else None
    return None
