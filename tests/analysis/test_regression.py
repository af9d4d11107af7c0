"""The rule of `aliquot compare`."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

from aliquot.analysis.runs.results import Result
from aliquot.analysis.stats.ranking import board
from aliquot.analysis.stats.regression import outcome
from aliquot.runner.systems import Sample, System
from aliquot.runner.types import Answer, Criterion, Dataset, Headline, Inputs, Item, Score, Status, Sum, Task, Term
from tests.tools.results import dataset_of, result_of

PASSING = ("within the limit", "uncertain")
ITEMS = dataset_of(40)


def finding(new, base, limit=0.0, items=ITEMS, pairs=1):
    return outcome(result_of("new", items, new), result_of("base", items, base), limit, pairs).finding


def test_a_regression_is_a_drop_past_the_limit_that_the_leaderboard_calls_a_lead():
    draw, seen = np.random.default_rng(0), set()
    for _ in range(60):
        values = draw.uniform(2, 4, 40)
        lower = values + draw.uniform(-1, 0.6, 40)
        new, base = result_of("new", ITEMS, lower), result_of("base", ITEMS, values)
        [pair], found = board([new, base]).pairs, outcome(new, base, 0.15)
        assert found.p == pytest.approx(pair.p) == pytest.approx(scipy.stats.ttest_rel(lower, values).pvalue)
        is_over = np.mean(values - lower) > 0.15
        assert found.finding == ("within the limit" if not is_over else "regression" if pair.decided else "uncertain")
        seen.add(found.finding)
    assert {"within the limit", "regression"} <= seen


def test_the_limit_is_on_the_scale_and_a_drop_of_just_that_much_passes():
    assert [finding([2.7] * 40, [3] * 40, limit) for limit in (0, 0.29, 0.3)] == [*["regression"] * 2, PASSING[0]]
    assert finding([5] * 40, [1] * 40) == finding([3] * 40, [3] * 40) == "within the limit"
    assert finding([1, 4.5] * 20, [3] * 40, 0.1) == "uncertain"


@pytest.mark.parametrize("gaps", [0, 1])
def test_noise_seldom_fails_even_with_a_gap(gaps):
    draw = np.random.default_rng(1)
    pairs = (draw.integers(1, 6, (2, 40)).astype(float) for _ in range(300))
    found = [finding([*[np.nan] * gaps, *new[gaps:]], base) for new, base in pairs]
    assert np.mean([each not in PASSING for each in found]) < (0.08 if gaps else 0.04)


def test_a_test_that_cannot_fail_passes_no_drop():
    assert finding([1] * 5, [5] * 5, items=dataset_of(5)) == "too few items"
    assert finding([5] * 5, [4] * 5, items=dataset_of(5)) == "within the limit"
    assert finding([1] * 6, [5] * 6, items=dataset_of(6)) == "regression"
    assert finding([1] * 6, [5] * 6, items=dataset_of(6), pairs=2) == "too few items"
    one_cluster = replace(ITEMS, items=[item.model_copy(update={"cluster": "a"}) for item in ITEMS.items])
    assert finding([1] * 40, [5] * 40, items=one_cluster) == "too few items"


def test_gaps_that_could_hide_nothing_do_not_stand_in_the_way():
    assert finding([np.nan] + [4] * 39, [3] * 39 + [np.nan]) == "within the limit"
    assert finding([np.nan] * 4 + [3] * 36, [3] * 40, limit=0.2) == "within the limit"
    assert finding([np.nan] * 5 + [3] * 35, [3] * 40, limit=0.2) == "gaps"
    itself = result_of("a", ITEMS, [np.nan] * 30 + [3] * 10)
    assert outcome(itself, itself, 0).finding == "within the limit"


def test_a_gap_at_its_worst_does_not_make_a_steady_drop_look_like_chance():
    new, base = [4.49] * 40, [4.5] * 40
    assert finding(new, base) == "regression"
    assert finding([1, *new[1:]], base) == "uncertain"
    assert finding([np.nan, *new[1:]], base) == "regression"
    assert finding([np.nan] * 35 + new[35:], base) == "gaps"


def dataset(kind, count):
    def criterion(name, **more):
        return Criterion(id=name, question="?", dimension=name, **more)

    measured = [criterion("a", measured=True), criterion("b", measured=True)]
    total = Sum(terms=(Term(of="a", weight=2, low=0.2), Term(of="b")), averaged=True, times=100)
    ratio = Sum(terms=(Term(of="a", over="b", weight=0.3),), times=100, clip=True)
    criteria, headline = {
        "items": ([criterion("a"), criterion("b", weight=3)], {}),
        "dimensions": (measured, {"mean_of": "dimensions"}),
        "rubric": ([criterion("a", weight=3), criterion("b", weight=-1)], {"whole_attempts": True, "clip": True}),
        "pass mark": ([criterion("a"), criterion("b")], {"pass_mark": 0.5}),
        "cosine": ([criterion("a", measured=True, least=-1)], {"mean_of": "dimensions"}),
        "unbounded": ([criterion("a", measured=True, unbounded=True)], {"mean_of": "dimensions", "unbounded": True}),
        "total": (measured, {"mean_of": "total", "sums": {"total": total}, "pooled": True}),
        "weighted": (measured, {"mean_of": "total", "sums": {"total": total}, "pooled": True}),
        "ratio": (
            [measured[0], criterion("b", measured=True, weight=-1)],
            {"mean_of": "total", "sums": {"total": ratio}},
        ),
    }[kind]
    clusters = [f"c{number // 2}" if number < count // 2 else None for number in range(count)]
    items = [
        Item(id=f"{number:02}", inputs=Inputs(prompt=""), criteria=criteria, cluster=cluster)
        for number, cluster in enumerate(clusters)
    ]
    scale = (0, 100) if "sums" in headline else (0, 1)
    return Dataset(items, Headline(**{"mean_of": "items", "scale": scale, "description": ""} | headline))


def drawn_pair(kind, draw):
    """The new one is worse: steadily, amid noise, or by much on a part of the items."""
    data, attempts = dataset(kind, draw.integers(8, 24)), draw.integers(1, 3)
    missing, noise = draw.choice(["skip", "worst"]), draw.choice([0, 0.02, 0.2])
    drop, share = [(0.02, 1), (0.3, 1), (2, 0.5)][draw.integers(3)]
    levels = draw.uniform(0.45, 0.9, len(data.items))
    results = []
    for name, drops in (("new", drop * (draw.random(len(levels)) < share)), ("base", 0 * levels)):
        system, samples = System.recorded(name, data.items, attempts), []
        for item, level, lost in zip(data.items, levels, drops, strict=True):
            for attempt in range(attempts):
                samples.append(sample := Sample(system, item, Task(item.id, attempt, item.inputs, 0)))
                sample.answer = Answer()
                for each in item.criteria:
                    value = level - np.sign(each.weight) * lost + draw.normal(0, noise)
                    value = float(value if each.unbounded else np.clip(value, each.least or 0, 1))
                    details = {"weight": 30 if lost else 1} if kind == "weighted" else {}
                    sample.scores.append(Score(name, item.id, attempt, each.id, 0, value, Status.SCORED, "", details))
        results.append(Result(name, name, "b", "j", data, missing, samples, None))
    return results


def with_gaps(result, is_lost):
    def gap(score):
        return score._replace(value=None, status=Status.UNJUDGED, details={}) if is_lost(score) else score

    return replace(result, samples=[replace(each, scores=list(map(gap, each.scores))) for each in result.samples])


def spoilt(new, base, draw):
    """By chance, or as one would who wished to pass."""
    share, criterion = draw.choice([0.03, 0.2, 0.6, 1]), draw.choice(["a", "b"])
    drops = {id: value - base.table.by_item().get(id, 0) for id, value in new.table.by_item().items()}
    ids = [item.id for item in new.dataset.items]
    worst = sorted(ids, key=lambda id: drops.get(id, 0))[: draw.integers(1, len(ids))]
    way = draw.integers(5)

    def spoil(result):
        if way == 4:  # as a race drops a system
            return replace(result, samples=[each for each in result.samples if each.item.id not in worst])
        rules = (
            lambda _: draw.random() < share,
            lambda score: score.item in worst,
            lambda score: score.criterion == criterion,
            lambda score: (score.value or 0) <= 0.3,
        )
        return with_gaps(result, rules[way])

    sides = draw.integers(3)
    return spoil(new) if sides != 0 else new, spoil(base) if sides != 1 else base


@pytest.mark.parametrize(
    "kind", ["items", "dimensions", "rubric", "pass mark", "cosine", "unbounded", "total", "weighted", "ratio"]
)
def test_no_gaps_turn_a_failure_into_a_pass(kind):
    draw, failures = np.random.default_rng(list(kind.encode())), 0
    for _ in range(20):
        new, base = drawn_pair(kind, draw)
        limit = max(0, base.table.mean() - new.table.mean()) * draw.choice([0, 0.5, 0.99])
        pairs = draw.choice([1, 3])
        if outcome(new, base, limit, pairs).finding in PASSING:
            continue
        failures += 1
        for _ in range(6):
            once = spoilt(new, base, draw)
            for pair in (once, spoilt(*once, draw)):
                assert outcome(*pair, limit, pairs).finding not in PASSING
    assert failures >= 5
