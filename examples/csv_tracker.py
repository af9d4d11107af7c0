"""A tracker that adds rows to a table in the run folder: --plugin examples/csv_tracker.py track=csv"""

import csv
from collections.abc import Sequence

from aliquot.plugin import CurvePoint, Tracker, register


@register("tracker", "csv")
class Csv(Tracker):
    def send(self, points: Sequence[CurvePoint], newest: Sequence[CurvePoint]) -> None:
        with (self.out / "curves.csv").open("a", newline="") as file:
            for point in points:
                csv.writer(file).writerows((point.key(tag), point.step, value) for tag, value in point.numbers.items())
