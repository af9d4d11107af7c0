"""Replicas on a Ray of several nodes, which may join and leave."""

import math
import os
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from aliquot.runner.cluster import Cluster, ClusterSettings, versions
from aliquot.runner.cluster.hardware import Gpu, Machine, allowed_gpus, available_cores, host_memory_gb
from aliquot.runner.cluster.ray_actor import Actor
from aliquot.runner.cluster.ray_home import init, set_environment
from aliquot.runner.cluster.read_ahead import read_ahead
from aliquot.runner.errors import GpuFailed, InputError, NoRoom, RunError, listed
from aliquot.runner.types import Device, Model, Replica

REFRESH_SECONDS = 2
REMINDER_SECONDS = 30
# A run records the driver's versions of these, so they must be the ones that do the work.
SAME_EVERYWHERE = ("torch", "diffusers", "transformers", "vllm")
UNNAMED_GPU = Gpu("GPU")


class NodesSettings(ClusterSettings):
    startup_timeout: PositiveFloat


class AttachedSettings(NodesSettings):
    address: str
    dashboard: str
    python: str | None


@dataclass(eq=False)
class Node:
    id: str
    name: str
    gpus: int
    cores: int
    inspection: Any  # while it is under way
    problem: str | None = None
    gpu: Gpu = UNNAMED_GPU
    memory_gb: float | None = None
    held: int = 0  # GPUs that our actors have, or on CPUs the actors themselves
    failed_loads: int = 0


def inspect_node(paths: Sequence[Path]) -> dict[str, Any]:
    """Runs on each node."""
    return {
        "unseen": [str(path) for path in paths if not os.access(path, os.R_OK)],
        "versions": versions(SAME_EVERYWHERE),
        "gpu": next(iter(allowed_gpus()), UNNAMED_GPU),
        "memory_gb": host_memory_gb(),
        "cores": available_cores(),
    }


