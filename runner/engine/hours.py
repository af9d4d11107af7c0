"""The GPU-hours that a job has used: the GPUs that it holds, times the time, whether they work, load or wait."""

import time
from collections.abc import Callable

HOUR = 3600


class GpuClock:
    def __init__(self, before: float = 0, now: Callable[[], float] = time.monotonic) -> None:
        """`before` is what the earlier turns of a requeued job have used."""
        self.count_gpus: Callable[[], int] = lambda: 1
        self._now = now
        self._counted = (before, now(), 0)  # the hours up to a moment, and the GPUs since; another thread reads it

    @property
    def gpus(self) -> int:
        return self._counted[2]

    def used(self) -> float:
        hours, since, gpus = self._counted
        return hours + gpus * (self._now() - since) / HOUR

    def recount(self) -> float:
        """As `used`, but it asks how many GPUs there are now. Any that have joined count since it last asked."""
        hours, since, earlier = self._counted
        gpus, now = self.count_gpus(), self._now()
        self._counted = (hours + max(gpus, earlier) * (now - since) / HOUR, now, gpus)
        return self._counted[0]
