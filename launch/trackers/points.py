"""From a run folder to the points of curves."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from aliquot.analysis.runs.results import spelt
from aliquot.analysis.runs.run_folder import Run
from aliquot.analysis.runs.summary import SystemSummary
from aliquot.launch.trackers.base import CurvePoint, ShownClip
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.keys import digest
from aliquot.runner.types import Status

LONGEST_WORD = 60  # MLflow's keys have at most 250 characters


def points_of(run: Run, tracking: Tracking, names: dict[str, str]) -> list[CurvePoint]:
    """`names` has each curve's name, and gains those of new curves. One that was given is never changed."""
    clips = shown_clips(run, tracking.clips)
    curves = curves_in(run.summary.systems)
    points = []
    for identity, systems in curves.items():
        benchmark = word(systems[0].benchmark)
        if identity not in names:
            taken = [name.partition("/")[2] for name in names.values() if name.startswith(f"{benchmark}/")]
            names[identity] = f"{benchmark}/{unused(label(systems[0], run.summary.systems), taken)}"
        for system in systems:
            numbers = numbers_of(system, tracking.prefix, benchmark)
            points.append(
                CurvePoint(
                    system=system.name,
                    benchmark=benchmark,
                    curve=names[identity].partition("/")[2],
                    step=system.step or 0,
                    numbers={tag: value for tag, value in numbers if value is not None and math.isfinite(value)},
                    clips={f"{tracking.prefix}-clips/{benchmark}/{name}": clip for name, clip in clips[system.name]},
                )
            )
    return points


def curves_in(systems: Sequence[SystemSummary]) -> dict[str, list[SystemSummary]]:
    """Each in the order of its steps. A system with no step is a curve of its own, as is a second one at a step."""
    curves: dict[str, list[SystemSummary]] = defaultdict(list)
    for system in sorted(systems, key=lambda system: system.step or 0):
        identity = digest([system.benchmark, system.about.series, system.about.swept])
        if system.step is None or any(other.step == system.step for other in curves.get(identity, ())):
            identity = digest([system.benchmark, system.name])
        curves[identity].append(system)
    return curves


def label(system: SystemSummary, among: Sequence[SystemSummary]) -> str:
    """As little as tells its curve from the others, so that two training runs' curves share a chart."""
    if system.step is None:
        return word(system.name)
    others = {other.about.series or "" for other in among if other.step is not None}
    shared = set.intersection(*(set(series.split("/")) for series in others))
    own = [part for part in (system.about.series or "").split("/") if part not in shared]
    text = "_".join(filter(None, [*own, spelt(system.about.swept)]))
    return text and word(text)


def numbers_of(system: SystemSummary, prefix: str, benchmark: str) -> Iterator[tuple[str, float | None]]:
    yield f"{prefix}/{benchmark}/score", system.score
    yield f"{prefix}/{benchmark}/coverage", coverage(system)
    intervals = {"score": system.ci}
    for dimension, value in system.dimensions.items():
        name = unused(word(dimension), intervals)
        intervals[name] = system.dimension_ci.get(dimension)
        yield f"{prefix}-dimensions/{benchmark}/{name}", value
    for name, interval in intervals.items():
        for end, value in zip(("low", "high"), interval or (), strict=False):
            yield f"{prefix}-intervals/{benchmark}/{name}_{end}", value


def coverage(system: SystemSummary) -> float | None:
    """The share of its rows that are not gaps."""
    due = {Status(status): rows for status, rows in system.counts.items() if rows and status != Status.EXCLUDED}
    return sum(rows for status, rows in due.items() if not status.is_gap) / sum(due.values()) if due else None


def shown_clips(run: Run, most: int) -> dict[str, list[tuple[str, ShownClip]]]:
    """For each system, the first attempts at items that are spread over its benchmark. None stands in for another."""
    clips: dict[str, list[tuple[str, ShownClip]]] = defaultdict(list)
    if not most:
        return clips
    items = defaultdict(list)
    for item in run.rows("items"):
        for system in item["systems"]:
            items[system].append(item)
    chosen = {}
    for system, own in items.items():
        names: list[str] = []
        for place in sorted({number * len(own) // most for number in range(most)}):
            names.append(unused(word(own[place]["id"]), names))
            chosen[system, own[place]["id"]] = names[-1], own[place]["inputs"]["prompt"]
    for row in run.rows("answers"):
        if row["attempt"] == 0 and (found := chosen.get((row["system"], row["item"]))) and "video" in row:
            name, prompt = found
            if (path := run.folder.absolute() / row["video"]).is_file():
                clips[row["system"]].append((name, ShownClip(path=path, digest=row["sha256"], prompt=prompt)))
    return clips


def word(text: str) -> str:
    """What every tracker takes as one part of a tag, and as a file's name."""
    plain = re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII).strip("_.-")
    return plain if 0 < len(plain) <= LONGEST_WORD else f"{plain[: LONGEST_WORD - 9]}_{digest(text)[:8]}"


def unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}".lstrip("_") for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)
