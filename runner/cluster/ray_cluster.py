"""Replicas as Ray actors, on a private Ray that speaks only over loopback."""

from aliquot.runner.cluster import Cluster
from aliquot.runner.cluster.ray_actor import Actor
from aliquot.runner.cluster.ray_home import LOOPBACK, TOKEN, RayHome, own_environment
from aliquot.runner.errors import GpuFailed, RunError
from aliquot.runner.types import Model, Replica


class RayCluster(Cluster):
    _home: RayHome | None = None
    _set_aside: tuple[Actor, ...] = ()

    @property
    def _sound_gpus(self) -> int:
        return len(self.gpus) - sum(actor.gpus for actor in self._set_aside)

    def replicas(self, model: Model) -> int:
        if not model.gpus or model in self._beside:
            return 1
        if not self.gpus:
            return self.settings.workers or 1
        room = (self._sound_gpus - sum(other.gpus for other in self._beside)) // model.gpus
        return max(1, min(room, self.settings.workers or room))

    def set_aside(self, replica: Actor) -> bool:
        replica.keeps_gpus = 0 < replica.gpus <= self._sound_gpus - replica.gpus
        if replica.keeps_gpus:
            self._set_aside += (replica,)
        return replica.keeps_gpus

    async def start(self, model: Model) -> Replica:
        if not model.gpus:
            return await super().start(model)
        if self._set_aside and model.gpus > self._sound_gpus:
            raise RunError(f"{model.name} needs {model.gpus} GPUs, and only {self._sound_gpus} have not failed.")
        if self._home is None:
            self._home = RayHome(TOKEN, LOOPBACK)
            # With fewer CPUs than actors, Ray starts them one by one, and warns of their number.
            self._home.start_head(cpus=max(len(self.gpus), self.settings.workers or 1), gpus=len(self.gpus))
        environment = own_environment()
        if not self.gpus and self.replicas(model) > 1:
            environment["OMP_WAIT_POLICY"] = "passive"  # they share the cores
        actor = Actor(model, self.resources_for(model), environment)
        try:
            await actor.load()
        except BaseException as error:
            if isinstance(error, GpuFailed):
                self.set_aside(actor)
            await actor.close()
            raise
        return actor

    def close(self) -> None:
        if self._home is not None:
            self._home.close()
