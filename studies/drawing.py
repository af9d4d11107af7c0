"""Growing a random sample in batches, until its interval is narrow enough, the hours are spent or no item is left."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple

from aliquot.analysis.stats.stopping import FIRST_LOOK, at_most, next_look
from aliquot.runner.types import TOTAL, Dataset, Item
from aliquot.studies.allowance import Allowance
from aliquot.studies.sampling import (
    are_too_few_for_a_total,
    fewest_for_intervals,
    in_order_of_drawing,
    labels_by_cluster,
)

Cause = Literal["margin", "gpu_hours"]


class Order:
    """A run's clusters, in the order in which `sample=N` draws them from the whole benchmark."""

    def __init__(self, dataset: Dataset, all_items: Sequence[Item], seed: int) -> None:
        self._dataset = dataset
        members = defaultdict(list)
        for item in dataset.items:
            members[item.cluster_id].append(item)
        labels = labels_by_cluster(all_items)
        names = [name for name in in_order_of_drawing(labels, seed) if name in members]
        self.clusters: list[list[Item]] = [members[name] for name in names]
        self.fewest = fewest_for_intervals(names, labels)

    def items(self, start: int, stop: int) -> list[Item]:
        return [item for cluster in self.clusters[start:stop] for item in cluster]

    def first_look(self) -> int:
        clusters, headline = len(self.clusters), self._dataset.headline

        def is_enough(count: int) -> bool:
            return headline.mean_of != TOTAL or not are_too_few_for_a_total(self.items(0, count), headline)

        least = min(max(FIRST_LOOK, self.fewest), clusters)
        return at_most(bisect_left(range(clusters), True, least, key=is_enough), clusters)


class Drawn(NamedTuple):
    clusters: int
    stopped_by: Cause | None  # None: every item ran
    looks: dict[int, float]  # how far the widest interval reached, after so many clusters


async def draw(
    order: Order,
    run: Callable[[int, int], Awaitable[None]],
    reach_after: Callable[[int], float],
    margin: float | None,
    allowance: Allowance | None,
) -> Drawn:
    """The hours may split the way to a look into batches, but they never move a look."""
    clusters, done = len(order.clusters), 0
    look = order.first_look() if margin else clusters
    looks: dict[int, float] = {}
    while done < clusters:
        stop = allowance.begin(done, order.fewest, look) if allowance else look
        if stop == done:
            if margin and done not in looks:
                looks[done] = reach_after(done)
            return Drawn(done, "gpu_hours", looks)
        await run(done, stop)
        done = stop
        if allowance:
            allowance.end()
        if margin and done == look:
            looks[done] = reach_after(done)
            if looks[done] <= margin and done < clusters:
                return Drawn(done, "margin", looks)
            look = next_look(done, looks[done], margin, clusters)
    return Drawn(done, None, looks)
