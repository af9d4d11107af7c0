"""Which of the checkpoints that match a pattern is to be evaluated next."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from aliquot.models.generators.checkpoints.finding import Found, matches, stamps_if_whole
from aliquot.models.local_files import Stamps
from aliquot.runner.keys import digest

SETTLING_SECONDS = 3  # a checkpoint may look whole between two of its files


class Arrival(NamedTuple):
    found: Found
    version: str  # it changes if the trainer writes to the same place again


class Arrivals:
    def __init__(self, pattern: str, done: Mapping[str, str]) -> None:
        """`done` has the version of each checkpoint that is scored, by its name."""
        self.passed_over: dict[str, str] = {}  # at the last look, and why
        self.is_settling = False
        self._pattern = pattern
        self._taken = dict(done)
        self._first_seen: dict[tuple[Path, str], float] = {}

    def take(self) -> Arrival | None:
        """The latest one that is wholly written, and has not been taken as it is now."""
        self.passed_over, self.is_settling = {}, False
        by_name: dict[str, Found] = {}
        for found in matches(self._pattern):
            if (first := by_name.setdefault(found.name, found)) is not found:
                self.passed_over[str(found.path)] = f"It has the name of {first.path}. Make the pattern narrower."
        for found in reversed(by_name.values()):
            if (stamps := stamps_if_whole(found.path)) is None:
                if found.name not in self._taken:
                    self.passed_over[found.name] = "It is not wholly written."
                continue
            version = digest([[path.name, *stamp] for path, stamp in sorted(stamps.items())])
            if self._taken.get(found.name) == version:
                continue
            if self._has_settled(found.path, version, stamps):
                self._taken[found.name] = version
                return Arrival(found, version)
            self.is_settling = True
        return None

    def _has_settled(self, path: Path, version: str, stamps: Stamps) -> bool:
        """By its files' times or, since a file server's clock may be ahead, by how long it has looked the same."""
        changed_at = max(changed for _, _, changed in stamps.values()) / 1e9
        seen_at = self._first_seen.setdefault((path, version), time.time())
        return time.time() - min(changed_at, seen_at) >= SETTLING_SECONDS
