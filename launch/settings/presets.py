"""The YAML presets, composed by Hydra from conf/ and the user's --config-dir."""

import copy
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from aliquot.launch.settings.plugins import preset_folders
from aliquot.models.generators.served.likeness import settings_like
from aliquot.runner.errors import InputError, did_you_mean
from aliquot.runner.parts import optional_roles

BUILT_IN = Path(str(files("aliquot.conf")))
PROTOCOLS = "model/protocol"


class Presets:
    def __init__(self, config_dir: Path | None) -> None:
        if config_dir is not None and not config_dir.is_dir():
            raise InputError(f"--config-dir {config_dir} is not a folder. It should hold model/ or benchmark/.")
        folders = dict.fromkeys(folder.resolve() for folder in (config_dir, *preset_folders()) if folder)
        self._folders = [folder for folder in folders if folder != BUILT_IN.resolve()]
        self._root: dict[str, Any] = {}
        self._read: dict[tuple[str, str | None], Any] = {}

    def names(self, group: str) -> list[str]:
        return sorted(
            path.stem for folder in (BUILT_IN, *self._folders) for path in folder.glob(f"{home(group)}/*.yaml")
        )

    def origin(self, model: str) -> str:
        """The built-in preset that a user's own builds on, which holds the makers' settings; or else itself."""
        for path in (folder / "model" / f"{model}.yaml" for folder in self._folders):
            if path.is_file():
                parents = (yaml.safe_load(path.read_bytes()) or {}).get("defaults", [])
                known = [name for name in parents if isinstance(name, str) and name in self.names("model")]
                return self.origin(known[0]) if known else model
        return model

    def compose(self, chosen: Mapping[str, str | None]) -> dict[str, Any]:
        """The config tree for one preset of each group."""
        named = {group: name for group, name in chosen.items() if name is not None or group not in optional_roles()}
        self.read(named.items())
        # Copied one by one, since a model and its judge may be the same preset.
        parts = self._root | {group: self._read[home(group), name] for group, name in named.items()}
        if "${" not in str(tree := {key: copy.deepcopy(part) for key, part in parts.items()}):
            return tree
        with explained(named.values()):
            return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(tree), resolve=True))

    def with_scorers(self, tree: dict[str, Any], metrics: Any) -> dict[str, Any]:
        """`metrics=` may name the preset of a model, which then joins `metric_models`."""
        named = metrics.split(",") if isinstance(metrics, str) else metrics or ()
        new = [name for name in named if name not in tree["metric_models"] and name in self.names("model")]
        return tree | {
            "metric_models": tree["metric_models"] | {name: self.compose({"model": name})["model"] for name in new}
        }

    def with_protocol(self, tree: dict[str, Any], name: Any) -> dict[str, Any]:
        """`judge.protocol=NAME` brings its authors' code, frames and sampling to a language model."""
        if name is None or "protocol" not in tree["judge"]:
            return tree
        protocol = self.compose({PROTOCOLS: name})[PROTOCOLS]
        return tree | {"judge": OmegaConf.to_container(OmegaConf.merge(tree["judge"], protocol))}

    def with_likeness(self, tree: dict[str, Any], name: Any) -> dict[str, Any]:
        """`model.like=NAME` brings a preset's weights and settings to a video server."""
        if tree["model"].get("like"):
            raise InputError("A preset cannot have `like`. Give model.like on the command line, or in an experiment.")
        if name is None or "like" not in tree["model"]:
            return tree
        return tree | {"model": tree["model"] | settings_like(name, self.compose({"model": name})["model"])}

    def every_model(self) -> dict[str, dict[str, Any]]:
        self.read(("model", name) for name in self.names("model"))
        return {name: self.compose({"model": name})["model"] for name in self.names("model")}

    def read(self, presets: Iterable[tuple[str, str | None]]) -> None:
        """Those not read yet, in one composition, since each costs Hydra a fifth of a second."""
        new = {(home(group), name): group for group, name in presets if (home(group), name) not in self._read}
        for (folder, name), group in new.items():
            if name not in (known := self.names(group)):
                raise InputError(f"There is no {group} '{name}'. {did_you_mean(str(name), known)}")
            if known.count(name) > 1:
                raise InputError(
                    f"Your {folder}/{name}.yaml has the name of a built-in preset. "
                    f"Rename it; to build on the other, begin it with `defaults: [{name}, _self_]`."
                )
        if new or not self._root:
            with explained(name for _, name in new):
                tree = self._composed([f"+{folder}@p{number}='{name}'" for number, (folder, name) in enumerate(new)])
            self._read |= {preset: tree.pop(f"p{number}", {}) for number, preset in enumerate(new)}
            self._root = tree

    def _composed(self, overrides: list[str]) -> dict[str, Any]:
        overrides.append(f"hydra.searchpath={json.dumps([f'file://{f}' for f in self._folders], ensure_ascii=False)}")
        callers = GlobalHydra.instance().hydra  # Aliquot may be called from a Hydra program
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize_config_dir(str(BUILT_IN), version_base="1.3"):
                return cast(dict[str, Any], OmegaConf.to_container(hydra.compose("config", overrides)))
        finally:
            GlobalHydra.instance().hydra = callers


@contextmanager
def explained(names: Iterable[str | None]) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"Cannot read the presets {', '.join(map(str, names))}: {error}") from None


def home(group: str) -> str:
    """A judge is a model in the judge's place."""
    return "model" if group in ("judge", *optional_roles()) else group
