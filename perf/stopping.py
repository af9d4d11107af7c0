"""What `margin=X` saves, and whether its intervals and the samples of `gpu_hours=H` can be trusted.

python -m perf.stopping [--trials N] [--only saving,exact,coverage,hours] [--data FOLDER]
"""

import argparse
import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from aliquot.analysis.stats.intervals import ERROR
from aliquot.analysis.stats.stopping import Scores, next_look, reach
from aliquot.analysis.stats.table import Table
from aliquot.runner.types import Criterion, Dataset, Headline, Item
from aliquot.studies.allowance import Allowance, Calls
from aliquot.studies.drawing import Order, draw
from perf import coverage, whole_runs
from perf.racing import DATA, PROMPTS, scores_of

FEWER, COVERED = 4, 0.95  # the targets
TRUTHS = np.linspace(0.02, 0.98, 961)
OF_ITEMS = Headline(mean_of="items", scale=(0, 1), description="")
Random = np.random.Generator


class Trial(NamedTuple):
    share: float  # of the items, that ran
    looks: int
    covered: bool  # all its intervals hold the truth
    whole: bool  # and what all the items would have given
    at_that_size: bool  # those of a fresh sample of the same size hold the truth
    apart: bool  # the first has no 0 in it
    apart_with_all: bool


def order_of(clusters: Sequence[Any]) -> Order:
    """For simulated items, which are in random order already."""
    items = [whole_runs.item(str(row), str(cluster), {}) for row, cluster in enumerate(clusters)]
    return Order(Dataset(items, OF_ITEMS), items, 0)


def estimates(tables: Sequence[Table]) -> list[Table]:
    return [first.minus(second) for first, second in itertools.combinations(tables, 2)] or list(tables)


def printed(tables: Sequence[Table]) -> Any:
    """As the report has them: the interval of one system's score, or the joint ones of all pairs."""
    found = estimates(tables)
    return np.array([each.bounded_interval(ERROR / len(found)) for each in found], dtype=float)


def holds(intervals: Any, values: Any) -> bool:
    return bool(((intervals[:, 0] <= values) & (values <= intervals[:, 1])).all())


async def trial(order: Order, run: Callable[[], Sequence[Table]], truth: Any, margin: float) -> Trial:
    """`run` gives the scores of a whole run, of which the product's own loop sees what it draws."""
    whole = run()
    row = {id: number for number, id in enumerate(whole[0].ids)}

    def first(tables: Sequence[Table], count: int) -> list[Table]:
        rows = [row[item.id] for item in order.items(0, count)]
        clusters = [whole[0].clusters[number] for number in rows]
        return [replace(table, values=table.values[rows], clusters=clusters) for table in tables]

    async def batch(start: int, stop: int) -> None:
        pass

    def reach_after(count: int) -> float:
        return reach([Scores(table) for table in first(whole, count)])

    drawn = await draw(order, batch, reach_after, margin, None)
    intervals = printed(first(whole, drawn.clusters))
    return Trial(
        share=len(order.items(0, drawn.clusters)) / len(whole[0].ids),
        looks=len(drawn.looks),
        covered=holds(intervals, truth),
        whole=holds(intervals, np.array([each.mean() for each in estimates(whole)])),
        at_that_size=holds(printed(first(run(), drawn.clusters)), truth),
        apart=not holds(intervals[:1], 0),
        apart_with_all=not holds(printed(whole)[:1], 0),
    )


def named(table: Table) -> Table:
    return replace(table, ids=numbers(len(table.values)), clusters=np.asarray(table.clusters).tolist())


@cache
def numbers(count: int) -> list[str]:
    return list(map(str, range(count)))


async def two_systems(scores: Any, margin: float, trials: int) -> list[Trial]:
    """Each pair of generators in turn. Their prompts are drawn from the rated ones, with the two real scores."""
    random, order, found = np.random.default_rng(0), order_of(range(PROMPTS)), []
    pairs = itertools.cycle(itertools.combinations(range(scores.shape[1]), 2))
    for pair in itertools.islice(pairs, trials):
        real = scores[:, pair]

        def run(real: Any = real) -> list[Table]:
            return [named(coverage.table(own, scale=(1, 4))) for own in random.choice(real, PROMPTS).T]

        found.append(await trial(order, run, (real[:, 0] - real[:, 1]).mean(), margin))
    return found


