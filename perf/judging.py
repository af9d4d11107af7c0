"""Eight criteria for each clip, against asking each separately through transformers.

python -m perf.judging [--backends vllm] [judge=qwen3-vl-8b ...]
"""

import argparse
import io
import json
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xgrammar
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from aliquot.judges import video_judge
from aliquot.judges.replies import verdict_schema
from aliquot.launch.settings.sweep import expand
from aliquot.models.hub import local_path
from aliquot.models.media import frames, video
from aliquot.models.miniature.scenes import SCENES, render
from aliquot.runner.calls import Frames, Media
from aliquot.runner.systems import System
from aliquot.runner.types import Criterion, Item
from perf.harness import Product
from perf.timing import compare, take_turns

QUESTIONS = [
    *(f"Is there a {colour} object?" for colour in ("red", "green", "blue")),
    *(f"Is the object {shape}?" for shape in ("round", "square")),
    *("Is the background plain?", "Is there exactly one object?", "Does the object move?"),
]


class Separately:
    """What a careful user writes: the model stays loaded, and a clip is decoded once."""

    def __init__(self, preset: Any, device: str) -> None:
        self.preset = preset
        source = str(local_path(preset.weights))
        self.processor = AutoProcessor.from_pretrained(source)
        self.model = AutoModelForImageTextToText.from_pretrained(source, dtype=preset.precision, device_map=device)
        tokenizer, size = self.processor.tokenizer, self.model.get_output_embeddings().out_features
        self.grammars = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=size))

    def judge(self, system: System, folder: Path, mode: str) -> list[float]:
        values = []
        for item in system.items:
            clip = Media.of((folder / f"{item.id}.mp4").read_bytes(), ".mp4")
            stills = frames.sample(Frames(video=clip, rule=self.preset.frames))
            values += [self.ask(stills, item, criterion, mode) for criterion in item.criteria]
        return values

    @torch.inference_mode()
    def ask(self, stills: list[frames.Still], item: Item, criterion: Criterion, mode: str) -> float:
        in_json = f"{video_judge.ONLY_THE_FRAMES} {video_judge.CORRECT}"
        instruction = video_judge.YES_OR_NO if mode == "probability" else in_json
        texts = [video_judge.context(item, show_prompt=True), video_judge.question(criterion, instruction)]
        content = [part for still in stills for part in ({"type": "text", "text": still.labels[0]}, {"type": "image"})]
        messages = [{"role": "user", "content": content + [{"type": "text", "text": text} for text in texts]}]
        inputs = self.processor(
            text=[self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)],
            images=[[Image.open(io.BytesIO(still.data)) for still in stills]],
            return_tensors="pt",
            **self.preset.processor,
        ).to(self.model.device, self.model.dtype)
        if mode == "probability":
            chances, tokens = self.model(**inputs, logits_to_keep=1).logits[0, -1].float().softmax(-1).topk(20)
            words = np.array([self.processor.decode([token]).strip().lower() for token in tokens.tolist()])
            yes, no = (chances.cpu().numpy()[words == word].sum() for word in ("yes", "no"))
            return float(yes / (yes + no))
        schema = json.dumps(verdict_schema(criterion, self.preset.reason_chars))
        compiled = self.grammars.compile_json_schema(schema, any_whitespace=False, separators=(",", ":"))
        grammar = xgrammar.contrib.hf.LogitsProcessor(compiled)
        reply = self.model.generate(
            **inputs, do_sample=False, max_new_tokens=self.preset.sampling.max_tokens, logits_processor=[grammar]
        )[0, inputs["input_ids"].shape[1] :]
        return float(json.loads(self.processor.decode(reply, skip_special_tokens=True), strict=False)["correct"])


def write_clips(folder: Path, count: int, seed: int, criteria: list[Any] = QUESTIONS) -> list[str]:
    """New 480p clips for each repeat, so that no cache has seen them."""
    torch.manual_seed(seed)
    folder.mkdir()
    for number in range(count):
        scene = torch.nn.functional.interpolate(render(SCENES[(seed * count + number) * 7 % len(SCENES)]), (480, 832))
        pixels = ((scene + 1) * 127.5).byte().permute(1, 2, 3, 0).contiguous().numpy()
        (folder / f"{number}.mp4").write_bytes(video.encode(pixels, fps=4, crf=17))
    rows = [{"id": number, "prompt": f"A shape moves, take {seed}.", "criteria": criteria} for number in range(count)]
    (folder / "prompts.json").write_text(json.dumps(rows))
    return ["benchmark=video", f"benchmark.path={folder / 'prompts.json'}", "model=files", f"model.path={folder}"]


def measure(product: Product, baseline: Separately, judge: list[str], mode: str, options: Any) -> None:
    folders = [product.folder / f"{mode}-{repeat}" for repeat in range(options.repeats + 1)]
    first_seed = 100 * (mode == "verdict")
    data = [write_clips(folder, options.clips, first_seed + repeat) for repeat, folder in enumerate(folders)]
    systems = {
        backend: [product.system([*d, *judge, f"judge.backend={backend}", f"judge.yes_no={mode}"]) for d in data]
        for backend in options.backends
    }

    def ours(backend: str, repeat: int) -> list[float | None]:
        return [score.value for sample in product.run(systems[backend][repeat]) for score in sample.scores]

    ways: dict[str, Callable[[int], Any]] = {
        "transformers, each separately": lambda n: baseline.judge(systems[options.backends[0]][n], folders[n], mode),
        **{f"Aliquot, {backend}": partial(ours, backend) for backend in options.backends},
    }
    title = f"Judging {options.clips} x {len(QUESTIONS)} criteria by {mode}, {' '.join(judge)}"
    seconds, results = take_turns(title, ways, options.repeats)
    (plain, expected), *others = results.items()
    for name, values in others:
        compare(name, seconds[plain], seconds[name], target=5)
        errors = np.abs(np.subtract(values, expected))
        print(f"  {name}: {(errors > 1e-3).sum()} of {errors.size} values differ; at most by {errors.max():.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=["judge=smolvlm2-256m"])
    parser.add_argument("--backends", nargs="+", default=["transformers", "vllm"], help="on one GPU, choose one")
    parser.add_argument("--modes", nargs="+", default=["probability", "verdict"])
    parser.add_argument("--clips", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    anything = ["benchmark=starter", "model=miniature", *options.settings]
    with closing(Product(anything)) as product:
        baseline = Separately(expand(anything)[0].config.judge, product.cluster.device)
        for mode in options.modes:
            measure(product, baseline, options.settings, mode, options)


if __name__ == "__main__":
    main()
