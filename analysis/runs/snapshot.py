"""A run in progress: a run folder without its clips, figures and report, in one archive that is replaced whole."""

import io
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aliquot.analysis.runs.results import Result
from aliquot.analysis.runs.run_folder import Run, damaged, whole, write_records
from aliquot.analysis.runs.saving import sealed
from aliquot.analysis.runs.summary import Summary
from aliquot.analysis.runs.wholeness import RECORDS, digests_in
from aliquot.runner.calls import Media
from aliquot.runner.store import publish

SNAPSHOT = Path("logs", "so-far.zip")
IN_PROGRESS = "In progress"  # begins a warning of a report on an unfinished run


def write_snapshot(
    folder: Path, results: Sequence[Result], summary: Summary, config: Any, provenance: Mapping[str, Any]
) -> None:
    packed = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        write_records(Path(scratch), results, config, provenance, left_in_the_store)
        digests = digests_in(Path(scratch))
        for name in digests:
            archive.write(Path(scratch, name), name)
        archive.writestr("summary.json", sealed(summary, digests))
    publish(folder / SNAPSHOT, packed.getvalue())


def left_in_the_store(image: Media) -> Media:
    """With a source that is no file, so that nothing is copied."""
    return image.model_copy(update={"source": Path()})


def has_snapshot(folder: Path) -> bool:
    return (folder / SNAPSHOT).is_file()


def unpack_snapshot(folder: Path, into: Path) -> Run:
    try:
        with whole(folder, str(SNAPSHOT)), zipfile.ZipFile(folder / SNAPSHOT) as archive:
            archive.extractall(into, [name for name in archive.namelist() if name in (*RECORDS, "summary.json")])
    except (zipfile.BadZipFile, zlib.error) as error:
        raise damaged(folder, f"{SNAPSHOT}: {error}") from None
    return Run.open(into)


def discard_snapshot(folder: Path) -> None:
    with suppress(OSError):
        (folder / SNAPSHOT).unlink()
