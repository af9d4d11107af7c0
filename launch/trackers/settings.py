"""The keys under `tracking`. They are stored with the run, so none of them may hold a key or a password."""

import re
from urllib.parse import urlsplit

from pydantic import NonNegativeInt, PositiveFloat, field_validator

from aliquot.runner.calls import Settings


class Tracking(Settings):
    clips: NonNegativeInt = 4  # for each system
    prefix: str = "aliquot"
    timeout: PositiveFloat = 120  # seconds, for one delivery
    tensorboard_dir: str | None = None
    wandb_project: str | None = None
    wandb_entity: str | None = None
    wandb_shared_run: str | None = None
    mlflow_uri: str | None = None
    mlflow_experiment: str | None = None
    mlflow_run: str | None = None

    @field_validator("prefix")
    @classmethod
    def _one_word(cls, prefix: str) -> str:
        if not re.fullmatch(r"\w[\w-]*", prefix):
            raise ValueError("should be one word, of letters, digits, - and _")
        return prefix

    @field_validator("tensorboard_dir")
    @classmethod
    def _on_a_disk(cls, folder: str | None) -> str | None:
        if folder and "://" in folder:
            raise ValueError("should be a folder on a disk, and not a URL")
        return folder

    @field_validator("mlflow_uri")
    @classmethod
    def _without_secrets(cls, uri: str | None) -> str | None:
        if uri and (re.search(r"://[^/].*@", uri) or urlsplit(uri).query):
            raise ValueError(
                "must hold no user, password or query, since it is stored; set MLFLOW_TRACKING_URI instead"
            )
        return uri
