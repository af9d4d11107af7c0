"""The requests that wait for a model in process, and what happens to them when their batch fails."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from aliquot.runner.calls import Chat, Completion
from aliquot.runner.errors import Gap, ReplicaLost, Transient


@dataclass(eq=False)
class Ticket:
    """One request, which the model's thread answers while its asker waits on the event loop."""

    request: Chat
    outcome: Future[Completion] = field(default_factory=Future)

    @property
    def is_open(self) -> bool:
        return not self.outcome.done()

    def settle(self, outcome: Completion | Exception) -> None:
        with suppress(InvalidStateError):  # nobody waits for it any more
            if isinstance(outcome, Exception):
                self.outcome.set_exception(outcome)
            else:
                self.outcome.set_result(outcome)


class Line:
    def __init__(self, answer: Callable[[list[Ticket]], Awaitable[None]]) -> None:
        """`answer` is given an empty batch. It moves waiting tickets into that, and settles them."""
        self.most = math.inf  # tickets in a batch
        self.notes: list[str] = []
        self._answer = answer
        self._tickets: list[Ticket] = []
        self._server: asyncio.Task[None] | None = None

    async def ask(self, request: Chat) -> Completion:
        ticket = Ticket(request)
        self._tickets = [*self.waiting(), ticket]  # a new list, since the model's thread reads the old one
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await asyncio.wrap_future(ticket.outcome)

    def waiting(self) -> list[Ticket]:
        return [ticket for ticket in self._tickets if ticket.is_open]

    def close(self) -> None:
        if self._server:
            self._server.cancel()
        for ticket in self.waiting():
            ticket.settle(Gap("stopped"))

    async def _serve(self) -> None:
        while self.waiting():
            batch: list[Ticket] = []
            try:
                await self._answer(batch)
            except Exception as error:  # noqa: BLE001 - it is raised where its request waits
                self._failed(batch or self.waiting(), error)

    def _failed(self, batch: list[Ticket], error: Exception) -> None:
        """A batch is halved until it fits in memory, or until the request that spoils it is alone."""
        if len(batch) > 1 and not isinstance(error, ReplicaLost):
            self.most = len(batch) // 2
            if isinstance(error, Transient):
                self.notes = ["Replies were written in smaller batches, for lack of GPU memory."]
            return
        self.most = math.inf  # so the size was not at fault
        for ticket in batch:
            ticket.settle(error)
