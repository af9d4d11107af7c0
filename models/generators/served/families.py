"""The models whose code was read in both engines. Neither engine says which of a request's settings a model ignores."""

import re
from typing import NamedTuple

from aliquot.models.generators.presets import FirstFrame, Shapes

WAN_SETTINGS = frozenset({"guidance", "negative_prompt", "shift", "scheduler", "tiling"})
DISTILLED = "is distilled, and ignores generation.steps; if it is FastWan, give its hub id as model.base"


class Family(NamedTuple):
    first_frame: FirstFrame
    size_multiple: int = 16
    boundary: float | None = None  # between two experts
    steps: int | None = None  # of a distilled model, which takes that many whatever is asked for

    @property
    def settings(self) -> frozenset[str]:
        if self.steps:
            return frozenset({"tiling"})
        return WAN_SETTINGS | {"guidance_2"} if self.boundary else WAN_SETTINGS

    @property
    def shapes(self) -> Shapes:
        return Shapes(frame_step=4, size_multiple=self.size_multiple)


# By the start of the name, which is also how SGLang tells them apart.
FAMILIES = {
    "wan2.1-t2v-": Family("never"),
    "wan2.1-i2v-": Family("required"),
    "wan2.2-ti2v-5b": Family("optional", size_multiple=32),
    "wan2.2-t2v-a14b": Family("never", boundary=0.875),
    "wan2.2-i2v-a14b": Family("required", boundary=0.9),
    "fastwan2.1-t2v-": Family("never", steps=3),
    "fastwan2.2-ti2v-5b": Family("optional", size_multiple=32, steps=3),
}


def names_in(weights: str) -> list[str]:
    """The parts of a hub id or a path, of which the hub's cache spells one as models--owner--name."""
    return [part for part in re.split("/|--", weights.lower()) if part]


def is_named_in(weights: str, served: str) -> bool:
    """Whether a server's path for its model has the last part of this hub id or path."""
    return set(names_in(weights)[-1:]) <= set(names_in(served))


def hides_distillation(pipeline: str, family: Family | None) -> bool:
    """Whether a pipeline with steps of its own would be taken for one that honours a request's."""
    return "dmd" in pipeline.lower() and not (family and family.steps)


def family_of(weights: str) -> Family | None:
    for name in reversed(names_in(weights)):
        for start, family in FAMILIES.items():
            if name.startswith(start):
                return family
    return None
