"""From score rows to means and intervals, for every benchmark alike."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from aliquot.analysis.stats.intervals import Interval as Interval
from aliquot.analysis.stats.table import CHUNKS as CHUNKS
from aliquot.analysis.stats.table import RESAMPLES as RESAMPLES
from aliquot.analysis.stats.table import Table as Table
from aliquot.analysis.stats.table import resamples as resamples
from aliquot.analysis.stats.totals import Array as Array
from aliquot.analysis.stats.totals import Formula
from aliquot.runner.types import TOTAL, WEIGHT, Criterion, Headline, Item, Score, Status

GapRule = Literal["skip", "worst", "best"]


def counted_value(score: Score, criterion: Criterion, gaps: GapRule, ends: Interval | None = None) -> float | None:
    """The one place where a status becomes a number. `ends` stand in for a scale that has none."""
    scale = ends or criterion.scale
    match score.status:
        case Status.SCORED:
            return score.value
        case Status.INVALID:
            return scale[0]
        case Status.EXCLUDED:
            return None
        case Status.UNJUDGED | Status.MISSING:
            worst, best = reversed(scale) if criterion.weight < 0 else scale
            return {"skip": None, "worst": worst, "best": best}[gaps]


class Grades:
    """One system's rows, averaged over rounds, then attempts, then items."""

    def __init__(self, items: Sequence[Item], scores: Iterable[Score], headline: Headline, gaps: GapRule) -> None:
        self._items = sorted(items, key=lambda item: item.id)
        self._headline = headline
        self._tables: dict[str, Table] = {}  # of the dimensions that have been asked for
        named = {c.dimension: c for item in items for c in item.criteria if c.dimension}
        self._parts: dict[str, list[str]] = defaultdict(list)
        for name, part in named.items():
            if part.part_of:
                self._parts[part.part_of].append(name)
        self._formulas = {name: Formula(name, headline.sums or {}) for name in headline.sums or ()}
        known = [name for name, formula in self._formulas.items() if named.keys() >= set(formula.dimensions)]
        summed = [name for formula in self._formulas.values() for name in formula.dimensions if name in named]
        sums = [name for name in known if name != headline.mean_of]
        self.dimensions = list(dict.fromkeys([*sums, *summed, *named, *self._parts]))
        self._scales = {each: c.scale for name, c in named.items() for each in (name, c.part_of)}
        self._terms = {c.part_of or name: c.scale for name, c in named.items() if c.weight}
        criteria = {(item.id, criterion.id): criterion for item in items for criterion in item.criteria}
        self._unbounded = {name for name, criterion in named.items() if criterion.unbounded}
        scores = list(scores)
        ends = ends_seen(scores, self._unbounded)
        rounds: dict[tuple[str, int, str], list[float]] = defaultdict(list)
        self._unpooled = {*self._parts, *(name for name, criterion in named.items() if not criterion.measured)}
        self._pools = Pools(scores, criteria) if headline.pooled else None
        for score in scores:
            graded = criteria[score.item, score.criterion]
            value = counted_value(score, graded, gaps, ends.get(score.criterion))
            if self._pools:
                self._pools.add(score, graded, value)
            if value is not None:
                rounds[score.item, score.attempt, score.criterion].append(value)
        self._answers: dict[str, dict[int, list[tuple[Criterion, float]]]] = defaultdict(lambda: defaultdict(list))
        for (item, attempt, criterion), values in rounds.items():
            self._answers[item][attempt].append((criteria[item, criterion], mean(values)))
        self._attempts = {item.id: self._attempt_scores(item) for item in items}
        low, high = headline.scale
        mean_penalty = mean([penalties(item) for item in items])
        self._scale = (low - (high - low) * mean_penalty, high)

    def overall(self) -> Table:
        if self._headline.mean_of == TOTAL:
            return self.dimension(TOTAL)
        if self._headline.mean_of == "items":
            return self._table([[mean(self._attempts[item.id])] for item in self._items])
        low, high = self._headline.scale
        terms = [(name, bottom, (high - low) / (top - bottom)) for name, (bottom, top) in self._terms.items()]

        def rescaled(item: Item) -> list[float]:
            return [low + (self._dimension_value(item, name) - bottom) * stretch for name, bottom, stretch in terms]

        return self._table([rescaled(item) for item in self._items])

    def dimension(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = self._dimension(name)
        return self._tables[name]

    def _dimension(self, name: str) -> Table:
        if formula := self._formulas.get(name):
            table = self._columns(formula.dimensions)
            return replace(table, formula=formula, scale=formula.own.scale, floor=-math.inf, unbounded=False)
        return replace(self._columns([name]), scale=self._scales[name], unbounded=name in self._unbounded)

    def _columns(self, names: Sequence[str]) -> Table:
        if self._pools is None or self._unpooled.intersection(names):
            return self._table([[self._dimension_value(item, name) for name in names] for item in self._items])
        cells = np.array([[self._pools.cell(item.id, name) for name in names] for item in self._items])
        return replace(self._table(cells[..., 0].tolist()), sizes=cells[..., 1])

    def best_of_k(self) -> list[Table]:
        """A table for each k, from 1 up to the fewest attempts of any item that has some."""
        attempts = [self._attempts[item.id] for item in self._items]
        most = min((len(scores) for scores in attempts if scores), default=1)
        tables = [self.overall()]
        if self._headline.mean_of == TOTAL:  # no single answer has one
            return tables
        for k in range(2, most + 1):
            values = [[expected_best(scores, k) if scores else math.nan] for scores in attempts]
            tables.append(self._table(values))
        return tables

    def _attempt_scores(self, item: Item) -> list[float]:
        """Weighted grades over the positive weights, on the headline's scale."""
        low, high = self._headline.scale
        pass_mark, least = self._headline.pass_mark, self._headline.each_at_least
        needed = len([c for c in item.criteria if c.weight or not c.measured])
        scores = []
        for rows in self._answers[item.id].values():
            graded = [(c, value) for c, value in rows if c.weight or not c.measured]
            if self._headline.whole_attempts and len(graded) < needed:
                continue
            possible = math.fsum(max(c.weight, 0) for c, _ in graded)
            if not possible:
                continue
            earned = math.fsum(c.weight * (value - c.scale[0]) / (c.scale[1] - c.scale[0]) for c, value in graded)
            share = earned / possible
            if least is not None:
                share = 1.0 if all(value >= least - 1e-9 for _, value in graded) else 0.0
            if pass_mark is not None:
                share = 1.0 if share >= pass_mark - 1e-9 else 0.0
            scores.append(low + (high - low) * share)
        return scores

    def _dimension_value(self, item: Item, name: str) -> float:
        if name in self._parts:
            return mean([self._dimension_value(item, part) for part in self._parts[name]])
        attempts = self._answers[item.id].values()
        return mean([value for graded in attempts for criterion, value in graded if criterion.dimension == name])

    def _table(self, values: list[list[float]]) -> Table:
        return Table(
            np.array(values, dtype=float),
            [item.cluster_id for item in self._items],
            [item.id for item in self._items],
            floor=self._headline.scale[0] if self._headline.clip else -math.inf,
            scale=self._scale,
            resampled=bool(self._headline.bootstrap),
            unbounded=bool(self._headline.unbounded),
        )


class Pools:
    """For means over answers: each item's sum in each dimension, and the weight behind it."""

    def __init__(self, scores: Sequence[Score], criteria: Mapping[tuple[str, str], Criterion]) -> None:
        self._forfeited = forfeited(scores, criteria)
        weights = defaultdict(list)
        for score in scores:
            if score.status is Status.SCORED:
                weights[score.criterion].append(score.details.get(WEIGHT, 1))
        self._usual = {criterion: mean(seen) for criterion, seen in weights.items()}
        self._rows: dict[tuple[str, str | None], list[tuple[float, float]]] = defaultdict(list)

    def add(self, score: Score, criterion: Criterion, value: float | None) -> None:
        rows = self._rows[score.item, criterion.dimension]
        if score.status is Status.EXCLUDED:
            rows.append((0, 0))
        elif value is not None:
            usual = 1 if score.status is Status.SCORED else self._usual.get(score.criterion, 1)
            rows.append((0 if criterion.id in self._forfeited else value, score.details.get(WEIGHT, usual)))

    def cell(self, item: str, dimension: str) -> tuple[float, float]:
        """A value and its size. An item whose answers are all excluded has no size, but is no gap."""
        rows = self._rows.get((item, dimension))
        if not rows:
            return math.nan, 0
        size = math.fsum(weight for _, weight in rows)
        return math.fsum(value * weight for value, weight in rows) / (size or 1), size


def forfeited(scores: Sequence[Score], criteria: Mapping[tuple[str, str], Criterion]) -> set[str]:
    """The criteria that have more excluded answers than their `most_excluded` allows."""
    excluded = defaultdict(list)
    for score in scores:
        criterion = criteria[score.item, score.criterion]
        if criterion.most_excluded is not None and criterion.counts(score.attempt):
            excluded[criterion.id, criterion.most_excluded].append(score.status is Status.EXCLUDED)
    return {name for (name, most), answers in excluded.items() if sum(answers) > most * len(answers)}


def ends_seen(scores: Sequence[Score], criteria: Collection[str]) -> dict[str, Interval]:
    """The lowest and the highest value of each of these criteria."""
    values = {name: [s.value for s in scores if s.criterion == name and s.value is not None] for name in criteria}
    return {name: (min(seen), max(seen)) for name, seen in values.items() if seen}


def penalties(item: Item) -> float:
    """How far the criteria of negative weight can take an item below the scale, as a share of the scale."""
    lost = sum(-c.weight for c in item.criteria if c.weight < 0)
    possible = sum(c.weight for c in item.criteria if c.weight > 0)
    return lost / possible if possible else 0


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values) if values else math.nan


def expected_best(scores: Sequence[float], k: int) -> float:
    """The exact expectation of the highest of k scores drawn without replacement."""
    ways = math.comb(len(scores), k)
    return math.fsum(score * math.comb(below, k - 1) / ways for below, score in enumerate(sorted(scores)))


def headroom_captured(first: float, best: float, top: float) -> float | None:
    """The share of the credit unearned at one attempt that the best of several earns."""
    return (best - first) / (top - first) if first < top else None
