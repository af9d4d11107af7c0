"""The two ways to have a video server: at a URL, or started on a replica's own GPUs."""

import asyncio
import json
import os
import secrets
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aliquot.models.generators.served.client import Client, Unreachable
from aliquot.models.generators.served.engines import ENGINES, LOOPBACK, Launch
from aliquot.models.generators.served.families import DISTILLED, hides_distillation
from aliquot.models.generators.served.identity import Identity, installed
from aliquot.models.generators.served.jobs import Jobs, Tickets
from aliquot.models.hub import cache_home
from aliquot.models.workers.server import Server, free_port
from aliquot.runner.calls import Clip, Generate
from aliquot.runner.errors import ReplicaLost, RunError, Transient
from aliquot.runner.keys import digest
from aliquot.runner.types import Resources

if TYPE_CHECKING:
    from aliquot.models.generators.served.preset import VideoServerPreset

QUIET = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": LOOPBACK, "GLOO_SOCKET_IFNAME": "lo"}


class AtUrl:
    def __init__(self, preset: "VideoServerPreset", identity: Identity) -> None:
        self._identity = identity
        self._client = Client(str(preset.url), preset.api_key())
        form = partial(ENGINES[identity.engine].form, family=preset.family(identity))
        whose = digest([self._client.url, identity, preset.revision, preset.base])[:32]
        tickets = Tickets(cache_home() / "aliquot" / "video-jobs" / whose)
        self._jobs = Jobs(self._client, form, tickets, preset.serving.patience, vouch=self._vouch)
        self.description = f"{identity}, at {self._client.url}"

    async def reply(self, request: Generate) -> Clip:
        clip, _ = await self._jobs.clip(request)
        return clip

    async def close(self) -> None:
        await self._jobs.close()

    async def _vouch(self) -> None:
        if (found := await self._client.identify()) != self._identity:
            raise RunError(
                f"The server at {self._client.url} was {self._identity} when this run began, and has changed: it is "
                f"{found}. Put it back, or run again to have the new one make every clip."
            )


class Started:
    def __init__(self, preset: "VideoServerPreset", identity: Identity, resources: Resources) -> None:
        program, serving, engine = preset.program(), preset.serving, ENGINES[identity.engine]
        if (found := installed(identity.engine, program)) != identity:
            raise RunError(
                f"This run's clips are those of {identity}, and this machine has {found or 'none'}. "
                "Install the same on every machine, or name it in model.serving.executable."
            )
        weights, port, key = str(preset.fetch()), free_port(), secrets.token_hex(16)
        if hides_distillation(pipeline_in(weights), preset.family(identity)):
            raise RunError(f"The model in {weights} {DISTILLED}.")
        with ExitStack() as unless_healthy:
            self._scratch = Path(unless_healthy.enter_context(tempfile.TemporaryDirectory(prefix="aliquot-")))
            launch = Launch(
                weights, preset.base, preset.generation, serving.gpus, port, key, self._scratch, preset.engine_args
            )
            arguments, own = engine.start(launch)
            environment = {"OMP_NUM_THREADS": str(resources.threads), **os.environ, **QUIET, **own}
            # The engines build kernels with programs of their own environment.
            environment["PATH"] = os.pathsep.join(
                [str(Path(str(program)).resolve().parent), environment.get("PATH", "")]
            )
            log = resources.log.with_suffix(f".{identity.engine}.log")
            self._server = Server([str(program), *arguments], environment, log, port)
            if failure := self._server.wait_until_healthy(serving.startup_timeout):
                raise RunError(f"{identity.engine} {failure}")
            self._cleanup = unless_healthy.pop_all()
        client = Client(self._server.url, key)  # the key keeps another job's server from answering in its place
        form = partial(engine.form, family=preset.family(identity))
        self._jobs = Jobs(client, form, Tickets(None), serving.patience, may_return=self._is_running)
        self._gpus, self._busy_until = serving.gpus, 0.0
        self.description = f"{identity}, started on {resources.device}"

    async def reply(self, request: Generate) -> Clip:
        began = time.monotonic()
        try:
            clip, record = await self._jobs.clip(request)
        except Transient as failure:
            if isinstance(failure, Unreachable) or not await asyncio.to_thread(self._server.is_healthy):
                raise ReplicaLost(f"{failure}; its log is {self._server.log}") from None
            raise
        self._remove(record.get("file_path"))
        # Jobs wait behind each other, and vLLM-Omni's own figure includes that wait.
        began, self._busy_until = max(began, self._busy_until), time.monotonic()
        return clip.model_copy(update={"seconds": (self._busy_until - began) * self._gpus})

    async def close(self) -> None:
        with self._cleanup:
            await asyncio.to_thread(self._server.stop)
            await self._jobs.close()

    def _is_running(self) -> bool:
        return self._server.process.poll() is None

    def _remove(self, file: object) -> None:
        """SGLang keeps the file of a job that is deleted."""
        if isinstance(file, str):
            (self._scratch / "clips" / Path(file).name).unlink(missing_ok=True)


def pipeline_in(folder: str) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):  # the engine says what is wrong with the file
        return str(json.loads(Path(folder, "model_index.json").read_bytes())["_class_name"])
    return ""
