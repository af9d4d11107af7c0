"""VBench-2.0's protocol, formula and result files."""

import json
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean

import pytest

import aliquot
from aliquot.launch.cli import execute
from aliquot.runner.errors import Gap
from tests.tools import clips, needs
from tests.tools.jobs import config_of

INLINE = ["cluster=inline", "cluster.gpus=0"]
SUITE = ["benchmark=vbench2", "benchmark.path=rows.json"]
JOB = [*SUITE, "model=files", "model.path=clips", "measured=results", *INLINE]
# Wan2.1's row of the leaderboard.
DIMENSIONS = {
    **{"Human_Anatomy": 82.59, "Human_Clothes": 96.48, "Human_Identity": 65.73, "Composition": 54.51},
    **{"Diversity": 56.00, "Mechanics": 71.74, "Material": 75.68, "Thermotics": 67.16, "Multi-View_Consistency": 36.79},
    **{"Dynamic_Spatial_Relationship": 31.40, "Dynamic_Attribute": 45.42, "Motion_Order_Understanding": 35.35},
    **{"Human_Interaction": 80.00, "Complex_Landscape": 16.44, "Complex_Plot": 13.14, "Camera_Motion": 39.51},
    **{"Motion_Rationality": 39.08, "Instance_Preservation": 88.89},
}
CATEGORIES = {"creativity": 55.25, "commonsense": 63.98, "controllability": 37.32, "human_fidelity": 81.60}
CATEGORIES |= {"physics": 62.84}


def write_suite(rows):
    """From pairs of a prompt and a dimension: the benchmark's file, and a clip for each attempt."""
    Path("rows.json").write_text(json.dumps([{"prompt_en": prompt, "dimension": [name]} for prompt, name in rows]))
    clip = clips.encoded(clips.plain("red", frames=2, size=16))
    for prompt, name in rows:
        Path("clips", name).mkdir(parents=True, exist_ok=True)
        for attempt in range(20 if name == "Diversity" else 3):
            Path("clips", name, f"{prompt[:180]}-{attempt}.mp4").write_bytes(clip)


def write_results(values, folder="vbench2_videos/{}"):
    """From the values of each prompt and dimension, as evaluate.sh leaves them. Diversity has one for a prompt."""
    entries = defaultdict(list)
    for (prompt, name), own in values.items():
        for attempt, value in enumerate(own):
            path = f"{folder.format(name)}/{prompt[:180]}-{attempt}.mp4"
            entries[name].append({"video_path": path, "video_results": value})
    for name, own in entries.items():
        mean = fmean(entry["video_results"] for entry in own if entry["video_results"] != -1)
        Path("results", name).mkdir(parents=True, exist_ok=True)
        Path("results", name, "results_1_eval_results.json").write_text(json.dumps({name: [mean, own]}))


def imported(values, *settings):
    write_suite(list(values))
    write_results(values)
    return aliquot.run(*JOB, *settings)


def means(run):
    return run.summary.systems[0].dimensions


def test_a_published_row_gives_its_categories_and_its_total_but_not_without_a_dimension(capsys):
    run = imported(
        {(name, name): [mean / 100] * (1 if name == "Diversity" else 3) for name, mean in DIMENSIONS.items()}
    )
    assert run.summary.complete and run.summary.systems[0].score == pytest.approx(60.20, abs=0.005)
    assert {name: means(run)[name] for name in CATEGORIES} == pytest.approx(CATEGORIES, abs=0.006)

    shutil.rmtree("results/Material")
    fewer = aliquot.run(*JOB)
    assert fewer.summary.systems[0].score is None and means(fewer).keys() == means(run).keys() - {"Material", "physics"}
    assert "no VBench-2.0 Total without Material" in "".join(capsys.readouterr())


def test_the_archive_for_the_leaderboard_reads_back_with_the_clips_that_are_left_out():
    values = {(name, name): [0.5] if name == "Diversity" else [mean / 100, -1, 0] for name, mean in DIMENSIONS.items()}
    [first] = imported(values, "out=run").summary.systems
    assert execute(["export", "run", "out"]) == 0
    shutil.rmtree("results")
    shutil.unpack_archive("out/clips-evaluation_results.zip", "results")
    [again] = aliquot.run(*JOB).summary.systems
    assert (again.score, again.counts) == (pytest.approx(first.score), first.counts) and again.counts["excluded"] == 17


def test_a_mean_is_over_the_clips_that_count_and_not_over_prompts():
    run = imported({("a", "Material"): [1, -1, -1], ("b", "Material"): [0, 0, 1], ("c", "Material"): [-1, -1, -1]})
    assert run.summary.complete and means(run) == {"Material": 0.5}


def test_the_further_clips_of_a_diversity_prompt_do_not_count_for_its_other_dimensions():
    values = {("a", "Diversity"): [0.2], ("b", "Diversity"): [0.6], ("a", "Mechanics"): [1, 1, 0]}
    run = imported(values | {("c", "Mechanics"): [0, 0, 0]})
    assert run.summary.complete and means(run) == pytest.approx({"Diversity": 0.4, "Mechanics": 1 / 3})
    assert sum(1 for _ in run.rows("answers")) == 43

    shutil.rmtree("results/Diversity")
    assert sum(1 for _ in aliquot.run(*JOB).rows("answers")) == 6


