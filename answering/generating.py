"""Asking a generator for a clip."""

from collections.abc import Sequence

from aliquot.models.generators.presets import VideoPreset
from aliquot.runner.calls import Checkpoint, Generate, Generation
from aliquot.runner.errors import InputError
from aliquot.runner.types import Answer, Ask, Item, Task


async def generate(
    generation: Generation, use_first_frame: bool, task: Task, ask: Ask, checkpoint: Checkpoint | None = None
) -> Answer:
    image = task.inputs.images[0] if task.inputs.images and use_first_frame else None
    request = Generate(
        prompt=task.inputs.prompt, generation=generation, first_frame=image, seed=task.seed, checkpoint=checkpoint
    )
    return await ask(request, Answer.of_clip)


def check_first_frames(name: str, model: VideoPreset, items: Sequence[Item], in_use: bool) -> list[str]:
    """Returns notes."""
    having = [item.id for item in items if item.inputs.images and in_use]
    if having and model.first_frames() == "never":
        raise InputError(
            f"{len(having)} items have a first frame, such as {having[0]!r}, and {name} takes none. "
            "Choose a model that does (`aliquot list`), or set benchmark.first_frames=false."
        )
    if len(having) < len(items) and model.first_frames() == "required":
        lacking = next(item.id for item in items if item.id not in having)
        raise InputError(
            f"{name} is an image-to-video model, and {len(items) - len(having)} items have no first frame, such as "
            f"{lacking!r}. Give each a first_frame column with benchmark=video, or choose a text-to-video model."
        )
    return ["First frames were cropped at the centre to the clip's proportions."] if having else []
