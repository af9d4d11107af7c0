"""Clips for a Scorer, and the same frames as files for a run."""

from pathlib import Path

import av
import numpy as np

from tests.tools.jobs import write_jsonl

PROMPTS = ["A ball falls.", "Ice melts, slowly.", 'A "quoted" flame\nrises.']


def noise(count=3, frames=9, height=32, width=48, seed=0):
    """Any loss in coding would change every pixel, and with it the mock judge's grade."""
    return np.random.default_rng(seed).integers(0, 256, (count, frames, height, width, 3), np.uint8)


def save_lossless(frames, path, fps=8):
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264rgb", rate=fps, options={"qp": "0", "preset": "ultrafast"})
        stream.height, stream.width, stream.pix_fmt = *frames.shape[1:3], "rgb24"
        for pixels in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        output.mux(stream.encode())


def as_files(videos, rows, save=save_lossless):
    """Returns the clips' paths, and the settings with which a run grades them."""
    paths = [Path(f"{number}.mp4") for number in range(len(videos))]
    for frames, path in zip(videos, paths, strict=True):
        save(frames, path)
    write_jsonl("prompts.jsonl", rows)
    write_jsonl("clips.jsonl", [{"prompt": r["prompt"], "video": str(p)} for r, p in zip(rows, paths, strict=True)])
    return paths, ["benchmark.path=prompts.jsonl", "model=files", "model.path=clips.jsonl", "cluster=inline"]


def scores_of(run, prompts):
    """Each prompt's score, as the run's summary has it."""
    ids = dict(zip(run.items["prompt"], run.items["id"], strict=True))
    return [run.summary.systems[0].about.by_item[ids[prompt]] for prompt in prompts]
