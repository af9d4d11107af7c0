import os
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path

import pytest

import aliquot
from aliquot.launch.trackers.logbook import Logbook
from tests.tools import clips
from tests.tools.jobs import config_of, write_jsonl

LEVELS = {100: 51, 200: 102, 300: 153, 400: 204}  # of grey, at each step
METRIC = """
def grey(frames, item):
    level = frames.mean() / 255
    return {"light": level, "half (of it)": level / 2} if level > 0.1 else float("nan")
grey.scale = (0, 1)
"""


@pytest.fixture(autouse=True)
def nothing_leaves_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("WANDB_", "MLFLOW_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(Path("wandb-home").absolute()))


@pytest.fixture(scope="session")
def greys(tmp_path_factory):
    """A real run, of clips that get lighter. Those of `dark` are all gaps, and `patchy` lacks its first clip."""
    folders = {f"at{step}": level for step, level in LEVELS.items()} | {"dark": 22, "patchy": 102}
    with chdir(home := tmp_path_factory.mktemp("greys")):
        for folder, level in folders.items():
            Path(folder).mkdir()
            for item in "bcd" if folder == "patchy" else "abcd":
                Path(folder, f"{item}.mp4").write_bytes(clips.encoded(clips.plain((level,) * 3)))
        write_jsonl("prompts.jsonl", [{"id": item, "prompt": f"Clip {item}"} for item in "abcd"])
        Path("metric.py").write_text(METRIC)
        job = ["benchmark=video", "benchmark.path=prompts.jsonl", "model=files", f"model.path={','.join(folders)}"]
        run = aliquot.run(*job, "judge=none", "metrics=metric.py:grey", "cluster=inline", f"out={home}/run")
    return run, dict(zip(folders, run.summary.systems, strict=True))


@pytest.fixture
def training(greys):
    """The run as a watch would have it. A step is a number, or (step, folder of clips, series)."""
    run, systems = greys

    def system(step, folder=None, series="lab/checkpoint-*"):
        found = systems[folder or f"at{step}"]
        about = found.about.model_copy(update={"series": series, "swept": {}})
        return found.model_copy(update={"step": step, "about": about})

    def up_to(*steps):
        chosen = [system(*step) if isinstance(step, tuple) else system(step) for step in steps]
        return replace(run, summary=run.summary.model_copy(update={"systems": chosen}))

    return up_to


@pytest.fixture
def log():
    """Logs with a new logbook, as after a restart, and returns its notes."""

    def logged(run, *settings, out="out"):
        notes = []
        with closing(Logbook(config_of(*settings), Path(out), notes.append)) as logbook:
            logbook.log(run)
        return [note for note in notes if not note.startswith("Waiting for")]

    return logged
