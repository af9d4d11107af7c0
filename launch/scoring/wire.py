"""What `aliquot serve` and its clients send: a line of JSON, and then each clip's bytes. docs/rewards.md has more."""

import math
import os
import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from aliquot.launch.scoring.base import Graded
from aliquot.launch.scoring.batch import Batch, Video, VideoFile
from aliquot.runner.calls import Settings
from aliquot.runner.errors import InputError

TOKEN_VARIABLE = "ALIQUOT_TOKEN"
ROOT = "/v1"
MB = 1_000_000
LONGEST_LINE = 16 * MB
SUFFIX = r"^\.[a-z0-9]{1,5}$"
PIECE = 1 << 20  # bytes


class Array(Settings):
    """uint8 in the order (time, height, width, RGB)."""

    shape: Annotated[list[PositiveInt], Field(min_length=4, max_length=4)]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def of(self, data: bytes) -> Video:
        return np.frombuffer(data, np.uint8).reshape(self.shape)


class File(Settings):
    """A video file's content. There is no way to name a file of the server's."""

    size: NonNegativeInt
    suffix: str = Field(default=".mp4", pattern=SUFFIX)

    def of(self, data: bytes) -> Video:
        return VideoFile(data, self.suffix)


class Header(Settings):
    videos: list[Array | File]
    prompts: list[str]
    fps: float | None = None
    columns: dict[str, list[Any]] = {}

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls(videos=[*map(described, batch.videos)], prompts=batch.prompts, fps=batch.fps, columns=batch.columns)

    @property
    def size(self) -> int:
        """Of all that follows it."""
        return sum(video.size for video in self.videos)


class Results(BaseModel):
    clips: list[Graded]


class About(BaseModel):
    max_bytes: int  # of a request


def described(video: Video) -> Array | File:
    if not isinstance(video, VideoFile):
        return Array(shape=list(video.shape))
    return File(size=len(video.data), suffix=video.suffix if re.match(SUFFIX, video.suffix) else ".mp4")


def pieces(batch: Batch) -> Iterator[bytes]:
    for video in batch.videos:
        data = video.data if isinstance(video, VideoFile) else video.tobytes()
        yield from (data[start : start + PIECE] for start in range(0, len(data), PIECE))


def too_large(size: int, limit: int) -> str:
    return (
        f"The batch has {size / MB:.1f} MB, and the server takes {limit / MB:g}. "
        "Send fewer clips at a time, or raise its --max-mb."
    )


def token_from(given: str | None = None) -> str | None:
    """That one, or else the environment's."""
    token = (given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if token and not re.fullmatch("[!-~]+", token):
        raise InputError("The token holds a space, a line break or a character outside ASCII. Give one without.")
    return token or None
