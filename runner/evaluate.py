"""The main loop: take every sample through its system's stages."""

import asyncio
import itertools
from collections.abc import Sequence
from functools import partial

from aliquot.runner.engine import Engine, running
from aliquot.runner.engine.batches import run
from aliquot.runner.engine.schedule import Schedule
from aliquot.runner.systems import Sample, System


async def evaluate(systems: Sequence[System], engine: Engine) -> list[Sample]:
    samples = [
        Sample(system, item, system.task(item, attempt))
        for system in systems
        for item in system.items
        for attempt in range(system.attempts_at(item))
    ]
    if hasattr(engine.progress, "follow"):
        engine.progress.follow(samples)
    batches = Schedule(samples, on_budget=engine.budget.limit is not None).batches
    on_gpus = [batch for batch in batches if batch.gpu_model and not engine.cluster.runs_side_by_side]
    for batch, following in itertools.pairwise(on_gpus):
        batch.following = following

    async with running(engine):
        work = {batch: partial(run, batch, engine, batch.announce(engine.progress)) for batch in batches}
        # Models on GPUs take turns. All others work alongside, on each sample as soon as it is ready for them.
        alongside = [engine.tasks.create_task(work[batch]()) for batch in batches if batch not in on_gpus]
        for batch in on_gpus:
            await work[batch]()
        await asyncio.gather(*alongside)
        await engine.end_if_stopping()

    for sample in samples:
        if len(sample.system.graders) > 1:  # they finish in any order
            order = [criterion.id for criterion in sample.item.criteria]
            sample.scores.sort(key=lambda score: order.index(score.criterion))
    return samples
