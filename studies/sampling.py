"""The stratified random order in which `sample`, `margin` and `gpu_hours` all draw, so that they share their calls."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from aliquot.analysis.stats.totals import Formula
from aliquot.runner.keys import digest
from aliquot.runner.types import DIMENSION, TOTAL, Headline, Item

FOR_AN_INTERVAL = 2  # clusters
FOR_A_TOTAL = 8  # in the middling dimension; with fewer, the interval of a total holds too seldom
TOO_FEW_FOR_A_TOTAL = (
    f"With fewer than {FOR_A_TOTAL} independent items in most dimensions, the interval of the total is too "
    "narrow. Use a larger sample."
)

Labels = frozenset[tuple[str, str]]  # of a tag and a label


def clusters_by_dimension(items: Sequence[Item], headline: Headline) -> list[int]:
    """For each dimension that the total needs."""
    pairs = {(criterion.dimension, item.cluster_id) for item in items for criterion in item.criteria}
    clusters = Counter(dimension for dimension, _ in pairs)
    return [clusters[dimension] for dimension in Formula(TOTAL, headline.sums or {}).dimensions]


def are_too_few_for_a_total(items: Sequence[Item], headline: Headline) -> bool:
    if not headline.sums:
        return False
    counts = clusters_by_dimension(items, headline)
    return all(counts) and median(counts) < FOR_A_TOTAL


def labels_by_cluster(items: Sequence[Item]) -> dict[str, Labels]:
    """Clusters with the same labels are a stratum. Where there are dimensions, no other tag splits them."""
    found: dict[str, Labels] = defaultdict(frozenset)
    for item in items:
        tags = [DIMENSION] if DIMENSION in item.tags else item.tags
        found[item.cluster_id] |= {(tag, label) for tag in tags for label in item.tags[tag]}
    return found


def in_order_of_drawing(labels: dict[str, Labels], seed: int) -> list[str]:
    """Each stratum is shuffled and spread evenly from 0 to 1, from a random start.

    Every cluster is then as likely as any other to lie below a given place, so that means need no weights.
    """
    strata: dict[Labels, list[str]] = defaultdict(list)
    for cluster, own in labels.items():
        strata[own].append(cluster)
    places = {}
    for stratum, clusters in strata.items():
        start = int(digest([seed, sorted(stratum)])[:12], 16) / 16**12
        for rank, cluster in enumerate(sorted(clusters, key=lambda cluster: digest([seed, cluster]))):
            places[cluster] = (start + rank) / len(clusters)
    return sorted(places, key=places.__getitem__)


def fewest_for_intervals(order: Sequence[str], labels: dict[str, Labels]) -> int:
    """Topping up a small dimension instead would favour its items in the other dimensions that they count for."""
    least = min(FOR_AN_INTERVAL, len(order))
    seen: Counter[str] = Counter()
    for count, cluster in enumerate(order, 1):
        dimensions = [label for tag, label in labels[cluster] if tag == DIMENSION]
        if any(seen[label] < FOR_AN_INTERVAL for label in dimensions):
            least = max(least, count)
        seen.update(dimensions)
    return least
