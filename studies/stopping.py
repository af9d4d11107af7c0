"""`margin=X` and `gpu_hours=H`: a run that ends early, as a complete run on a random sample of its items."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from aliquot.analysis.runs.results import Result
from aliquot.analysis.stats.statistics import GapRule, Grades, Table
from aliquot.analysis.stats.stopping import Scores, reach
from aliquot.judges.metrics import several
from aliquot.models.setup import Setup
from aliquot.runner.engine.dry_run import rehearse
from aliquot.runner.engine.runtime import Runtime
from aliquot.runner.errors import InputError
from aliquot.runner.registry import register
from aliquot.runner.systems import Sample
from aliquot.runner.types import TOTAL, Item
from aliquot.studies.allowance import Allowance, Calls
from aliquot.studies.base import Findings, Study
from aliquot.studies.drawing import Cause, Drawn, Order, draw
from aliquot.studies.sampling import (
    FOR_AN_INTERVAL,
    TOO_FEW_FOR_A_TOTAL,
    are_too_few_for_a_total,
    clusters_by_dimension,
)

Amount = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]


class Look(BaseModel):
    items: int
    reach: float | None  # of the widest interval, whatever the gaps contain; None: there was no interval


class Stopped(BaseModel):
    """In summary.json, under `studies` and `stopping`."""

    stopped_by: Cause | None  # None: every item ran
    margin: float | None
    margin_reached: bool | None
    looks: list[Look]
    gpu_hours: float | None
    gpu_hours_used: float
    items: int
    of_items: int
    answers: int
    of_answers: int


@register("study", "stopping")
class Stopping(Study):
    when = "instead"

    margin: Amount | None = None
    gpu_hours: Amount | None = None

    @property
    def keys(self) -> str:
        return " and ".join(self.model_dump(exclude_none=True))

    def note_for_plans(self) -> str:
        return f"With {self.keys}, the run makes at most these calls, and fewer if it stops on a random sample."

    def check(self, setups: Sequence[Setup]) -> None:
        first = setups[0]
        if first.config.race:
            raise InputError(
                f"A race gives its systems different items, and with {self.keys} all get the same. Give one of the two."
            )
        if first.config.shard or getattr(first.config.cluster, "shards", None):
            raise InputError(f"Each shard would stop by itself. Leave out {self.keys}, or use one job.")
        for setup in setups:
            if {item.id for item in setup.dataset.items} != {item.id for item in first.dataset.items}:
                raise InputError(
                    f"With {self.keys}, all systems get the same sample, but {first.name} and {setup.name} "
                    "have different items. Run them apart."
                )
            if self.margin:
                check_margin(setup, first)

    async def run(self, runtime: Runtime, setups: Sequence[Setup], results: Sequence[Result]) -> Findings:
        first = setups[0]
        order = Order(first.dataset, first.all_items, first.config.seed)
        samples: list[Sample] = []

        async def run_batch(start: int, stop: int) -> None:
            systems = [replace(each.system, items=own(each, order.items(start, stop))) for each in setups]
            samples.extend(await runtime.evaluate(systems))

        def reach_after(count: int) -> float:
            items = order.items(0, count)
            found = reach(scores_of(setups, items, samples))
            runtime.progress.note(
                f"After {len(items):,} of {len(first.dataset.items):,} items, {width(found, setups)}."
            )
            return found

        drawn = await draw(order, run_batch, reach_after, self.margin, self._allowance(runtime, setups, order))
        items = own(first, order.items(0, drawn.clusters))
        record = self._record(drawn, order, setups, len(samples), runtime.clock.recount())
        notes, warnings = told(record, setups, any(s.status.is_gap for each in samples for s in each.scores))
        if drawn.stopped_by and are_too_few_for_a_total(items, first.dataset.headline):
            warnings.append(TOO_FEW_FOR_A_TOTAL)
        row = {item.id: number for number, item in enumerate(items)}
        return Findings(
            data=record.model_dump(),
            warnings=warnings,
            notes=notes,
            samples=sorted(samples, key=lambda sample: row[sample.item.id]),
            drawn=list(row) if drawn.stopped_by else (),
        )

    def _allowance(self, runtime: Runtime, setups: Sequence[Setup], order: Order) -> Allowance | None:
        if self.gpu_hours is None:
            return None
        by_id = [{item.id: item for item in each.system.items} for each in setups]

        def missing(place: int) -> Calls:
            systems = [
                replace(each.system, items=[items[item.id] for item in order.clusters[place]])
                for each, items in zip(setups, by_id, strict=True)
            ]
            needs = rehearse(systems, runtime.store, runtime.cluster)
            return +Calls({model: len(each.missing) for model, each in needs.items()})

        # The first batch gives each GPU an answer to make.
        answers = sum(map(setups[0].system.attempts_at, setups[0].system.items)) / len(order.clusters)
        to_time = max(FOR_AN_INTERVAL, math.ceil(runtime.clock.gpus / answers))
        return Allowance(self.gpu_hours if setups[0].config.compute else 0, runtime.clock.recount, missing, to_time)

    def _record(self, drawn: Drawn, order: Order, setups: Sequence[Setup], answers: int, hours: float) -> Stopped:
        return Stopped(
            stopped_by=drawn.stopped_by,
            margin=self.margin,
            margin_reached=drawn.looks[drawn.clusters] <= self.margin if self.margin else None,
            looks=[
                Look(items=len(order.items(0, count)), reach=found if math.isfinite(found) else None)
                for count, found in drawn.looks.items()
            ],
            gpu_hours=self.gpu_hours,
            gpu_hours_used=hours,
            items=len(order.items(0, drawn.clusters)),
            of_items=len(setups[0].dataset.items),
            answers=answers,
            of_answers=sum(each.system.attempts_at(item) for each in setups for item in each.system.items),
        )


def check_margin(setup: Setup, first: Setup) -> None:
    """Some intervals are narrow just where a sample has missed the rare items, which is where a run would stop."""
    headline = setup.dataset.headline
    if headline.unbounded:
        raise InputError("margin needs a score with known ends. Give the scorer a `scale`, or use sample=N instead.")
    if headline.bootstrap:
        raise InputError("A percentile bootstrap is too narrow to stop by. Leave out margin, or the bootstrap.")
    if headline.mean_of == TOTAL and not all(clusters_by_dimension(setup.dataset.items, headline)):
        raise InputError(
            "margin is about the total, and this run lacks some of its dimensions. Score all, or use sample=N instead."
        )
    if (setup.dataset, setup.config.missing) != (first.dataset, first.config.missing):
        raise InputError(
            f"margin is about paired differences, but {first.name} and {setup.name} differ in their criteria, "
            "their formula or their rule for gaps. Run them apart."
        )


def own(setup: Setup, items: Sequence[Item]) -> list[Item]:
    """The same items, with this system's criteria and in the benchmark's order."""
    ids = {item.id for item in items}
    return [item for item in setup.dataset.items if item.id in ids]


def scores_of(setups: Sequence[Setup], items: Sequence[Item], samples: Sequence[Sample]) -> list[Scores]:
    """The tables that the report would have, if the run ended here."""
    names = several.names_in([setup.dataset for setup in setups], samples)

    def of(setup: Setup) -> Scores:
        copies = [copy.copy(sample) for sample in samples if sample.system.name == setup.system.name]
        dataset = several.split(replace(setup.dataset, items=own(setup, items)), copies, names)
        rows = [score for sample in copies for score in sample.scores]

        def table(gaps: GapRule) -> Table:
            return Grades(dataset.items, rows, dataset.headline, gaps).overall()

        has_gaps = any(score.status.is_gap for score in rows)
        return Scores(table(setup.config.missing), (table("worst"), table("best")) if has_gaps else None)

    return list(map(of, setups))


def width(found: float | None, setups: Sequence[Setup]) -> str:
    about = {1: "the score", 2: "the paired difference"}.get(len(setups), "each paired difference")
    if found is None or math.isinf(found):
        return f"too few are scored for an interval of {about}"
    return f"the 95% interval of {about} reaches {found:.3g} either way"


def told(record: Stopped, setups: Sequence[Setup], has_gaps: bool) -> tuple[list[str], list[str]]:
    """The report's notes, and its warnings."""
    notes, warnings = [], []
    wide = width(record.looks[-1].reach, setups) + ", whatever the gaps contain" * has_gaps if record.looks else ""
    hours = f"{record.gpu_hours_used:.3g} of gpu_hours={record.gpu_hours:g}" if record.gpu_hours else ""
    if record.stopped_by:
        if record.stopped_by == "margin":
            why = f"margin={record.margin:g} was reached: {wide}"
        elif setups[0].config.compute:
            why = f"it had used {hours}, and no further batch would fit"
        else:
            why = "the store has no more, and compute=false"
        saved = record.of_answers - record.answers
        notes.append(
            f"The run stopped after {record.items:,} of {record.of_items:,} items, since {why}. "
            f"That saved {saved:,} of {record.of_answers:,} answers ({saved / record.of_answers:.0%}). "
            "The items are a stratified random sample, whose calls a longer run will reuse."
        )
    elif record.margin_reached:
        notes.append(f"margin={record.margin:g} took all {record.of_items:,} items: {wide}.")
    elif record.margin is None:
        notes.append(f"Every item ran, in {hours}.")
    if record.margin_reached is False:
        limit = "before the run stopped" if record.stopped_by else f"with all {record.of_items:,} items"
        remedy = "Raise gpu_hours" if record.stopped_by else "More items or more attempts would narrow it"
        remedy = "Fill the gaps first" if has_gaps else remedy
        warnings.append(f"margin={record.margin:g} was not reached {limit}: {wide}. {remedy}.")
    return notes, warnings
