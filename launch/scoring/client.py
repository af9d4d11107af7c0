"""A trainer's side of `aliquot serve`. It imports neither the engine nor any decoder."""

import itertools
import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from aliquot.launch.scoring.base import Graded, Scoring, Wanted
from aliquot.launch.scoring.batch import Batch
from aliquot.launch.scoring.wire import ROOT, TOKEN_VARIABLE, About, Header, Results, pieces, token_from, too_large
from aliquot.models.scorers.connection import Connection
from aliquot.runner.errors import InputError, RunError
from aliquot.tables.own_reader import as_plain

M = TypeVar("M", bound=BaseModel)
OF_THE_CALLER = (400, 401, 413)  # statuses


class Client(Scoring):
    def __init__(self, url: str, token: str | None, token_file: str | Path | None) -> None:
        if not (token := token_from(read_token(Path(token_file).expanduser()) if token_file else token)):
            raise InputError(f"The server needs its token. Export {TOKEN_VARIABLE}, or give token_file=PATH.")
        self._connection = Connection(url.rstrip("/").removesuffix(ROOT) + ROOT, token)
        try:
            self._limit = self._read(About, *self._connection.get("about")).max_bytes
        except BaseException:
            self.close()
            raise

    def _graded(self, wanted: Wanted, batch: Batch) -> list[Graded]:
        header = Header.of(batch)
        try:
            line = json.dumps(header.model_dump(), default=as_plain).encode() + b"\n"
        except TypeError as error:
            raise InputError(f"A column cannot be sent: {error}.") from None
        if (size := len(line) + header.size) > self._limit:
            raise InputError(too_large(size, self._limit))
        return self._read(Results, *self._connection.post(wanted, itertools.chain([line], pieces(batch)), size)).clips

    def _read(self, kind: type[M], status: int, body: bytes) -> M:
        try:
            if status == 200:
                return kind.model_validate_json(body)
            error = json.loads(body)["error"]
        except (ValidationError, ValueError, LookupError, TypeError):
            raise RunError(
                f"{self._connection.url} gave HTTP {status}, and no reply of Aliquot's. Check the URL."
            ) from None
        raise (InputError if status in OF_THE_CALLER else RunError)(error)

    def close(self) -> None:
        """The server goes on."""
        self._connection.close()


def read_token(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the file that `aliquot serve` named.") from None
