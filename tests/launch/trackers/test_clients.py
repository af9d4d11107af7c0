"""Each tracker on its real client, read back as its own tools would."""

import io
import json
import re
import struct
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from aliquot.launch.trackers.settings import Tracking
from aliquot.launch.trackers.to_wandb import WandB
from aliquot.models.media.animation import as_gif
from tests.tools import clips
from tests.tools.jobs import wait_for

SCORE = "aliquot/video/score"


def scores_of(run):
    return [(s.step, pytest.approx(s.score)) for s in sorted(run.summary.systems, key=lambda system: system.step)]


def events_in(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return EventAccumulator(str(folder), {"images": 0}, purge_orphaned_data=False).Reload()


def test_tensorboard_has_each_step_once_and_in_order(training, log):
    pytest.importorskip("tensorboard")
    for steps in ([300], [300, 100, 400], [300, (200, "dark"), 100, 400]):
        assert log(training(*steps), "track=tensorboard", "tracking.clips=2") == []
    events = events_in("out/tensorboard/aliquot/video")
    assert [(each.step, each.value) for each in events.Scalars(SCORE)] == scores_of(training(100, 300, 400))
    assert [each.value for each in events.Scalars("aliquot/video/coverage")] == [1, 0, 1, 1]

    run = training(100, 200, 300, 400)
    assert log(run, "track=tensorboard", "tracking.clips=2") == []
    events = events_in("out/tensorboard/aliquot/video")
    assert [(each.step, each.value) for each in events.Scalars(SCORE)] == scores_of(run)
    assert events.Tags()["images"] == ["aliquot-clips/video/a", "aliquot-clips/video/c"]
    gifs = [Image.open(io.BytesIO(each.encoded_image_string)) for each in events.Images("aliquot-clips/video/c")]
    assert [np.mean(gif.convert("L")) for gif in gifs] == pytest.approx([51, 102, 153, 204], abs=3)


@contextmanager
def tensorboard_on(folder, fast):
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--host", "127.0.0.1", "--port", "0"]
    with (said := Path(f"server-{fast}.txt")).open("w") as file:
        server = subprocess.Popen([*command, "--reload_interval", "1", "--load_fast", fast], stderr=file)

    def curve(run, tag):
        wait_for(lambda: "http://127.0.0.1" in said.read_text() or server.poll() is not None)
        address = re.search(r"http://127.0.0.1:\d+", said.read_text())[0]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError), direct.open(f"{address}/data/plugin/scalars/scalars?run={run}&tag={tag}") as reply:
            return [(step, value) for _, step, value in json.load(reply)]

    try:
        yield curve
    finally:
        server.terminate()
        server.wait()


@pytest.mark.slow
def test_running_tensorboard_servers_draw_late_steps_beside_a_trainers_curve(training, log):
    summary = pytest.importorskip("tensorboard.summary")
    trainer = summary.Writer("logs")
    with tensorboard_on("logs", "auto") as usual, tensorboard_on("logs", "false") as slower:
        for count, steps in enumerate([[400], [400, 200], [400, (200, "at100"), 300]], 1):
            run = training(*steps)
            assert log(run, "track=tensorboard", "tracking.tensorboard_dir=logs") == []
            trainer.add_scalar("loss", 1, count)
            trainer.flush()
            wanted = [scores_of(run), [(step, 1) for step in range(1, count + 1)]] * 2
            asked = [(curve, *what) for curve in (usual, slower) for what in (("aliquot/video", SCORE), (".", "loss"))]
            wait_for(lambda: [curve(*what) for curve, *what in asked] == wanted, 60, 0.2)  # noqa: B023
    trainer.close()


def test_a_gif_is_small_and_lasts_as_long_as_its_clip():
    frames = np.concatenate([clips.plain((3 * level,) * 3, 1, 400) for level in range(81)])
    gif = Image.open(io.BytesIO(as_gif(clips.encoded(frames, fps=16))))
    shown = [(frame.info["duration"], np.mean(frame.convert("L"))) for frame in ImageSequence.Iterator(gif)]
    assert gif.size == (320, 320)
    assert sum(delay for delay, _ in shown) == pytest.approx(1000 * 81 / 16, abs=10)
    assert [level for _, level in shown] == pytest.approx(range(0, 243, 9), abs=3)


