"""`aliquot doctor`: what this machine can run, and what to install."""

import itertools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from aliquot.analysis.reports.terminal import plain_console
from aliquot.launch.job import installed
from aliquot.launch.planning.fitting import free_disk_gb
from aliquot.launch.settings.presets import Presets
from aliquot.launch.settings.schema import build
from aliquot.launch.settings.setting_up import built, needing_setup
from aliquot.models.cards import Card, card_like
from aliquot.models.chat.vllm.vllm_server import has_cpu_kernels
from aliquot.models.hub import cache_and_login, scorer_home
from aliquot.models.served import ServedPreset
from aliquot.models.tools.presets import CodePreset
from aliquot.models.tools.sandbox import working
from aliquot.runner.cluster.hardware import allowed_gpus, available_cores, host_memory_gb
from aliquot.runner.errors import InputError, RunError
from aliquot.runner.registry import registered

Finding = tuple[Literal["ok", "note", "FAIL"], str]
NEEDED = ("torch", "diffusers", "transformers", "accelerate", "peft", "ftfy", "ray", "av")
ASKING_SECONDS = 300
GPU_SIZE = """
import sys, torch
ones = torch.ones(8, 8, device=int(sys.argv[1]))
assert (ones @ ones).sum().item() == 512, "it computes a wrong product"
print(torch.cuda.mem_get_info(ones.device)[1] / 1e9)
"""
# In empty caches, where an earlier success cannot hide a compiler that is absent now.
COMPILE = """
import os, sys, tempfile
with tempfile.TemporaryDirectory() as cache:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = cache
    import torch
    print(torch.compile(lambda x: x.sin() + 1)(torch.ones(8, device=int(sys.argv[1]))).sum().item())
"""


def print_checkup(config_dir: Path | None) -> bool:
    """Prints the findings, and returns whether nothing is broken."""
    console = plain_console(soft_wrap=True)
    healthy = True
    presets = Presets(config_dir)
    found = findings(presets.every_model(), CodePreset(**presets.compose({})["code"]))
    for level, text in itertools.chain(found, scorers(presets)):
        console.print(f"{level:5}{text}", style={"ok": None, "note": "yellow", "FAIL": "bold red"}[level])
        if level == "FAIL":
            healthy = False
    return healthy


def findings(models: dict[str, dict[str, Any]], code: CodePreset) -> Iterator[Finding]:
    versions, memory = installed(), host_memory_gb()
    yield "ok", f"{platform.system()} {platform.machine()}, {available_cores()} cores, {memory:.0f} GB of memory"
    yield "ok", ", ".join(f"{name} {version}" for name, version in versions.items())
    if absent := [name for name in NEEDED if name not in versions]:
        yield "FAIL", f"Not installed: {', '.join(absent)}. In Aliquot's folder, run: pip install ."
    if not {"anthropic", "google-genai"} <= versions.keys():
        yield "note", "For Claude and Gemini, run in Aliquot's folder: pip install '.[hosted]'"
    yield from trackers()
    yield from gpus(models, "vllm" in versions)
    cache, logged_in = cache_and_login()
    for what, folder in (("Weights go to", cache), ("Stores and runs go under", Path.cwd())):
        free = free_disk_gb(folder)
        yield "ok" if free > 100 else "note", f"{what} {folder}, where {free:.0f} GB are free."
    if not logged_in:
        yield "note", "Not logged in to the Hugging Face hub. Gated checkpoints need `hf auth login`."
    key_names = {preset.get("serving", {}).get("api_key_env") for preset in models.values()}
    keys_set = sorted(name for name in key_names if name and os.environ.get(name))
    yield "ok", f"API keys that are set: {', '.join(keys_set) or 'none'}"
    try:
        yield "ok", f"The code tool runs in {working(code).name}."
    except InputError as error:
        yield "note", str(error)
    yield "ok", f"Slurm's sbatch is {'' if shutil.which('sbatch') else 'not '}here."


