"""`sample=N`: a random subset whose score estimates the whole benchmark's. perf/coverage.py measures how well."""

import math
from collections.abc import Iterator, Sequence

from aliquot.runner.errors import InputError
from aliquot.runner.types import Dataset, Item
from aliquot.studies.sampling import (
    FOR_AN_INTERVAL,
    TOO_FEW_FOR_A_TOTAL,
    are_too_few_for_a_total,
    fewest_for_intervals,
    in_order_of_drawing,
    labels_by_cluster,
)


def sampled(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """Whole clusters, as many as have `size` items on average. A larger sample holds every smaller one."""
    labels = labels_by_cluster(items)
    order = in_order_of_drawing(labels, seed)
    count, least = math.ceil(size * len(order) / len(items)), fewest_for_intervals(order, labels)
    if count < least:
        raise InputError(
            f"sample={size} is too small: an interval needs {FOR_AN_INTERVAL} independent items, in each dimension. "
            f"Use at least sample={(least - 1) * len(items) // len(order) + 1}."
        )
    drawn = set(order[:count])
    return [item for item in items if item.cluster_id in drawn]


def notes_on(sample: Dataset) -> Iterator[str]:
    yield "The items are a stratified random sample. A larger one, or the whole run, will reuse its calls."
    if are_too_few_for_a_total(sample.items, sample.headline):
        yield TOO_FEW_FOR_A_TOTAL