async def print_saving(ratings: Path, trials: int) -> None:
    if not ratings.exists():
        print(f"\n{ratings} is absent, so the saving was not measured. It is in hao-ai-lab/VideoScience.")
        return
    scores = scores_of(ratings)
    usual = float(np.median([abs(a - b) for a, b in itertools.combinations(scores.mean(axis=0), 2)]))
    print(f"\nTwo of VideoScience's {scores.shape[1]} generators on {PROMPTS:,} prompts, in {trials} trials")
    print(f"  The target is a median of {FEWER}x fewer videos than all the prompts take, with {COVERED:.0%} coverage.")
    print(f"  The median pair is {usual:.3f} apart. A margin of half that tells such a pair apart 39 times in 40.")
    print(f"  {'margin':>8}{'fewer videos':>14}{'looks':>7}{'coverage':>10}{'told apart':>12}{'with all':>10}")
    for margin in (usual / 2, 0.1, 0.075, 0.05):
        found = Trial(*np.array(await two_systems(scores, margin, trials)).T)
        fewer, covered = 1 / np.median(found.share), np.mean(found.covered)
        verdict = "  MISSED" * bool(fewer < FEWER or covered < COVERED)
        print(
            f"  {margin:8.3f}{fewer:13.1f}x{np.median(found.looks):7.0f}{covered:10.1%}"
            f"{np.mean(found.apart):12.1%}{np.mean(found.apart_with_all):10.1%}{verdict}",
            flush=True,
        )


class Case(NamedTuple):
    name: str
    margin: float
    order: Callable[[int], Order]  # by seed
    run: Callable[[Random], Sequence[Table]]
    truth: Any


def of_means(
    name: str, scores: coverage.Draw, truth: float, margin: float, systems: int = 1, count: int = PROMPTS
) -> Case:
    """On a scale of 0 to 1. Several systems are equally good."""
    order = order_of(scores(np.random.default_rng(0), count, truth).clusters)

    def run(random: Random) -> list[Table]:
        return [named(scores(random, count, truth)) for _ in range(systems)]

    return Case(name, margin, lambda _: order, run, truth if systems == 1 else 0)


def of_totals(name: str, runs: whole_runs.Runs, margin: float) -> Case:
    random = np.random.default_rng(1)
    tables = [runs.draw(random) for _ in range(1000)]
    formula, items, headline = tables[0].formula, runs.items, OF_ITEMS
    if formula:
        headline = Headline(mean_of="total", scale=(0, 100), description="", sums=dict(formula.sums))
        items = [with_dimensions(*pair, formula.dimensions) for pair in zip(items, tables[0].counts, strict=True)]
    orders = [Order(Dataset(items, headline), items, seed) for seed in range(50)]
    truth = np.mean([table.mean() or 0 for table in tables])
    return Case(name, margin, lambda seed: orders[seed % len(orders)], lambda r: [runs.draw(r)], truth)


def with_dimensions(item: Item, counts: Any, names: Sequence[str]) -> Item:
    own = [Criterion(id=name, question="", dimension=name) for name in itertools.compress(names, counts)]
    return item.model_copy(update={"criteria": tuple(own)})


def right_or_wrong(random: Random, count: int, truth: float) -> Table:
    return coverage.table(random.random(count) < truth)


def unbounded(random: Random, count: int, truth: float) -> Table:
    return replace(coverage.table(truth * random.lognormal(-0.5, 1, count)), unbounded=True)


def cases(prompts: Path) -> Iterator[Case]:
    for truth, margin in ((0.5, 0.1), (0.5, 0.05), (0.8, 0.05), (0.95, 0.05), (0.98, 0.02)):
        yield of_means(f"Right or wrong, {truth:.0%} right", right_or_wrong, truth, margin)
    for margin in (0.05, 0.025):
        yield of_means("Skewed shares of a rubric, mean 0.1", coverage.shares, 0.1, margin)
    for margin in (0.05, 0.025):
        yield of_means("Close scores, with rare refusals", coverage.with_refusals, 0.8, margin)
    for name in ("Clusters of 5, correlated by 0.3", "Clusters of 1 to 20, correlated by 0.7"):
        for truth in (0.5, 0.9):
            yield of_means(f"{name}, {truth:.0%} right", coverage.MEANS[name], truth, 0.08, count=400)
    yield of_means("Two systems, right or wrong", right_or_wrong, 0.8, 0.07, systems=2)
    yield of_means("Four systems, all six pairs at once", right_or_wrong, 0.8, 0.1, systems=4)
    for (name, recipe, file, _), margins in zip(coverage.VBENCHES, ((3, 1.5), (4,)), strict=True):
        for margin in margins if (prompts / file).exists() else ():
            yield of_totals(f"{name}'s Total", whole_runs.vbench(recipe, prompts / file), margin)
    for variant in ("verified", "original"):
        yield of_totals(f"Physics-IQ {variant}", whole_runs.physics_iq(variant, None), 8)
    yield of_means("Log-normal with no scale, which is refused", unbounded, 1, 0.3)


async def trials_of(case: Case, trials: int) -> Trial:
    """Each field has a value for each trial."""
    random = np.random.default_rng(0)
    found = [await trial(case.order(seed), lambda: case.run(random), case.truth, case.margin) for seed in range(trials)]
    return Trial(*np.array(found).T)


