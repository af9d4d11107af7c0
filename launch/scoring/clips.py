"""A batch's videos, as the answers that its graders wait for."""

import asyncio

from aliquot.launch.scoring.batch import Batch, VideoFile
from aliquot.models.media.inspector import inspect_video
from aliquot.models.media.unencoded import Unencoded
from aliquot.runner.calls import Clip, Media
from aliquot.runner.types import Answer, Ask, Task


class Clips:
    def __init__(self, batch: Batch) -> None:
        self._videos, self._fps = list(batch.videos), batch.fps
        self._arrays: list[Unencoded] = []

    async def answer(self, number: int, task: Task, ask: Ask) -> Answer:
        video = self._videos[number]
        if isinstance(video, VideoFile):
            return Answer.of_clip(await asyncio.to_thread(checked, video))
        assert self._fps is not None
        frames, height, width, _ = video.shape
        self._arrays.append(media := Unencoded.around(video, self._fps))
        return Answer.of_clip(Clip(video=media, frames=frames, height=height, width=width, fps=self._fps))

    def close(self) -> None:
        """A batch may be gigabytes, which must not wait for Python to collect the cycles that a pass leaves."""
        self._videos.clear()
        for media in self._arrays:
            media.release()


def checked(file: VideoFile) -> Clip:
    return Clip(video=Media.of(file.data, file.suffix), **inspect_video(file.data))
