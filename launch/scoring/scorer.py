"""`aliquot.Scorer`."""

import weakref
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aliquot.launch.scoring.base import Graded, Scoring, Wanted
from aliquot.launch.scoring.batch import Batch
from aliquot.runner.errors import RunError

if TYPE_CHECKING:
    from aliquot.launch.scoring.client import Client


class Scorer(Scoring):
    """Keeps a benchmark's judge and metrics loaded, and grades batches of clips with them. Threads may share it."""

    def __init__(
        self,
        *settings: str,
        config_dir: str | Path | None = None,
        plugins: str | Path | Sequence[str | Path] = (),
        **keywords: Any,
    ) -> None:
        """It takes the settings of `aliquot.run` that concern grading, and returns once the models are loaded."""
        # Here, since a trainer's rank that only connects has no use for the engine.
        from aliquot.launch.scoring.grading import Grading
        from aliquot.launch.settings.keywords import as_arguments

        files = [plugins] if isinstance(plugins, str | Path) else plugins
        self._grading = Grading(
            as_arguments(settings, keywords, files), Path(config_dir) if config_dir else None, files
        )
        weakref.finalize(self, self._grading.keeper.dismiss)  # so that a notebook's cell can be run again

    @staticmethod
    def connect(url: str, token: str | None = None, token_file: str | Path | None = None) -> "Client":
        """A client of `aliquot serve`, with the same `reward` and `score`. By default, the token is ALIQUOT_TOKEN."""
        from aliquot.launch.scoring.client import Client

        return Client(url, token, token_file)

    def _graded(self, wanted: Wanted, batch: Batch) -> list[Graded]:
        outcome = self._grading.submit(wanted, batch)
        try:
            return outcome.result()
        except CancelledError:
            raise RunError("The Scorer was closed before this batch was graded.") from None
        finally:
            outcome.cancel()  # after Ctrl-C

    def close(self) -> None:
        """Unloads the models."""
        self._grading.keeper.close()
