"""Physics-IQ (arXiv 2501.09038) and Physics-IQ Verified: a model continues real footage from one frame."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from aliquot.answering.generating import check_first_frames
from aliquot.benchmarks.base import TakeImage, VideoBenchmark, distinct
from aliquot.benchmarks.physics_iq.rates import rate_of
from aliquot.benchmarks.physics_iq.scores import VARIANTS, AgainstTakes, OfOwnCriteria, view_of
from aliquot.models.hub import local_path
from aliquot.models.scorers.physics_iq.footage import TAKES, Footage, View
from aliquot.models.scorers.physics_iq.preset import FILMED_FPS, PhysicsIqPreset
from aliquot.models.setup import Setup
from aliquot.runner.calls import Checkpoint, Generate, Generation
from aliquot.runner.errors import BadMedia, InputError
from aliquot.runner.registry import register
from aliquot.runner.systems import Grader
from aliquot.runner.types import Answer, Answerer, Ask, Dataset, Inputs, Item, Status, Task
from aliquot.tables.rows import BadRow, Row
from aliquot.tables.source import Source

NAME = "physics-iq"
CLIPS = 198
PUBLISHED_FPS = (8, 16, 24, 30)
SCENARIO = re.compile(r"([0-9]{4})_(perspective-[a-z]+)_take-([12])_([^_/\\]+)\.mp4")
EXAMPLE = "0001_perspective-left_take-1_trimmed-ball-and-block-fall.mp4"
# As the authors name them.
FOLDERS = {"original": "physics-IQ-benchmark", "verified": "physics-IQ-benchmark-verified"}
GATED = "Anates-Labs-Research/Physics-IQ-Verified"
DOWNLOADS = {
    "original": "fetch it: gcloud storage rsync --recursive gs://physics-iq-benchmark {}",
    "verified": (
        f"ask for access on the hub's page of the gated dataset {GATED}, and fetch it: "
        f"hf auth login && hf download {GATED} --repo-type dataset --local-dir {{}}"
    ),
}


@register("benchmark", "physics-iq")
class PhysicsIq(VideoBenchmark):
    UNUSED_COLUMNS = ("generated_video_name",)

    path: str  # the authors' data folder
    descriptions: str
    variant: Literal["verified", "original"]
    workers: PositiveInt | None

    @property
    def folder(self) -> Path:
        return local_path(self.path)

    @property
    def remedy(self) -> str:
        download = DOWNLOADS[self.variant].format(shlex.quote(str(self.folder)))
        return f"Give the authors' data folder as benchmark.path, or {download}"

    def load(self, path: Path, take_image: TakeImage) -> Dataset:
        if not (path / TAKES[0]).is_dir():
            raise InputError(f"There is no folder {path / TAKES[0]}. {self.remedy}")
        if not (descriptions := local_path(self.descriptions)).is_file():
            raise InputError(
                f"There is no file {descriptions}. Set benchmark.descriptions to a table from descriptions/ in the "
                "authors' repository: git clone https://github.com/google-deepmind/physics-IQ-benchmark"
            )
        return super().load(descriptions, take_image)

    def read(self, source: Source, take_image: TakeImage) -> Dataset:
        rows = source.parse(["scenario"], partial(self._to_item, take_image))
        items = distinct(source.path, [(row, item) for row, item in rows if item], "remove the repeats")
        if not items:
            raise InputError(f"{source.path} has no row of a first take, such as {EXAMPLE}. Give the authors' file.")
        if len(items) != CLIPS:
            source.notes.append(f"{source.path.name} gives {len(items)} clips, and a published score is of {CLIPS}.")
        return Dataset(items, VARIANTS[self.variant].headline)

    def _to_item(self, take_image: TakeImage, row: Row) -> Item | None:
        """None for a second take, which is not generated."""
        if not (named := SCENARIO.fullmatch(scenario := row.text("scenario").strip())):
            raise BadRow(f"'scenario' should be like {EXAMPLE}, not {scenario[:80]!r}")
        number, camera, take, scene = named.groups()
        if take != "1":
            return None
        view = View(number, camera, scene)
        frame = view.switch_frame(self.folder)
        try:
            images = (take_image(frame),) if frame.exists() else ()  # clips that are made already need none
        except BadMedia as error:
            raise InputError(f"{frame}: {error}. {self.remedy}") from None
        tags = {"category": row.labels("category"), "view": (camera.removeprefix("perspective-"),)}
        return Item(
            id=view.id,
            inputs=Inputs(prompt=row.text("description"), images=images),
            criteria=VARIANTS[self.variant].criteria(),
            tags={name: labels for name, labels in tags.items() if labels},
            cluster=scene,
            number=int(number),
        )

    def check(self, setup: Setup) -> None:
        if setup.presets["judge"].backend != "none":
            raise InputError(f"Physics-IQ compares clips with real footage. Leave out judge={setup.names['judge']}.")

    def answerer(self, setup: Setup) -> Answerer:
        name, model, items = setup.names["model"], setup.generator(), setup.dataset.items
        if model is None:
            return super().answerer(setup)
        if not self.first_frames:
            setup.notes.append("The clips did not start from the switch frames, so this is no Physics-IQ score.")
        elif lacking := [item for item in items if not item.inputs.images]:
            raise InputError(f"There is no {view_of(lacking[0]).switch_frame(self.folder)}. {self.remedy}")
        check_first_frames(name, model, items, self.first_frames)
        return partial(self._generate, model.generation, checkpoint=model.checkpoint_for(setup))

    async def _generate(self, generation: Generation, task: Task, ask: Ask, checkpoint: Checkpoint | None) -> Answer:
        request = Generate(prompt=task.inputs.prompt, generation=generation, seed=task.seed, checkpoint=checkpoint)
        if self.first_frames:  # the scorer stretches the clip back, so a crop would put every object out of place
            request = request.model_copy(update={"first_frame": task.inputs.images[0], "stretched": True})
        answer = await ask(request, Answer.of_clip)
        # The lowest grade would also be that of the real takes' IoUs, and so would cost a ratio of means nothing.
        return replace(answer, failure=Status.MISSING) if answer.failure and self.variant == "original" else answer

    def own_scorer(self, setup: Setup) -> Grader:
        footage = Footage(self.folder, self.remedy, setup.services.store.remember)
        fps = rate_of(setup)
        # Verified's masks are its authors' corrections, so none that are made here can stand in for them.
        needs_masks = self.variant == "verified" and (fps in PUBLISHED_FPS or footage.from_fps(fps) == fps)
        footage.check(list(map(view_of, setup.dataset.items)), fps, needs_masks=needs_masks)
        setup.findings += self._remarks(footage, fps)
        setup.services.record_file(local_path(self.descriptions))
        setup.use(NAME, NAME, PhysicsIqPreset.with_workers(self.workers))
        judge = AgainstTakes(footage, VARIANTS[self.variant], fps)
        return OfOwnCriteria(NAME, judge, (NAME,), fingerprint=[self.variant, footage.identity()])

    def _remarks(self, footage: Footage, fps: int) -> Iterator[str]:
        for variant, name in FOLDERS.items():
            if variant != self.variant and self.folder.resolve().name == name:
                yield (
                    f"{name} is the authors' name for the {variant} data, and benchmark.variant is {self.variant}. "
                    "The two have different masks, so this score may belong on neither leaderboard."
                )
        if footage.from_fps(fps) != fps:
            advice = f" The authors publish their own. {self.remedy}" if fps in PUBLISHED_FPS else ""
            yield f"The data has no takes of {fps} fps, so they are derived from those of {FILMED_FPS} fps.{advice}"
        if not footage.has_masks(fps):
            lost = " They lack the corrections of Verified's own." if self.variant == "verified" else ""
            yield f"The data has no masks of {fps} fps, so they are made from the takes.{lost}"