class Nodes(Cluster, ABC):
    """Aliquot chooses each actor's node, since Ray would wait for ever for one that does not exist."""

    def __init__(self, settings: NodesSettings, logs: Path) -> None:
        super().__init__(settings, logs)
        self.patience = settings.startup_timeout
        self.environment: dict[str, str | None] = {}  # that actors set for themselves
        self.runtime_env: dict[str, Any] = {}
        self.most_gpus: int | None = None
        self._nodes: dict[str, Node] = {}
        self._actors: dict[Actor, Node] = {}  # a handle that nobody holds would end its actor
        self._on_gpus = self._opened = False
        self._fresh_until = -math.inf

    @property
    def device(self) -> Device:
        return "cuda" if self._on_gpus else "cpu"

    @abstractmethod
    def connect(self) -> None: ...

    def _own_gpus(self) -> list[str]:
        return []

    def open(self, paths: Sequence[Path], note: Callable[[str], None]) -> None:
        self._paths, self._note = paths, note
        self.connect()
        self._on_gpus = self.settings.gpus != 0 and any(entry["Resources"].get("GPU") for entry in alive())
        if self.settings.gpus and not self._on_gpus:
            raise InputError("The cluster has no GPU. Add a node that has one, or run on CPUs with cluster.gpus=0.")
        deadline = time.monotonic() + self.patience
        self._refresh()
        while any(node.inspection for node in self._nodes.values()) and time.monotonic() < deadline:
            time.sleep(0.2)
            self._refresh()
        if problems := [f"{node.name} {node.problem}" for node in self._nodes.values() if node.problem]:
            raise InputError(
                f"Not every node can do this job:{listed(problems)}\n"
                "Keep the store, the run folder, the data and the environment where all nodes find them, at one path."
            )
        if not (usable := self._usable()):
            raise RunError(
                f"No node with CPUs or GPUs answered in {self.patience:g} s. Add one, or raise cluster.startup_timeout."
            )
        self._opened = True
        self.gpus = [node.gpu.name for node in usable for _ in range(node.gpus)]
        note(f"Nodes: {', '.join(sorted(node.name for node in usable))}, with {len(self.gpus) or 'no'} GPUs")

    def check(self, model: Model) -> None:
        largest = max((node.gpus for node in self._usable()), default=0)
        if model.gpus > max(largest, 1):
            raise InputError(
                f"{model.name} needs {model.gpus} GPUs on one node, and the largest node has {largest}. "
                "Lower its serving.gpus, or use larger nodes."
            )
        model.check(self.device)

    def machines(self) -> list[Machine]:
        return [Machine([node.gpu] * node.gpus, node.memory_gb) for node in self._usable()]

    def replicas(self, model: Model) -> int:
        if not model.gpus or model in self._beside:
            return 1
        if time.monotonic() > self._fresh_until:
            self._refresh()
        nodes, workers = self._usable(), self.settings.workers
        if not self._on_gpus:
            return workers or max(1, len(nodes))
        room = sum(node.gpus // model.gpus for node in nodes)
        if self.most_gpus:
            room = min(room, self.most_gpus // model.gpus)
        room -= sum(math.ceil(other.gpus / model.gpus) for other in self._beside)
        return max(1, min(room, workers or room))

    async def start(self, model: Model) -> Replica:
        if not model.gpus:
            return await super().start(model)
        node, size = self._choose(model), model.gpus if self._on_gpus else 1
        neighbours = node.gpus // size if self._on_gpus else 1
        resources = self._resources_on(model, node.cores // neighbours, neighbours)
        actor = Actor(model, resources, self.environment, **self._placement(node))
        node.held += size
        self._actors[actor] = node
        actor.on_close = lambda: setattr(node, "held", node.held - size)
        try:
            deadline = time.monotonic() + self.patience
            while not await actor.starts_within(min(REMINDER_SECONDS, self.patience)):
                waiting = (
                    f"{model.name} has not started on {node.name}"
                    + ", where other jobs may hold the GPUs" * self._on_gpus
                )
                if time.monotonic() > deadline:
                    raise RunError(f"{waiting}. Free them, or raise cluster.startup_timeout.")
                self._note(f"{waiting}. Waiting up to {self.patience:g} s.")
            await actor.load(f" on {node.name}")
        except BaseException as error:
            node.failed_loads += 1
            if isinstance(error, GpuFailed):
                self.set_aside(actor)
            await actor.close()
            raise
        return actor

    def set_aside(self, replica: Actor) -> bool:
        replica.keeps_gpus = 0 < replica.gpus <= sum(node.gpus for node in self._usable()) - replica.gpus
        if replica.keeps_gpus:
            self._actors[replica].gpus -= replica.gpus
        return replica.keeps_gpus

    def read_ahead(self, model: Model) -> None:
        import ray

        def read(environment: dict[str, str | None]) -> None:
            set_environment(environment)  # or the hub's cache would be in Ray's temporary home
            read_ahead(model.fetch)

        task = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(read)
        # Kept, since Ray prints the error of a task whose result nobody holds.
        self._reading = [task.options(**self._placement(node)).remote(self.environment) for node in self._usable()]

    def _choose(self, model: Model) -> Node:
        from ray._private.state import available_resources_per_node

        self._refresh()
        available = available_resources_per_node()
        if self._on_gpus:
            nodes = [node for node in self._usable() if node.gpus - node.held >= model.gpus]
        else:
            nodes = [node for node in self._usable() if self.settings.workers or self.keeps_all or not node.held]
        if not nodes:
            raise NoRoom(f"No node is left with room for {model.name}")

        def preference(node: Node) -> tuple[bool, int, int]:
            is_taken = self._on_gpus and available.get(node.id, {}).get("GPU", 0) < model.gpus
            # Packed, the first model leaves the others their GPUs on one node.
            return is_taken, node.failed_loads, -node.held if self._beside else node.held

        return min(nodes, key=preference)

    def _usable(self) -> list[Node]:
        return [node for node in self._nodes.values() if not (node.inspection or node.problem)]

    def _placement(self, node: Node) -> dict[str, Any]:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node.id, False), "runtime_env": self.runtime_env}

    def _refresh(self) -> None:
        """A node is put to work once it has passed its inspection."""
        import ray

        kind = "GPU" if self._on_gpus else "CPU"
        entries = {entry["NodeID"]: entry for entry in alive() if entry["Resources"].get(kind, 0) >= 1}
        for gone in self._nodes.keys() - entries.keys():
            self._note(f"The node {self._nodes.pop(gone).name} is gone.")
        for id in entries.keys() - self._nodes.keys():
            offered = entries[id]["Resources"]
            gpus, cores = int(offered["GPU"]) if self._on_gpus else 0, int(offered.get("CPU") or 1)
            node = self._nodes[id] = Node(id, entries[id]["NodeManagerHostname"], gpus, cores, None)
            node.inspection = ray.remote(inspect_node).options(num_cpus=0, **self._placement(node)).remote(self._paths)
        for node in self._nodes.values():
            if node.inspection and ray.wait([node.inspection], timeout=0)[0]:
                self._admit(node)
        self._fresh_until = time.monotonic() + REFRESH_SECONDS

    def _admit(self, node: Node) -> None:
        import ray

        try:
            facts = ray.get(node.inspection)
        except ray.exceptions.RayError as error:
            node.problem = f"cannot run Aliquot: {str(error).strip().splitlines()[-1]}"
        else:
            node.gpu, node.memory_gb = facts["gpu"], facts["memory_gb"]
            node.cores = min(node.cores, facts["cores"])
            for name, ours in versions(SAME_EVERYWHERE).items():
                if (theirs := facts["versions"].get(name)) != ours:
                    node.problem = f"has {name} {theirs or 'nowhere'}, and the driver {ours}"
            if facts["unseen"]:
                node.problem = f"does not see {', '.join(facts['unseen'])}"
        node.inspection = None
        if self._opened:
            self._note(
                f"The node {node.name} " + (f"is left out: it {node.problem}." if node.problem else "has joined.")
            )


def alive() -> list[dict[str, Any]]:
    import ray

    return [entry for entry in ray.nodes() if entry["Alive"]]


class Attached(Nodes):
    """A Ray that somebody else has started."""

    settings: AttachedSettings
    _connected = False

    def __init__(self, settings: AttachedSettings, logs: Path, code: Callable[[], Path]) -> None:
        """Actors import Aliquot from the folder that `code` gives, whichever version their node has installed."""
        super().__init__(settings, logs)
        self.most_gpus = settings.gpus
        self._code = code

    def open(self, paths: Sequence[Path], note: Callable[[str], None]) -> None:
        code = self._code()
        self.runtime_env = {"env_vars": {"PYTHONPATH": f"{code}:${{PYTHONPATH}}"}}
        super().open([*paths, code], note)

    def connect(self) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        if ray.is_initialized():
            return
        address = self.settings.address
        try:
            if address != "auto":  # Ray itself would try for many minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            init(address=address)
        except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"Cannot reach Ray at cluster.address={address}: {str(error).strip().splitlines()[0]}\n"
                "Run this on a node of the cluster, with its token and its head's HOST:PORT, or use `aliquot submit`."
            ) from None
        self._connected = True

    def close(self) -> None:
        if self._connected:
            import ray

            ray.shutdown()


def submit_job(dashboard: str, entrypoint: str) -> str:
    """Hands a shell command to Ray Jobs, and returns its id."""
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    try:
        return str(JobSubmissionClient(dashboard).submit_job(entrypoint=entrypoint))
    except (OSError, RuntimeError, ValueError, AuthenticationError) as error:
        raise RunError(
            f"Ray Jobs at cluster.dashboard={dashboard} did not take the job: {str(error).strip().splitlines()[0]}\n"
            "Check that the cluster's dashboard runs there, and that RAY_AUTH_TOKEN is its token."
        ) from None
