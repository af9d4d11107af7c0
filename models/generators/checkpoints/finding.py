"""The checkpoints that a glob matches, with their names and steps. Nothing here imports torch."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from aliquot.models.generators.checkpoints.contents import EXPERTS, INDEX, SUFFIXES, Ambiguous, contents
from aliquot.models.generators.checkpoints.headers import NotWhole
from aliquot.models.local_files import Stamps, stamped
from aliquot.runner.errors import InputError

WILDCARD = re.compile(r"[*?]|\[[^/]+\]")
# What is renamed once it is written, and musubi-tuner's folders for resuming.
TEMPORARY = re.compile(r"^(tmp|temp)([-_.]|$)|[-_.](tmp|temp|partial|part|incomplete)(\.\w+)?$|-state$")
# The same in every checkpoint, and so of no use in a name.
USUAL = {*EXPERTS, "diffusion_pytorch_model", "pytorch_lora_weights", "adapter_model", "model"}
NAMED_STEPS = [
    re.compile(rf"(?<![a-z])(?:{words})[-_=]?(\d+)(?![a-z\d]|\.\d)", re.IGNORECASE)
    for words in ("steps?|iter|iteration", "checkpoint|ckpt", "epoch")
]
BARE_STEP = re.compile(r"^(\d+)$")
LAST_NUMBER = re.compile(r"(?<![Qq]\d)[-_](\d+)$")  # but not GGUF's Q8_0
STEP_DEPTH = 3  # a step is looked for in so many of a path's last parts


@dataclass(frozen=True)
class Found:
    path: Path  # absolute
    name: str
    step: int | None

    @property
    def series(self) -> str | None:
        """Its path, with * for the step."""
        if (place := place_of_step(self.path)) is None:
            return None
        depth, digits = place
        parts = list(self.path.parts)
        parts[depth] = parts[depth][: digits.start(1)] + "*" + parts[depth][digits.end(1) :]
        return str(Path(*parts))


def matches(pattern: str) -> list[Found]:
    """In order of step, with those that have none last. Some may be half written."""
    if not is_pattern(pattern):
        return [found_at(absolute(pattern))] if os.path.lexists(absolute(pattern)) else []
    typed = Path(pattern)
    first = next(depth for depth, part in enumerate(typed.parts) if WILDCARD.search(part))
    root, rest = absolute(str(Path(*typed.parts[:first]))), Path(*typed.parts[first:])
    found = []
    for match in map(Path, glob.glob(str(rest), root_dir=root, recursive=True)):  # noqa: PTH207 (it skips hidden names)
        is_temporary = any(TEMPORARY.search(part) for part in match.parts if part not in rest.parts)
        if not is_temporary and (match.name.endswith((*SUFFIXES, INDEX)) or os.path.isdir(root / match)):  # noqa: PTH112
            found.append(found_at(absolute(str(root / match)), len(match.parts)))
    return sorted(found, key=lambda each: (each.step is None, each.step or 0, each.path))


def stamps_if_whole(path: Path) -> Stamps | None:
    """Of its weights and their configs. None while it is half written, or once it is gone.

    What no waiting would mend counts as whole, so that using it gives the reason.
    """
    try:
        files = [file for saved in contents(path) for file in saved.all_files]
    except NotWhole:
        return None
    except Ambiguous as error:
        files = list(error.choices)
    except InputError:
        files = [path]
    try:
        stamps = stamped(files)
    except OSError:
        return None
    return stamps if len(stamps) == len(files) else None


def is_pattern(text: str) -> bool:
    return bool(WILDCARD.search(text)) and not os.path.lexists(absolute(text))


def absolute(text: str) -> Path:
    """Links are kept, since their names are the user's."""
    return Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111


def found_at(path: Path, matched: int = 1) -> Found:
    """It is named by the last `matched` parts of its path, or from its step on if that is more."""
    parts = [stem_of(part) for part in path.parts[1:]]
    place = place_of_step(path)
    telling = [depth for depth, part in enumerate(parts) if part not in USUAL]
    first = min(len(parts) - matched, len(parts) + place[0] if place else len(parts), *telling[-1:])
    name = "-".join(part for part in parts[first:] if part not in USUAL) or "checkpoint"
    return Found(path, name, int(place[1][1]) if place else None)


def place_of_step(path: Path) -> tuple[int, re.Match[str]] | None:
    """Which part has it, counted from the end, and its digits there."""
    rules = [*NAMED_STEPS, BARE_STEP, LAST_NUMBER]
    for depth in range(-1, -1 - min(STEP_DEPTH, len(path.parts)), -1):
        if (stem := stem_of(path.parts[depth])) in USUAL:
            continue
        if digits := next(filter(None, (rule.search(stem) for rule in rules)), None):
            return depth, digits
        rules = NAMED_STEPS  # further up, a number may as well be a run's or a date
    return None


def stem_of(name: str) -> str:
    return next((name.removesuffix(suffix) for suffix in (*SUFFIXES, INDEX) if name.endswith(suffix)), name)
