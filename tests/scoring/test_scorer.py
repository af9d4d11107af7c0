import asyncio
import gc
import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import aliquot
from aliquot import InputError, RunError, Scorer
from aliquot.launch.scoring.keeper import OPEN
from aliquot.models.media.frames import stills_of
from aliquot.models.media.unencoded import Unencoded
from aliquot.models.media.video import encode, probe, upright_frames
from aliquot.runner.calls import FrameRule, Frames, Media
from aliquot.runner.cluster import ClusterSettings
from aliquot.runner.cluster.ray_cluster import RayCluster
from aliquot.runner.types import Model
from tests.tools import clips
from tests.tools.jobs import sci_vbench_rows, wait_for, write_jsonl
from tests.tools.mock_endpoint import by_pixels, completion
from tests.tools.scoring import PROMPTS, as_files, noise, save_lossless, scores_of

ROWS = [{"prompt": prompt} for prompt in PROMPTS]
METRICS = """
from pathlib import Path

def note(word):
    with Path("events").open("a") as file:
        print(word, file=file)

class Bright:
    def __init__(self):
        note("Bright")

    def __call__(self, frames, item):
        if item.prompt == "raise":
            raise ValueError("a fault of mine")
        return float("nan") if item.prompt == "nan" else frames.mean()

class Parts:
    def __init__(self):
        note("Parts")

    def __call__(self, frames, item):
        return {"corner": frames[-1, 0, 0, 0], "words": len(item.prompt)}
"""


@pytest.fixture
def metrics():
    Path("mine.py").write_text(METRICS)
    return ["benchmark=video", "metrics=mine.py:Bright,mine.py:Parts,temporal_flickering"]


@pytest.fixture
def judged(endpoint):
    return ["benchmark=video", *endpoint.settings()]


@pytest.mark.parametrize("benchmark", ["video", "videophy2"])
def test_a_reward_is_a_runs_score_for_the_same_frames_wherever_the_clip_stands(endpoint, benchmark):
    job = [f"benchmark={benchmark}", *endpoint.settings(), "rounds=3", "seed=7", "judge.sampling.temperature=1"]
    videos = noise()
    paths, files = as_files(videos, ROWS)
    run = aliquot.run(*job, *files)
    of_the_run, endpoint.asked = endpoint.asked, []
    with Scorer(*job) as scorer:
        rewards = scorer.reward(videos, PROMPTS, fps=8)
        assert sorted(map(str, endpoint.asked)) == sorted(map(str, of_the_run))
        assert rewards == pytest.approx(scores_of(run, PROMPTS), abs=1e-6)
        assert scorer.reward(paths, PROMPTS) == rewards
        order = [2, 0, 2, 1]
        assert scorer.reward(videos[order], [PROMPTS[n] for n in order], fps=8) == [rewards[n] for n in order]
        table = scorer.score(videos, PROMPTS, fps=8)
    expected = run.scores.merge(run.items, left_on="item", right_on="id").groupby(["prompt", "criterion"])["value"]
    assert table.set_index(["prompt", "criterion"])["value"].to_dict() == pytest.approx(expected.mean().to_dict())
    assert list(table["clip"]) == [0, 0, 1, 1, 2, 2] and table["value"].nunique() > 2


def test_metrics_are_a_runs_and_all_stay_loaded(metrics):
    videos = noise()
    _, files = as_files(videos, ROWS)
    expected = scores_of(aliquot.run(*metrics, *files), PROMPTS)
    Path("events").unlink()
    with Scorer(*metrics) as scorer:
        assert Path("events").read_text().split() == ["Bright", "Parts"]
        assert scorer.reward(videos, PROMPTS, fps=8) == pytest.approx(expected, abs=1e-6)
        values = scorer.score(videos, PROMPTS, fps=8).pivot(index="clip", columns="criterion", values="value")
    assert list(values["Bright"]) == [frames.mean() for frames in videos]
    assert list(values["corner"]) == list(videos[:, -1, 0, 0, 0])
    assert Path("events").read_text().split() == ["Bright", "Parts"]


