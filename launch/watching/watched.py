"""What a watch is given to follow: anything that `model.checkpoint` takes, with one glob in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aliquot.launch.settings.arguments import CHECKPOINT, checkpoint_values
from aliquot.launch.settings.sweep import Point
from aliquot.models.generators.checkpoints.entries import Facts, entries_of, name_of
from aliquot.models.generators.checkpoints.finding import Found, absolute, stamps_if_whole
from aliquot.models.local_files import Remember, hashed
from aliquot.runner.errors import InputError


class Watched:
    def __init__(self, text: str) -> None:
        self._typed, *swept = checkpoint_values(CHECKPOINT, text)
        try:
            self._entries = entries_of(self._typed)
        except ValueError as error:
            raise InputError(f"Cannot watch {text}: {error}. Give a pattern such as 'train/checkpoint-*'.") from None
        # A lone path is watched too, since some trainers write to one place again and again.
        globs = self._entries if len(self._entries) == 1 else [each for each in self._entries if each.is_pattern]
        if swept or len(globs) != 1:
            raise InputError(f"A watch follows one glob, and {text} is not that. Try one such as 'train/checkpoint-*'.")
        self.glob = globs[0].path

    def __str__(self) -> str:
        """The same from any folder."""
        return ",".join(str(replace(entry, path=str(absolute(entry.path)))) for entry in self._entries)

    def fixed_digests(self, remember: Remember) -> list[str]:
        """Of the weights that every checkpoint is used with."""
        digests = []
        for path in (absolute(entry.path) for entry in self._entries if entry.path != self.glob):
            if (stamps := stamps_if_whole(path)) is None:
                raise InputError(f"{path} is absent or half written. Correct it, or leave it out of the pattern.")
            digests += [hashed(file, remember).digest for file in stamps]
        return digests

    def points_at(self, found: Found, bases: Sequence[Point]) -> list[Point]:
        """Named as those of a run with the same glob."""
        points = []
        for point in bases:
            typed = {"checkpoint": self._typed, "checkpoint_facts": Facts(base=point.model)}
            preset: Any = point.config.model.model_copy(update=typed)
            points.append(over(point, preset.at_checkpoint(found), name_of(self._entries, found), bases))
        return points


def points_again(name: str, saved: Mapping[str, Any], bases: Sequence[Point]) -> list[Point]:
    """From a system's `model` in config.yaml, by which the store finds its clips though its files may be gone."""
    points = []
    for point in bases:
        facts = Facts(**{**saved["checkpoint_facts"], "base": point.model})
        preset = point.config.model.model_copy(update={"checkpoint": saved["checkpoint"], "checkpoint_facts": facts})
        points.append(over(point, preset, name, bases))
    return points


def over(base: Point, preset: Any, name: str, bases: Sequence[Point]) -> Point:
    several_models = len({point.model for point in bases}) > 1
    swept = {"model": base.model} | base.swept if several_models else base.swept
    return replace(base, model=name, swept=swept, config=base.config.model_copy(update={"model": preset}))
