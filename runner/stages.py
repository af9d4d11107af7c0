"""The stages of a system: those that prepare, the one that answers, and one for each grader."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from aliquot.runner.errors import BadMedia, Excluded, Gap
from aliquot.runner.keys import round_seeds
from aliquot.runner.systems import ANSWER, JUDGE, NOT_YET, Grader, Sample, Stage, System
from aliquot.runner.types import REDONE, Answer, Ask, Criterion, Score, Status, T, Verdict


def stages_of(system: System) -> list[Stage]:
    preparing = [stage for stage in system.stages if not stage.after]
    answering = Stage(
        ANSWER,
        "Answers by {model}" if system.model else "Answers at hand",
        answer,
        roles=("model", *system.helpers),
        after=tuple(stage.name for stage in preparing),
        preview=lambda sample, ask: system.answer(sample.task, ask),
    )
    following = [stage for stage in system.stages if stage.after]
    return [*preparing, answering, *map(grading, system.graders), *following]


def grading(grader: Grader) -> Stage:
    if grader.is_judge:
        name, title = JUDGE, "Judged by {model}" if grader.roles else "Judged by rules"
    else:
        name, title = f"measure {grader.name}", f"Measured: {grader.name}"
    return Stage(
        name,
        title,
        partial(grade_attempts if grader.together else grade_sample, grader),
        grader.roles,
        after=(ANSWER,),
        applies=None if grader.is_judge else grader.criteria,
        for_all_attempts=bool(grader.together),
    )


async def answer(sample: Sample, ask: Ask) -> str | None:
    if sample.answer is NOT_YET:  # or else an earlier stage has left a gap in its place
        try:
            sample.answer = await sample.system.answer(sample.task, ask)
        except Gap as gap:
            sample.answer = Answer(failure=Status.MISSING, reason=str(gap))
    if times := sample.system.redone.get(sample.item.id):
        sample.answer = replace(sample.answer, details={**sample.answer.details, REDONE: times})
    return sample.answer.reason if sample.answer.failure is Status.MISSING else None


async def grade_sample(grader: Grader, sample: Sample, ask: Ask) -> str | None:
    system = sample.system
    seeds = [sample.task.seed]
    if grader.is_judge:
        seeds = round_seeds(system.seed, sample.item.id, sample.task.attempt, rounds=system.rounds)
    jobs = [
        partial(grade, grader, sample, criterion, round, seed, ask)
        for criterion in grader.criteria(sample.item)
        for round, seed in enumerate(seeds)
    ]
    scores = await side_by_side(jobs)
    sample.scores += scores
    return next((score.reason for score in scores if score.status.is_gap), None)


async def grade_attempts(grader: Grader, last: Sample, ask: Ask) -> str | None:
    assert grader.together is not None
    answers = [sample.answer for sample in last.attempts]
    scores = []
    for criterion in grader.criteria(last.item):
        try:
            outcomes = await grader.together(last.item, answers, criterion, ask)
        except (Gap, Excluded) as error:
            outcomes = [error] * len(answers)
        for sample, outcome in zip(last.attempts, outcomes, strict=True):
            scores.append(score := to_score(sample, criterion, 0, outcome))
            sample.scores.append(score)
    return next((score.reason for score in scores if score.status.is_gap), None)


async def grade(grader: Grader, sample: Sample, criterion: Criterion, round: int, seed: int, ask: Ask) -> Score:
    outcome: Verdict | Exception | None = None
    if not sample.answer.failure and criterion.counts(sample.task.attempt):
        try:
            outcome = await grader.judge(sample.item, sample.answer, criterion, seed, ask)
        except (Gap, Excluded) as error:
            return to_score(sample, criterion, round, error)
    return to_score(sample, criterion, round, outcome)


def to_score(sample: Sample, criterion: Criterion, round: int, outcome: Verdict | Exception | None) -> Score:
    answer = sample.answer
    row = (sample.system.name, sample.item.id, sample.task.attempt, criterion.id, round)
    if not criterion.counts(sample.task.attempt):
        return Score(*row, None, Status.EXCLUDED, f"only the first {criterion.attempts} attempts count for it")
    if answer.failure:
        has_lowest = answer.failure is Status.INVALID and not criterion.unbounded
        return Score(*row, criterion.scale[0] if has_lowest else None, answer.failure, answer.reason)
    if isinstance(outcome, Excluded):
        return Score(*row, None, Status.EXCLUDED, str(outcome))
    if outcome is None or isinstance(outcome, Exception):
        return Score(*row, None, Status.MISSING if isinstance(outcome, BadMedia) else Status.UNJUDGED, str(outcome))
    if not criterion.admits(outcome.value):
        low, high = criterion.scale
        return Score(*row, None, Status.UNJUDGED, f"the grade {outcome.value!r} is not from {low} to {high}")
    return Score(*row, outcome.value, Status.SCORED, outcome.reason, outcome.details)


async def side_by_side(jobs: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
    """A task costs as much as a stored call, so jobs get their own only from the first that has to wait."""
    pending, done = deque(enumerate(jobs)), {}

    async def work() -> None:
        while pending:
            number, job = pending.popleft()
            done[number] = await job()

    async with asyncio.TaskGroup() as group:
        group.create_task(work())
        await asyncio.sleep(0)
        for _ in range(len(pending)):
            group.create_task(work())
    return [done[number] for number in range(len(jobs))]