def test_a_later_job_changes_nothing(metrics):
    with Scorer(*metrics) as first:
        expected = first.reward(noise(), PROMPTS, fps=8)
    with Scorer(*metrics) as first, Scorer("benchmark=video", "metrics=temporal_flickering"):
        Path("mine.py").unlink()
        assert first.reward(noise(), PROMPTS, fps=8) == expected


def test_a_lossy_file_gets_a_runs_score_and_a_damaged_one_is_a_gap(judged):
    paths, files = as_files(noise(), ROWS, lambda frames, path: path.write_bytes(clips.encoded(frames)))
    expected = scores_of(aliquot.run(*judged, *files), PROMPTS)
    paths[1].write_bytes(b"no video")
    with Scorer(*judged) as scorer:
        rewards = scorer.reward(list(map(str, paths)), PROMPTS)
    assert rewards == pytest.approx([expected[0], math.nan, expected[2]], nan_ok=True)


@pytest.mark.parametrize("fps", [0.1, 8, 23.976, 1000])
@pytest.mark.parametrize("shape", [(1, 2, 2), (5, 33, 35), (4, 16, 1), (30, 10, 18)])
def test_arrays_keep_their_pixels_in_a_scorers_file_and_get_an_mp4s_times(shape, fps):
    [frames] = noise(1, *shape)
    clip = Unencoded.around(frames, fps)
    assert np.array_equal(list(upright_frames(clip.read())), frames)
    assert clip.probe() == probe(clip.read()) == probe(encode(noise(1, shape[0], 16, 16)[0], fps, 30))


@pytest.mark.parametrize("sampler", [None, "unifiedreward", "qwen-vl", "videoscience"])
def test_each_kind_of_judge_sees_in_an_array_what_it_sees_in_a_lossless_file(sampler):
    [frames], rule = noise(1, 25), FrameRule(per_second=2, min=2, max=6, max_side=32, native=True)
    save_lossless(frames, path := Path("clip.mp4"), fps=12)
    array, file = Unencoded.around(frames, 12), Media.of(path.read_bytes(), ".mp4")
    of_array, of_file = (stills_of(Frames(video=video, rule=rule, sampler=sampler)) for video in (array, file))
    assert of_array == of_file and len(of_array) > 3


def test_nothing_of_a_batch_is_kept(judged):
    with Scorer(*judged, metrics="temporal_flickering") as scorer:
        held = weakref.ref(videos := noise().copy())
        scorer.reward(videos, PROMPTS, fps=8)
        del videos
        wait_for(lambda: held() is None, 5)  # without a collection of cycles


def test_tensors_are_rounded_as_a_generators_frames_are(metrics):
    import torch

    videos = noise()
    floats = torch.from_numpy(videos).permute(0, 1, 4, 2, 3) / 255
    coarse = (floats.bfloat16().float() * 255).round().byte().permute(0, 1, 3, 4, 2).numpy()
    with Scorer(*metrics) as scorer:
        expected = scorer.reward(videos, PROMPTS, fps=8)
        for same in (floats.clone().requires_grad_(), floats.double().numpy(), torch.from_numpy(videos), list(floats)):
            assert scorer.reward(same, PROMPTS, fps=8) == expected
        assert scorer.reward(floats.bfloat16(), PROMPTS, fps=8) == scorer.reward(coarse, PROMPTS, fps=8)
        floats[1, 2, 0, 3, 4] = math.nan
        with pytest.raises(InputError, match=r"videos\[1\] holds NaN"):
            scorer.reward(floats, PROMPTS, fps=8)


