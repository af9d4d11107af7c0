"""The rule by which `margin=X` stops a run. perf/stopping.py measures how often its intervals hold the truth.

It asks only how wide the report's intervals are, and never where they lie, so that looking again is no second chance
at a lead. A width can still be small by luck. Hence the first look is not early, and each look sizes the next.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from aliquot.analysis.stats.intervals import ERROR
from aliquot.analysis.stats.table import Table

FIRST_LOOK = 30  # clusters
MOST_GROWTH = 4  # a few items say little of how many are needed
LEAST_GROWTH = 1.15  # each look loads the generators and the judge again
TO_SPARE = 1.05  # so that most runs end at the look that was sized for it


class Scores(NamedTuple):
    table: Table
    filled: tuple[Table, Table] | None = None  # with its gaps at their worst and at their best, if it has any

    def minus(self, other: "Scores") -> "Scores":
        paired = self.table.minus(other.table)
        if not (self.filled or other.filled):
            return Scores(paired)
        (our_worst, our_best), (their_worst, their_best) = (each.filled or [each.table] * 2 for each in (self, other))
        return Scores(paired, (our_worst.minus(their_best), our_best.minus(their_worst)))


def reach(systems: Sequence[Scores]) -> float:
    """How far the widest interval reaches from its estimate: of the one system's score, or of each pair's difference.

    The intervals of several pairs are the report's joint ones, which hold for all at once.
    """
    estimates = [first.minus(second) for first, second in itertools.combinations(systems, 2)] or systems
    return max(reach_of(each, ERROR / len(estimates)) for each in estimates)


def reach_of(scores: Scores, error: float) -> float:
    """Whatever the gaps contain, since the items that fail may be those that lie far from the rest."""
    if (mean := scores.table.mean()) is None:
        return math.inf
    intervals = [table.bounded_interval(error) for table in (scores.table, *(scores.filled or ()))]
    distances = [abs(end - mean) for ends in intervals for end in ends or (math.inf,)]
    return math.inf if any(map(math.isnan, distances)) else max(distances)


def next_look(seen: int, reached: float, margin: float, clusters: int) -> int:
    """After how many of the `clusters` to look again, where `seen` of them gave an interval that is too wide."""
    shortfall = min(reached / margin, MOST_GROWTH)
    growth = min(max(TO_SPARE * shortfall**2, LEAST_GROWTH), MOST_GROWTH)
    return at_most(math.ceil(seen * growth), clusters)


def at_most(look: int, clusters: int) -> int:
    """Near the end, a look could save too little to pay for its loading."""
    return look if look * LEAST_GROWTH <= clusters else clusters
