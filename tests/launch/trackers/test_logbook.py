"""What is sent and when, and what a tracker's failure costs."""

import csv
import json
import re
import socket
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import aliquot
from aliquot.launch.commands import doctor
from aliquot.launch.settings.plugins import load_plugins
from aliquot.launch.trackers import logbook
from aliquot.launch.trackers.delivery import without_secrets
from aliquot.launch.trackers.logbook import Logbook, check_trackers
from aliquot.launch.trackers.points import points_of, word
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.errors import InputError
from tests.tools.examples import copy_examples
from tests.tools.jobs import config_of, own_videos, wait_for

MOODY = """
import getpass, json, os, pathlib, time
from aliquot.launch.trackers.base import Tracker
from aliquot.runner.registry import register

@register("tracker", "moody")
class Moody(Tracker):
    @classmethod
    def destination(cls, tracking):
        return os.environ.get("MOODY_PLACE")

    def send(self, points, newest):
        exec(pathlib.Path("mood").read_text())
        with open("sent.jsonl", "a") as file:
            print(json.dumps([point.step for point in points]), file=file)
"""


@pytest.fixture
def mood():
    """The file of what the tracker `moody` does before it takes a delivery."""
    Path("moody.py").write_text(MOODY)
    Path("mood").touch()
    load_plugins(["moody.py"])
    yield Path("mood")
    load_plugins([])


def sent():
    return [json.loads(line) for line in Path("sent.jsonl").read_text().splitlines()]


def test_a_point_has_the_summarys_numbers_and_no_number_for_a_gap(training):
    run = training((1, "at100"), (2, "patchy"), (3, "dark"))
    whole, patchy, dark = points_of(run, Tracking(clips=2), {})
    system = run.summary.systems[0]
    assert system.score == pytest.approx(0.15, abs=0.01)
    expected = {"aliquot/video/score": system.score, "aliquot/video/coverage": 1}
    intervals = {"score": system.ci}
    for name, dimension in (("light", "light"), ("half_of_it", "half (of it)")):
        expected[f"aliquot-dimensions/video/{name}"] = system.dimensions[dimension]
        intervals[name] = system.dimension_ci[dimension]
    for name, (low, high) in intervals.items():
        expected |= {f"aliquot-intervals/video/{name}_low": low, f"aliquot-intervals/video/{name}_high": high}
    assert whole.numbers == expected
    assert patchy.numbers["aliquot/video/coverage"] == 0.75
    assert dark.numbers == {"aliquot/video/coverage": 0}
    assert [[clip.prompt for clip in point.clips.values()] for point in (whole, patchy)] == [
        ["Clip a", "Clip c"],
        ["Clip c"],
    ]


def test_curves_are_kept_apart_and_keep_their_names(training, greys):
    def curves(run, names):
        return sorted((point.curve, point.step) for point in points_of(run, Tracking(clips=0), names))

    both = training(100, (100, "at200", "ema/checkpoint-*"), (200, "at300", "ema/checkpoint-*"))
    assert curves(both, {}) == [("ema", 100), ("ema", 200), ("lab", 100)]
    assert curves(training(100), names := {}) == [("", 100)]
    assert curves(both, names) == [("", 100), ("ema", 100), ("ema", 200)]
    assert len({curve for curve, _ in curves(training(100, (100, "at200")), {})}) == 2

    run, systems = greys
    assert curves(run, {}) == sorted((folder, 0) for folder in systems)
    swept = training(100, 200, 300, 400)
    for system, guidance in zip(swept.summary.systems, "2772", strict=True):
        system.about.swept = {"generation.guidance": guidance}
    assert curves(swept, {}) == [("guidance_2", 100), ("guidance_2", 400), ("guidance_7", 200), ("guidance_7", 300)]


@given(st.text())
def test_any_name_makes_a_safe_part_of_a_tag(text):
    assert re.fullmatch(r"\w[\w.-]{0,59}", word(text), re.ASCII)


def test_only_what_is_new_or_changed_is_sent(training, log, mood, monkeypatch):
    for steps in ([400], [400], [400, 100], [(400, "at300"), 100]):
        assert log(training(*steps), "track=moody") == []
    assert sent() == [[400], [100], [400]]

    monkeypatch.setenv("MOODY_PLACE", "elsewhere")
    log(training(100), "track=moody")
    Path("out/logs/tracker-moody.json").write_text('{"dest')
    [note] = log(training(100), "track=moody")
    assert "is damaged" in note
    assert sent()[3:] == [[100], [100]]


