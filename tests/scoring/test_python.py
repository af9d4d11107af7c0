"""Keyword arguments, and a run's DataFrames."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aliquot
from aliquot.launch.settings.arguments import parse_arguments
from aliquot.launch.settings.keywords import as_arguments
from tests.tools.jobs import own_videos
from tests.tools.mock_endpoint import by_pixels

AWKWARD = st.lists(st.sampled_from([*",'\"\\ =[]{}:\né", "null", "007", "${x}", "a"]), max_size=6).map("".join)


def read(**keywords):
    return parse_arguments(as_arguments([], keywords, []))


def test_lists_sweep_unless_the_setting_is_a_list():
    assert read(
        benchmark="starter",
        benchmark__path=Path("a,b/c d.csv"),
        model=["wan2.1-1.3b", "miniature"],
        limit=np.int64(2),
        sample=None,
        race=True,
        generation={"steps": range(1, 3), "guidance": 1e-7, "negative_prompt": ["dull,grey", "null", ""]},
        metrics=["a.py:f", "temporal_flickering"],
        track=["wandb", "mlflow"],
        items=[7, "a,b"],
        **{"benchmark.tag_columns": [["a"], ["b", "c"]], "benchmark.columns": {"prompt": "My, header"}},
    ) == {
        "benchmark": ["starter"],
        "benchmark.path": ["a,b/c d.csv"],
        "model": ["wan2.1-1.3b", "miniature"],
        "limit": [2],
        "sample": [None],
        "race": [True],
        "model.generation.steps": [1, 2],
        "model.generation.guidance": [1e-7],
        "model.generation.negative_prompt": ["dull,grey", "null", ""],
        "metrics": [["a.py:f", "temporal_flickering"]],
        "track": ["wandb,mlflow"],
        "items": ['["7", "a,b"]'],
        "benchmark.tag_columns": [["a"], ["b", "c"]],
        "benchmark.columns.prompt": ["My, header"],
    }


@given(AWKWARD)
def test_text_arrives_unharmed(text):
    criteria = [text, {"question": text, "scale": [1, 5], "anchors": {1: text}}]
    assert read(benchmark={"criteria": criteria}) == {"benchmark.criteria": [criteria]}
    assert read(generation={"negative_prompt": text}) == {"model.generation.negative_prompt": [text]}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"limt": 2}, "Did you mean 'limit'"), ({"seed": []}, "nothing"), ({"seed": {1}}, "cannot be a set")],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(aliquot.InputError, match=message):
        aliquot.plan(**keywords)


def test_a_run_takes_keywords_and_gives_tables(endpoint):
    endpoint.respond = lambda asked: (400, "no") if "Clip 1" in asked.text else by_pixels(asked)
    job = [*own_videos(), *endpoint.settings(), "cluster=inline"]
    with pytest.raises(aliquot.InputError, match="given twice"):
        aliquot.run(*job, cluster="inline")
    run = aliquot.run(*job, limit=2, seed=[1, 2], out=Path("my, run"))
    assert run.folder == Path("my, run")
    assert list(run.items["prompt"]) == ["Clip 0", "Clip 1"]
    assert list(run.answers["status"]) == ["answered"] * 4
    assert run.scores.groupby("item")["value"].count().to_dict() == {"0": 4, "1": 0}
    board = run.leaderboard.set_index("system")
    assert board["score"].to_dict() == {"videos@seed=1": 0.5, "videos@seed=2": 0.5} and not board["complete"].any()


@pytest.mark.slow
def test_imports_stay_light():
    program = """
import sys, aliquot
assert not {"numpy", "pandas", "hydra"} & sys.modules.keys()
aliquot.Scorer
import aliquot.launch.scoring.client
assert not {"pandas", "hydra", "torch", "av", "ray"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
