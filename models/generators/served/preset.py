"""The preset of a `/v1/videos` server. The values are in conf/model/video-server.yaml."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, PrivateAttr

from aliquot.models.chat.presets import Address, HostedServing
from aliquot.models.generators.presets import ALWAYS, FirstFrame, VideoPreset
from aliquot.models.generators.served.engines import ENGINES, SETTINGS, EngineName, is_reserved
from aliquot.models.generators.served.families import DISTILLED, Family, family_of, hides_distillation, is_named_in
from aliquot.models.generators.served.identity import Identity, installed, latest, program_of
from aliquot.models.served import REMOTE, Pins, Placement
from aliquot.models.weights import WeightsPreset
from aliquot.runner.calls import Reply, Settings
from aliquot.runner.errors import InputError, RunError, Transient, listed
from aliquot.runner.registry import register
from aliquot.runner.spend import Cost
from aliquot.runner.types import Answerer, Device, Replica, Resources

if TYPE_CHECKING:
    from aliquot.models.setup import Setup


class StartedWith(Settings):
    """The user's word for what a server at a URL does not tell."""

    shift: PositiveFloat | None = None
    tiling: bool | None = None


class ServerServing(HostedServing):
    patience: NonNegativeFloat
    started_with: StartedWith
    usd_per_clip: NonNegativeFloat | None
    gpus: PositiveInt
    executable: str | None
    startup_timeout: PositiveFloat


