"""Models that stay loaded side by side, for batches that come and go."""

import asyncio
import math
import sys
from collections.abc import Sequence

from aliquot.runner.cluster import Cluster
from aliquot.runner.engine import Engine
from aliquot.runner.engine.limits import Budget, StopSignal
from aliquot.runner.engine.pool import Pool
from aliquot.runner.errors import RunError
from aliquot.runner.store import Store
from aliquot.runner.types import Model, Progress

ANY_NUMBER = sys.maxsize  # of gaps in a row


class Unheeded(StopSignal):
    def request(self, error: RunError, seconds: float = math.inf) -> None:
        """The error stops only the visit whose call raised it."""


class Resident(Engine):
    """It holds the replicas, and asks nothing itself. No model gives way to another."""

    def __init__(self, store: Store, cluster: Cluster, progress: Progress, budget: Budget) -> None:
        super().__init__(store, cluster, progress, ANY_NUMBER, budget, Unheeded())
        self.loaded = asyncio.Event()

    async def load(self, models: Sequence[Model]) -> None:
        """One after another, so that each finds how much of a shared GPU is left."""
        for model in models:
            self.pools.append(
                pool := Pool(model, self.cluster, self.progress, self.budget, self.stop, self.tasks, None)
            )
            await pool.fill()
        self.loaded.set()

    def pool(self, model: Model) -> Pool:
        return next(pool for pool in self.pools if pool.model is model)


class Visit(Engine):
    """One batch, whose calls join a Resident's queues. Its replies, gaps and faults are its own, and end with it."""

    def __init__(self, host: Resident) -> None:
        store = Store(host.store.root, {}, writable=False)
        super().__init__(store, host.cluster, host.progress, ANY_NUMBER, host.budget)
        self.stop.deadline = -math.inf  # nothing is stored, so it need not wait for calls in flight
        self._host = host

    def pool(self, model: Model) -> Pool:
        return self._host.pool(model)
