"""Weights & Biases. It drops a step that goes backwards, so the training step is a metric, and the others' axis."""

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from aliquot.launch.trackers.base import CurvePoint, ShownClip, Tracker
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.registry import register

# A trainer's process hands these down. They would make this its run, or put its run's service in our hands.
OF_THE_TRAINER = (
    *("SERVICE", "RUN_ID", "RESUME", "RESUME_FROM", "FORK_FROM", "NAME", "NOTES", "TAGS", "JOB_TYPE"),
    *("SWEEP_ID", "SWEEP_PARAM_PATH", "LAUNCH", "CONFIG_PATHS"),
)
QUIET = {"console": "off", "disable_git": True, "save_code": False, "sagemaker_disable": True}
NO_MACHINE = {"x_disable_stats": True, "x_disable_meta": True, "x_disable_machine_info": True}
PLAYS = (".mp4", ".webm", ".gif")
SETTLING_SECONDS = 4  # until the server has counted a run's rows; one that is resumed sooner may overwrite them


@register("tracker", "wandb")
class WandB(Tracker):
    needs = ("wandb",)
    install = "In Aliquot's folder, run: pip install '.[wandb]'"

    @classmethod
    def destination(cls, tracking: Tracking) -> Any:
        environment = [os.environ.get(f"WANDB_{name}") for name in ("BASE_URL", "MODE", "ENTITY", "PROJECT")]
        return [tracking.wandb_entity, tracking.wandb_project, tracking.wandb_shared_run, environment]

    def send(self, points: Sequence[CurvePoint], newest: Sequence[CurvePoint]) -> None:
        for name in OF_THE_TRAINER:
            os.environ.pop(f"WANDB_{name}", None)
        import wandb

        usual = wandb.setup().settings
        is_online = usual.mode in ("online", "run", "shared")
        axis = f"{self.tracking.prefix}/step"
        run = wandb.init(
            dir=self.out,  # in the trainer's folder, wandb/latest-run would no longer be the trainer's
            entity=self.tracking.wandb_entity,
            settings=wandb.Settings(**QUIET, **NO_MACHINE, **self._which_run(usual.project, is_online)),
        )
        # Each by its name, and those of earlier deliveries too, since a resumed run forgets them.
        run.define_metric(axis, hidden=True)
        for key in sorted({key for point in (*points, *newest) for key in numbers_of(point)}):
            run.define_metric(key, step_metric=axis)
        with tempfile.TemporaryDirectory() as scratch:
            for point in points:
                videos = {point.key(tag): video_of(clip, Path(scratch)) for tag, clip in point.clips.items()}
                run.log({axis: point.step, **numbers_of(point), **{key: v for key, v in videos.items() if v}})
            for point in sorted(newest, key=lambda point: point.step):  # or it would be the last that was logged
                run.summary.update({axis: point.step, **numbers_of(point)})
            run.finish()
        if is_online:
            time.sleep(SETTLING_SECONDS)

    def _which_run(self, usual_project: str | None, is_online: bool) -> dict[str, Any]:
        project = self.tracking.wandb_project or usual_project
        if not (trainers := self.tracking.wandb_shared_run):
            return {
                "project": project or "aliquot",
                "run_id": self.run_id,
                "run_name": self.out.name,
                "resume": "allow",
            }
        guest = {"x_primary": False, "x_update_finish_state": False, "x_label": "aliquot"}
        mode = {"mode": "shared"} if is_online else {}
        return {"project": project, "run_id": trainers, "resume": "must", **guest, **mode}


def numbers_of(point: CurvePoint) -> dict[str, float]:
    return {point.key(tag): number for tag, number in point.numbers.items()}


def video_of(clip: ShownClip, scratch: Path) -> Any:
    import wandb

    path = clip.path
    if path.suffix not in PLAYS:
        if not (gif := clip.as_gif()):
            return None
        (path := scratch / f"{clip.digest}.gif").write_bytes(gif)
    return wandb.Video(str(path), caption=clip.prompt, format=cast(Any, path.suffix[1:]))
