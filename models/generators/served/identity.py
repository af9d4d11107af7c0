"""Which engine, version and weights make the clips, as a server or its installation says."""

import itertools
import json
import shutil
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from aliquot.models.local_files import Remember


class Identity(NamedTuple):
    engine: str
    version: str
    weights: str | None = None  # as a server at a URL names them
    variant: str | None = None  # SGLang's pipeline and precisions

    def __str__(self) -> str:
        return f"{self.engine} {self.version}" + (f", serving {self.weights}" if self.weights else "")


class NeverSeen(Exception):
    pass


def program_of(engine: str, given: str | None) -> str | None:
    if given:
        return shutil.which(str(Path(given).expanduser().absolute()) if "/" in given else given)
    return shutil.which(engine, path=Path(sys.executable).parent) or shutil.which(engine)


def installed(engine: str, program: str | None) -> Identity | None:
    """From the environment that holds the program, since running it takes many seconds and may need a GPU."""
    if program is None:
        return None
    folders = [str(folder) for folder in Path(program).resolve().parents[1].glob("lib/python*/*-packages")]
    package = next(iter(distributions(name=engine, path=folders)), None)
    return Identity(engine, package.version) if package else None


def latest(place: str, found: Identity | None, remember: Remember) -> Identity | None:
    """What was found or, failing that, what the store last saw in that place.

    The store never changes an answer, so each change is the answer to a new question.
    """

    def never_seen() -> str:
        raise NeverSeen

    last = None
    for number in itertools.count():
        question = ["video-server", place, number]
        try:
            last = Identity(*json.loads(remember(question, never_seen)))
        except NeverSeen:
            break
    if found and found != last:
        remember(question, lambda: json.dumps(found))
    return found or last
