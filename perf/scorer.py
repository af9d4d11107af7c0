"""A Scorer, beside writing MP4s and calling `aliquot.run`: its speed, its memory, and a model judge's rate.

python -m perf.scorer [--batches N] [--only instant|memory|model]
"""

import argparse
import asyncio
import gc
import io
import json
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stderr
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

import aliquot
from aliquot.launch.assemble import Assembler
from aliquot.launch.settings.sweep import expand
from aliquot.models.generators.clips import CRF
from aliquot.models.media.inspector import IDLE
from aliquot.models.media.video import Pixels, encode
from aliquot.runner.cluster import Cluster
from aliquot.runner.engine import Engine
from aliquot.runner.engine.dry_run import Silent
from aliquot.runner.evaluate import evaluate
from aliquot.runner.store import Store
from aliquot.runner.systems import Sample, System
from aliquot.runner.types import Model, Replica
from perf.harness import Kept
from perf.timing import compare, take_turns

BATCH, FPS = 16, 16
SHAPES = ((17, 64, 64), (33, 240, 416))  # the miniature's, and one at which video models are tuned
WARMING = 100  # batches, in which caches fill
VERDICT = {"message": {"content": json.dumps({"reason": "It does.", "score": 4})}, "finish_reason": "stop"}
REPLY = json.dumps({"model": "instant", "choices": [VERDICT]}).encode()


