"""Eight checkpoints of four clips each, from the command to the scores: python -m perf.checkpoints"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from perf.timing import compare, take_turns
from tests.tools.checkpoint_series import save_checkpoint

CHECKPOINTS = 8
JOB = ["benchmark=starter", "limit=4", "model=miniature"]
GRADERS = {
    "a metric": ["metrics=temporal_flickering"],
    "SmolVLM2-256M": ["judge=smolvlm2-256m", "judge.frames.max=2"],
}


def scores(checkpoint: Path, grading: list[str], store: Path) -> dict[int, float]:
    out = tempfile.mkdtemp(dir=store.parent)
    settings = [*JOB, *grading, f"model.checkpoint={checkpoint}", f"store={store}", f"out={out}"]
    subprocess.run([sys.executable, "-m", "aliquot", "run", *settings], check=True, capture_output=True)
    return {each["step"]: each["score"] for each in json.loads(Path(out, "summary.json").read_bytes())["systems"]}


def measure(folder: Path, grader: str, repeats: int) -> None:
    def one_by_one(_: int) -> dict[int, float]:
        store, found = Path(tempfile.mkdtemp(dir=folder)), {}
        for checkpoint in sorted(folder.glob("checkpoint-*")):
            found |= scores(checkpoint, GRADERS[grader], store)
        return found

    def together(_: int) -> dict[int, float]:
        return scores(folder / "checkpoint-*", GRADERS[grader], Path(tempfile.mkdtemp(dir=folder)))

    ways = {"one run for each": one_by_one, "one run with a glob": together}
    seconds, results = take_turns(
        f"{CHECKPOINTS} checkpoints of 4 clips, graded by {grader}", ways, repeats, warm_up=False
    )
    compare("faster by", *seconds.values(), target=3)
    apart, joint = (found[0] for found in results.values())
    print(f"  largest difference in a score: {max(abs(apart[step] - joint[step]) for step in apart):.1e}")


def main() -> None:
    repeats = int(sys.argv[1]) if sys.argv[1:] else 3
    with tempfile.TemporaryDirectory() as folder:
        for step in range(1, CHECKPOINTS + 1):
            save_checkpoint(100 * step, folder=folder)
        for grader in sys.argv[2:] or GRADERS:
            measure(Path(folder), grader, repeats)


if __name__ == "__main__":
    main()
