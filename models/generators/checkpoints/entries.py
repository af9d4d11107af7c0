"""What `model.checkpoint` says: one or several entries, each PATH[:STRENGTH][@EXPERT]."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from aliquot.models.generators.checkpoints.finding import Found, absolute, found_at, is_pattern
from aliquot.runner.calls import Settings

Typed = str | list[str]
ENTRY = re.compile(r"(.+?)(?::([-+]?[\d.]+(?:e-?\d+)?))?(?:@(transformer(?:_2)?))?", re.DOTALL)


class Facts(Settings):
    """Aliquot fills this in, so that a run's config.yaml says it after the trainer has deleted the files."""

    base: str | None = None  # the preset's name
    step: int | None = None
    series: str | None = None
    stamp: str | None = None  # of the files' sizes and times, by which a store recalls their digests


@dataclass(frozen=True)
class Entry:
    path: str
    strength: float | None = None
    expert: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = ENTRY.fullmatch(text)
        if found is None:
            raise ValueError("checkpoint has an empty entry")
        if os.path.lexists(absolute(text)):
            return cls(text)
        path, strength, expert = found.groups()
        if strength and not (
            re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e-?\d+)?", strength) and math.isfinite(float(strength))
        ):
            raise ValueError(f"the strength in checkpoint={text} is no number")
        return cls(path, float(strength) if strength else None, expert)

    def __str__(self) -> str:
        return self.path + f":{self.strength}" * (self.strength is not None) + f"@{self.expert}" * bool(self.expert)

    @property
    def is_pattern(self) -> bool:
        return is_pattern(self.path)

    def at(self, found: Found) -> Self:
        return replace(self, path=str(found.path))

    def found(self) -> Found:
        return found_at(absolute(self.path))


def entries_of(typed: Typed | None) -> list[Entry]:
    return [Entry.parse(text) for text in ([typed] if isinstance(typed, str) else typed or ())]


def as_typed(entries: Sequence[Entry]) -> Typed:
    return str(entries[0]) if len(entries) == 1 else list(map(str, entries))


def name_of(entries: Sequence[Entry], match: Found | None = None) -> str:
    """`match` stands for the entry that is a glob."""
    names = []
    for entry in entries:
        name = (match if match and entry.is_pattern else entry.found()).name
        names.append(name if entry.strength is None else f"{name}-x{entry.strength:g}")
    return "+".join(names)
