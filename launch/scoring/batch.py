"""What a caller hands over, checked. Nothing about a clip's layout or range is guessed."""

import os
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from aliquot.models.media.files import read
from aliquot.runner.errors import BadMedia, InputError

LAYOUTS = (
    "Give uint8 of shape (batch, time, height, width, 3), floats from 0 to 1 of shape (batch, time, 3, height, width), "
    "or a list of paths."
)
SLOWEST, FASTEST = 0.1, 1000  # frames a second, as for a generator


@dataclass(frozen=True)
class VideoFile:
    data: bytes
    suffix: str


Video = NDArray[np.uint8] | VideoFile  # an array is (time, height, width, RGB)


@dataclass(frozen=True)
class Batch:
    videos: list[Video]
    prompts: list[str]
    fps: float | None  # of the arrays, since a file has its own
    columns: dict[str, list[Any]]  # what else the benchmark reads about each prompt

    @classmethod
    def of(cls, videos: Any, prompts: Any, fps: Any, columns: Mapping[str, Any]) -> Self:
        if len(shape := getattr(videos, "shape", ())) > 1 and len(shape) != 5:
            raise InputError(f"videos has the shape {tuple(shape)}. {LAYOUTS}")
        clips = as_list("videos", videos)
        listed = {name: as_list(name, column, len(clips)) for name, column in {**columns, "prompts": prompts}.items()}
        texts = listed.pop("prompts")
        for number, prompt in enumerate(texts):
            if not isinstance(prompt, str) or not prompt.strip():
                raise InputError(f"prompts[{number}] is {prompt!r:.60}. Give the text that the clip was made from.")
        checked = [as_video(f"videos[{number}]", clip) for number, clip in enumerate(clips)]
        has_arrays = not all(isinstance(video, VideoFile) for video in checked)
        return cls(checked, texts, as_rate(fps) if has_arrays else None, listed)

    def rows(self) -> list[dict[str, Any]]:
        """The further columns of each clip."""
        return [{name: column[number] for name, column in self.columns.items()} for number in range(len(self.videos))]


def as_list(name: str, given: Any, count: int | None = None) -> list[Any]:
    is_scalar = getattr(given, "ndim", None) == 0
    if is_scalar or not isinstance(given, Sized) or isinstance(given, str | bytes | Mapping | set | frozenset):
        raise InputError(f"{name} is a {type(given).__name__}. Give a list, with an entry for each clip.")
    if count is not None and len(given) != count:
        raise InputError(f"There are {count} clips, and {name} has {len(given)} entries. Give one for each clip.")
    return list(given)  # type: ignore[call-overload, no-any-return]


def as_rate(fps: Any) -> float:
    if isinstance(fps, bool) or not isinstance(fps, Real) or not SLOWEST <= float(fps) <= FASTEST:
        raise InputError(f"fps is {fps!r}. Give the frames' rate, from {SLOWEST} to {FASTEST}, as in fps=16.")
    return float(fps)


def as_video(name: str, clip: Any) -> Video:
    if isinstance(clip, VideoFile):
        return clip
    if isinstance(clip, str | os.PathLike):
        path = Path(clip).expanduser()
        try:
            return VideoFile(read(path), path.suffix.lower())
        except (BadMedia, ValueError) as error:
            raise InputError(f"Cannot read {name}, {path}: {error}. Give the path of a video file.") from None
    is_tensor = hasattr(clip, "detach")  # torch is not imported for callers who have no use for it
    if not (is_tensor or isinstance(clip, np.ndarray)):
        raise InputError(f"{name} is a {type(clip).__name__}. {LAYOUTS}")
    shape, kind = tuple(clip.shape), str(clip.dtype).removeprefix("torch.")
    if len(shape) == 4 and all(shape):
        if kind == "uint8" and shape[3] == 3:
            return np.ascontiguousarray(clip.cpu().numpy() if is_tensor else clip)
        if "float" in kind and shape[1] == 3:
            return from_floats(name, clip.detach().float() if is_tensor else clip.astype(np.float32, copy=False))
    raise InputError(f"{name} is {kind} of shape {shape}. {LAYOUTS}")


def from_floats(name: str, clip: Any) -> NDArray[np.uint8]:
    """Rounded as a generator's frames are, and on the tensor's own device."""
    low, high = float(clip.min()), float(clip.max())
    if np.isnan(low) or np.isnan(high):
        raise InputError(f"{name} holds NaN, so it is no picture. Check the precision of the model that made it.")
    if low < 0 or high > 1:
        raise InputError(
            f"{name} runs from {low:g} to {high:g}, and floats must be from 0 to 1. "
            "Rescale and clamp it, as in (videos / 2 + 0.5).clamp(0, 1) for a range of -1 to 1."
        )
    levels = (clip * 255).round()
    if isinstance(levels, np.ndarray):
        return levels.transpose(0, 2, 3, 1).astype(np.uint8, order="C")
    return np.asarray(levels.byte().permute(0, 2, 3, 1).contiguous().cpu().numpy())