def answer_at_once(ports: Any) -> None:
    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            head = (line + await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n")
            writer.write(b"content-length: %d\r\n\r\n%s" % (len(REPLY), REPLY))

    async def serve() -> None:
        server = await asyncio.start_server(talk, "127.0.0.1", 0)
        ports.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(serve())


@contextmanager
def instant_judge() -> Iterator[list[str]]:
    """An endpoint in a process of its own. Frames are still chosen, encoded and sent, as for any judge."""
    ports: Any = multiprocessing.Queue()
    process = multiprocessing.Process(target=answer_at_once, args=(ports,), daemon=True)
    process.start()
    try:
        yield [
            "benchmark=video",
            "judge=endpoint",
            f"judge.url=http://127.0.0.1:{ports.get()}/v1",
            "judge.name=instant",
        ]
    finally:
        process.kill()


@cache
def scenery(height: int, width: int) -> Pixels:
    """Smooth, since noise would make an encoder far slower than a generator's clips do."""
    coarse = np.random.default_rng(0).integers(0, 250, (height // 8, width // 8, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((2 * width, 2 * height), Image.Resampling.BICUBIC))


def batch_of(number: int, shape: Sequence[int], size: int = BATCH) -> tuple[Pixels, list[str]]:
    """A pan over the scenery. No two clips or prompts are alike, so nothing can be reused."""
    frames, height, width = shape
    wide = scenery(height, width)
    pans = [[wide[clip : clip + height, step : step + width] for step in range(frames)] for clip in range(size)]
    videos = np.array(pans)
    videos[:, :, :8, :8] = np.random.default_rng(number).integers(0, 256, (size, 1, 8, 8, 3))
    return videos, [f"A pan over field {clip} of farm {number}." for clip in range(size)]


def as_files(videos: Pixels, prompts: Sequence[str], folder: Path) -> list[str]:
    (folder / "clips").mkdir()
    for number, frames in enumerate(videos):
        (folder / "clips" / f"{number}.mp4").write_bytes(encode(frames, FPS, CRF))
    rows = (json.dumps({"id": number, "prompt": prompt}) for number, prompt in enumerate(prompts))
    (folder / "prompts.jsonl").write_text("\n".join(rows))
    return [f"benchmark.path={folder}/prompts.jsonl", "model=files", f"model.path={folder}/clips", "cluster=inline"]


def by_run(settings: Sequence[str], videos: Pixels, prompts: Sequence[str]) -> list[float]:
    """In this process, whose imports are done, and without Ray or a trial."""
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        files = as_files(videos, prompts, Path(folder))
        run = aliquot.run(*settings, *files, "trial=false", f"store={folder}/store", f"out={folder}/run")
        return list(run.summary.systems[0].about.by_item.values())


def cpu_seconds(work: Callable[[], Any]) -> float:
    """With that of the workers that check files."""

    def spent() -> float:
        return time.process_time() + sum(sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in IDLE)

    before = spent()
    work()
    return spent() - before


def report(timed: tuple[dict[str, list[float]], dict[str, list[float]]], target: float) -> None:
    for label, each in zip(("By the clock", "By CPU time"), timed, strict=True):
        compare(label, *each.values(), target)


def instant(judge: Sequence[str], repeats: int) -> None:
    with aliquot.Scorer(*judge) as scorer:
        for shape in SHAPES:
            batches = [batch_of(number, shape) for number in range(repeats + 1)]
            batches[0] = batch_of(0, SHAPES[0])  # to warm up

            def timed(way: Callable[..., list[float]], number: int, batches: Any = batches) -> float:
                rewards: list[float] = []
                seconds = cpu_seconds(lambda: rewards.extend(way(*batches[number])))
                assert rewards == [4] * BATCH, rewards
                return seconds

            ways = {"MP4s and aliquot.run": partial(by_run, judge), "Scorer": partial(scorer.reward, fps=FPS)}
            title = "An instant judge, {} clips of {} frames at {}x{}".format(BATCH, *shape)
            report(take_turns(title, {name: partial(timed, way) for name, way in ways.items()}, repeats), target=10)


def memory(judge: Sequence[str], batches: int) -> None:
    process = psutil.Process()

    def held() -> tuple[float, ...]:
        gc.collect()
        files = sum(path.stat().st_size for path in Path(tempfile.gettempdir()).glob("aliquot-scorer-*/**/*"))
        return process.memory_info().rss / 1e6, sys.getallocatedblocks(), process.num_fds(), files

    print(f"\nMemory over {batches} batches of {BATCH} new clips, after {WARMING} to warm up")
    print(f"  {'Batches':>8}{'Resident MB':>14}{'Python blocks':>15}{'Open files':>12}{'Bytes on disk':>15}")
    seen = []
    with aliquot.Scorer(*judge, benchmark={"criteria": [{"question": "How well?", "scale": [1, 5]}]}) as scorer:
        for number in range(-WARMING, batches + 1):
            assert scorer.reward(*batch_of(WARMING + number, (2, 32, 32)), fps=FPS) == [4] * BATCH
            if number >= 0 and number % (batches // 4) == 0:
                seen.append(held())
                print("  {:8}{:14.1f}{:15}{:12}{:15}".format(number, *seen[-1]), flush=True)
    megabytes, blocks, *_ = np.subtract(seen[-1], seen[0])
    # A leak of even one object for each batch would pass this.
    missed = ": MISSED" * bool(blocks >= batches or megabytes > 0.01 * seen[0][0])
    print(f"  Growth: {megabytes:.1f} MB and {blocks:.0f} blocks, target none{missed}")


class WarmInline(Cluster):
    """In this process, as a Scorer's judge is. The harness's own cluster always uses Ray."""

    kept: Kept | None = None

    async def start(self, model: Model) -> Replica:
        self.kept = self.kept or Kept(await super().start(model))
        return self.kept


def model(judge: str, size: int, repeats: int) -> None:
    """The run's judge is loaded and its files are checked already, so that only its judging is timed."""
    settings = ["benchmark=video", f"judge={judge}", "judge.frames.max=2", "benchmark.criteria=['Is it a field?']"]
    batches = [batch_of(number, SHAPES[0], size) for number in range(repeats + 1)]
    with tempfile.TemporaryDirectory() as scratch, asyncio.Runner() as loop, aliquot.Scorer(*settings) as scorer:

        def new_folder() -> Path:
            return Path(tempfile.mkdtemp(dir=scratch))

        def run(system: System) -> list[Sample]:
            with closing(Store(new_folder(), {})) as store:
                return loop.run(evaluate([system], Engine(store, cluster, Silent(), max_gaps=1)))

        def in_a_run(number: int) -> None:
            assert all(sample.scores[0].value is not None for sample in run(systems[number]))

        def in_a_scorer(number: int) -> None:
            assert not np.isnan(scorer.reward(*batches[number], fps=FPS)).any()

        jobs = [expand([*settings, *as_files(*batch, new_folder())]) for batch in batches]
        cluster, assembler = WarmInline(jobs[0][0].config.cluster, new_folder()), Assembler(Store(new_folder(), {}))
        systems = [answered(assembler.assemble(points)[0].system, run) for points in jobs]
        ways = {
            "Inside a run": lambda number: cpu_seconds(partial(in_a_run, number)),
            "Scorer": lambda number: cpu_seconds(partial(in_a_scorer, number)),
        }
        report(take_turns(f"{judge} on {size} clips", ways, repeats), target=0.9)
        assert cluster.kept is not None
        loop.run(cluster.kept.unload())


def answered(system: System, run: Callable[[System], list[Sample]]) -> System:
    answers = {sample.item.id: sample.answer for sample in run(replace(system, graders=()))}

    async def answer(task: Any, ask: Any) -> Any:
        return answers[task.item]

    return replace(system, answer=answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["instant", "memory", "model"])
    parser.add_argument("--batches", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--judge", default="smolvlm2-256m")
    parser.add_argument("--clips", type=int, default=2, help="in each of that judge's batches")
    options = parser.parse_args()
    with instant_judge() as judge:
        if options.only in (None, "instant"):
            instant(judge, options.repeats)
        if options.only in (None, "memory"):
            memory(judge, options.batches)
    if options.only in (None, "model"):
        model(options.judge, options.clips, options.repeats)


if __name__ == "__main__":
    main()
