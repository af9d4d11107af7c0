"""`gpu_hours=H`: how many more items the hours allow.

A batch is sized before it begins and always runs to its end. One that was cut short would keep only its quick items.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

MOST_GROWTH = 4  # over the work that has been timed, since a few items say little of the pace
NEARLY_SPENT = 0.95  # the rest would hardly pay for loading the models again

Calls = Counter[Hashable]  # by model


class Timed(NamedTuple):
    calls: Calls
    hours: float

    def allows(self, calls: Calls, hours: float) -> bool:
        """Whatever a call of each model takes, so many times each model's calls take at most so many times as long."""
        times = min(MOST_GROWTH, hours / self.hours if self.hours else math.inf)
        return all(count <= times * self.calls[model] for model, count in calls.items())


class Allowance:
    """It counts only the calls that are not stored, so that a resumed run does not take its pace from those."""

    def __init__(self, hours: float, used: Callable[[], float], missing: Callable[[int], Calls], to_time: int) -> None:
        """`missing` gives the calls that a cluster needs, by its place. `to_time` clusters are a first batch."""
        self._hours, self._used, self._missing, self._to_time = hours, used, missing, to_time
        self._batches: list[Timed] = []
        self._all = Timed(Calls(), 0)
        self._begun = Timed(Calls(), 0)  # the calls of the batch under way, and the hours used before it

    def begin(self, start: int, least: int, most: int) -> int:
        """Where the batch from `start` is to end, which is `start` once the hours are spent. `least` always run."""
        used = self._used()
        left = self._hours - used if used < NEARLY_SPENT * self._hours else 0
        calls, stop, with_calls = Calls(), start, 0
        while stop < most:
            own = self._missing(stop)
            more = calls + own
            # Of a model that has not been timed yet, nothing is known but by trying it.
            is_a_try = left > 0 and with_calls < self._to_time and not more.keys() <= self._all.calls.keys()
            fits = any(timed.allows(more, left) for timed in (self._all, *self._batches))
            if own and not (stop < least or is_a_try or fits):
                break
            calls, stop, with_calls = more, stop + 1, with_calls + bool(own)
        self._begun = Timed(calls, self._used())
        return stop

    def end(self) -> None:
        calls, before = self._begun
        if calls:
            self._batches.append(batch := Timed(calls, self._used() - before))
            self._all = Timed(self._all.calls + calls, self._all.hours + batch.hours)