def test_bad_input_is_refused_before_any_call_and_the_scorer_goes_on(judged, endpoint):
    videos = noise()
    floats = videos.transpose(0, 1, 4, 2, 3) / 255
    good = {"videos": videos, "prompts": PROMPTS, "fps": 8}
    with Scorer(*judged) as scorer:
        for change, message in [
            ({"videos": videos[0]}, r"shape \(9, 32, 48, 3\)"),
            ({"videos": videos / 255}, "float64 of shape"),
            ({"videos": videos.transpose(0, 1, 4, 2, 3)}, "uint8 of shape"),
            ({"videos": floats.transpose(0, 2, 1, 3, 4)}, "float64 of shape"),
            ({"videos": videos.astype(int)}, "int64"),
            ({"videos": videos[:, :0]}, "uint8 of shape"),
            ({"videos": floats * 2 - 1}, "from -1 to 1"),
            ({"videos": floats * 255}, "from 0 to 255"),
            ({"videos": floats + math.inf}, "from inf"),
            ({"videos": "a.mp4"}, "Give a list"),
            ({"videos": ["a.mp4", "b.mp4", "c.mp4"]}, "Cannot read videos.0., a.mp4"),
            ({"videos": [None] * 3}, "NoneType"),
            ({"prompts": PROMPTS[:2]}, "3 clips, and prompts has 2"),
            ({"prompts": "abc"}, "Give a list"),
            ({"prompts": ["a", " ", "c"]}, r"prompts\[1\]"),
            ({"fps": None}, "as in fps=16"),
            ({"fps": math.nan}, "as in fps=16"),
            ({"reference": ["a"]}, "reference has 1"),
            ({"colour": ["a", "b", "c"]}, "not read: colour"),
            ({"criteria": ["Is it?", "Is it?", [{"name": "a"}]]}, "clip 2: criteria.0.question"),
            ({"first_frame": ["a.png"] * 3}, "needs none"),
        ]:
            with pytest.raises(InputError, match=message):
                scorer.reward(**good | change)
        assert not endpoint.asked
        assert scorer.reward([], []) == [] and scorer.score([], []).empty
        assert all(1 <= reward <= 5 for reward in scorer.reward(**good))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "Choose a benchmark"),
        (["benchmark=video"], "Choose a judge"),
        (["benchmark=see", "judge=rules"], "grades videos"),
        (["benchmark=video", "judge=none", "limit=2"], "limit concerns a run"),
        (["benchmark=video", "judge=none", "generation.steps=2"], "generation.steps concerns a run"),
        (["benchmark=video", "judge=none", "seed=1,2"], "cannot sweep seed"),
        (["benchmark=video", "judge=human"], "people's ratings"),
        (["benchmark=video", "judge=none", "cluster=ray"], "one machine"),
        (["benchmark=physics-iq", "benchmark.descriptions=a.csv"], "Add benchmark.path"),
    ],
)
def test_settings_that_it_cannot_honour_are_refused(settings, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=message):
        Scorer(*settings)
    assert not any(Path().iterdir())


def test_any_gap_is_nan_and_batches_full_of_them_do_no_harm(judged, endpoint, no_backoff, caplog):
    videos = noise(30)
    prompts = [f"Clip {number}" for number in range(30)]
    with Scorer(*judged, "judge.serving.retries=0") as scorer:
        whole = scorer.reward(videos, prompts, fps=8)
        for failure in ((500, "broken"), completion("no verdict")):
            endpoint.respond = lambda _, failure=failure: failure
            assert np.isnan(scorer.reward(videos, prompts, fps=8)).all()
        assert "30 of 30 rewards are NaN" in caplog.text and "HTTP 500" in caplog.text

        def but_one(asked):
            return (500, "broken") if "Clip 1\n" in asked.text and "plausible" in asked.question else by_pixels(asked)

        endpoint.respond = but_one
        assert scorer.reward(videos[:3], prompts[:3], fps=8) == pytest.approx(
            [whole[0], math.nan, whole[2]], nan_ok=True
        )
        table = scorer.score(videos[1:2], prompts[1:2], fps=8)
        assert list(table["status"]) == ["scored", "unjudged"] and list(table["value"].isna()) == [False, True]
        endpoint.respond = by_pixels
        assert scorer.reward(videos, prompts, fps=8) == whole


