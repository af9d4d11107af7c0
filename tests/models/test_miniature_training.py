"""The miniature's training script as a lab's trainer, and the example metric that follows it."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from diffusers import WanTransformer3DModel

from aliquot.models.miniature import train
from aliquot.models.miniature.scenes import SCENES, render

as_asked = runpy.run_path(str(Path(__file__).parents[2] / "examples/shapes.py"))["as_asked"]


def frames_of(scene):
    return ((render(scene) + 1) * 127.5).permute(1, 2, 3, 0).byte().numpy()


def measured(frames, scene):
    return as_asked(frames, SimpleNamespace(prompt=scene.prompt))


def test_a_scene_scores_high_on_what_it_shares_with_the_prompt_and_low_on_the_rest():
    torch.manual_seed(0)
    for shown in SCENES:
        frames = frames_of(shown)
        for asked in (scene for scene in SCENES if scene.shape == shown.shape):
            expected = {"colour": asked.colour == shown.colour, "solid": 1, "motion": asked.motion == shown.motion}
            assert measured(frames, asked) == pytest.approx({k: float(v) for k, v in expected.items()}, abs=0.02)


def test_a_blank_a_still_and_noise_get_no_credit_for_what_they_lack():
    scene = SCENES[0]
    frames = frames_of(scene)
    assert measured(np.full_like(frames, 235), scene) == {"colour": 0, "solid": 0, "motion": 0}
    assert measured(frames[[8] * 17], scene)["motion"] == 0
    noise = np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8)
    assert measured(noise, scene) == pytest.approx({"colour": 1 / 3, "solid": 0.25, "motion": 0}, abs=0.03)
    assert all(map(math.isnan, as_asked(frames, SimpleNamespace(prompt="A cat naps.")).values()))


@pytest.mark.slow
def test_it_saves_the_last_checkpoints_as_trainers_do_and_logs_its_loss(monkeypatch):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    monkeypatch.setattr(train, "SCENES", SCENES[:1])  # rendering them all takes seconds
    options = ["--transformer-only", "--transformer-steps", "5", "--save-every", "2"]
    train.main(["lab", *options, "--keep", "2", "--tensorboard", "logs"])
    assert sorted(map(str, Path("lab").glob("*/*"))) == ["lab/checkpoint-4/transformer", "lab/checkpoint-5/transformer"]
    folders = [*Path("lab").iterdir(), train.SHIPPED]
    one, other, shipped = (WanTransformer3DModel.from_pretrained(path / "transformer").state_dict() for path in folders)
    assert {name: weight.shape for name, weight in one.items()} == {name: w.shape for name, w in shipped.items()}
    assert not torch.equal(one["proj_out.weight"], other["proj_out.weight"])
    assert [loss.step for loss in reader.EventAccumulator("logs").Reload().Scalars("train/loss")] == [1, 2, 3, 4, 5]
    with pytest.raises(SystemExit):
        train.main(["lab", *options])
