"""A reward in the signature of flow_grpo's rewards.py: a factory that returns fn(images, prompts, metadata).

Start one server for all ranks, with ALIQUOT_TOKEN set here and there:

    aliquot serve benchmark=video judge=qwen3-vl-8b --port 8700
"""

import math
import os
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import aliquot

FPS = 16  # of the model that is trained
COLUMNS = ("criteria", "reference")  # that a prompt's metadata may have


def aliquot_score(device: Any = None) -> Callable[..., tuple[list[float], dict[str, Any]]]:
    scorer = aliquot.Scorer.connect(os.environ.get("ALIQUOT_URL", "http://127.0.0.1:8700"))

    def reward(images: Any, prompts: Sequence[str], metadata: Sequence[Mapping[str, Any]]) -> Any:
        """`images` is (batch, time, RGB, height, width), from 0 to 1."""
        columns = {name: [each.get(name) for each in metadata] for name in COLUMNS}
        return without_gaps(scorer.reward(images, prompts, fps=FPS, **columns), prompts), {}

    return reward


def without_gaps(rewards: Sequence[float], prompts: Sequence[str]) -> list[float]:
    """One NaN would spoil its whole group's advantages, so a gap gets the mean of its prompt's other clips."""
    known = defaultdict(list)
    for reward, prompt in zip(rewards, prompts, strict=True):
        if not math.isnan(reward):
            known[prompt].append(reward)
    if not known:
        raise RuntimeError("The judge graded none of this batch. The warning above says why.")
    everything = [reward for group in known.values() for reward in group]
    return [
        statistics.fmean(known[prompt] or everything) if math.isnan(reward) else reward
        for reward, prompt in zip(rewards, prompts, strict=True)
    ]
