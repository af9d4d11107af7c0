"""How often `aliquot compare` gives each verdict on simulated runs: python -m perf.gate [--trials N]"""

import argparse
from collections import Counter

import numpy as np

from aliquot.analysis.reports.comparison import EXIT_CODES, VERDICTS
from aliquot.analysis.stats.regression import outcome
from tests.tools.results import dataset_of, result_of

# The number of items, the true drop, the limit, and the share of the new run's rows that are gaps.
CASES = (
    *((items, 0, 0, 0) for items in (20, 100, 500)),
    (100, 0, 0.05, 0),
    (100, 0, 0, 0.02),
    (100, 0, 0.05, 0.02),
    (20, 0.1, 0.05, 0),
    (100, 0.1, 0.05, 0),
    (500, 0.1, 0.05, 0),
    (20, 0.3, 0.05, 0),
    (100, 0.3, 0.05, 0),
)
QUESTIONS = 4  # of yes or no, for each item


def verdicts(items: int, drop: float, limit: float, gaps: float, trials: int) -> Counter[str]:
    random, dataset = np.random.default_rng(0), dataset_of(items, scale=(0, 1))
    found: Counter[str] = Counter()
    for _ in range(trials):
        chances = random.uniform(0.3, 0.9, items)
        new, base = (random.binomial(QUESTIONS, chances - lost) / QUESTIONS for lost in (drop, 0))
        new[: round(gaps * items)] = np.nan
        finding = outcome(result_of("new", dataset, new), result_of("base", dataset, base), limit).finding
        found[VERDICTS.get(finding, "undecided")] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print(f"| Items | True drop | X | Gaps | {' | '.join(map(str.title, EXIT_CODES))} |\n{'|--:' * 8}|")
    for items, drop, limit, gaps in CASES:
        found = verdicts(items, drop, limit, gaps, trials)
        shares = " | ".join(f"{found[verdict] / trials:.1%}" for verdict in EXIT_CODES)
        print(f"| {items} | {drop} | {limit} | {gaps:.0%} | {shares} |")


if __name__ == "__main__":
    main()
