"""TensorBoard: a folder of event files for each curve, which it shows as a run.

Its fast loader drops every later point when a step goes backwards, and its other one draws a zigzag. So a curve's files
are always in the order of their steps: a late point takes those after it out of their files, and into its new one.
A folder that a trainer writes to is never used, since the slower loader follows only the newest file in each.
"""

import io
import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from aliquot.launch.trackers.base import CurvePoint, Tracker
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.registry import register
from aliquot.runner.store import publish

FILE = "events.out.tfevents.{}.aliquot"
BEFORE, AFTER = 12, 4  # bytes around an event in its record: its length, and two checksums


@register("tracker", "tensorboard")
class TensorBoard(Tracker):
    needs = ("tensorboard",)
    install = "In Aliquot's folder, run: pip install '.[tensorboard]'"

    @classmethod
    def destination(cls, tracking: Tracking) -> Any:
        return tracking.tensorboard_dir and str(Path(tracking.tensorboard_dir).expanduser().resolve())

    def send(self, points: Sequence[CurvePoint], newest: Sequence[CurvePoint]) -> None:
        logs = Path(self.destination(self.tracking) or self.out / "tensorboard")
        curves: dict[Path, dict[int, bytes]] = defaultdict(dict)
        for point in points:
            curves[logs / self.tracking.prefix / point.benchmark / point.curve][point.step] = records_of(point)
        for folder, steps in curves.items():
            insert(folder, steps)


def insert(folder: Path, new: dict[int, bytes]) -> None:
    """`new` has the records of each step."""
    files = sorted(folder.glob(FILE.format("*")))
    header = record(file_version="brain.Event:2")
    moved: dict[int, bytes] = {}
    shortened: dict[Path, int] = {}
    for file in reversed(files):
        steps = steps_in(data := file.read_bytes())
        if later := {step: records for step, records in steps.items() if step >= min(new)}:
            moved = later | moved
            shortened[file] = len(data) - sum(map(len, later.values()))
        if len(later) < len(steps):
            break
    number = int(files[-1].name.split(".")[3]) + 1 if files else 1
    publish(folder / FILE.format(f"{number:010}"), [header, *(records for _, records in sorted((moved | new).items()))])
    for file, size in shortened.items():  # never deleted, or a server that is reading it would stop there
        publish(file, file.read_bytes()[:size])


def steps_in(data: bytes) -> dict[int, bytes]:
    """Whole records, since TensorBoard's own reader works out checksums in Python, at seconds for each clip."""
    from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[import-untyped]

    steps: dict[int, bytes] = defaultdict(bytes)
    start = 0
    while start < len(data):
        end = start + BEFORE + struct.unpack_from("<Q", data, start)[0] + AFTER
        if not (event := Event.FromString(data[start + BEFORE : end - AFTER])).file_version:
            steps[event.step] += data[start:end]
        start = end
    return steps


def records_of(point: CurvePoint) -> bytes:
    """At START, a running server's slower loader forgets what it has from that step on."""
    start = record(step=point.step, session_log={"status": "START"})
    return start + record(step=point.step, summary={"value": list(values_of(point))})


def values_of(point: CurvePoint) -> Iterator[dict[str, Any]]:
    for tag, number in point.numbers.items():
        yield {"tag": tag, "simple_value": number}
    for tag, clip in point.clips.items():
        if not (gif := clip.as_gif()):
            continue
        width, height = struct.unpack_from("<HH", gif, len("GIF89a"))
        yield {"tag": tag, "image": {"width": width, "height": height, "colorspace": 3, "encoded_image_string": gif}}


def record(**fields: Any) -> bytes:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

    RecordWriter(file := io.BytesIO()).write(Event(wall_time=time.time(), **fields).SerializeToString())
    return file.getvalue()
