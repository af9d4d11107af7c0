"""The contract of a tracker, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.calls import Record
from aliquot.runner.errors import BadMedia


class ShownClip(Record):
    path: Path
    digest: str
    prompt: str

    def as_gif(self) -> bytes | None:
        """None for a clip that was replaced or lost meanwhile, which must not hold up the numbers."""
        from aliquot.models.media.animation import as_gif

        try:
            return as_gif(self.path.read_bytes())
        except (BadMedia, OSError):
            return None


class CurvePoint(Record):
    """One system. Its tags have the form PREFIX/BENCHMARK/NAME, and are safe as paths."""

    system: str
    benchmark: str
    curve: str  # tells it from the benchmark's other curves; empty for the checkpoints of one training run
    step: int
    numbers: dict[str, float]  # by tag, without those that are absent
    clips: dict[str, ShownClip]

    def key(self, tag: str) -> str:
        """For a tracker that has all curves in one run."""
        group, _, name = tag.rpartition("/")
        return "/".join(filter(None, [group, self.curve, name]))


class Tracker(ABC):
    """`send` runs in a new process each time, which has no terminal and is ended if it takes too long."""

    needs: ClassVar[Sequence[str]] = ()  # modules
    install: ClassVar[str] = "Install it with pip."

    def __init__(self, tracking: Tracking, out: Path, run_id: str) -> None:
        """`run_id` stays the same for as long as the run folder and the destination do."""
        self.tracking, self.out, self.run_id = tracking, out, run_id

    @classmethod
    def lacks(cls) -> list[str]:
        return [module for module in cls.needs if find_spec(module) is None]

    @classmethod
    def destination(cls, tracking: Tracking) -> Any:
        """All that decides where it logs, as JSON. When that changes, everything is sent again."""
        return None

    @abstractmethod
    def send(self, points: Sequence[CurvePoint], newest: Sequence[CurvePoint]) -> None:
        """Returns once `points` are stored, or raises. Earlier calls may have had later steps, or the same ones.

        `newest` has the highest step of each curve so far, for a tracker that keeps a summary.
        """
