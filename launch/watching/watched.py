"""What a watch is given to follow: anything that `model.checkpoint` takes, with one glob in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aliquot.launch.settings.arguments import CHECKPOINT, checkpoint_values
from aliquot.launch.settings.sweep import Point
from aliquot.models.generators.checkpoints.entries import Facts, entries_of, name_of
from aliquot.models.generators.checkpoints.finding import Found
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

    def points_at(self, found: Found, bases: Sequence[Point]) -> list[Point]:
        """Named as those of a run with the same glob."""
        several_models = len({point.model for point in bases}) > 1
        points = []
        for point in bases:
            typed = {"checkpoint": self._typed, "checkpoint_facts": Facts(base=point.model)}
            preset: Any = point.config.model.model_copy(update=typed)
            config = point.config.model_copy(update={"model": preset.at_checkpoint(found)})
            swept = {"model": point.model} | point.swept if several_models else point.swept
            points.append(replace(point, model=name_of(self._entries, found), swept=swept, config=config))
        return points
