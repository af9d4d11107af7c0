"""Snapshots of a job's scores while it runs, for `aliquot status` and `aliquot report`."""

import copy
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from aliquot.analysis.runs.snapshot import IN_PROGRESS, discard_snapshot, write_snapshot
from aliquot.analysis.runs.summary import JobRecord, summarise
from aliquot.launch.assemble import Assembly
from aliquot.launch.progress import Display
from aliquot.launch.results import to_results
from aliquot.launch.settings.repeat import Job, freeze
from aliquot.runner.errors import Gap, first_line
from aliquot.runner.stages import to_score
from aliquot.runner.systems import NOT_YET, Sample, System

LEAST_SECONDS = 2
SHARE_OF_THE_TIME = 0.02  # that the driver may spend on snapshots
SECONDS_FOR_A_ROW = 3e-5  # a guess, until one has been timed
UNANSWERED = replace(NOT_YET, reason="not answered yet")
UNGRADED = Gap("not graded yet")


class Live:
    """The samples of a job's own systems, over all its passes."""

    def __init__(self, systems: Sequence[System]) -> None:
        self._systems = systems
        self._begun: dict[tuple[str, str, int], Sample] = {}

    def follow(self, samples: Sequence[Sample]) -> None:
        self._begun |= {(each.system.name, each.item.id, each.task.attempt): each for each in samples}

    def amount(self) -> int:
        """It grows whenever something has been done."""
        return sum(1 + len(each.scores) for each in list(self._begun.values()) if each.answer is not NOT_YET)

    def samples(self) -> list[Sample]:
        """Copies, with a gap for all that is still to come."""
        return [
            filled_in(
                self._begun.get((system.name, item.id, attempt)) or Sample(system, item, system.task(item, attempt))
            )
            for system in self._systems
            for item in system.items
            for attempt in range(system.attempts_at(item))
        ]


def filled_in(live: Sample) -> Sample:
    # Scores are taken first, so that none is without its answer.
    sample = Sample(
        live.system, live.item, live.task, list(live.scores), copy.copy(live.answering), copy.copy(live.judging)
    )
    sample.answer = UNANSWERED if live.answer is NOT_YET else live.answer
    graded = {score.criterion for score in sample.scores}
    for grader in sample.system.graders:
        rounds = range(sample.system.rounds if grader.is_judge else 1)
        to_come = [criterion for criterion in grader.criteria(sample.item) if criterion.id not in graded]
        sample.scores += [to_score(sample, criterion, round, UNGRADED) for criterion in to_come for round in rounds]
    return sample


@contextmanager
def snapshots(
    job: Job, assemblies: Sequence[Assembly], out: Path, provenance: Callable[[], Mapping[str, Any]], progress: Display
) -> Iterator[None]:
    """From a thread, so that the replicas are kept fed."""
    systems = [each.system for each in assemblies]
    live, ended = Live(systems), threading.Event()
    rows = sum(each.attempts_at(item) * each.rounds * len(item.criteria) for each in systems for item in each.items)

    def write() -> None:
        # Under missing=worst, what is still to come would count as failed.
        results = [replace(result, missing="skip") for result in to_results(assemblies, live.samples(), out)]
        summary = summarise(results, JobRecord(warnings=[in_progress()], spent_usd=progress.spent()))
        write_snapshot(out, results, summary, freeze(job, assemblies), provenance())

    def repeat() -> None:
        seconds, written = rows * SECONDS_FOR_A_ROW, 0
        while not ended.wait(max(LEAST_SECONDS, seconds / SHARE_OF_THE_TIME)):
            if (amount := live.amount()) == written:
                continue
            started = time.thread_time()
            try:
                write()
            except Exception as error:  # noqa: BLE001 (a plugin's section may raise anything, and the run matters more)
                return progress.note(f"The scores so far cannot be shown: {first_line(error)}")
            # The first one also pays for imports.
            seconds = time.thread_time() - started if written else seconds
            written = amount

    discard_snapshot(out)
    progress.follow = live.follow
    (writer := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        progress.follow = lambda _: None
        ended.set()
        writer.join()


def in_progress() -> str:
    return (
        f"{IN_PROGRESS}, as of {time.strftime('%Y-%m-%d %H:%M:%S')}. The scores leave out every gap, and all that is "
        "still to come. What is done is no random sample, so the final scores may lie outside these intervals."
    )
