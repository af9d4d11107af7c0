"""`aliquot import`: a benchmark's released scores as a run folder."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aliquot.analysis.runs.results import Result
from aliquot.analysis.runs.run_folder import Run, check_writable
from aliquot.analysis.runs.saving import write_run
from aliquot.analysis.runs.summary import JobRecord, summarise
from aliquot.benchmarks import sci_vbench
from aliquot.benchmarks.base import Benchmark
from aliquot.benchmarks.sci_vbench_scores import MEANS, ScoreRow, read_scores
from aliquot.benchmarks.video import Rubric
from aliquot.benchmarks.videoscience_ratings import as_annotations, read_annotations
from aliquot.launch.job import installed, new_folder, now
from aliquot.launch.settings.presets import Presets
from aliquot.launch.settings.schema import build
from aliquot.models.local_files import sha256_of
from aliquot.runner.calls import Media
from aliquot.runner.errors import BadMedia, InputError, listed
from aliquot.runner.registry import registered
from aliquot.runner.systems import Sample, System
from aliquot.runner.types import Answer, Criterion, Dataset, Headline, Inputs, Item, Score, Status, Task
from aliquot.tables.source import Source

JUDGES = {"judge": "Sci-VBench's judge (imported)", "human": "Sci-VBench's raters (imported)"}
IMPORTED = "These scores were imported, and not measured here. A video that a model lacks is left out of its score."
OF_MEANS = "The file holds each model's means, so there are no intervals."
BY_PLACE = "The file does not name its raters, so they are numbered by their place in it."

# By video and criterion: the value of each round or rater, with its row's place in the files.
Values = dict[tuple[str, str], dict[int, tuple[float | None, int]]]


def import_scores(paths: Sequence[Path], items_file: Path | None = None, out: Path | None = None) -> Run:
    annotations = as_annotations(paths[0]) if len(paths) == 1 else None
    if annotations:
        results, rejected = of_videoscience(annotations, items_file)
    else:
        results = of_sci_vbench([Source(path, section=None) for path in paths], items_file)
        rejected = []
    out = out or new_folder(results[0].benchmark)
    check_writable(out, [*paths, items_file] if items_file else [*paths])

    options = [f"--items={items_file}"] if items_file else []
    command = shlex.join(["aliquot", "import", *map(str, paths), *options])
    results = [replace(result, command=command, notes=[IMPORTED, *result.notes]) for result in results]
    provenance: dict[str, Any] = {"command": command, "versions": installed(), "models": [], "finished": now()}
    provenance["data"] = [{"path": str(path), "sha256": sha256_of(path)} for path in paths]
    layout = "sci-vbench" if results[0].benchmark == "sci-vbench" else "id"
    config = {"systems": {result.name: {"benchmark": {"layout": layout}} for result in results}}
    summary = summarise(results, JobRecord(rejected=[f"{paths[0]}: {line}" for line in rejected]))
    return write_run(out, results, summary, config, provenance, lambda image: image)


def benchmark_named(name: str) -> Any:
    preset = Presets(None).compose({"benchmark": name})["benchmark"]
    return build(registered("benchmark")[preset["loader"]], preset, "benchmark.")


def no_image(path: Path) -> Media:
    raise BadMedia("imported scores have no first frames; leave that column out")


def items_for(
    ids: Sequence[str], criteria: tuple[Criterion, ...], benchmark: Benchmark, file: Path | None
) -> list[Item]:
    known = {item.id: item for item in benchmark.load(file, no_image).items} if file else {}
    if file and not known.keys() & set(ids):
        raise InputError(f"None of the scores is of an item in {file}. Give the right file, or none.")
    return [known.get(id) or Item(id=id, inputs=Inputs(prompt=id), criteria=criteria) for id in dict.fromkeys(ids)]


def of_videoscience(annotations: dict[str, Any], items_file: Path | None) -> tuple[list[Result], list[str]]:
    benchmark = benchmark_named("videoscience")
    criteria = Rubric(criteria=benchmark.criteria).build()
    entries, rejected = read_annotations(annotations, {criterion.id: criterion for criterion in criteria})
    if not entries:
        raise InputError(f"The file has no usable rating:{listed(rejected)}\nGive VideoScience's annotations.json.")
    headline = Headline(mean_of="items", scale=criteria[0].scale, **benchmark.headline.model_dump(exclude={"as_share"}))
    dataset = Dataset(items_for([entry.item for entry in entries], criteria, benchmark, items_file), headline)
    models: dict[str, Values] = defaultdict(lambda: defaultdict(dict))
    for number, entry in enumerate(entries):
        models[entry.model][entry.item, entry.dimension][entry.expert - 1] = entry.value, number
    judge = "VideoScience's experts (imported)"
    results = []
    for model, values in models.items():
        found = samples(model, dataset, values, {})
        result = Result(model, model, "videoscience", judge, dataset, "skip", found, benchmark.analysis)
        results.append(replace(result, by_people=True, ratings=as_ratings(values), notes=[BY_PLACE]))
    return results, rejected


def of_sci_vbench(sources: Sequence[Source], items_file: Path | None) -> list[Result]:
    rows = [row for source in sources for row in read_scores(source)]
    benchmark, videos = benchmark_named("sci-vbench"), [row.video for row in rows]
    if MEANS in videos and set(videos) != {MEANS}:
        raise InputError("Some of the files hold means, and others single videos. Import the two kinds apart.")
    named = sci_vbench.DIMENSIONS.items()
    criteria = tuple(Criterion(id=name, dimension=name, question=text, scale=sci_vbench.SCALE) for name, text in named)
    dataset = Dataset(items_for(videos, criteria, benchmark, items_file), sci_vbench.HEADLINE)
    systems = by_system(rows)
    has_several_judges = len({by for _, by in systems}) > 1
    results = []
    for (model, by), values in systems.items():
        swept = {"judge": by} if has_several_judges else {}
        metrics = {name for _, name in values} - sci_vbench.DIMENSIONS.keys()
        own = sci_vbench.with_vt(dataset, dict.fromkeys(metrics, (0, 1)))
        name = f"{model}@judge={by}" if swept else model
        found = samples(name, own, values, {"model": model, "by": by})
        notes = [OF_MEANS] if MEANS in videos else []
        notes += own.notes
        notes += [note for source in sources for note in source.notes]
        result = Result(name, model, "sci-vbench", JUDGES[by], own, "skip", found, benchmark.analysis, swept, notes)
        human_values = systems.get((model, "human"), {})
        results.append(replace(result, by_people=by == "human", ratings=as_ratings(human_values)))
    return results


def by_system(rows: Sequence[ScoreRow]) -> dict[tuple[str, str], Values]:
    """The values by model and by who gave them. Several raters of one video are its rounds."""
    systems: dict[tuple[str, str], Values] = defaultdict(lambda: defaultdict(dict))
    raters = Counter[tuple[str, str]]()
    problems = []
    for number, row in enumerate(rows):
        round = row.round
        if round is None:
            round = raters[row.model, row.video]
            raters[row.model, row.video] += 1
        values = systems[row.model, row.by]
        if any(round in values[row.video, name] for name in row.values):
            problems.append(f"{row.where} repeats the scores of {row.model} for {row.video}")
        for name, value in row.values.items():
            values[row.video, name][round] = value, number
    if problems:
        raise InputError(f"Some rows are there twice:{listed(problems)}\nRemove them, and run again.")
    return systems


def as_ratings(values: Values) -> dict[tuple[str, int, str], dict[str, float]]:
    ratings = {}
    for (item, name), raters in values.items():
        given = {f"rater {place + 1}": value for place, (value, _) in raters.items() if value is not None}
        if given:
            ratings[item, 0, name] = given
    return ratings


def samples(name: str, dataset: Dataset, values: Values, source: dict[str, str]) -> list[Sample]:
    system = System.recorded(name, dataset.items)
    found = [Sample(system, item, Task(item.id, 0, item.inputs, 0)) for item in dataset.items]
    for sample in found:
        sample.answer = Answer(details={"scores_only": True})
        for criterion in sample.item.criteria:
            row = (name, sample.item.id, 0, criterion.id)
            rounds = values.get((sample.item.id, criterion.id))
            if not rounds:
                sample.scores.append(Score(*row, 0, None, Status.MISSING, "the files have no such score"))
                continue
            for round, (value, number) in rounds.items():
                status, reason = (Status.UNJUDGED, "it is null") if value is None else (Status.SCORED, "imported")
                sample.scores.append(Score(*row, round, value, status, reason, source | {"row": number}))
    return found
