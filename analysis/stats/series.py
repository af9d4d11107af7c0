"""Which systems are the checkpoints of one training run."""

from collections.abc import Sequence

from aliquot.analysis.runs.results import Result


def same_training(one: Result, other: Result) -> bool:
    return None not in (one.step, other.step) and (one.series, one.run) == (other.series, other.run)


def same_series(one: Result, other: Result) -> bool:
    return same_training(one, other) and one.swept == other.swept and one.ranks_with(other)


def series_in(results: Sequence[Result]) -> list[list[Result]]:
    """Each in the order of its steps. A step that comes again begins another, as when two runs share a path."""
    found: list[list[Result]] = []
    for result in (result for result in results if result.step is not None):
        latest = next((series for series in reversed(found) if same_series(series[0], result)), None)
        if latest and all(each.step != result.step for each in latest):
            latest.append(result)
        else:
            found.append([result])
    return [sorted(series, key=lambda result: result.step or 0) for series in found]
