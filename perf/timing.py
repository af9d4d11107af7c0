"""Timing ways of doing one thing: in one run, taking turns."""

import platform
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from aliquot.runner.cluster import available_cores, visible_gpus


def take_turns(
    title: str, ways: Mapping[str, Callable[[int], Any]], repeats: int, warm_up: bool = True
) -> tuple[dict[str, list[float]], dict[str, list[Any]]]:
    """Each way is called with the number of the repeat; 0 warms up. Returns the seconds and the results."""
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    results: dict[str, list[Any]] = {name: [] for name in ways}
    for repeat in range(0 if warm_up else 1, repeats + 1):
        for name in list(ways)[:: -1 if repeat % 2 else 1]:
            started = time.perf_counter()
            result = ways[name](repeat)
            if repeat:
                seconds[name].append(time.perf_counter() - started)
                results[name].append(result)
    print(f"\n{title}\n{', '.join(visible_gpus()) or 'no GPU'}; {available_cores()} {platform.machine()} cores")
    for name, times in seconds.items():
        print(f"  {name:40}{statistics.median(times):8.2f} s", flush=True)
    return seconds, results


def compare(label: str, theirs: Sequence[float], ours: Sequence[float], target: float) -> None:
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    spread, missed = f"({min(ratios):.2f} to {max(ratios):.2f})", ": MISSED" * (statistics.median(ratios) < target)
    print(f"  {label:40}{statistics.median(ratios):8.2f}x {spread}, target {target:g}x{missed}", flush=True)
