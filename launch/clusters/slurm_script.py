"""Job scripts: slurm/job.sbatch, with a job's own settings."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aliquot.launch.clusters.slurm_settings import SlurmSettings, lines, seconds_in
from aliquot.models.hub import local_path

SETTINGS = re.compile(r"(?s)# `aliquot submit` fills.*# ---- end of settings\n")
Directives = dict[str, object]


@dataclass(frozen=True)
class Scripts:
    slurm: SlurmSettings
    out: Path
    code: Path
    command: Sequence[str] = ("run",)

    def work(self) -> str:
        """The script of the job that does the work."""
        slurm, out = self.slurm, shlex.quote(str(self.out))
        default_memory = None if slurm.cpus else "0"  # to Slurm, 0 is all of a node's memory
        directives: Directives = {
            "job-name": "aliquot",
            "array": slurm.shards and f"0-{slurm.shards - 1}",
            # Without --ntasks-per-node, with which Slurm gives the fewest nodes of a range, however many are idle.
            "nodes": f"{slurm.min_nodes}-{slurm.nodes}" if slurm.min_nodes else slurm.nodes,
            "gres": slurm.gpus and ":".join(filter(None, ["gpu", slurm.gpu_type, str(slurm.gpus)])),
            "cpus-per-task": slurm.cpus,
            "exclusive": not slurm.cpus,
            "mem": slurm.memory or default_memory,
            "time": slurm.time,
            "signal": f"B:USR1@{slurm.notice}",
            "partition": slurm.partition,
            "constraint": slurm.constraint,
            "output": self._log("slurm-%A_%a.txt" if slurm.shards else "slurm-%j.txt"),
            "no-kill": True,
        }
        task = "$SLURM_ARRAY_TASK_ID"
        where = f'"shard={task}/{slurm.shards}" out={out}"/shards/{task}"' if slurm.shards else f"out={out}"
        return self._filled(directives, lines(slurm.directives), where)

    def report(self) -> str:
        """The script of the job that reports on shards. It computes nothing, so what they left undone shows as gaps."""
        slurm = self.slurm
        minutes = (seconds_in(slurm.time) + 59) // 60
        directives = {
            "job-name": "aliquot-report",
            "nodes": 1,
            "mem": "4G",
            "time": min(60, minutes),
            "partition": slurm.report_partition or slurm.partition,
            "output": self._log("slurm-%j-report.txt"),
        }
        return self._filled(directives, [], f"compute=false out={shlex.quote(str(self.out))}")

    def _filled(self, own: Directives, extra: list[str], settings: str) -> str:
        slurm = self.slurm
        common = {
            "account": slurm.account,
            "qos": slurm.qos,
            "chdir": Path.cwd(),
            "open-mode": "append",
            "requeue": True,
        }
        options = [option(name, value) for name, value in (own | common).items() if value]
        python, config, code = map(shlex.quote, (sys.executable, str(self.out / "job" / "config.yaml"), str(self.code)))
        block = [
            "",
            *(f"#SBATCH {line}" for line in [*options, *extra]),
            "",
            *(["set -e", *lines(slurm.setup)] if slurm.setup else []),
            f"export PYTHONPATH={code}${{PYTHONPATH:+:$PYTHONPATH}}  # Aliquot as it was when this was submitted",
            f"max_requeues={slurm.max_requeues}",
            f"command=({python} -P -m aliquot {shlex.join(self.command)} --config {config} {settings})",
        ]
        template = local_path("aliquot://slurm/job.sbatch").read_text()
        return SETTINGS.sub(lambda _: "\n".join(block) + "\n", template)

    def _log(self, pattern: str) -> str:
        return f"{str(self.out).replace('%', '%%')}/logs/{pattern}"


def option(name: str, value: object) -> str:
    if value is True:
        return f"--{name}"
    return f"--{name}={value}" if re.fullmatch(r"[\w%@:/.,+=-]+", str(value)) else f'--{name}="{value}"'
