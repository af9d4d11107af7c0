"""A Scorer with other people's judges and scorers, and with a server of its own."""

import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import aliquot
from aliquot import InputError, Scorer
from tests.judges.test_trained_scorers import VIDEOREWARD, own, videoreward, write  # noqa: F401 (a fixture)
from tests.judges.test_vbench_worker import vbench  # noqa: F401 (a fixture)
from tests.tools import clips, stand_ins
from tests.tools.scoring import PROMPTS, as_files, noise, scores_of
from tests.tools.served_judges import at, reply_of, write_checkout


@pytest.fixture(autouse=True)
def nothing_set_up(tmp_path, monkeypatch):
    monkeypatch.setenv("ALIQUOT_SCORERS", str(tmp_path / "scorers"))
    monkeypatch.setenv("LOADS", str(tmp_path / "loads.txt"))


def test_an_authors_judge_brings_its_criteria_and_is_asked_once_for_all(endpoint):
    endpoint.respond = lambda _: reply_of("videoscore2", [2, 3, 5])
    job = ["benchmark=videophy2", *at(endpoint, "videoscore2"), *write_checkout("videoscore2")]
    _, files = as_files(videos := noise(1), [{"prompt": PROMPTS[0]}])
    expected = scores_of(aliquot.run(*job, *files), PROMPTS[:1])
    with Scorer(*job) as scorer:
        assert scorer.reward(videos, PROMPTS[:1], fps=8) == pytest.approx(expected, abs=1e-6) == [3.333333]
    of_the_run, of_the_scorer = endpoint.asked
    assert of_the_scorer == of_the_run


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="decord has no wheel elsewhere")
def test_an_official_scorer_reads_the_exact_pixels_from_a_file(request):
    request.getfixturevalue("videoreward")
    reading = "float(__import__('decord').VideoReader(paths[0])[4].asnumpy().sum())"
    write("code/inference.py", VIDEOREWARD.replace('int(chr(open(paths[0], "rb").read()[-1]))', reading))
    settings = [f"metric_models.videoreward.{each}" for each in own("videoreward", "cache=cache")]
    with Scorer("benchmark=video", "metrics=videoreward", *settings) as scorer:
        for videos in (noise(2), noise(2, seed=1)):
            totals = [int(frames[4].sum()) for frames in videos]
            assert scorer.reward(videos, ["1 clip", "3 clips"], fps=8) == [totals[0], totals[1] + 2]
    assert Path("loads.txt").read_text() == "loaded\n"


@pytest.mark.slow
def test_vllm_is_started_once_and_stopped_on_closing(tiny_qwen):
    def servers():
        return [child.pid for child in psutil.Process().children(True) if str(program) in child.cmdline()[:2]]

    program = stand_ins.server()
    judge = {"weights": tiny_qwen, "serving": {"executable": program}}
    with Scorer("benchmark=video", "judge=qwen3-vl-8b", judge=judge) as scorer:
        started = servers()
        for colour, reward in (("red", 1), ("blue", 0)):
            assert scorer.reward([clips.plain(colour)], ["A ball"], fps=8, criteria=["Is it red?"]) == [reward]
        assert servers() == started != []
    assert not servers()


@pytest.mark.slow
def test_vbenchs_own_code_gives_rows_and_no_total(request):
    job = ["benchmark=vbench", "benchmark.path=rows.json", *request.getfixturevalue("vbench")]
    Path("rows.json").write_text('[{"prompt_en": "Still", "dimension": ["temporal_flickering"]}]')
    videos = noise(1)
    with pytest.raises(InputError, match="over all the clips of a prompt"):
        Scorer(*job)
    with Scorer(*job, "metric_models.vbench.static_filter=false") as scorer:
        with pytest.raises(InputError, match="no single clip has one"):
            scorer.reward(videos, ["Still"], fps=8)
        [value] = scorer.score(videos, ["Still"], fps=8)["value"]
    assert value == pytest.approx(1 - np.abs(np.diff(videos[0].astype(int), axis=0)).mean() / 255, abs=1e-6)
