"""Means of groups of models, and paired differences."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch

from pydantic import BaseModel

from aliquot.analysis.runs.results import Entry, Result, spelt
from aliquot.analysis.sections.base import Section
from aliquot.analysis.stats.ranking import grouped
from aliquot.analysis.stats.series import same_training
from aliquot.analysis.stats.statistics import Interval
from aliquot.runner.registry import register

EVERY_MODEL = "all models"


class Difference(BaseModel):
    baseline: str
    setting: str | None  # the swept key in which the two differ; None where it is the model
    value: float
    ci: Interval | None
    items: int
    seconds_saved: float | None = None  # the median, over pairs of clips that were timed on one kind of device
    baseline_seconds: float | None = None


def groups(results: Sequence[Result]) -> list[Entry]:
    """The mean of each group's models, at each point of the sweep that has several. Checkpoints are in none."""
    found = []
    models = [result for result in results if result.step is None]
    for point in (point for point in grouped(models, same_place) if len({each.model for each in point}) > 1):
        for group, patterns in (point[0].analyses.groups | {EVERY_MODEL: ["*"]}).items():
            members = [result for result in point if any(belongs(result.model, pattern) for pattern in patterns)]
            if members and (group == EVERY_MODEL or len(members) < len(point)):
                found.append(Entry(f"mean of {group}@{spelt(point[0].swept)}".rstrip("@"), group, members))
    # Runs with different judges or items each have a mean.
    names = Counter(entry.name for entry in found)
    return [replace(e, name=f"{e.name} beside {e.first.name}") if names[e.name] > 1 else e for e in found]


def same_place(one: Result, other: Result) -> bool:
    return one.swept == other.swept and one.ranks_with(other)


def belongs(model: str, pattern: str) -> bool:
    """An endpoint's name may begin with its owner, as in Qwen/Qwen3-VL."""
    return model == pattern or fnmatch(model.rpartition("/")[2].lower(), pattern.lower())


def difference(entry: Entry, among: Sequence[Entry]) -> Difference | None:
    """Against the first entry that differs in just one swept key, the last if there is a choice, or in the model."""
    swept = entry.first.swept
    earlier = [other for other in among[: among.index(entry)] if other.first.comparable(entry.first)]
    # A checkpoint is rather set against its own training run, or a released model, than against another run.
    earlier.sort(key=lambda other: other.first.step is not None and not same_training(other.first, entry.first))
    for key in [*list(swept)[::-1], None]:
        for other in earlier:
            differing = {k for k in swept.keys() | other.first.swept if swept.get(k) != other.first.swept.get(k)}
            alike = (other.model == entry.model and differing == {key}) if key else not differing
            # Only a swept setting may change the judge.
            alike &= bool(key) or other.first.judged_like(entry.first)
            # Two groups that share a model are no contrast.
            if alike and not set(entry.members) & set(other.members):
                paired = entry.table.minus(other.table)
                if (value := paired.mean()) is not None:
                    return Difference(
                        baseline=other.name,
                        setting=key,
                        value=value,
                        ci=paired.interval(),
                        items=paired.items(),
                        **(timing(entry, other) if len(entry.members) == len(other.members) == 1 else {}),
                    )
    return None


def timing(entry: Entry, baseline: Entry) -> dict[str, float]:
    """Medians, since a replica's first clip includes compilation."""
    ours, theirs = (
        {
            (sample.item.id, sample.task.attempt, sample.answer.details.get("device")): seconds
            for sample in each.first.samples
            if (seconds := sample.answer.details.get("seconds"))
        }
        for each in (entry, baseline)
    )
    if entry.first.recipe == baseline.first.recipe or not (common := ours.keys() & theirs.keys()):
        return {}
    return {
        "seconds_saved": statistics.median(theirs[clip] - ours[clip] for clip in common),
        "baseline_seconds": statistics.median(theirs[clip] for clip in common),
    }


@register("section", "comparisons")
class ComparisonSection(Section):
    place = 60
