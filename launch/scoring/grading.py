"""Batches through the engine. Each clip is a system of one item, so it gets the seeds and the score of a run's."""

import asyncio
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from aliquot.analysis.stats.statistics import Grades
from aliquot.judges.metrics import several
from aliquot.launch.assemble import Assembler, Assembly
from aliquot.launch.job import cluster_for
from aliquot.launch.planning.plan import preflight
from aliquot.launch.scoring.base import LOG, Grade, Graded, Wanted
from aliquot.launch.scoring.batch import Batch
from aliquot.launch.scoring.clips import Clips
from aliquot.launch.scoring.items import Items
from aliquot.launch.scoring.keeper import Keeper
from aliquot.launch.scoring.settings import STAND_IN, point_of
from aliquot.launch.settings.sweep import Point
from aliquot.runner.engine.dry_run import Silent
from aliquot.runner.engine.limits import Budget
from aliquot.runner.engine.resident import Resident
from aliquot.runner.engine.runtime import Runtime
from aliquot.runner.errors import InputError, RunError
from aliquot.runner.store import Store
from aliquot.runner.systems import NOT_YET, Sample, System
from aliquot.runner.types import TOTAL, Dataset, Model, Score

SHARING = (
    "A Scorer keeps {} loaded together, and with cluster=inline they share a GPU. If they do not fit, lower "
    "judge.serving.gpu_memory_utilization, or give each a GPU of its own with cluster=local."
)


class Logged(Silent):
    def note(self, text: str) -> None:
        LOG.info("%s", text)

    loaded = note


class Grading:
    def __init__(self, settings: Sequence[str], config_dir: Path | None, plugins: Sequence[str | Path]) -> None:
        self._warned: set[str] = set()
        self._is_loading = False
        with ExitStack() as resources:
            scratch = Path(tempfile.mkdtemp(prefix="aliquot-scorer-"))
            resources.callback(self._clear, scratch)
            point = point_of(settings, config_dir, plugins, scratch)
            config, store = point.config, Store(scratch / "store", {})
            assembly = assembled(point, store)
            models = list(dict.fromkeys(assembly.system.models.values()))  # the judge is the first
            cluster = resources.enter_context(closing(cluster_for(config, scratch)))
            cluster.keep_together(models)
            preflight([assembly], store, cluster, config.budget)
            self._system = assembly.system
            self._items = Items(assembly, has_file=config.benchmark.path != str(scratch / STAND_IN))
            engine = partial(Resident, store, cluster, Logged(), Budget(config.budget))
            self.keeper = Keeper(engine, models, resources.pop_all())
        self._load(models, share_a_gpu=config.cluster.placement == "inline" and cluster.device == "cuda")

    def submit(self, wanted: Wanted, batch: Batch) -> Future[list[Graded]]:
        """Raises InputError before any of the batch is graded."""
        rows = enumerate(zip(batch.prompts, batch.rows(), strict=True))
        datasets = [self._items.of(number, prompt, cells) for number, (prompt, cells) in rows]
        for headline in (dataset.headline for dataset in datasets):
            if wanted == "reward" and headline.mean_of == TOTAL:
                raise InputError(
                    f"{headline.description} is a figure for a whole set of clips, and no single clip has one. "
                    "Use score(), and combine its rows as you see fit."
                )
        return self.keeper.submit(partial(self._grade, batch, datasets))

    async def _grade(self, batch: Batch, datasets: Sequence[Dataset], runtime: Runtime) -> list[Graded]:
        with closing(Clips(batch)) as clips:
            systems = [self._system_for(number, dataset, clips) for number, dataset in enumerate(datasets)]
            samples = await runtime.evaluate(systems)
        for sample in samples:
            sample.answer = NOT_YET  # which lets go of a file's bytes
        for warning in {f"{doubt.model}: {doubt.text}." for doubt in runtime.engine.doubts} - self._warned:
            self._warned.add(warning)
            LOG.warning("%s", warning)
        return [graded(dataset, sample) for dataset, sample in zip(datasets, samples, strict=True)]

    def _system_for(self, number: int, dataset: Dataset, clips: Clips) -> System:
        answer = partial(clips.answer, number)
        items = [item.model_copy(update={"attempts": None}) for item in dataset.items]
        return replace(self._system, name=f"clip {number}", items=items, attempts=1, answer=answer)

    def _load(self, models: Sequence[Model], share_a_gpu: bool) -> None:
        self._is_loading = True
        try:
            self.keeper.submit(lambda _: asyncio.sleep(0)).result()
        except BaseException as error:
            self.keeper.close()
            on_gpus = [model.name for model in models if model.gpus]
            if isinstance(error, RunError) and share_a_gpu and len(on_gpus) > 1:
                raise RunError(f"{error}\n{SHARING.format(' and '.join(on_gpus))}") from None
            raise
        self._is_loading = False

    def _clear(self, scratch: Path) -> None:
        """The log of a model that could not load stays, since the error names it."""
        if not (self._is_loading and any(scratch.glob("logs/*"))):
            shutil.rmtree(scratch, ignore_errors=True)


def assembled(point: Point, store: Store) -> Assembly:
    try:
        [assembly] = Assembler(store).assemble([point])
    except InputError as error:
        if STAND_IN in str(error):
            raise InputError(f"benchmark={point.benchmark} needs more than prompts. Add benchmark.path=...") from None
        raise
    if names := [grader.name for grader in assembly.system.graders if grader.together]:
        raise InputError(
            f"{', '.join(names)} is measured over all the clips of a prompt, and a Scorer grades each alone. "
            "Choose other dimensions, or use a run."
        )
    return assembly


def graded(dataset: Dataset, sample: Sample) -> Graded:
    dataset = several.split(dataset, [sample], several.names_in([dataset], [sample]))
    rounds = defaultdict(list)
    for score in sample.scores:
        rounds[score.criterion].append(score)
    reward = None
    if not any(score.status.is_gap for score in sample.scores):
        reward = Grades(dataset.items, sample.scores, dataset.headline, "skip").overall().mean()
    return Graded(reward=reward, grades=[*map(over_rounds, rounds.values())])


def over_rounds(scores: Sequence[Score]) -> Grade:
    """A gap in any round is a gap."""
    shown = next((score for score in scores if score.value is None), scores[0])
    values = [score.value for score in scores if score.value is not None]
    value = None if shown.value is None else statistics.fmean(values)
    return Grade(criterion=shown.criterion, value=value, status=shown.status, reason=shown.reason)
