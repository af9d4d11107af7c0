"""The points that a watched run has so far. Those of deleted checkpoints live only in its folder."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from aliquot.analysis.runs.drafts import version_of
from aliquot.analysis.runs.reading import results_of
from aliquot.analysis.runs.results import Result
from aliquot.analysis.runs.run_folder import Run
from aliquot.launch.settings.layers import leaves
from aliquot.launch.settings.schema import as_typed
from aliquot.runner.errors import InputError

SKIPPED = "Not evaluated"
# A watch may go on under other values of these, since they change no score.
MAY_DIFFER = re.compile(
    r"store|out|budget|max_gaps|trial|compute|redo|track|(cluster|tracking)\..+|model\.checkpoint.*"
    r"|.+\.(serving\..+|footprint.*|about\..+|work.*|notes|url|path|weights)"
)


@dataclass
class Points:
    results: dict[str, Result] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=lambda: {"systems": {}, "points": {}})  # as in config.yaml
    sources: list[Any] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    done: dict[str, str] = field(default_factory=dict)  # the version of each checkpoint that has no gap
    skipped: dict[str, str] = field(default_factory=dict)  # why

    @classmethod
    def resumed(cls, out: Path, settings: Mapping[str, Any], provenance: Mapping[str, Any]) -> Self:
        """`settings` and `provenance` are those of the job that is to go on, without any checkpoint."""
        if not version_of(out):
            return cls()
        run = Run.open(out)
        earlier, saved = run.provenance(), run.config()
        if difference := what_differs(saved, earlier, settings, provenance):
            raise InputError(
                f"out={out} holds a run that differs from this one in {difference}, and one curve must not mix "
                "the two. Give the same settings as before, or another out."
            )
        return cls(
            results={result.name: result for result in results_of(run)},
            settings=saved,
            sources=earlier["data"],
            warnings=[warning for warning in run.summary.warnings if not warning.startswith(SKIPPED)],
            done=earlier.get("watched", {}),
        )

    def add(self, name: str, version: str, results: Sequence[Result], settings: Mapping[str, Any]) -> None:
        self.results |= {result.name: result for result in results}
        by_system = {key: self.settings[key] | settings[key] for key in ("systems", "points")}
        self.settings = {**settings, **by_system}
        self.skipped.pop(name, None)
        self.done.pop(name, None)
        if not any(result.has_gaps for result in results):
            self.done[name] = version

    def in_order(self) -> list[Result]:
        return sorted(self.results.values(), key=lambda result: (result.step is not None, result.step or 0))

    def all_warnings(self) -> list[str]:
        return [*self.warnings, *(f"{SKIPPED}: {name}. {reason}" for name, reason in self.skipped.items())]


def what_differs(
    saved: Mapping[str, Any], earlier: Mapping[str, Any], settings: Mapping[str, Any], provenance: Mapping[str, Any]
) -> str | None:
    if "points" not in saved:
        return "being a report over runs"
    before, now = (decisive(each["systems"].values()) for each in (saved, settings))
    if keys := sorted({as_typed(key) for key, _ in before ^ now}):
        return ", ".join(keys[:5])
    known = {model["digest"] for model in earlier["models"]}
    if models := [model["name"] for model in provenance["models"] if model["digest"] not in known]:
        return f"the weights or the code of {models[0]}"
    read = {source["sha256"] for source in earlier["data"]}
    if files := [source for source in provenance["data"] if source["sha256"] not in read]:
        return f"the content of {files[0].get('path') or files[0]['repo']}"
    return None


def decisive(trees: Iterable[Mapping[str, Any]]) -> set[tuple[str, str]]:
    """Each setting that can change a score, with each value that it has in a sweep."""
    return {
        (key, repr(value))
        for tree in trees
        for key, value in leaves(tree)
        if value is not None and not MAY_DIFFER.fullmatch(key)
    }
