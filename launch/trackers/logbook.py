"""Sends each tracker what it has not had yet, while the job goes on."""

import secrets
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from threading import RLock, Thread

from pydantic import BaseModel, Field

from aliquot.analysis.runs.run_folder import Run
from aliquot.launch.settings.schema import Config
from aliquot.launch.trackers.base import CurvePoint
from aliquot.launch.trackers.delivery import Delivery, deliver, without_secrets
from aliquot.launch.trackers.points import points_of
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner import user_code
from aliquot.runner.errors import InputError, did_you_mean
from aliquot.runner.keys import digest
from aliquot.runner.names import file_stem
from aliquot.runner.registry import is_built_in, registered
from aliquot.runner.store import publish

PATIENCE_SECONDS = 15  # before a wait is explained
MOST_POINTS = 8  # in one delivery, so that a long backlog cannot pass the timeout again and again


def names_in(track: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in track.split(","))) if track not in (None, "", "none") else []


def check_trackers(config: Config) -> None:
    """Raises InputError for a tracker that is unknown or not installed, and for a key that no tracker would read."""
    known, names = registered("tracker"), names_in(config.track)
    for name in names:
        if name not in known:
            raise InputError(f"track={name} is unknown. {did_you_mean(name, known)}")
        if lacking := known[name].lacks():
            raise InputError(f"track={name} needs {', '.join(lacking)}, which is not installed. {known[name].install}")
    for key in config.tracking.model_dump(exclude_none=True):
        # With no `track` at all, they are those of an earlier run, which is repeated without its trackers.
        if names and (owner := key.partition("_")[0]) in known and owner not in names:
            raise InputError(f"tracking.{key} is for track={owner}. Add that, or leave the key out.")


class Logbook:
    """`note` is told of failures, from another thread."""

    def __init__(self, config: Config, out: Path, note: Callable[[str], None]) -> None:
        self._couriers = [Courier(name, config.tracking, out.absolute(), note) for name in names_in(config.track)]

    def log(self, run: Run) -> None:
        """Call it after each writing of the run folder. It does not wait for the trackers."""
        for courier in self._couriers:
            courier.offer(run)

    def close(self) -> None:
        """Waits for what is being sent, and tries once more what failed before."""
        for courier in self._couriers:
            courier.last_call()
        for courier in self._couriers:
            courier.wait()


class Receipts(BaseModel):
    """logs/tracker-NAME.json"""

    destination: str
    run_id: str = Field(default_factory=lambda: secrets.token_hex(8))
    curves: dict[str, str] = {}  # their names
    sent: dict[str, str] = {}  # a digest of what each curve has at each step


class Courier:
    """One tracker's deliveries, which are made one at a time."""

    def __init__(self, name: str, tracking: Tracking, out: Path, note: Callable[[str], None]) -> None:
        self._name, self._tracking, self._out, self._note = name, tracking, out, note
        self._kind = registered("tracker")[name]
        self._plugins = [] if is_built_in(self._kind) else list(user_code.PLUGINS)
        self._file = out / "logs" / f"tracker-{file_stem(name)}.json"
        self._log = self._file.with_suffix(".log")
        self._receipts: Receipts | None = None
        self._points: list[CurvePoint] = []
        self._failure: str | None = None
        self._lock = RLock()
        self._worker: Thread | None = None
        self._tries: Counter[str] = Counter()
        self._is_busy = self._has_news = False

    def offer(self, run: Run) -> None:
        with self._lock:
            try:
                self._receipts = self._receipts or self._read_receipts()
                self._points = points_of(run, self._tracking, self._receipts.curves)
            except Exception as error:  # noqa: BLE001 (the run is written, and must not fail now)
                return self._failed(f"{type(error).__name__}: {error}")
            self._has_news = True
            self._start()

    def last_call(self) -> None:
        with self._lock:
            if self._points and not self._is_busy:
                self._start()

    def wait(self) -> None:
        if self._worker:
            self._worker.join(PATIENCE_SECONDS)
            if self._worker.is_alive():
                self._note(f"Waiting for {self._name} to take the last scores.")
                self._worker.join()

    def _read_receipts(self) -> Receipts:
        place = repr([self._tracking.prefix, self._kind.destination(self._tracking)])
        fresh = Receipts(destination=digest(without_secrets(place, {})))
        try:
            earlier = Receipts.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return fresh
        except ValueError:
            self._note(f"{self._file} is damaged, so {self._name} is sent everything again.")
            return fresh
        return earlier if earlier.destination == fresh.destination else fresh

    def _start(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._worker = Thread(target=self._work, daemon=True)
            self._worker.start()

    def _work(self) -> None:
        """After a failure, it goes on only if the run was written again meanwhile."""
        cause = None
        while due := self._next(after_failure=cause is not None):
            try:
                cause = self._deliver(due)
            except Exception as error:  # noqa: BLE001 (such as a full disk)
                cause = f"{type(error).__name__}: {error}"
            if cause:
                self._failed(cause)

    def _next(self, after_failure: bool) -> list[CurvePoint]:
        """Those that were tried least come first, so that one that always fails holds up no other."""
        assert self._receipts
        with self._lock:
            unsent = [point for point in self._points if self._receipts.sent.get(place_of(point)) != content_of(point)]
            due = sorted(unsent, key=lambda point: self._tries[place_of(point)])[:MOST_POINTS]
            if not due or (after_failure and not self._has_news):
                self._is_busy = False
                return []
            self._has_news = False
            self._tries.update(map(place_of, due))
            return due

    def _deliver(self, points: list[CurvePoint]) -> str | None:
        assert self._receipts
        self._save()  # the run's id, before a tracker has a run of that id
        delivery = Delivery(
            tracker=self._name,
            tracking=self._tracking,
            out=self._out,
            run_id=self._receipts.run_id,
            points=points,
            newest=list({(point.benchmark, point.curve): point for point in self._points}.values()),
            plugins=self._plugins,
        )
        if cause := deliver(delivery, self._log):
            return cause
        self._receipts.sent |= {place_of(point): content_of(point) for point in points}
        self._save()
        if self._failure:
            self._failure = None
            self._note(f"Logging to {self._name} works again.")
        return None

    def _save(self) -> None:
        assert self._receipts
        with self._lock:
            publish(self._file, self._receipts.model_dump_json(indent=1).encode())

    def _failed(self, cause: str) -> None:
        if cause != self._failure:
            self._failure = cause
            self._note(
                f"Could not log to {self._name}: {cause}. See {self._log}. "
                "The scores are in the run folder, and are sent when it is next written."
            )


def place_of(point: CurvePoint) -> str:
    return f"{point.benchmark}/{point.curve}@{point.step}"


def content_of(point: CurvePoint) -> str:
    return digest([point.numbers, {tag: clip.digest for tag, clip in point.clips.items()}])[:16]
