"""A study is work beyond one pass over a job's systems, such as a race or an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from aliquot.analysis.runs.results import Result
from aliquot.models.setup import Setup
from aliquot.runner.engine.runtime import Runtime
from aliquot.runner.parts import Part
from aliquot.runner.systems import Sample
from aliquot.runner.types import Score


@dataclass
class Findings:
    data: Any = None  # as JSON; it goes in summary.json, under `studies` and the study's name
    warnings: Sequence[str] = ()
    samples: Sequence[Sample] = ()  # of a study that takes the place of the job's own pass
    drawn: Sequence[str] = ()  # the ids of the only items that those are of, where it stopped early
    notes: Sequence[str] = ()  # of such a study; they stay with each system, in any report that has it
    record: dict[str, Any] = field(default_factory=dict)  # the keys of summary.json that built-in studies have
    controls: Sequence[Score] = ()  # the rows of audit.jsonl


class Study(Part):
    """Its settings are the whole job's, so they cannot be swept."""

    when: ClassVar[Literal["before", "instead", "after"]] = "after"  # as against the job's own pass

    def check(self, setups: Sequence[Setup]) -> None:
        """Raises InputError before anything runs."""

    async def run(self, runtime: Runtime, setups: Sequence[Setup], results: Sequence[Result]) -> Findings:
        """There is a setup for each system and, after the job's own pass, a result too."""
        raise NotImplementedError
