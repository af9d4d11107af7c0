"""The keys under `tracking`."""

from pydantic import NonNegativeInt

from aliquot.runner.calls import Settings


class Tracking(Settings):
    clips: NonNegativeInt = 4
