"""`aliquot submit` and `aliquot fetch`: what is done on the login node."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from aliquot.launch.assemble import Assembler, Assembly
from aliquot.launch.clusters.frozen_code import Code
from aliquot.launch.clusters.slurm_script import Scripts
from aliquot.launch.clusters.slurm_settings import SlurmSettings
from aliquot.launch.clusters.status import SUBMISSION, queued
from aliquot.launch.job import check_folder, check_not_watched, folder_of, provenance_of
from aliquot.launch.planning.plan import Requested, preflight
from aliquot.launch.settings import plugins
from aliquot.launch.settings.repeat import Job, freeze
from aliquot.launch.trackers.logbook import check_trackers
from aliquot.launch.watching.watch import check_watchable, folder_for
from aliquot.runner.cluster.ray_nodes import AttachedSettings, submit_job
from aliquot.runner.errors import InputError, RunError
from aliquot.runner.store import Store, publish, writing


class Submission(BaseModel):
    folder: Path
    scheduler: str
    scripts: dict[str, str]
    ids: list[str] = []  # none in a dry run
    logs: str
    notes: list[str]


def submit(job: Job, dry_run: bool = False, watch: str | None = None, until_idle: float | None = None) -> Submission:
    """With a pattern to `watch`, the job is `aliquot watch` and not `aliquot run`."""
    command = command_for(job, watch, until_idle)
    shared = job.points[0].config
    cluster = shared.cluster
    if not isinstance(cluster, SlurmSettings | AttachedSettings):
        raise InputError("Say where to submit: cluster=slurm or cluster=ray. For this machine, use `aliquot run`.")
    check_trackers(shared)
    out = (folder_for(watch, job) if watch else folder_of(job)).resolve()
    check_folder(job, out)
    if not watch:
        check_not_watched(job, out)
    if re.search(r'["\\\n:]', f"{out}{Path.cwd()}"):
        raise InputError(
            f"A job cannot run in {out} or {Path.cwd()}. Choose folders without a quote, colon or backslash."
        )
    if waiting := queued(out):
        raise InputError(f"out={out} belongs to a job that has not ended ({waiting[0]}). Cancel it, or choose another.")
    store = Store(Path(shared.store).expanduser(), {}, writable=not dry_run)
    assembler = Assembler(store)
    assemblies = assembler.assemble(job.points)
    preflight(assemblies, store, Requested(cluster, out), shared.budget)
    absent = [model.name for model, preset in assembler.presets.items() if not preset.is_here()]
    notes = list(dict.fromkeys(finding for each in assemblies for finding in each.findings))
    if absent:
        advice = "If the nodes have no internet, run `aliquot fetch`."
        notes.insert(0, f"The weights of {', '.join(absent)} are not here yet. {advice}")
    if watch and until_idle is None:
        notes.append("Without --until-idle, the job keeps its GPUs after training has ended, until you cancel it.")
    code = Code(out)
    if isinstance(cluster, SlurmSettings):
        scripts = for_slurm(cluster, assemblies, out, code, command)
        found = Submission(folder=out, scheduler="slurm", **scripts, notes=notes)
    else:
        found = Submission(folder=out, scheduler="ray", **for_ray(cluster, out, code, command), notes=notes)
    if dry_run:
        return found
    if found.scheduler == "slurm" and not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Submit from a login node, or see the script with --dry-run.")

    code.freeze()
    publish(out / "job" / plugins.FROZEN, plugins.as_frozen())
    publish(
        out / "job" / "config.yaml",
        yaml.safe_dump(freeze(job, assemblies), allow_unicode=True, sort_keys=False).encode(),
    )
    publish(out / "job" / "provenance.json", json.dumps(provenance_of(job, assembler), indent=2).encode())
    for name, script in found.scripts.items():
        publish(out / "job" / name, script.encode())
    with writing(out / "logs"):
        (out / "logs").mkdir(exist_ok=True)
        for stale in out.glob("**/logs/status.json"):
            stale.unlink()
    for name in found.scripts:
        if isinstance(cluster, AttachedSettings):
            found.ids.append(submit_job(cluster.dashboard, shlex.join(["bash", str(out / "job" / name)])))
        else:
            found.ids.append(sbatch(out / "job" / name, after=found.ids))
        publish(out / SUBMISSION, found.model_dump_json(include={"scheduler", "ids", "logs"}).encode())
    return found


def command_for(job: Job, watch: str | None, until_idle: float | None) -> list[str]:
    if watch is None:
        if until_idle is not None:
            raise InputError("--until-idle says when a watch ends. Add --watch GLOB, or leave it out.")
        return ["run"]
    check_watchable(watch, job, until_idle)
    return ["watch", watch] if until_idle is None else ["watch", watch, f"--until-idle={until_idle:g}"]


def for_slurm(
    slurm: SlurmSettings, assemblies: Sequence[Assembly], out: Path, code: Code, command: Sequence[str] = ("run",)
) -> dict[str, Any]:
    if slurm.shards and any(each.point.config.shard for each in assemblies):
        raise InputError("cluster.shards makes the shards itself. Leave out shard=K/N.")
    items = min(len(each.dataset.items) for each in assemblies)
    if (slurm.shards or 1) > items:
        raise InputError(f"cluster.shards={slurm.shards} is more than the {items} items. Use fewer.")
    if slurm.shards and assemblies[0].point.config.budget:
        raise InputError("Each shard would spend the whole budget. Leave out cluster.shards or budget.")
    scripts = Scripts(slurm, out, code.folder, command)
    texts = {"job.sbatch": scripts.work()}
    if slurm.shards:
        texts["report.sbatch"] = scripts.report()
    return {"scripts": texts, "logs": str(out / "logs")}


def for_ray(ray: AttachedSettings, out: Path, code: Code, command: Sequence[str] = ("run",)) -> dict[str, Any]:
    run = [ray.python or sys.executable, "-P", "-m", "aliquot", *command, "--config", str(out / "job" / "config.yaml")]
    script = [
        "#!/bin/bash",
        "set -euo pipefail",
        f"cd {shlex.quote(str(Path.cwd()))}",
        f"export PYTHONPATH={shlex.quote(str(code.folder))}${{PYTHONPATH:+:$PYTHONPATH}}",
        f"{shlex.join([*run, f'out={out}'])} 2>&1 | tee -a {shlex.quote(str(out / 'logs' / 'ray-job.txt'))}",
    ]
    return {"scripts": {"job.sh": "\n".join(script) + "\n"}, "logs": str(out / "logs")}


def sbatch(script: Path, after: list[str]) -> str:
    command = ["sbatch", "--parsable", *(f"--dependency=afterany:{id}" for id in after), str(script)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode and after:
        raise RunError(
            f"The shards are queued as job {after[0]}, but Slurm refused the job that reports: {done.stderr.strip()}\n"
            f"Mend its script, and run: {shlex.join(command)}"
        )
    if done.returncode:
        raise InputError(f"Slurm refused {script}: {done.stderr.strip()}\nChange the cluster keys to suit your site.")
    return done.stdout.split()[-1].partition(";")[0]


def fetch(job: Job) -> None:
    """Downloads the data and the weights, and pins them in the store, after which no node need ask the hub."""
    store = Store(Path(job.points[0].config.store).expanduser(), {})
    assembler = Assembler(store)
    assembler.assemble(job.points)
    for model in assembler.models.values():
        if place := model.fetch():
            print(f"{model.name}: {place}")
    if lacking := dict.fromkeys(each for preset in assembler.presets.values() for each in preset.lacks() or ()):
        raise InputError("\n".join(lacking))
    print(f"All is here. Use store={store.root} and this Hugging Face cache on the nodes.")