def wandb_records(file):
    """The file has LevelDB's framing: blocks of 32 KiB, in which a record may be split."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, start, whole, records = file.read_bytes(), 7, b"", []
    while start < len(data):
        if (left := -start % 32768) < 7:
            start += left
        _, size, kind = struct.unpack_from("<IHB", data, start)
        whole += data[start + 7 : start + 7 + size]
        start += 7 + size
        if kind in (1, 4):
            records.append(Record.FromString(whole))
            whole = b""
    return {
        kind: [getattr(record, kind) for record in records if record.HasField(kind)]
        for kind in ("run", "history", "metric", "summary")
    }


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_wandb_has_an_axis_of_its_own_and_one_run_across_restarts(training, log, monkeypatch):
    pytest.importorskip("wandb")
    monkeypatch.setenv("WANDB_API_KEY", key := "0123456789abcdef0123456789abcdef01234567")
    assert log(training(400), "track=wandb") == []
    run = training(400, 100, (200, "dark"))
    assert log(run, "track=wandb") == []
    first, second = map(wandb_records, sorted(Path("out/wandb").glob("offline-run-*/*.wandb")))
    assert first["run"][0].run_id == second["run"][0].run_id
    assert second["run"][0].resume

    rows = [as_dict(row.item) for part in (first, second) for row in part["history"]]
    score = {system.step: system.score for system in run.summary.systems}
    assert [(row["aliquot/step"], row.get(SCORE)) for row in rows] == [
        (400, score[400]),
        (100, score[100]),
        (200, None),
    ]
    assert rows[1]["aliquot-clips/video/a.caption"] == "Clip a"
    axes = {metric.name: metric.step_metric for metric in second["metric"]}
    assert axes[SCORE] == axes["aliquot-intervals/video/light_low"] == "aliquot/step"
    assert as_dict(item for update in second["summary"] for item in update.update)[SCORE] == score[400]
    assert not any(key.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_wandb_leaves_a_trainers_active_run_alone(training, log, monkeypatch):
    wandb = pytest.importorskip("wandb")
    monkeypatch.setenv("WANDB_RUN_ID", "trainers")
    trainer = wandb.init(project="lab", settings=wandb.Settings(console="off", x_disable_machine_info=True))
    try:
        trainer.log({"loss": 2}, step=7)
        assert log(training(100), "track=wandb", out="apart") == []
        joining = ["tracking.wandb_shared_run=trainers", "tracking.wandb_project=lab"]
        assert log(training(100), "track=wandb", *joining, out="joined") == []
        assert wandb.run is trainer
        trainer.log({"rate": 1}, step=7)
        trainer.finish()
    finally:
        wandb.teardown()
    own, apart, joined = (wandb_records(*Path(out).glob("wandb/offline*/*.wandb")) for out in (".", "apart", "joined"))
    [row] = own["history"]
    assert {name: value for name, value in as_dict(row.item).items() if name[0] != "_"} == {"loss": 2, "rate": 1}
    assert apart["run"][0].run_id != "trainers"
    assert (joined["run"][0].run_id, joined["run"][0].project, joined["run"][0].display_name) == ("trainers", "lab", "")
    assert joined["run"][0].resume  # without which, syncing it would replace the trainer's history


def test_online_a_trainers_wandb_run_is_joined_as_a_second_writer():
    """No test reaches W&B's server, so this goes only as far as the client's own check of the settings."""
    wandb = pytest.importorskip("wandb")
    tracker = WandB(Tracking(wandb_shared_run="trainers"), Path("out"), "ours")
    settings = wandb.Settings(**tracker._which_run("lab", is_online=True))
    assert (settings.mode, settings.x_primary, settings.x_update_finish_state) == ("shared", False, False)


@pytest.mark.slow
def test_mlflow_in_its_own_run_and_in_a_trainers(training, log, monkeypatch):
    mlflow = pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Path("tracked").absolute().as_uri())  # a database takes seconds to set up
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    client = mlflow.MlflowClient()

    def curve(run):
        return sorted((metric.step, metric.value) for metric in client.get_metric_history(run.info.run_id, SCORE))

    with mlflow.start_run() as trainer:
        assert log(training(300), "track=mlflow") == []
        assert log(training(300, 100, (200, "dark")), "track=mlflow") == []
        assert curve(trainer) == []

        # The first has its numbers stored and not its clips, and the second must not store them again.
        joining = ["track=mlflow", f"tracking.mlflow_run={trainer.info.run_id}"]
        (blocked := Path(trainer.info.artifact_uri.removeprefix("file://"))).mkdir(parents=True, exist_ok=True)
        (blocked / "aliquot-clips").touch()
        assert len(log(training(400), *joining)) == 1
        (blocked / "aliquot-clips").unlink()
        assert log(training(400), *joining) == []
        assert mlflow.active_run() is trainer
        assert client.get_run(trainer.info.run_id).info.status == "RUNNING"
    assert curve(trainer) == scores_of(training(400))
    assert len(client.list_artifacts(trainer.info.run_id, "aliquot-clips/video/step-0000400")) == 4
    [own] = client.search_runs([client.get_experiment_by_name("aliquot").experiment_id])
    assert (curve(own), own.info.status) == (scores_of(training(100, 300)), "FINISHED")
