"""Whether a clip of benchmark=starter shows what its prompt asks: metrics=examples/shapes.py:as_asked

It needs no model. It knows only a coloured shape on a pale ground, and does not tell a ball from a square.
"""

import re
from typing import Any

import numpy as np

CHANNELS = {"red": 0, "green": 1, "blue": 2}
DIRECTIONS = {"falls": (0, 1), "rises": (0, -1), "moves left": (-1, 0), "moves right": (1, 0)}
PROMPT = re.compile(rf"A ({'|'.join(CHANNELS)}) \w+ ({'|'.join(DIRECTIONS)})\.")
VIVID = 60  # of 255, between a pixel's highest and lowest channel
AREA = 0.1  # of the frame, which a whole shape covers at least
REACH = 0.28  # of the frame's side, from the middle of a shape to its corner
TRAVEL = 0.45  # of the frame's side, which a shape crosses at least


def as_asked(frames: np.ndarray, item: Any) -> dict[str, float]:
    if not (asked := PROMPT.fullmatch(item.prompt)):
        return dict.fromkeys(["colour", "solid", "motion"], float("nan"))  # a gap
    vivid = np.ptp(frames, axis=-1) > VIVID
    of_that_colour = vivid & (frames.argmax(axis=-1) == CHANNELS[asked[1]])
    _, height, width = vivid.shape
    places = np.stack(np.meshgrid(np.arange(width) / width, np.arange(height) / height), axis=-1)
    blots = [places[mask] for mask in vivid]  # the x and y of each frame's vivid pixels
    return {
        "colour": float(of_that_colour.sum() / max(vivid.sum(), AREA * vivid.size)),
        "solid": float(np.mean([solidity(blot, AREA * height * width) for blot in blots])),
        "motion": progress(blots, DIRECTIONS[asked[2]]),
    }


as_asked.scale = (0, 1)


def solidity(blot: np.ndarray, whole: float) -> float:
    """The share of the vivid pixels that are together, in one shape's space. Too few of them count for less."""
    if not len(blot):
        return 0
    together = np.linalg.norm(blot - blot.mean(axis=0), axis=1) < REACH
    return together.sum() / max(len(blot), whole)


def progress(blots: list[np.ndarray], direction: tuple[int, int]) -> float:
    """How far their middle goes the right way, less how far it goes sideways."""
    if not (len(blots[0]) and len(blots[-1])):
        return 0.0
    x, y = blots[-1].mean(axis=0) - blots[0].mean(axis=0)
    right, down = direction
    along, across = x * right + y * down, x * down + y * right
    return float(np.clip((along - abs(across)) / TRAVEL, 0, 1))