def trackers() -> Iterator[Finding]:
    known = registered("tracker")
    if ready := [name for name, tracker in known.items() if not tracker.lacks()]:
        yield "ok", f"Trackers that are installed: {', '.join(ready)}"
    for name, tracker in known.items():
        if tracker.lacks():
            yield "note", f"track={name} is not installed. {tracker.install}"


def scorers(presets: Presets) -> Iterator[Finding]:
    untouched = []
    for name, tree in needing_setup(presets).items():
        lacking = built(name, tree).lacks()
        if not lacking:
            yield "ok", f"{name} is set up."
        elif scorer_home(name).exists():
            yield "note", "\n     ".join(lacking)
        else:
            untouched.append(name)
    if untouched:
        yield "note", f"Not set up: {', '.join(untouched)}. For each that you need, run: aliquot setup NAME"


def gpus(models: dict[str, dict[str, Any]], has_vllm: bool) -> Iterator[Finding]:
    if not (found := allowed_gpus()):
        yield "note", "No GPU. This machine can run `aliquot demo`, hosted models, and model=files with a hosted judge."
        if not (has_vllm and has_cpu_kernels()):
            yield "note", "vLLM cannot run here. Small open models can, with judge.backend=transformers."
        return
    sizes = []
    for number, gpu in enumerate(found):  # one by one, since a bad one takes its whole process with it
        try:
            sizes.append(float(ask_python(GPU_SIZE, str(number))))
        except RunError as error:
            advice = "Check it with nvidia-smi, and that torch's build matches the driver."
            yield "FAIL", f"torch cannot use GPU {number} ({gpu.name}): {error} {advice}"
        else:
            sound = number
    if not sizes:
        return
    yield "ok", f"{len(sizes)} x {found[sound].name}, with {min(sizes):.0f} GB"
    yield compiler(sound)
    if not has_vllm:
        yield "note", "vLLM is not installed, so judges need judge.backend=transformers or judge.serving.executable."
    card = card_like(found[sound].name, min(sizes))
    assert card is not None
    verdicts: dict[str, list[str]] = {}
    for name, tree in models.items():
        if tree.get("about", {}).get("weights_gb"):
            preset = build(registered("model")[tree["backend"]], tree, f"{name}.")
            verdicts.setdefault(verdict(preset, card, len(sizes)), []).append(name)
    for said, names in sorted(verdicts.items()):
        yield "ok" if said.startswith("Should") else "note", f"{said}: {', '.join(names)}"


def compiler(gpu: int) -> Finding:
    try:
        ask_python(COMPILE, str(gpu))
    except RunError as error:
        return "FAIL", (
            f"torch cannot compile for the GPU: {error} Generators will run uncompiled, and vLLM may not start. "
            "Install a C compiler and Python's headers; on Debian, those are gcc and python3-dev."
        )
    return "ok", "torch compiles for the GPU."


def ask_python(program: str, *arguments: str) -> str:
    """Runs a program in a new interpreter, and returns the last line that it prints."""
    try:
        command = [sys.executable, "-P", "-c", program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=ASKING_SECONDS)
    except subprocess.TimeoutExpired:
        raise RunError(f"It gave no answer in {ASKING_SECONDS} s.") from None
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "Error" in line]
        reason = errors[-1] if errors else f"It ended with status {done.returncode}"
        raise RunError(reason.rstrip(".") + ".")
    return done.stdout.splitlines()[-1]


def verdict(preset: ServedPreset, card: Card, gpu_count: int) -> str:
    fit = preset.fit(card, "model")
    if getattr(getattr(preset, "serving", None), "gpus", 1) > gpu_count:
        return "Its preset asks for more GPUs"
    if fit.fits is None:
        return "Of unknown size"
    if not fit.fits:
        return "Too large as it is set (`aliquot plan --gpu` names what would fit)"
    if (fit.least_host_gb or 0) > host_memory_gb():
        return "Too large for the host's memory"
    return "Should fit" if fit.offload == "none" else "Should run with offloading"