def test_a_failure_is_one_note_and_holds_up_no_later_point(training, mood, monkeypatch):
    monkeypatch.setattr(logbook, "MOST_POINTS", 1)
    mood.write_text("assert points[0].step != 100, 'not that one'")
    notes = []
    with closing(Logbook(config_of("track=moody"), Path("out"), notes.append)) as book:
        book.log(training(100))
        wait_for(lambda: notes)
        book.log(training(100, 200))
        wait_for(lambda: len(notes) == 3)
        assert sent() == [[200]]
        wait_for(lambda: not book._couriers[0]._is_busy)
        mood.write_text("")
    assert sent() == [[200], [100]]
    assert notes[0].startswith("Could not log to moody: AssertionError: not that one.")
    assert notes[1] == notes[3] == "Logging to moody works again."


def test_log_does_not_wait_for_a_tracker(training, mood):
    mood.write_text("while not os.path.exists('go'): time.sleep(0.01)")
    with closing(Logbook(config_of("track=moody"), Path("out"), print)) as book:
        book.log(training(100))
        book.log(training(100, 200))
        assert not Path("sent.jsonl").exists()
        Path("go").touch()
    assert [step for steps in sent() for step in steps] == [100, 200]


@pytest.mark.parametrize(
    ("does", "cause"),
    [
        ("getpass.getpass('Paste your key: ')", "EOFError"),
        ("os._exit(3)", "it ended with status 3"),
        ("raise ValueError(os.environ['LAB_URI'] + os.environ['LAB_API_KEY'])", "ValueError: https://[key]@lab/[key]"),
    ],
)
def test_a_prompt_a_crash_or_an_error_is_a_note_without_keys(training, log, mood, monkeypatch, does, cause):
    monkeypatch.setenv("LAB_URI", "https://me:hunter2@lab/")
    monkeypatch.setenv("LAB_API_KEY", "hunter3")
    mood.write_text(does)
    [note] = log(training(100), "track=moody")
    assert note.startswith(f"Could not log to moody: {cause}")
    assert "hunter" not in note + "".join(path.read_text() for path in Path("out/logs").iterdir())


def measuring():
    copy_examples()
    return [*own_videos(), "judge=none", "metrics=examples/sharpness.py:sharpness", "cluster=inline", "out=out"]


@pytest.mark.slow
def test_a_server_that_never_answers_does_not_fail_the_run(monkeypatch, capfd):
    pytest.importorskip("mlflow")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{silent.getsockname()[1]}")
        run = aliquot.run(*measuring(), "track=mlflow", "tracking.timeout=3")
    assert run.summary.complete
    assert "Could not log to mlflow: it did not finish in 3 s" in capfd.readouterr().err
    assert not any(b"hunter2" in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_the_example_logs_an_earlier_run_although_another_tracker_fails(mood):
    mood.write_text("1 / 0")
    [system] = aliquot.run(*measuring()).summary.systems
    aliquot.run("track=moody,csv", "out=out", config="out", plugins=["moody.py", "examples/csv_tracker.py"])
    rows = list(csv.reader(Path("out/curves.csv").read_text().splitlines()))
    assert ["aliquot/video/videos/coverage", "0", "1.0"] in rows
    assert ["aliquot/video/videos/score", "0", str(system.score)] in rows
    assert "ZeroDivisionError" in Path("out/logs/tracker-moody.log").read_text()


def test_keys_are_taken_out_of_what_a_client_prints():
    environment = {"URI": "postgresql://me:p%40ss/w0rd@db/runs?sslpassword=sesame", "TOKENIZERS_PARALLELISM": "false"}
    printed = "false: p@ss/w0rd, sesame, https://token@host/a and /api/get?signature=abc"
    assert without_secrets(printed, environment) == "false: [key], [key], https://[key]@host/a and /api/get?[query]"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["track=tensorbord"], "Did you mean 'tensorboard'"),
        (["track=moody", "tracking.wandb_project=lab"], "is for track=wandb"),
        (["tracking.mlflow_uri=postgresql://me:hunter2@db/runs"], "set MLFLOW_TRACKING_URI"),
        (["tracking.mlflow_uri=https://host/?token=hunter2"], "set MLFLOW_TRACKING_URI"),
        (["tracking.tensorboard_dir=gs://bucket"], "not a URL"),
        (["tracking.prefix=../up"], "one word"),
    ],
)
def test_bad_settings_are_refused(mood, settings, said):
    with pytest.raises(InputError, match=said) as refusal:
        check_trackers(config_of(*settings))
    assert "hunter2" not in str(refusal.value)


def test_an_absent_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setattr("aliquot.launch.trackers.base.find_spec", lambda name: None if name == "wandb" else object())
    with pytest.raises(InputError, match=re.escape("pip install '.[wandb]'")):
        check_trackers(config_of("track=tensorboard,wandb"))
    [installed, absent] = doctor.trackers()
    assert installed == ("ok", "Trackers that are installed: mlflow, tensorboard")
    assert absent[0] == "note" and absent[1].endswith("pip install '.[wandb]'")
