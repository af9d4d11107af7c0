"""VBench's metrics that need no judge, over every frame of a clip."""

import asyncio
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from aliquot.models.media import decord_colours
from aliquot.models.media.colours import is_unusual
from aliquot.models.media.frames import USUAL_MATRICES
from aliquot.models.media.unencoded import every_frame
from aliquot.models.media.video import Pixels, upright
from aliquot.models.scorers.presets import MetricPreset
from aliquot.runner.calls import Measure, Measurement
from aliquot.runner.errors import BadMedia
from aliquot.runner.types import Resources


class Metric:
    def __init__(self, preset: MetricPreset, resources: Resources) -> None:
        self.description = f"{preset.metric} on {resources.device if preset.weights else 'cpu'}"
        self._edition = preset.edition()
        self._encoder = None
        if preset.weights:
            from aliquot.models.scorers.encoders import Encoder

            self._encoder = Encoder(preset, resources)

    async def reply(self, request: Measure) -> Measurement:
        if self._encoder is None:
            value = await asyncio.to_thread(lambda: flickering(frames_of(request, as_opencv_reads)))
            return Measurement(value=value, edition=self._edition)
        return Measurement(value=consistency(await self._encoder.features(frames_of(request))))

    async def close(self) -> None:
        if self._encoder:
            self._encoder.close()


def as_opencv_reads(frame: av.VideoFrame, stream: av.VideoStream) -> Pixels:
    """VBench's reader rounds colours coarsely, which moves flickering by as much as 0.001."""
    is_usual = frame.format.name == "yuv420p" and frame.colorspace in USUAL_MATRICES and not is_unusual(frame)
    if is_usual and frame.color_range != ColorRange.JPEG and not (frame.width % 2 or frame.height % 2):
        return decord_colours.to_rgb(frame)
    return upright(frame, stream)


def frames_of(
    request: Measure, convert: Callable[[av.VideoFrame, av.VideoStream], Pixels] = upright
) -> Iterator[Pixels]:
    shapes = []
    for frame in every_frame(request.video, convert):
        shapes.append(frame.shape)
        if frame.shape != shapes[0]:
            raise BadMedia("the video changes its size, so its frames cannot be compared")
        yield frame
    if len(shapes) < 2:
        raise BadMedia("one frame has nothing to be compared with")


def flickering(frames: Iterator[Pixels]) -> float:
    changes = [np.abs(a.astype(np.int16) - b).mean() for a, b in itertools.pairwise(frames)]
    return float(1 - np.mean(changes) / 255)


def consistency(features: Any) -> float:
    """Each later frame's likeness to the first and to the one before it."""
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    likeness = [(unit[1:] * other).sum(axis=1).clip(0, 1) for other in (unit[:1], unit[:-1])]
    return float(np.mean(likeness))
