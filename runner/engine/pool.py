"""One model's replicas, and the queue from which each takes its next requests."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any

from aliquot.runner.calls import Reply, Request
from aliquot.runner.cluster import Cluster
from aliquot.runner.engine.limits import Budget, StopSignal, Throttle
from aliquot.runner.errors import Gap, GpuFailed, NoRoom, RateLimited, ReplicaLost, RunError, Transient, Withheld
from aliquot.runner.types import Model, Progress, Replica, notes_of
from aliquot.runner.user_code.faults import blaming_the_user

BACKOFF_SECONDS = 1.0
LONGEST_BACKOFF = 120.0
LONGEST_PAUSE = 900.0
REMINDER_SECONDS = 60
LOADING_SECONDS = 0.01  # between looks at whether the replicas are ready
MORE_IF_RATE_LIMITED = 5  # tries, so that the backoff outlasts a quota of a minute
STRIKES = 2  # failures of a GPU, with a new replica but no reply between them, after which it is set aside
STOPPING = "the run is stopping"
Upcoming = Callable[[], Awaitable[list[Request[Any]]]]


@dataclass(eq=False)
class QueuedRequest:
    request: Request[Any]
    outcome: asyncio.Future[Reply | Gap]
    alone: bool  # it was running when a replica died, and must not take others down with it again


class Pool:
    def __init__(
        self,
        model: Model,
        cluster: Cluster,
        progress: Progress,
        budget: Budget,
        stop: StopSignal,
        tasks: asyncio.TaskGroup,
        after: "Pool | None",
        upcoming: Upcoming | None = None,
    ) -> None:
        """`after` is the pool that holds the GPUs now. A replica that cannot load fails `tasks`."""
        self.model = model
        self.loads: list[str] = []
        self.notes: list[str] = []  # for the report
        self._upcoming = upcoming
        self._expected: asyncio.Future[list[Request[Any]]] | None = None
        self._unanswered = 0
        self._all_answered = asyncio.Event()
        self._cluster = cluster
        self._progress = progress
        self._budget = budget
        self._stop_signal = stop
        self._throttle = Throttle(model.concurrency)
        self._first_calls: dict[str, asyncio.Event] = {}
        self._tasks = tasks
        self._gpus_free = tasks.create_task(after.give_way()) if after else None
        self._waiting: dict[Hashable, deque[QueuedRequest]] = {}
        self._arrival: asyncio.Future[None] = asyncio.Future()
        self._drivers: list[asyncio.Task[None]] = []
        self._broken = 0  # places where it could not load

    async def call(self, request: Request[Any]) -> Reply:
        self._unanswered += 1
        self._all_answered.clear()
        try:
            return await self._after_its_prefix(request)
        finally:
            self._unanswered -= 1
            if not self._unanswered:
                self._all_answered.set()

    async def fill(self) -> None:
        """Loads every replica now, and not as work turns up."""
        for _ in range(self._cluster.replicas(self.model)):
            self._drivers.append(self._tasks.create_task(self._drive(at_once=True)))
        while len(self.loads) < len(self._drivers):
            await asyncio.sleep(LOADING_SECONDS)

    def look_ahead(self, upcoming: Upcoming) -> None:
        self._upcoming, self._expected = upcoming, None

    async def give_way(self) -> None:
        """Frees the GPUs for another model, once the calls that it has taken are answered."""
        while self._unanswered:
            await self._all_answered.wait()
        await self.close()

    async def _after_its_prefix(self, request: Request[Any]) -> Reply:
        # A provider caches a prefix only once it has answered, so the first question about one goes ahead.
        if self.model.gpus or (prefix := request.affinity) is None:
            return await self._with_retries(request)
        if prefix in self._first_calls:
            await self._first_calls[prefix].wait()
            return await self._with_retries(request)
        self._first_calls[prefix] = asyncio.Event()
        try:
            return await self._with_retries(request)
        finally:
            self._first_calls.pop(prefix).set()

    async def _with_retries(self, request: Request[Any]) -> Reply:
        """The only place where a failed request is sent again."""
        tries, alone = 0, False
        while True:
            queued = QueuedRequest(request, asyncio.Future(), alone)
            successes = self._throttle.successes
            self._enqueue(queued)
            outcome = await queued.outcome
            if not isinstance(outcome, Gap):
                return outcome
            if not isinstance(outcome, Transient | ReplicaLost):
                raise outcome
            is_limited = isinstance(outcome, RateLimited)
            # While others get through, a rate limit is the queue's doing and not this request's.
            others_got_through = self._throttle.successes > successes
            if not (is_limited and others_got_through):
                tries += 1
            if tries > self.model.retries + (MORE_IF_RATE_LIMITED if is_limited else 0):
                raise Gap(f"{outcome} (try {tries} of {tries})")
            if isinstance(outcome, ReplicaLost):
                alone = True
            else:
                await asyncio.sleep(outcome.retry_after or backoff(tries))

    async def close(self) -> None:
        for driver in self._drivers:
            driver.cancel()
        if self._drivers:
            await asyncio.wait(self._drivers)

    def _enqueue(self, queued: QueuedRequest) -> None:
        affinity = None if queued.alone else queued.request.affinity
        group = affinity or queued
        # Replicas start only as work turns up, so finishing one clip does not load eight copies.
        room = max(1, self._cluster.replicas(self.model) - self._broken)
        if group not in self._waiting and len(self._drivers) < room:
            self._drivers.append(self._tasks.create_task(self._drive()))
        self._waiting.setdefault(group, deque()).append(queued)
        self._wake()

    def _wake(self) -> None:
        self._arrival.set_result(None)
        self._arrival = asyncio.Future()

    async def _drive(self, at_once: bool = False) -> None:
        if self._gpus_free:
            await asyncio.shield(self._gpus_free)
        strikes = 0
        while True:
            while not (at_once or self._waiting):
                await asyncio.wait([self._arrival])
            at_once = False
            if (replica := await self._load()) is None:
                self._drivers = [driver for driver in self._drivers if driver is not asyncio.current_task()]
                self._wake()
                return
            try:
                self.loads.append(replica.description)
                self._progress.loaded(f"{self.model.name}: {replica.description}")
                cause, has_replied = await self._feed(replica)
                self._progress.note(f"Lost a replica of {self.model.name}: {cause}")
                if has_replied:
                    strikes = 0
                if isinstance(cause, GpuFailed):
                    strikes = self._strike(replica, strikes + 1, cause)
            finally:
                await replica.close()

    async def _tell_what_is_coming(self, replica: Any) -> None:
        if self._upcoming and hasattr(replica, "expect"):
            self._expected = self._expected or asyncio.ensure_future(self._upcoming())
            await replica.expect(await self._expected, self._cluster.replicas(self.model))

    def _strike(self, replica: Replica, strikes: int, cause: GpuFailed) -> int:
        """Returns the strikes against the place where the next replica will be."""
        if strikes >= STRIKES and self._cluster.set_aside(replica):
            self._note(f"A GPU was set aside, since {cause}.")
            return 0
        # More than one request could cause by itself, and so every later one would fail too.
        if strikes > STRIKES * (self.model.retries + 1):
            self._stop(RunError(f"{self.model.name} failed {strikes} times in a row, since {cause}."))
        return strikes

    def _note(self, text: str) -> None:
        if (note := f"{self.model.name}: {text}") not in self.notes:
            self.notes.append(note)
            self._progress.note(note)

    async def _load(self) -> Replica | None:
        """Starts a replica. Returns None if the others have to go on without it."""
        name = self.model.name
        deaths = 0
        started_at = time.monotonic()
        reminded = -math.inf
        if self.model.gpus:
            self._progress.note(f"Loading {name}")
        while len(self._drivers) <= self._cluster.replicas(self.model):  # which falls when a GPU is set aside
            try:
                with blaming_the_user():
                    return await self._cluster.start(self.model)
            except NoRoom as lack:
                if len(self._drivers) > 1:
                    return None
                waited = time.monotonic() - started_at
                if waited > self._cluster.patience:
                    raise RunError(
                        f"{lack}, and none joined in {waited:.0f} s. Add one, or raise cluster.startup_timeout."
                    ) from None
                if waited > reminded + REMINDER_SECONDS:
                    self._progress.note(f"{lack}. Waiting up to {self._cluster.patience:g} s for one to join.")
                    reminded = waited
            except ReplicaLost as lost:  # perhaps with its node
                deaths += 1
                if deaths > self.model.retries:
                    return self._do_without(RunError(f"Could not load {name}: {lost}."))
                if isinstance(lost, GpuFailed):
                    self._note(f"A replica could not load, since {lost}.")
            except RunError as error:
                return self._do_without(error)
            await asyncio.sleep(BACKOFF_SECONDS)
        return None

    def _do_without(self, failure: RunError) -> Replica | None:
        if len(self._drivers) == 1:
            raise failure from None
        self._note(f"Going on without one replica. {failure}")
        self._broken += 1
        return None

    async def _feed(self, replica: Replica) -> tuple[ReplicaLost, bool]:
        """Keep one replica full until it is lost. Returns the cause, and whether it ever replied."""
        claimed: deque[QueuedRequest] = deque()
        running: dict[asyncio.Future[Any], QueuedRequest] = {}
        lost = None
        failures = 0  # transient ones, in a row
        deadline = 0.0
        has_replied = False
        told = None  # the look-ahead that the replica last heard of
        try:
            while lost is None:
                if not running and told is not self._upcoming:
                    told = self._upcoming
                    await self._tell_what_is_coming(replica)
                if not running:
                    deadline = time.monotonic() + self.model.timeout
                while not (failures and running and self.model.gpus):
                    queued = self._next(claimed, running)
                    if queued is None:
                        break
                    if queued.outcome.cancelled():
                        continue
                    task = asyncio.create_task(self._send(replica, queued.request))
                    running[task] = queued
                    self._budget.in_flight.watch(self.model, task)
                # On a GPU of ours, requests wait behind each other, so only the replica's silence is timed.
                patience = deadline - time.monotonic() if running and self.model.gpus else None
                events = [*running, self._arrival]
                done, _ = await asyncio.wait(events, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                if finished := done & running.keys():
                    deadline = time.monotonic() + self.model.timeout
                elif patience is not None and time.monotonic() >= deadline:
                    lost = ReplicaLost(self._silence())
                for ended in finished:
                    outcome = ended.result()
                    settle(running[ended], outcome)
                    del running[ended]
                    if isinstance(outcome, ReplicaLost):
                        lost = outcome
                    failures = failures + 1 if isinstance(outcome, Transient) else 0
                    has_replied = has_replied or not isinstance(outcome, Gap)
                for note in notes_of(replica):
                    self._note(note)
                # A replica that fails is also the fastest, and would take the whole queue from the others.
                if failures and not running and len(self._drivers) > 1:
                    await asyncio.sleep(backoff(failures))
            for queued in running.values():
                settle(queued, lost)
            for queued in claimed:
                self._enqueue(queued)
            return lost, has_replied
        finally:
            for unfinished in running:
                unfinished.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _next(self, claimed: deque[QueuedRequest], running: dict[Any, QueuedRequest]) -> QueuedRequest | None:
        """The request that a replica should start now, if any."""
        if len(running) >= int(self._throttle.limit):
            return None
        if running and not self._budget.has_room(self.model):
            return None
        # A busy replica works ahead only while that leaves something for each of the others.
        groups_needed = len(self._drivers) if running else 1
        if not claimed and len(self._waiting) >= groups_needed:
            oldest_group = next(iter(self._waiting))
            claimed.extend(self._waiting.pop(oldest_group))
        if not claimed:
            return None
        if running and (claimed[0].alone or next(iter(running.values())).alone):
            return None
        return claimed.popleft()

    async def _send(self, replica: Replica, request: Request[Any]) -> Reply | Gap:
        while (pause := self._throttle.pause()) and not self._stop_signal.error:
            await asyncio.sleep(pause)
        if self._stop_signal.error:
            return Withheld(STOPPING)
        if reason := self._budget.refusal(self.model):
            return Withheld(reason)
        sent_at = time.monotonic()
        try:
            async with asyncio.timeout(None if self.model.gpus else self.model.timeout):
                with blaming_the_user():
                    reply = await replica.reply(request)
        except RunError as error:
            return self._stop(error)
        except Gap as gap:
            return self._failed(gap, sent_at)
        except TimeoutError:
            return Transient(self._silence())
        self._throttle.succeeded()
        self._budget.charge(self.model, reply)
        return reply

    def _failed(self, gap: Gap, sent_at: float) -> Gap:
        if gap.billed:
            self._budget.charge(self.model, gap.billed)
        if not isinstance(gap, Transient):
            return gap
        pause = gap.retry_after or BACKOFF_SECONDS
        if pause > LONGEST_PAUSE:
            return self._stop(RunError(f"{gap}\n{self.model.name} asks for a pause of {pause:.0f} s. Run again then."))
        if isinstance(gap, RateLimited):
            self._throttle.limited(sent_at, pause)
        return gap

    def _silence(self) -> str:
        return f"no reply within {self.model.timeout:g} s (serving.timeout)"

    def _stop(self, error: RunError) -> Withheld:
        was_going = self._stop_signal.error is None
        self._stop_signal.request(error)
        if was_going and self._stop_signal.error:
            self._progress.note(f"{self.model.name} failed. Stopping once the calls in flight are stored.")
        withheld = Withheld(STOPPING)
        withheld.cause = error
        return withheld


def backoff(failures: int) -> float:
    doublings = min(failures - 1, 20)
    seconds = min(BACKOFF_SECONDS * 2.0**doublings, LONGEST_BACKOFF)
    return seconds * random.uniform(0.5, 1)


def settle(queued: QueuedRequest, outcome: Reply | Gap) -> None:
    if not queued.outcome.cancelled():
        queued.outcome.set_result(outcome)
