"""What a Scorer and the client of a server have in common."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from aliquot.launch.scoring.batch import Batch
from aliquot.runner.types import Status

if TYPE_CHECKING:
    from pandas import DataFrame

LOG = logging.getLogger("aliquot")
Wanted = Literal["reward", "score"]


class Grade(BaseModel):
    """One criterion's, as the mean over the rounds."""

    criterion: str
    value: float | None
    status: Status
    reason: str


class Graded(BaseModel):
    """One clip."""

    reward: float | None
    grades: list[Grade]


class Scoring(ABC):
    def reward(self, videos: Any, prompts: Sequence[str], fps: float | None = None, **columns: Any) -> list[float]:
        """Each clip's score on the benchmark's scale, or NaN if any of its criteria is a gap.

        `videos` is uint8 (batch, time, height, width, RGB), floats from 0 to 1 (batch, time, RGB, height, width), or
        a list of paths. `fps` is the rate of arrays. Each of `columns` is a list, as in the benchmark's file.
        """
        clips = self._graded("reward", Batch.of(videos, prompts, fps, columns))
        reasons = [next((each.reason for each in clip.grades if each.value is None), "") for clip in clips]
        if lacking := [reason for clip, reason in zip(clips, reasons, strict=True) if clip.reward is None]:
            LOG.warning("%d of %d rewards are NaN. The first reason: %s", len(lacking), len(clips), lacking[0])
        return [math.nan if clip.reward is None else clip.reward for clip in clips]

    def score(self, videos: Any, prompts: Sequence[str], fps: float | None = None, **columns: Any) -> "DataFrame":
        """A row for each clip and criterion. It takes what `reward` takes."""
        from pandas import DataFrame

        batch = Batch.of(videos, prompts, fps, columns)
        rows = [
            {"clip": number, "prompt": batch.prompts[number], **grade.model_dump(mode="json")}
            for number, clip in enumerate(self._graded("score", batch))
            for grade in clip.grades
        ]
        return DataFrame(rows, columns=["clip", "prompt", *Grade.model_fields]).astype({"value": float})

    @abstractmethod
    def _graded(self, wanted: Wanted, batch: Batch) -> list[Graded]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
