"""`aliquot status`: what a job has written about itself, and what Slurm says of it."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil

from aliquot.analysis.reports import wording
from aliquot.analysis.runs.drafts import version_of
from aliquot.analysis.runs.editing import joined
from aliquot.analysis.runs.reading import results_of
from aliquot.analysis.runs.run_folder import Run
from aliquot.analysis.runs.snapshot import IN_PROGRESS, has_snapshot, unpack_snapshot
from aliquot.analysis.runs.summary import JobRecord, SystemSummary, summarise
from aliquot.launch.progress import STATUS_FILE, STATUS_SECONDS
from aliquot.launch.watching.record import is_watched
from aliquot.runner.errors import InputError

SUBMISSION = Path("job", "submitted.json")
SILENT_SECONDS = 12 * STATUS_SECONDS


@contextmanager
def reading(path: Path, advice: str) -> Iterator[Any]:
    """Yields a file's JSON. A lookup that fails inside the block also counts as damage to the file."""
    try:
        yield json.loads(path.read_bytes())
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. {advice}") from None


def queued(out: Path) -> list[str]:
    """A line for each of the folder's Slurm jobs that has not ended."""
    if not (out / SUBMISSION).exists() or not shutil.which("squeue"):
        return []
    with reading(out / SUBMISSION, "See with squeue that its job has ended, and delete it.") as submitted:
        ids = submitted["ids"] if submitted["scheduler"] == "slurm" else []
    # It fails for a job that ended long ago, so each is asked about alone.
    command = ["squeue", "--noheader", "--format=job %i is %T at %R, with %L of its time left", "--jobs"]
    answers = (subprocess.run([*command, id], capture_output=True, text=True, check=False) for id in ids)
    return [line for answer in answers for line in answer.stdout.splitlines()]


def spent_before(out: Path, of: str = "spent_usd") -> float:
    """What the earlier turns of a requeued job have spent, since its budget and its hours are for all of them."""
    restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))
    path = out / "logs" / STATUS_FILE
    if restarts and path.exists():
        with reading(path, "It said what the job has spent. Delete it, and the budget starts anew.") as status:
            return float(({"gpu_hours": 0} | status)[of])  # an earlier release counted no hours
    return 0


def shard_statuses(out: Path) -> list[Path]:
    return sorted(out.glob(f"shards/*/logs/{STATUS_FILE}"), key=lambda path: (len(str(path)), path))


def status_in(out: Path) -> dict[str, Any]:
    """Empty where there is none that can be read."""
    try:
        return dict(json.loads((out / "logs" / STATUS_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def is_running(out: Path) -> bool:
    status = status_in(out)
    if status.get("state") != "running" or time.time() - status.get("time", 0) > SILENT_SECONDS:
        return False
    if status.get("host") != socket.gethostname() or "pid" not in status:
        return True
    try:
        return bool(psutil.Process(status["pid"]).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def is_superseded(run: Run) -> bool:
    """Whether a later job has begun in its folder, and has not finished. A watch only adds to what is there."""
    status = status_in(run.folder)
    is_another_job = status.get("job") not in (None, run.provenance().get("id"))
    return is_another_job and status.get("state") != "finished" and not is_watched(run.folder)


def is_unfinished(out: Path) -> bool:
    """Whether its snapshot is the latest news of it. A job that died does not hide the run that it was to replace."""
    return has_snapshot(out) and (is_running(out) or not version_of(out))


def runs_so_far(out: Path, scratch: Path) -> dict[Path, Run]:
    """What an unfinished job has done, by the folder of each of its shards or by its own. Empty for a finished run."""
    shards = [path.parents[1] for path in shard_statuses(out)]
    if version_of(out) and not any(map(is_running, shards)):
        shards = []
    found = {}
    for folder in (out, *shards):
        if is_unfinished(folder):
            found[folder] = unpack_snapshot(folder, Path(tempfile.mkdtemp(dir=scratch)))
        elif folder != out and version_of(folder):
            found[folder] = Run.open(folder)
    if out in found:  # the job that reports on the shards has them all
        return {out: found[out]}
    if found:
        warning = f"{IN_PROGRESS}: only the items of the {len(found)} shards that have results are here."
        next(iter(found.values())).summary.warnings.append(warning)
    return found


def is_a_job(out: Path) -> bool:
    return (out / "logs" / STATUS_FILE).exists() or (out / SUBMISSION).exists() or bool(shard_statuses(out))


def print_status(out: Path) -> None:
    shards = shard_statuses(out)
    paths = [*shards, *out.glob(f"logs/{STATUS_FILE}")]
    is_finished = version_of(out) is not None
    if not (is_finished or is_a_job(out)):
        raise InputError(f"{out} is not the folder of a job. Give the one that `run` or `submit` printed.")
    waiting = queued(out)
    for line in waiting:
        print(f"Slurm: {line}")
    if not paths and is_finished and not waiting:
        print("Finished.")
    elif not paths:
        print("It has not started." if waiting else f"It has written no status. See the logs in {out / 'logs'}.")
    for path in paths:
        label = f"Shard {path.parents[1].name}: " if path in shards else ""
        try:
            with reading(path, "A job that is still running writes it again within seconds.") as status:
                print(label + "\n  ".join(described(status)))
        except InputError as error:
            print(f"{label}{error}")
    print_scores(out)


def print_scores(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = list(runs_so_far(out, Path(scratch)).values())
        is_reportable = bool(runs)
        if not runs and has_snapshot(out):
            runs = [unpack_snapshot(out, Path(scratch))]
        if len(runs) > 1:
            systems = summarise(joined([result for run in runs for result in results_of(run)]), JobRecord()).systems
        else:
            systems = runs[0].summary.systems if runs else []
    if systems:
        print("Scores so far, without gaps and without what is to come:", *map(score_line, systems), sep="\n  ")
    if is_reportable:
        print(f"For a report on these: aliquot report {shlex.quote(str(out))}")
    elif version_of(out):
        run = Run.open(out)
        title = "Scores of the earlier run, which this job has not replaced:" if is_superseded(run) else "Scores:"
        print(title, *map(score_line, run.summary.systems), sep="\n  ")
        print(f"Report: {out / 'report.html'}")


def score_line(system: SystemSummary) -> str:
    interval = f" ({wording.interval(system.ci)})" if system.ci else ""
    return f"{system.name}: {wording.number(system.score)}{interval}; {wording.coverage(system)}"


def described(status: dict[str, Any]) -> list[str]:
    age, state = time.time() - status["time"], status["state"]
    if state == "running" and age > SILENT_SECONDS:
        state = "silent, so it has probably been killed"
    lines = [f"{state.capitalize()} on {status['host']}, as of {span(age)} ago"]
    for stage in status["stages"]:
        lines.append(f"{stage['title']}: {stage['state']}")
        lines += [f"  {count} x {reason}" for reason, count in stage["gaps"].items()]
    if state == "running" and status["seconds_left"]:
        lines.append(f"About {span(status['seconds_left'])} left for the stages that can be estimated so far")
    return lines + (status["notes"] if state != "finished" else [])


def span(seconds: float) -> str:
    return str(timedelta(seconds=round(max(seconds, 0))))