def test_a_fault_fails_only_its_own_batch_and_unloads_nothing(metrics, judged, endpoint):
    release = threading.Event()
    endpoint.respond = lambda asked: ("slow" not in asked.text or release.wait(60)) and by_pixels(asked)
    with Scorer(*judged, metrics[1]) as scorer, ThreadPoolExecutor(1) as thread:
        other = thread.submit(scorer.reward, noise(1), ["slow"], fps=8)
        wait_for(lambda: endpoint.asked)
        with pytest.raises(RunError, match="a fault of mine"):
            scorer.reward(noise(2, seed=1), ["fine", "raise"], fps=8)
        release.set()
        assert 1 <= other.result()[0] <= 5
        assert list(np.isnan(scorer.reward(noise(2), ["nan", "fine"], fps=8))) == [True, False]
    assert Path("events").read_text().split() == ["Bright", "Parts"]


def test_a_judge_that_turns_the_key_down_is_an_error_until_it_is_mended(judged, endpoint):
    with Scorer(*judged) as scorer:
        endpoint.respond = lambda _: (401, "Incorrect API key")
        with pytest.raises(RunError, match="HTTP 401"):
            scorer.reward(noise(), PROMPTS, fps=8)
        endpoint.respond = by_pixels
        assert not np.isnan(scorer.reward(noise(), PROMPTS, fps=8)).any()


def test_after_a_bug_in_a_replica_the_next_batch_loads_again(monkeypatch):
    with Scorer("benchmark=video", "metrics=temporal_flickering") as scorer:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("aliquot.models.scorers.metrics.flickering", lambda _: 1 / 0)
            scorer.reward(noise(), PROMPTS, fps=8)
        assert scorer.reward(clips.plain("red")[None], ["Still"], fps=8) == [1]


def test_a_model_that_cannot_load_fails_at_once():
    Path("mine.py").write_text(METRICS.replace('note("Bright")', "raise OSError('no weights')"))
    with pytest.raises(RunError, match="no weights"):
        Scorer("benchmark=video", "metrics=mine.py:Bright")
    assert not OPEN


def test_threads_and_a_running_loop(judged):
    batches = [noise(seed=seed) for seed in range(6)]

    async def in_a_notebook():
        with Scorer(*judged) as scorer, ThreadPoolExecutor(6) as threads:
            alone = [scorer.reward(videos, PROMPTS, fps=8) for videos in batches]
            assert list(threads.map(lambda videos: scorer.reward(videos, PROMPTS, fps=8), batches)) == alone
            assert len(set(map(tuple, alone))) > 1

    asyncio.run(in_a_notebook())


def test_it_leaves_nothing_however_it_is_closed(judged, endpoint, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path_factory.mktemp("scratch")))
    scorer = Scorer(*judged)
    files = set(scratch.rglob("*"))
    scorer.reward(noise(), PROMPTS, fps=8)
    assert set(scratch.rglob("*")) == files
    release, endpoint.asked = threading.Event(), []
    endpoint.respond = lambda asked: release.wait(60) and by_pixels(asked)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(scorer.reward, noise(), PROMPTS, fps=8)
        wait_for(lambda: endpoint.asked)
        scorer.close(), scorer.close()
        with pytest.raises(RunError, match="closed before"):
            waiting.result()
    release.set()
    with pytest.raises(InputError, match="is closed"):
        scorer.reward(noise(), PROMPTS, fps=8)
    Scorer(*judged)
    gc.collect()
    wait_for(lambda: not OPEN, 30)
    assert [*Path().iterdir(), *scratch.iterdir()] == []


@pytest.mark.slow
def test_it_closes_at_exit(tmp_path_factory):
    program = """
import aliquot, asyncio
from aliquot.models.scorers.metrics import Metric
async def close(_):
    await asyncio.to_thread(print, "unloaded")  # as vLLM's server is stopped
Metric.close = close
scorer = aliquot.Scorer(benchmark="video", metrics="temporal_flickering")
"""
    environment = os.environ | {"TMPDIR": str(scratch := tmp_path_factory.mktemp("scratch"))}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr, [*scratch.iterdir()]) == (0, "unloaded\n", "", [])