def exactly(margin: float, truths: Any = TRUTHS) -> Any:
    """The coverage of right-or-wrong scores at each truth, summed over every way in which a run can go.

    For each look, it keeps the chance of getting to it given each number of right answers, which no truth changes.
    """
    first = order_of(range(PROMPTS)).first_look()
    looks, covered = {first: np.ones(first + 1)}, np.zeros(len(truths))
    while looks:
        chances = looks.pop(seen := min(looks))
        for right in np.flatnonzero(chances > 1e-6):
            table = coverage.table(np.arange(seen) < right)
            if (reached := reach([Scores(table)])) <= margin or seen == PROMPTS:
                [(low, high)] = printed([table])
                covered += chances[right] * stats.binom.pmf(right, seen, truths) * ((low <= truths) & (truths <= high))
                continue
            look = next_look(seen, reached, margin, PROMPTS)
            later = np.arange(look + 1)
            logs = log_ways(seen, right) + log_ways(look - seen, later - right) - log_ways(look, later)
            looks[look] = looks.get(look, 0) + chances[right] * np.exp(logs)
    return covered


def log_ways(count: int, chosen: Any) -> Any:
    return special.gammaln(count + 1) - special.gammaln(chosen + 1) - special.gammaln(count - chosen + 1)


def print_exactly() -> None:
    print("\nExact coverage after stopping, for right-or-wrong scores at every thousandth from 0.02 to 0.98")
    for margin in (0.15, 0.1, 0.05):
        covered = exactly(margin)
        print(f"  margin {margin:g}: {covered.mean():.1%} on average, and at least {covered.min():.1%}", flush=True)


async def print_coverage(prompts: Path, trials: int) -> None:
    print(f"\nCoverage after stopping, in {trials} trials; target {coverage.TARGET:.0%}, as for every interval")
    print(f"  {'':52}{'margin':>7}{'items':>7}{'true mean':>11}{'fixed size':>12}{'whole run':>11}")
    for case in cases(prompts):
        found = await trials_of(case, trials)
        covered = np.mean(found.covered)
        print(
            f"  {case.name:52}{case.margin:7g}{np.median(found.share):7.0%}{covered:11.1%}"
            f"{np.mean(found.at_that_size):12.1%}{np.mean(found.whole):11.1%}"
            + ": MISSED"
            * bool(covered < coverage.TARGET and "refused" not in case.name),
            flush=True,
        )


async def capped(order: Order, times: Any, loading: float, cap: float, stored: int = 0) -> tuple[int, float, int]:
    """The items that run, the hours used and the number of batches. The first `stored` items need no call."""
    batches: list[float] = []

    async def batch(start: int, stop: int) -> None:
        if stop > stored:
            batches.append(loading + times[max(start, stored) : stop].sum())

    allowance = Allowance(cap, lambda: sum(batches), lambda place: +Calls(model=int(place >= stored)), 2)
    drawn = await draw(order, batch, float, None, allowance)
    return drawn.clusters, sum(batches), len(batches)


async def print_hours(trials: int) -> None:

    random, order = np.random.default_rng(0), order_of(range(PROMPTS))
    print(f"\ngpu_hours, in {trials} trials. Loading takes as long as two items; half of the items are right")
    print(f"  {'':44}{'items':>6}{'batches':>9}{'of H: median':>14}{'99th pct':>10}{'bias':>17}{'coverage':>10}")
    for (label, slower, spread), cap in itertools.product(
        (("Items within 10% of each other", 1, 0.1), ("Wrong ones take 4x as long, and all vary", 4, 0.5)), (50, 300)
    ):
        found = []
        for _ in range(trials):
            right = random.random(PROMPTS) < 0.5
            times = np.where(right, 1, slower) * random.lognormal(0, spread, PROMPTS)
            count, used, batches = await capped(order, times / times.mean(), 2, cap)
            table = coverage.table(right[:count])
            found.append((count, batches, used / cap, right[:count].mean() - 0.5, holds(printed([table]), 0.5)))
        count, batches, used, errors, covered = np.array(found).T
        bias = f"{errors.mean():+.3f} ± {2 * errors.std() / trials**0.5:.3f}"
        print(
            f"  {label:44}{np.median(count):6.0f}{np.median(batches):9.0f}{np.median(used):14.0%}"
            f"{np.percentile(used, 99):10.0%}{bias:>17}{covered.mean():10.1%}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2100)
    parser.add_argument("--only", default="saving,exact,coverage,hours")
    parser.add_argument("--data", type=Path, default=DATA, help="with videoscience/annotations.json and vbench/")
    options = parser.parse_args()
    if "saving" in options.only:
        asyncio.run(print_saving(options.data / "videoscience" / "annotations.json", options.trials))
    if "exact" in options.only:
        print_exactly()
    if "coverage" in options.only:
        asyncio.run(print_coverage(options.data / "vbench", options.trials))
    if "hours" in options.only:
        asyncio.run(print_hours(options.trials))


if __name__ == "__main__":
    main()
