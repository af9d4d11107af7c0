"""What a watch keeps in its run's config.yaml, so that a restart, a repeat and a comparison know of it."""

from pathlib import Path

from pydantic import BaseModel

KEY = "watch"
SKIPPED = "Not evaluated"


class Skipped(BaseModel):
    step: int | None
    reason: str


class WatchRecord(BaseModel):
    """Its tables are by the name of a checkpoint."""

    pattern: str  # with absolute paths
    fixed: list[str]  # the digests of the weights beside the glob
    versions: dict[str, str] = {}  # of the files that were scored
    with_gaps: dict[str, str] = {}  # the name of one of its systems
    skipped: dict[str, Skipped] = {}

    def warnings(self) -> list[str]:
        return [f"{SKIPPED}: {name}. {each.reason}" for name, each in self.skipped.items()]


def is_watched(folder: Path) -> bool:
    """Without parsing the file, which may be damaged or somebody else's."""
    config = folder / "config.yaml"
    return config.is_file() and f"\n{KEY}:\n".encode() in config.read_bytes()