def test_rubrics_come_from_columns_or_from_the_benchmarks_file(judged, endpoint):
    rubric = [{"question": "How well?", "scale": [0, 10], "weight": 3}, "Is it red?"]
    columns = {"id": ["a", "b", "c"], "criteria": [rubric, ["Is it blue?"], None], "reference": ["It falls."] * 3}
    rows = [row | {name: column[n] for name, column in columns.items()} for n, row in enumerate(ROWS)]
    _, files = as_files(videos := noise(), rows)
    expected = scores_of(aliquot.run(*judged, *files), PROMPTS)
    with Scorer(*judged) as scorer:
        first, second, third = scorer.reward(videos, PROMPTS, fps=8, **columns)
    assert [first, second, (third - 1) / 4] == pytest.approx(expected, abs=1e-6)  # each on its own criteria's scale
    with Scorer(*judged, benchmark={"path": Path("prompts.jsonl")}) as scorer:
        assert scorer.reward(videos[::-1], PROMPTS[::-1], fps=8) == pytest.approx(expected[::-1], abs=1e-6)
        with pytest.raises(InputError, match=r"'Another', is not among.*reference=\["):
            scorer.reward(videos[:1], ["Another"], fps=8)
        with pytest.raises(InputError, match=r"criteria=\["):
            scorer.reward(videos[:1], ["Another"], fps=8, reference=["It falls."])
        with pytest.raises(InputError, match="not the prompt of item 'b'"):
            scorer.reward(videos[:1], PROMPTS[:1], fps=8, id=["b"])


def test_a_phenomenon_is_needed_where_the_questions_refer_to_it(endpoint):
    with Scorer("benchmark=videoscience", *endpoint.settings()) as scorer:
        with pytest.raises(InputError, match=r"Give reference=\["):
            scorer.reward(noise(1), ["Ice in water"], fps=8)
        for column in ("reference", "expected_phenomenon"):
            endpoint.asked.clear()
            assert 1 <= scorer.reward(noise(1), ["Ice in water"], fps=8, **{column: ["It floats."]})[0] <= 4
            assert ["It floats." in asked.text for asked in endpoint.asked] == [True] * 5


def test_sci_vbench_finds_each_prompts_anchors(endpoint):
    job = ["benchmark=sci-vbench", f"benchmark.path={sci_vbench_rows()}", *endpoint.settings()]
    prompt = json.loads(Path(sci_vbench_rows()).read_text().splitlines()[0])["posted_prompt"]
    _, files = as_files(videos := noise(1), [{"prompt": prompt}])
    expected = scores_of(aliquot.run(*job, *files[1:], limit=1), [prompt])
    with Scorer(*job) as scorer:
        assert scorer.reward(videos, [prompt], fps=8) == pytest.approx(expected, abs=1e-6)
        with pytest.raises(InputError, match="not among the benchmark's items"):
            scorer.reward(videos, ["Another"], fps=8)


def test_items_that_share_a_prompt_are_told_apart_by_id(judged):
    rows = [{"id": name, "prompt": "A ball", "criteria": [f"Is it {name}?"]} for name in ("red", "blue")]
    videos = np.stack([clips.plain("red")] * 2)
    with Scorer(*judged, f"benchmark.path={write_jsonl('prompts.jsonl', rows)}") as scorer:
        assert scorer.reward(videos, ["A ball"] * 2, fps=8, id=["blue", "red"]) == [0, 1]
        with pytest.raises(InputError, match="Say which with id="):
            scorer.reward(videos, ["A ball"] * 2, fps=8)


def test_with_ray_each_model_keeps_gpus_of_its_own(monkeypatch):
    monkeypatch.setattr("aliquot.runner.cluster.visible_gpus", lambda: ["H100"] * 5)
    judge, metric, large = (Model(name, {}, None, None, gpus, 1, 1, 0) for name, gpus in (("a", 2), ("b", 1), ("c", 3)))
    cluster = RayCluster(ClusterSettings(placement="ray", gpus=None, workers=None, threads=None), Path("logs"))
    cluster.keep_together([judge, metric])
    assert (cluster.replicas(judge), cluster.replicas(metric)) == (2, 1)
    cluster.keep_together([judge, large])
    assert (cluster.replicas(judge), cluster.replicas(large)) == (1, 1)
    with pytest.raises(InputError, match=r"need 6 GPUs \(2 for a, 1 for b, 3 for c\), but there are 5"):
        cluster.keep_together([judge, metric, large])
