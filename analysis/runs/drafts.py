"""Replacing some of a folder's files in one step, with no lock, while others in it stay open.

A draft is written in a hidden folder, and one rename to PENDING commits it. Whoever finds a committed draft moves its
files into place, so a writer that is killed blocks nobody. Each move has one end inside the draft, so a writer that
wakes after its draft is gone can change nothing.
"""

import errno
import json
import os
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aliquot.runner.errors import InputError, RunError
from aliquot.runner.store import content_digest, publish, writing

SEAL = "summary.json"  # moved last, so it tells which version the folder holds
PENDING = ".pending"
ABANDONED_SECONDS = 24 * 3600


class Overtaken(RunError):
    """Another writer replaced the folder first."""


def version_of(folder: Path) -> str | None:
    """First finishes a replacement that is under way, or that a killed writer left."""
    with writing(folder):
        for committed in entries(folder / PENDING):
            put_in_place(committed, folder)
        with suppress(OSError):
            (folder / PENDING).rmdir()
    return content_digest(folder / SEAL)


@dataclass(frozen=True)
class Draft:
    target: Path
    basis: str | None  # the version that it is to replace
    home: Path

    @property
    def folder(self) -> Path:
        """Where the new files are written."""
        return self.home / self.home.name / "new"

    def commit(self, outdated: Collection[str]) -> str | None:
        """`outdated` names the files that go even if no new one takes their place. Returns the new version."""
        gone = [name for name in outdated if not os.path.lexists(self.folder / name)]
        publish(self.folder.with_name("plan.json"), json.dumps({"basis": self.basis, "gone": gone}).encode())
        version = content_digest(self.folder / SEAL)
        with writing(self.target):
            while not self._take_turn():
                version_of(self.target)
        if version_of(self.target) != version:
            raise Overtaken(
                f"Another job wrote to {self.target} at the same time, and the folder holds that job's results. "
                "Finished calls are stored; run this again with a folder of its own."
            )
        return version

    def _take_turn(self) -> bool:
        try:
            self.home.rename(self.target / PENDING)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            if self.home.exists():  # NFS may report a failure of a rename that it has done
                raise
        return True


@contextmanager
def drafting(target: Path, basis: str | None) -> Iterator[Draft]:
    for left in target.glob(".draft-*"):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > ABANDONED_SECONDS:
                discard(left, target)
    draft = Draft(target, basis, new_home(target))
    try:
        with writing(target):
            draft.folder.mkdir(parents=True)
            draft.folder.with_name("old").mkdir()
        yield draft
    finally:
        shutil.rmtree(draft.home, ignore_errors=True)


def put_in_place(committed: Path, folder: Path) -> None:
    """Any number of processes may do this at once. A draft for another version is dropped."""
    try:
        plan = json.loads((committed / "plan.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):  # it is done, or was copied in part
        plan = None
    if plan and plan["basis"] == content_digest(folder / SEAL):
        gone = [below(folder, name) for name in plan["gone"]]
        for number, path in enumerate(gone):
            remove(path, committed / "old" / str(number))
        for path in sorted(entries(committed / "new"), key=lambda path: path.name == SEAL):
            move(path, folder / path.name)
        for emptied in {path.parent for path in gone} - {folder}:
            with suppress(OSError):
                emptied.rmdir()
    discard(committed, folder)


def move(source: Path, target: Path) -> None:
    if target.is_dir() and source.is_dir():
        for path in entries(source):
            move(path, target / path.name)
        return
    with writing(target):
        try:
            source.replace(target)
        except OSError as error:
            if error.errno == errno.EXDEV:  # the user has linked a folder to another disk
                target.unlink(missing_ok=True)
                shutil.move(source, target)
            elif os.path.lexists(source):
                raise


def remove(path: Path, bin: Path) -> None:
    with writing(path):
        try:
            path.replace(bin)
        except OSError as error:
            if error.errno == errno.EXDEV:
                path.unlink(missing_ok=True)
            elif error.errno != errno.ENOENT:
                raise


def discard(path: Path, folder: Path) -> None:
    """Renamed first, since NFS cannot delete a file that is still open."""
    with suppress(FileNotFoundError):
        shutil.rmtree(path.rename(new_home(folder)), ignore_errors=True)


def new_home(folder: Path) -> Path:
    return folder / f".draft-{secrets.token_hex(8)}"


def entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def below(folder: Path, name: str) -> Path:
    """A folder from somebody else must not name other files of this machine."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{folder / PENDING} names {name}, which is not one of the run's files. Delete that folder.")
    return folder / name
