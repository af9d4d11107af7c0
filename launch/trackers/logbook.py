"""Sends each tracker what it has not had yet."""

from collections.abc import Callable
from pathlib import Path

from aliquot.analysis.runs.run_folder import Run
from aliquot.launch.settings.schema import Config


def check_trackers(config: Config) -> None:
    """Raises InputError for a tracker that is unknown or not installed."""


class Logbook:
    def __init__(self, config: Config, out: Path, note: Callable[[str], None]) -> None:
        self.config, self.out, self.note = config, out, note

    def log(self, run: Run) -> None:
        """Call it after each writing of the run folder. A tracker's failure becomes a note."""

    def close(self) -> None:
        """Waits for what is still being sent."""
