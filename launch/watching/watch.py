"""`aliquot watch`: one pass for each checkpoint, all into one run folder."""

import asyncio
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aliquot.analysis.runs.drafts import Overtaken
from aliquot.analysis.runs.run_folder import Run
from aliquot.launch.clusters.status import score_line
from aliquot.launch.job import OpenJob, open_job
from aliquot.launch.settings.repeat import Job, describe, freeze
from aliquot.launch.watching.arrivals import Arrival, Arrivals
from aliquot.launch.watching.points import SKIPPED, Points
from aliquot.launch.watching.watched import Watched
from aliquot.runner.engine.loop import complete
from aliquot.runner.errors import InputError, RunError, listed
from aliquot.runner.keys import digest
from aliquot.studies.base import Findings

LOOKING_SECONDS = 1
SHARE_SPENT_LOOKING = 0.05  # at most, on a slow file system


def watch(
    pattern: str | Path,
    settings: Sequence[str],
    until_idle: float | None = None,
    config_dir: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
) -> Run:
    job = describe(settings, Path(config_dir) if config_dir else None, plugins=plugins)
    return watch_job(str(pattern), job, until_idle)


def watch_job(pattern: str, job: Job, until_idle: float | None) -> Run:
    """`job` has no checkpoint. It is checked as it stands, so that a mistake shows before the first one is written."""
    check_watchable(pattern, job, until_idle)
    with open_job(job, folder_for(pattern, job)) as work:
        bases = work.assembler.assemble(job.points)
        with work.computing(bases, many_passes=True):
            points = Points.resumed(work.out, freeze(job, bases), work.provenance())
            return complete(Watcher(pattern, work, points).until_idle(until_idle))


def check_watchable(pattern: str, job: Job, until_idle: float | None) -> None:
    if "=" in pattern and "/" not in pattern.partition("=")[0] and "*" not in pattern:
        raise InputError(f"Give the checkpoints before {pattern}, as a quoted pattern such as 'train/checkpoint-*'.")
    Watched(pattern)
    if until_idle is not None and not until_idle >= 0:
        raise InputError("--until-idle takes a number of seconds, from 0 up.")
    for point in job.points:
        config: Any = point.config  # with the keys of parts
        if "checkpoint" not in type(config.model).model_fields:
            raise InputError(f"model={point.model} takes no checkpoint. Give the preset that the trainer started from.")
        if config.model.checkpoint:
            raise InputError("The pattern says which checkpoints to evaluate. Leave out model.checkpoint.")
        if config.race or config.shard or getattr(config.cluster, "shards", None) or not config.compute:
            raise InputError("A watch runs every item on each checkpoint. Leave out race, shards and compute=false.")
        if config.margin or config.gpu_hours:
            raise InputError("A watch gives each checkpoint the same items. Use sample=N, not margin or gpu_hours.")


def folder_for(pattern: str, job: Job) -> Path:
    """The same command finds the same folder again."""
    point = job.points[0]
    if point.config.out:
        return Path(point.config.out).expanduser()
    return Path("runs", f"watch-{point.benchmark}-{digest([pattern, sorted(job.arguments)])[:6]}")


def has_skipped(run: Run) -> bool:
    return any(warning.startswith(SKIPPED) for warning in run.summary.warnings)


class Watcher:
    def __init__(self, pattern: str, work: OpenJob, points: Points) -> None:
        self._pattern, self._work, self._points = pattern, work, points
        self._watched = Watched(pattern)
        self._arrivals = Arrivals(self._watched.glob, points.done)
        self._findings: dict[str, Findings] = {}

    async def until_idle(self, seconds: float | None) -> Run:
        work, arrivals = self._work, self._arrivals
        work.progress.note(f"Watching {self._pattern}. The report is {work.out / 'report.html'}")
        if self._points.results:
            work.logbook.log(Run.open(work.out))  # which may have missed the last point
        async with work.runtime.open():
            idle_since = time.monotonic()
            while True:
                looked_at = time.monotonic()
                if arrival := arrivals.take():
                    await self._evaluate(arrival)
                    idle_since = time.monotonic()
                elif seconds is not None and looked_at - idle_since >= seconds and not arrivals.is_settling:
                    break
                else:
                    await asyncio.sleep(max(LOOKING_SECONDS, (time.monotonic() - looked_at) / SHARE_SPENT_LOOKING))
        for name, reason in arrivals.passed_over.items():
            self._skip(name, reason)
        if not self._points.results:
            reasons = listed(self._points.all_warnings()) or f" Nothing matched {self._pattern}; check the pattern."
            raise InputError(f"No checkpoint was evaluated.{reasons}")
        return self._write()

    async def _evaluate(self, arrival: Arrival) -> None:
        work, found = self._work, arrival.found
        work.progress.clear()
        work.progress.note(f"Evaluating {found.name}")
        work.takes_snapshots = not self._points.results  # from then on, the folder itself is up to date
        try:
            assemblies = work.assembler.assemble(self._watched.points_at(found, work.job.points))
        except (InputError, FileNotFoundError) as error:
            return self._skip(found.name, str(error) if found.path.exists() else "It was deleted before its turn.")
        results, self._findings = await work.carry_out(assemblies)
        if not any(sample.answer.video for result in results for sample in result.samples):
            return self._skip(found.name, f"It gave no clip: {results[0].samples[0].answer.reason}")
        self._points.add(found.name, arrival.version, results, freeze(self._as_a_run(), assemblies))
        names = {result.name for result in results}
        for system in self._write().summary.systems:
            if system.name in names:
                work.progress.note(score_line(system))
        if work.budget.limit is not None and work.budget.spent >= work.budget.limit:
            work.stop.request(RunError(f"The budget of ${work.budget.limit:g} is spent. Run it again to go on."))
            await work.runtime.engine.end_if_stopping()

    def _skip(self, name: str, reason: str) -> None:
        self._points.skipped[name] = reason
        self._work.progress.note(f"{SKIPPED}: {name}. {reason}")

    def _as_a_run(self) -> Job:
        job = self._work.job
        return replace(job, arguments=[*job.arguments, f"model.checkpoint={self._pattern}"])

    def _write(self) -> Run:
        work, points = self._work, self._points
        provenance = work.provenance()
        provenance["command"] = shlex.join(["aliquot", "watch", self._pattern, *work.job.arguments])
        provenance["data"] = [*(each for each in points.sources if each not in provenance["data"]), *provenance["data"]]
        provenance["watched"] = points.done
        findings = self._findings | {"watch": Findings(warnings=points.all_warnings())}
        try:
            return work.write(points.in_order(), points.settings, findings, provenance)
        except Overtaken:  # by `aliquot report`
            return work.write(points.in_order(), points.settings, findings, provenance)
