"""What differs between the engines: how each is asked and started, and what it would ignore.

Read from SGLang 1.0.1 (multimodal_gen/runtime/entrypoints) and vLLM-Omni 0.30.0 (entrypoints/openai).
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from aliquot.models.generators.served.families import Family
from aliquot.runner.calls import Generate, Generation

EngineName = Literal["sglang", "vllm-omni"]
LOOPBACK = "127.0.0.1"
FIELDS = {
    "steps": "num_inference_steps",
    "frames": "num_frames",
    "guidance": "guidance_scale",
    "guidance_2": "guidance_scale_2",
    "true_cfg": "true_cfg_scale",
    "shift": "flow_shift",
    "negative_prompt": "negative_prompt",
}
SETTINGS = {*FIELDS, "width", "height", "fps", "scheduler", "tiling"}  # that either engine can be told


class Launch(NamedTuple):
    """What a server is started with."""

    weights: str  # their folder
    base: str | None
    generation: Generation
    gpus: int
    port: int
    key: str
    scratch: Path  # a folder that only its owner can read
    arguments: Sequence[str]  # the user's


class Engine(ABC):
    """Its name is also that of its package and of its program."""

    AT_START: ClassVar[tuple[str, ...]]  # generation settings that no request can change
    SCHEDULERS: ClassVar[tuple[str, ...]]  # for Wan

    def form(self, request: Generate, family: Family | None) -> dict[str, str]:
        generation = request.generation
        fields = {field: getattr(generation, name) for name, field in FIELDS.items()}
        fields |= {"prompt": request.prompt, "seed": request.seed, "size": f"{generation.width}x{generation.height}"}
        fields |= self._own_fields(generation, family)
        return {name: str(value) for name, value in fields.items() if value is not None}

    @abstractmethod
    def _own_fields(self, generation: Generation, family: Family | None) -> dict[str, Any]: ...

    @abstractmethod
    def problems(self, generation: Generation, family: Family | None) -> Iterator[str]:
        """Values that it would not honour."""

    @abstractmethod
    def start(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        """The arguments of its program, and what to add to its environment."""


class Sglang(Engine):
    AT_START = ("shift", "tiling")  # Wan's scheduler is built once, and a request's flow_shift never reaches it
    SCHEDULERS = ("unipc",)

    def _own_fields(self, generation: Generation, family: Family | None) -> dict[str, Any]:
        return {
            "fps": int(generation.fps),
            "generator_device": "cpu",  # so that a seed gives the same noise on any GPU
            "output_compression": 66,  # CRF 17, as for Aliquot's own clips; its default is 25
        }

    def problems(self, generation: Generation, family: Family | None) -> Iterator[str]:
        if not float(generation.fps).is_integer():
            yield f"generation.fps={generation.fps:g} must be a whole number for sglang"
        if generation.guidance is not None and generation.guidance <= 1 < (generation.guidance_2 or 0):
            yield "sglang ignores generation.guidance_2 unless generation.guidance is above 1"

    def start(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        from aliquot.models.workers.server import free_ports

        secret = launch.scratch / "key.json"  # a command line can be read by anyone on the machine
        secret.write_text(json.dumps({"api_key": launch.key}))
        scheduler_port, master_port = free_ports(2, but=launch.port)
        tiling = launch.generation.tiling
        options = {
            "model-type": "diffusion",
            "model-path": launch.weights,
            "model-id": launch.base,  # it finds a model's own configuration by this name
            "host": LOOPBACK,
            "port": launch.port,
            "scheduler-port": scheduler_port,
            "master-port": master_port,
            "strict-ports": "true",  # or it would move to another port without a word
            "num-gpus": launch.gpus,
            "flow-shift": launch.generation.shift,
            "vae-tiling": None if tiling is None else str(tiling).lower(),
            "output-path": launch.scratch / "clips",
            "input-save-path": launch.scratch / "frames",
            "config": secret,
        }
        return ["serve", *as_arguments(options), *launch.arguments], {}


class VllmOmni(Engine):
    AT_START = ("tiling",)
    SCHEDULERS = ("unipc", "euler")
    SPLITS = ("--usp", "--ulysses-degree", "--ring", "--ring-degree", "--cfg-parallel-size", "--tensor-parallel-size")

    def _own_fields(self, generation: Generation, family: Family | None) -> dict[str, Any]:
        return {
            "fps": generation.fps,
            "boundary_ratio": family and family.boundary,  # its fallback is 0.875, whatever the model
            "extra_params": generation.scheduler and json.dumps({"sample_solver": generation.scheduler}),
        }

    def problems(self, generation: Generation, family: Family | None) -> Iterator[str]:
        if generation.fps < 1:
            yield "generation.fps must be at least 1 for vllm-omni"
        if generation.negative_prompt == "" and not family:  # Wan's own is empty
            yield "vllm-omni takes an empty generation.negative_prompt for none, and may use the model's own"

    def start(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        is_split = any(argument.split("=")[0] in self.SPLITS for argument in launch.arguments)
        options = {
            "host": LOOPBACK,
            "port": launch.port,
            "num-gpus": launch.gpus,
            "usp": None if is_split else launch.gpus,  # without a split, each GPU would hold a copy of its own
        }
        flags = ["--omni", "--vae-use-tiling"] if launch.generation.tiling else ["--omni"]
        environment = {"VLLM_API_KEY": launch.key, "VLLM_OMNI_SERVER_STORAGE__PATH": str(launch.scratch / "clips")}
        return ["serve", launch.weights, *flags, *as_arguments(options), *launch.arguments], environment


ENGINES: dict[str, Engine] = {"sglang": Sglang(), "vllm-omni": VllmOmni()}
# The options that Aliquot sets, and those that would take their place.
RESERVED = (
    *("--host", "--port", "--uds", "--api-key", "--config", "--model", "--model-path", "--model-id", "--revision"),
    *("--num-gpus", "--flow-shift", "--vae-tiling", "--vae-use-tiling", "--output-path", "--input-save-path"),
    *("--model-type", "--scheduler-port", "--master-port", "--strict-ports"),
)


def is_reserved(argument: str) -> bool:
    """Both engines also take the start of an option's name."""
    name = argument.split("=")[0].replace("_", "-")
    return name.startswith("--") and any(option.startswith(name) for option in RESERVED)


def as_arguments(options: dict[str, Any]) -> list[str]:
    return [word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))]