@pytest.mark.parametrize(("name", "values", "gaps"), [("Diversity", [0.5], 20), ("Mechanics", [1, 0, -1], 3)])
def test_a_prompt_that_the_results_lack_is_a_gap(name, values, gaps):
    write_suite([("a", name), ("b", name)])
    write_results({("a", name): values})
    run = aliquot.run(*JOB)
    assert not run.summary.complete and sum(row["status"] == "unjudged" for row in run.rows("scores")) == gaps


@pytest.mark.parametrize(("counted", "mean"), [(3, 1), (2, 0)])
def test_motion_order_is_0_if_over_nine_tenths_of_its_clips_are_left_out(counted, mean):
    name = "Motion_Order_Understanding"
    values = {(f"p{number}", name): [1 if number < counted else -1, -1, -1] for number in range(10)}
    assert means(imported(values | {("p0", "Diversity"): [0.5]}))[name] == mean


def test_results_are_matched_by_the_first_180_characters_in_a_folder_of_any_name():
    values = {("long " * 50 + "tale.", "Complex_Plot"): [0.2, 0.4, 0.9], ("Short.", "Complex_Plot"): [0, 0, 0]}
    write_suite(list(values))
    write_results(values, folder="/data/all")
    run = aliquot.run(*JOB)
    assert run.summary.complete and means(run) == pytest.approx({"Complex_Plot": 0.25})


def test_a_value_off_the_scale_is_refused(capsys):
    write_suite([("a", "Material")])
    write_results({("a", "Material"): [1, -2, 0]})
    assert execute(["run", *JOB]) == 2 and "Material, entry 2: -2 is not from 0 to 1" in capsys.readouterr().err


def test_longer_prompts_go_with_the_list_of_short_ones_and_not_with_the_rows(monkeypatch):
    write_suite([("b", "Material"), ("a", "Material"), ("a", "Mechanics")])
    Path("short.txt").write_text("a\nb")
    Path("long.txt").write_text("More of a.\nMore of b.\n")
    asked = set()

    async def generate(generation, first_frames, task, ask, checkpoint):
        asked.add((task.item, task.inputs.prompt))
        raise Gap("no clip is needed")

    monkeypatch.setattr("aliquot.answering.generating.generate", generate)
    job = [*SUITE, "benchmark.short_prompts=short.txt", "benchmark.longer_prompts=long.txt", "model=miniature", *INLINE]
    items = aliquot.run(*job).rows("items")
    assert asked == {(item["id"], f"More of {item['inputs']['prompt']}.") for item in items} and len(asked) == 2
    Path("short.txt").write_text("a\nc")
    with pytest.raises(aliquot.InputError, match="lacks the prompt 'b'"):
        aliquot.plan(*job)


def test_only_instance_preservation_asks_for_ffmpeg(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ALIQUOT_SCORERS", str(tmp_path))
    parts = config_of("metrics=vbench2").metric_models["vbench2"].split(list(DIMENSIONS))
    assert [name for name, part in parts.items() if "ffprobe" in str(part.lacks())] == ["Instance_Preservation"]
    assert [name for name, part in parts.items() if part.scores_sets()] == ["Diversity"]


@pytest.mark.parametrize(
    ("gdown", "failure"),
    [
        ('mkdir "$7" && touch "$7/args.json"', None),
        ('mkdir "$7"; echo "Too many users" >&2; exit 1', "Too many users"),
        ("exit 0", "gdown found nothing"),  # as it does for a folder that it cannot list
    ],
)
def test_a_folder_from_google_drive_appears_whole_or_not_at_all(gdown, failure, tmp_path):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\n[ "$5 $6" = "--folder --output" ] || exit 9\n{gdown}\n')
    python.chmod(0o755)
    own = {"python": str(python), "cache": "cache"}
    preset = config_of("metrics=vbench2").metric_models["vbench2"].model_copy(update=own)
    with pytest.raises(aliquot.InputError, match=failure) if failure else nullcontext():
        preset._download("vbench2/instance_anomaly_detector/model", print)
    left = [path.name for path in Path("cache/vbench2/instance_anomaly_detector").rglob("*")]
    assert left == ([] if failure else ["model", "args.json"])


def test_the_total_on_all_of_its_prompts_is_that_of_its_authors_script():
    checkout, draw = needs.authors("VBench") / "VBench-2.0", random.Random(0)
    rows = json.loads((checkout / "vbench2/VBench2_full_info.json").read_text())
    values = {}
    for prompt, name in ((row["prompt_en"], *row["dimension"]) for row in rows):
        choices = [0, 1, draw.random(), -1]
        values[prompt, name] = [draw.random()] if name == "Diversity" else draw.choices(choices, k=3)
    run = imported(values)
    script = [sys.executable, "-B", checkout / "scripts/cal_final_score.py", "--model_name", "unpacked"]
    said = subprocess.check_output([*script, "--zip_file", shutil.make_archive("all", "zip", "results")], text=True)
    theirs = {
        name.replace(" ", "_"): 100 * float(value) for name, value in re.findall(r"(\w[\w ]+) score\|(.+)\|", said)
    }
    assert run.summary.complete and run.summary.systems[0].score == pytest.approx(theirs.pop("total"), abs=1e-9)
    assert {name: means(run)[name] for name in CATEGORIES} == pytest.approx(theirs, abs=1e-9)