@register("model", "video-server")
class VideoServerPreset(VideoPreset, WeightsPreset):
    UNHASHED = VideoPreset.UNHASHED | {"url"}

    backend: Literal["video-server"]
    url: Address | None
    engine: EngineName | None
    like: str | None
    base: str | None
    engine_args: list[str]
    settings: list[str]
    first_frame: FirstFrame
    serving: ServerServing
    _identity: Identity | None = PrivateAttr(default=None)  # once it is pinned
    _family: Family | None = PrivateAttr(default=None)
    _is_absent: bool = PrivateAttr(default=False)

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        for name in sorted((self.takes() | set(self.settings)) - SETTINGS):
            yield f"generation.{name} cannot be sent to a server, which takes {', '.join(sorted(SETTINGS))}"
        if self.url and (self.engine_args or self.serving.gpus > 1 or self.serving.executable):
            yield "engine_args, serving.gpus and serving.executable are for a server that Aliquot starts; leave out url"
        if not self.url and (self.serving.api_key_env or self.serving.started_with != StartedWith()):
            yield "serving.api_key_env and serving.started_with are for a server at a url"
        for argument in filter(is_reserved, self.engine_args):
            yield f"engine_args may not have {argument.split('=')[0]}, which Aliquot sets"

    def label(self, chosen: str, as_saved: Mapping[str, Any]) -> str:
        return f"{self.like}-{self.engine or 'server'}" if self.like and chosen == self.backend else chosen

    def first_frames(self) -> FirstFrame:
        return self.first_frame

    def placement(self) -> Placement:
        return REMOTE if self.url else Placement(self.serving.gpus)

    def host(self) -> str | None:
        return self.url

    def loaded_part(self) -> dict[str, Any]:
        """A sweep over a setting that is given at the start has a server for each value."""
        at_start = ENGINES[self.engine].AT_START if self.engine and not self.url else ()
        return super().loaded_part() | {name: getattr(self.generation, name) for name in at_start}

    def family(self, identity: Identity) -> Family | None:
        return self._family or family_of(self.base or identity.weights or self.weights or "")

    def program(self) -> str | None:
        return program_of(str(self.engine), self.serving.executable)

    def api_key(self) -> str | None:
        """An absent key is left for the server to refuse, since a stored run needs none."""
        key = os.environ.get(self.serving.api_key_env or "", "").strip()
        if key and not re.fullmatch("[!-~]+", key):
            raise InputError("The video server's key holds a space, a line break or a curly quote. Export it again.")
        return key or None

    def pin(self, pins: Pins) -> Self:
        if not self.url and not (self.engine and self.weights):
            raise InputError(
                "Give a running server's address as model.url=URL. Or have one started, with model.engine=sglang or "
                "vllm-omni, and model.like=PRESET or model.weights."
            )
        found, absence = self._look()
        place = self.url.removesuffix("/v1") if self.url else f"{self.engine} {self.serving.executable}"
        if (identity := latest(place, found, pins.remember)) is None:
            raise InputError(absence)
        self._is_absent = found is None
        preset = self.model_copy() if self.url else super().pin(pins)
        if self.serving.executable and found:  # so that a node finds it from any folder
            serving = self.serving.model_copy(update={"executable": self.program()})
            preset = preset.model_copy(update={"serving": serving})
        preset._identity, preset._family = identity, self.family(identity)  # a resolved path may have another name
        for name in ("like", "settings", "first_frame"):  # which only decide what is refused
            pins.checkpoint.pop(name, None)
        pins.checkpoint |= {"engine": identity.engine, "server": list(identity), "family": preset._family}
        if self.url:
            pins.checkpoint["weights"] = identity.weights
        return preset

    def check(self, device: Device) -> None:
        found, absence = self._look()
        if found is None:
            raise InputError(absence)

    def answerer(self, setup: "Setup") -> Answerer:
        """Here each point of a sweep is checked, now that the engine and its model are known."""
        name = setup.names["model"]
        model = setup.services.model(name, self)
        assert model
        identity = Identity(*model.checkpoint["server"])
        if refusals := [*self._mismatches(identity), *self._ignored(identity)]:
            raise InputError(f"The server ({identity}) would not make what these settings describe:{listed(refusals)}")
        if self.url and setup.config.budget is not None and not self.is_priced():
            raise InputError("No budget can be kept without model.serving.usd_per_clip. Set it, if only to 0.")
        setup.notes.append(f"The clips of {name} were made by {identity}.")
        if self._is_absent:
            setup.findings.append(f"The server of {name} was not found, so it is taken to be the last one: {identity}.")
        return super().answerer(setup)

    def load(self, resources: Resources) -> Replica:
        from aliquot.models.generators.served.replicas import AtUrl, Started

        assert self._identity
        return AtUrl(self, self._identity) if self.url else Started(self, self._identity, resources)

    def cost(self, reply: Reply) -> Cost | None:
        return None if self.serving.usd_per_clip is None else Cost(0, self.serving.usd_per_clip)

    def is_priced(self) -> bool:
        return self.serving.usd_per_clip is not None

    def fetch(self) -> str | None:
        return None if self.url else super().fetch()

    def paths(self) -> Sequence[str]:
        return () if self.url else [*super().paths(), self.serving.executable or ""]

    def is_here(self) -> bool:
        return bool(self.url) or super().is_here()

    def _look(self) -> tuple[Identity | None, str]:
        """What is there now, and what to say if nothing is."""
        if not self.url:
            return installed(str(self.engine), self.program()), (
                f"No installation of {self.engine} was found. Install it in an environment of its own, "
                f"and set model.serving.executable=ENVIRONMENT/bin/{self.engine}."
            )
        from aliquot.models.generators.served.client import identify_now

        try:
            return identify_now(self.url, self.api_key()), ""
        except Transient as failure:
            return None, f"At {self.url}, {failure}. Start it, or correct model.url."
        except RunError as error:
            raise InputError(str(error)) from None

    def _mismatches(self, identity: Identity) -> Iterator[str]:
        if self.engine not in (None, identity.engine):
            yield f"model.engine is {self.engine}; correct it or model.url"
        if self.weights and identity.weights and not is_named_in(self.weights, identity.weights):
            yield f"model.weights is {self.weights}; if those are what it serves, set model.weights={identity.weights}"
        named = family_of(identity.weights or self.weights or "")
        if named and named != self.family(identity):
            yield f"its weights are of another kind than {self.base}; correct model.like or model.base"
        if hides_distillation(identity.variant or "", self.family(identity)):
            yield f"its model {DISTILLED}"

    def _ignored(self, identity: Identity) -> Iterator[str]:
        engine, family, generation = ENGINES[identity.engine], self.family(identity), self.generation
        yield from engine.problems(generation, family)
        honoured = family.settings if family else set(self.settings) - {"scheduler"}
        for name in sorted(self.takes() - ALWAYS):
            value = getattr(generation, name)
            if name not in honoured and (family or name == "scheduler"):
                yield f"generation.{name} is ignored for this model; set it to null"
            elif name not in honoured:
                yield f"generation.{name} may be ignored for this model; if it is not, add {name} to model.settings"
            elif name == "scheduler" and value not in engine.SCHEDULERS:
                yield f"generation.scheduler={value} is not one of its own: {', '.join(engine.SCHEDULERS)}"
            elif self.url and name in engine.AT_START and value != getattr(self.serving.started_with, name):
                typed = f"{value:g}" if name == "shift" else str(value).lower()
                yield (
                    f"generation.{name} is fixed when it starts; if it was started with {typed}, "
                    f"say so with model.serving.started_with.{name}={typed}, or else set generation.{name}=null"
                )
        if family:
            yield from family.shapes.problems(generation)
            if family.steps not in (None, generation.steps):
                yield f"generation.steps is always {family.steps} for this model"
            if family.first_frame not in ("optional", self.first_frame):
                yield f"model.first_frame must be {family.first_frame} for this model"
